"""Files whose checksum is true, and whose parts disagree."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import nearkin as nk
from nearkin.store.file import _checksum


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


def write(path, tree, arrays):
    text = json.dumps(tree)
    safetensors.numpy.save_file(arrays, path, {"nearkin": "1", "model": text, "checksum": _checksum(text, arrays)})
    return path


def altered(path, name, place, change):
    with safetensors.safe_open(next(Path(__file__).parent.glob(f"format*/{name}.kin")), "np") as file:
        tree, arrays = json.loads(file.metadata()["model"]), {key: file.get_tensor(key) for key in list(file.keys())}
    kind, field = place.split(".")
    fields = next(node["fields"] for node in nodes(tree) if node.get("type") == kind)
    if callable(change):
        key = next(node.get("array") or node["table"] for node in nodes(fields[field]))
        arrays[key] = np.ascontiguousarray(change(arrays[key]))
    else:
        fields[field] = change
    return write(path, tree, arrays)


def far(numbers):
    return numbers + 10**9


CASES = [
    ("sparse_knn", "Sparse.columns", far),
    ("sparse_knn", "Sparse.starts", far),
    ("sparse_knn", "Sparse.values", lambda values: values[:1]),
    ("vector_index", "Searcher.items", lambda rows: rows[:, :1]),
    ("vector_index", "AsTheyAre.width", 1),
    ("weighted_knn", "WeightedEncoder.factors", []),
    ("approximate_index", "Partition.homes", far),
    ("approximate_index", "Partition.homes", lambda homes: homes[:5]),
    ("approximate_index", "Partition.centres", lambda centres: centres.repeat(2, 1)),
    ("approximate_index", "Partition.centres", lambda centres: centres * np.nan),
    ("approximate_index", "Partition.shortlists", np.negative),
    ("approximate_index", "Partition.shortlists", far),
    ("weighted_knn", "Guide.knots", lambda knots: knots * np.nan),
    ("network_knn", "Network.lengths", np.negative),
    ("text_kmeans", "KMeansModel.centers", lambda centres: centres[:, :1]),
    ("text_kmeans", "Exemplars.labels", far),
    ("som", "SOMModel.centers", lambda centres: centres[:0]),
    ("hierarchy", "HierarchyModel.linkage", lambda merges: merges[::-1]),
    ("recommender", "Histories.items", far),
    ("recommender", "Histories.starts", far),
    ("recommender", "Knowledge.together", far),
    ("recommender", "Ids.count", 2**40),
    ("speller", "Volume.counts", lambda counts: counts.repeat(1000)),
    ("table_index", "Segment.table", lambda content: content[:-9]),
]


@pytest.mark.parametrize(("name", "place", "change"), CASES)
def test_parts_that_disagree_are_refused(tmp_path, name, place, change):
    with pytest.raises(nk.InputError, match="is damaged"):
        nk.load(altered(tmp_path / "model.kin", name, place, change))


def test_a_file_that_is_only_rewritten_loads(tmp_path):
    assert nk.load(altered(tmp_path / "model.kin", "recommender", "Histories.items", np.copy))


@pytest.mark.parametrize("tree", [None, [], {"array": "0"}, ["type"]])
def test_the_top_of_the_tree_is_a_model(tmp_path, tree):
    with pytest.raises(nk.InputError, match="is damaged"):
        nk.load(write(tmp_path / "model.kin", tree, {"0": np.zeros(1)}))


def test_an_item_cannot_ask_for_wide_cells(tmp_path):
    tree = {"type": "Ids", "fields": {"count": 1, "given": {"items": "0", "kind": "O"}}}
    with pytest.raises(nk.InputError, match="is damaged"):
        nk.load(write(tmp_path / "model.kin", tree, {"0": np.frombuffer(b'[{"ndarray": [[1], "U999999"]}]', np.uint8)}))
