import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.features import embedding
from nearkin.features.embedding import Embed, EmbeddedColumn

TEXTS = pl.Series("text", ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])


@pytest.fixture(scope="module")
def fitted():
    for package in ("onnxruntime", "tokenizers", "huggingface_hub"):
        pytest.importorskip(package)
    try:
        embedding._on_hub(Embed().model, None)
    except InputError as error:
        pytest.skip(str(error))
    return Embed().fit(TEXTS)


@pytest.fixture
def folder(fitted, tmp_path):
    source, _ = embedding._on_hub(fitted.model, None)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(source / name, tmp_path)
    return tmp_path


def set_pooling(folder, **settings):
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(settings))


def test_texts_of_like_meaning_are_near_without_a_shared_word(fitted):
    vectors = fitted.encode(TEXTS)
    assert vectors.shape == (3, len(fitted.features)) == (3, 384)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[1:] @ vectors[0] == pytest.approx([0.666, 0.1046], abs=1e-3)


def test_a_text_has_one_vector_in_any_batch_and_gaps_are_zeros(fitted):
    vectors = fitted.encode(pl.Series([None, " ", *(f"{'word ' * n}" for n in range(1, 30)), *TEXTS, TEXTS[0]]))
    assert not vectors[:2].any()
    alone = np.vstack([fitted.encode(TEXTS[[row]]) for row in (0, 1, 2, 0)])
    np.testing.assert_allclose(vectors[-4:], alone, atol=1e-5)


def test_long_texts_are_cut(fitted):
    vectors = fitted.encode(pl.Series(["word " * 254 + "cat", "word " * 5000, "word " * 253 + "cat"]))
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)
    assert abs(vectors[2] - vectors[1]).max() > 1e-3


def test_a_folder_is_used_with_its_own_pooling_and_a_change_is_noticed(fitted, folder):
    local = Embed(str(folder)).fit(TEXTS)
    np.testing.assert_allclose(local.encode(TEXTS), fitted.encode(TEXTS), atol=1e-6)
    set_pooling(folder, pooling_mode_cls_token=True, pooling_mode_mean_tokens=False)
    with pytest.raises(InputError, match="has changed since fitting"):
        local.encode(TEXTS)
    assert 0.2 < Embed(folder).fit(TEXTS).encode(TEXTS)[0] @ fitted.encode(TEXTS)[0] < 0.9


def test_another_width_is_noticed(fitted):
    with pytest.raises(InputError, match="has changed since fitting"):
        replace(fitted, width=3).encode(TEXTS)


def test_unusable_folders_are_explained(folder):
    set_pooling(folder, pooling_mode_weightedmean_tokens=True)
    with pytest.raises(InputError, match="pools by weightedmean"):
        Embed(folder).fit(TEXTS)
    (folder / "model.onnx").write_bytes(b"cut")
    with pytest.raises(InputError, match="cannot be run"):
        Embed(folder).fit(TEXTS)
    (folder / "model.onnx").unlink()
    with pytest.raises(InputError, match=r"lacks model\.onnx"):
        Embed(folder).fit(TEXTS)
    with pytest.raises(InputError, match="There is no folder"):
        Embed(str(folder / "absent")).fit(TEXTS)


def test_a_failed_download_is_explained(fitted, monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(InputError, match=r"'some/model' cannot be fetched \(ConnectionError\)"):
        Embed("some/model").fit(TEXTS)


def test_the_extra_is_needed_only_to_encode(monkeypatch):
    for package in ("onnxruntime", "tokenizers", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, package, None)
    loaded = EmbeddedColumn("text", "some/model", "0" * 40, 2)
    assert loaded.features == ("text: embedding 1", "text: embedding 2")
    assert loaded.encode(TEXTS[:0]).shape == (0, 2)
    with pytest.raises(InputError, match=r'pip install "\.\[embed\]"'):
        loaded.encode(TEXTS)
