import base64

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.apps.report.cluster_maps import dendrogram, som_map

TABLE = pl.DataFrame({"size": np.r_[np.arange(30.0), np.arange(500.0, 520)]})


def text_of(address):
    return base64.b64decode(address.partition(",")[2]).decode()


def test_a_dendrogram_names_each_cluster():
    picture = text_of(dendrogram(nk.Hierarchy(2).fit(TABLE)))
    assert "0: 30 rows   low size" in picture
    assert "1: 20 rows   high size" in picture


@pytest.mark.parametrize(("rows", "clusters"), [(1, 1), (2, 2), (50, 45)])
def test_a_dendrogram_of_any_size(rows, clusters):
    assert "ward linkage" in text_of(dendrogram(nk.Hierarchy(clusters).fit(TABLE.to_numpy()[:rows])))


@pytest.mark.parametrize(("shape", "has_words"), [((2, 3), True), ((1, 1), False), ((14, 14), False)])
def test_a_map_has_words_if_there_is_room(shape, has_words):
    assert ("high size" in text_of(som_map(nk.SOM(shape).fit(TABLE)))) == has_words
