import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy
from sklearn.feature_extraction.text import TfidfVectorizer

import nearkin as nk
from nearkin.features.terms import LEAST_INFORMATION, PRIOR_ROWS, TermsColumn


@pytest.mark.parametrize(
    ("kind", "options"),
    [("text", {"token_pattern": r"\w+"}), ("characters", {"analyzer": "char_wb", "ngram_range": (3, 5)})],
)
def test_tf_idf_agrees_with_scikit_learn(kind, options):
    texts = ["the cat the cat and the hat", "straße über café", "привет мир привет", "", "hats and cats 421"] * 120
    theirs = TfidfVectorizer(sublinear_tf=True, **options)
    expected = theirs.fit_transform(texts).toarray()
    fitted, vectors = TermsColumn.fit(pl.Series(texts).str.to_titlecase(), kind, None, is_alone=True)
    assert fitted.terms.tolist() == theirs.get_feature_names_out().tolist()
    np.testing.assert_allclose(vectors.to_scipy()[:, : len(fitted.terms)].toarray(), expected)
    np.testing.assert_array_equal(fitted.encode(pl.Series(texts)).values, vectors.values)


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["東京の天気", "京都の東"], "東京"),
        (["नमस्ते दुनिया", "शुभ रात्रि"], "दुनिया"),
        (["ภาษาไทย", "อากาศดี"], "ไทย"),
        (["café noir", "thé"], "CAFE\u0301"),
    ],
)
def test_any_script(texts, query):
    assert nk.build_index(texts).search(query, 1).ids.tolist() == [[0]]


def test_a_terms_weight_grows_with_what_it_tells_of_the_class():
    random = np.random.default_rng(0)
    labels, has = random.integers(0, 3, 300), random.random((300, 4)) < [0.5, 0.1, 0.01, 0.3]
    has[:, 3] &= labels == 0
    texts = pl.Series([" ".join(np.array(list("abcd"))[row]) for row in has])
    plain, taught = (TermsColumn.fit(texts, "text", given, is_alone=True)[0].weights for given in (None, labels))
    overall = np.bincount(labels) / 300
    told = [entropy(np.bincount(labels[column], minlength=3) + PRIOR_ROWS * overall, overall) for column in has.T]
    np.testing.assert_allclose((taught / plain) ** 2 - LEAST_INFORMATION, told, atol=1e-8)
