import json
import resource
import signal

import numpy as np
import polars as pl
import pytest
import safetensors.numpy

import nearkin as nk
from nearkin.store.file import FORMAT_VERSION

TABLE = pl.DataFrame(
    {
        "name": ["Åsa", "Bo", "Cy", "Di"],
        "age": [20, 60, None, 25],
        "colour": ["red", "blue", "red", None],
        "y": [0.5, 2, 3, 1],
    }
)


@pytest.fixture
def saved(tmp_path):
    nk.save(nk.KNN(1).fit(TABLE, "name"), tmp_path / "model.kin")
    return tmp_path / "model.kin"


@pytest.mark.parametrize("target", ["name", "y", [True, False, True, True]])
def test_a_model_comes_back_whole_and_can_grow(tmp_path, target):
    model = nk.KNN(2).fit(TABLE, target)
    nk.save(model, tmp_path / "model.kin")
    loaded = nk.load(tmp_path / "model.kin")
    assert (loaded.settings, loaded.encoder.features) == (model.settings, model.encoder.features)
    assert loaded.predict(TABLE).dtype == model.predict(TABLE).dtype
    assert loaded.predict(TABLE).tolist() == model.predict(TABLE).tolist()
    assert (
        loaded.with_rows(TABLE, target).predict(TABLE).tolist()
        == model.with_rows(TABLE, target).predict(TABLE).tolist()
    )


@pytest.mark.parametrize("ids", [None, "name", [9, 7, 5, 3]])
def test_an_index_comes_back_whole_even_when_saved_over_its_own_file(route, tmp_path, ids):
    index = nk.build_index(TABLE, "cosine", ids)
    index = index.without(index.ids[1])
    nk.save(index, tmp_path / "index.kin")
    nk.save(first := nk.load(tmp_path / "index.kin"), tmp_path / "index.kin")
    for loaded in (first, nk.load(tmp_path / "index.kin")):
        assert loaded.table.equals(index.table)
        assert loaded.graph(2, "y < 3").ids.tolist() == index.graph(2, "y < 3").ids.tolist()


def test_a_removed_row_is_not_written(tmp_path):
    index = nk.build_index([[1.5], [123456.789], [2.5]], ids=["a", "secret", "c"]).without("secret")
    nk.save(index, tmp_path / "index.kin")
    content = (tmp_path / "index.kin").read_bytes()
    assert b"secret" not in content
    assert np.float64(123456.789).tobytes() not in content


def test_the_rows_are_mapped_and_the_container_is_plain_safetensors(tmp_path):
    rows = np.float32([[1, 2], [3, 4]])
    nk.save(nk.build_index(rows), tmp_path / "index.kin")
    assert not nk.load(tmp_path / "index.kin").segments[0].searcher.items.flags.owndata
    assert [array.tolist() for array in safetensors.numpy.load_file(tmp_path / "index.kin").values()] == [rows.tolist()]


def test_an_empty_index(tmp_path):
    nk.save(nk.build_index(np.empty((0, 2))), tmp_path / "index.kin")
    assert nk.load(tmp_path / "index.kin").with_rows([1, 2]).ids.tolist() == [0]


def test_a_file_cut_anywhere_says_so(saved):
    content = saved.read_bytes()
    for length in [1, 7, 8, 9, *range(10, len(content), 37), len(content) - 1]:
        saved.write_bytes(content[:length])
        with pytest.raises(nk.InputError, match=r"model\.kin is cut short"):
            nk.load(saved)


def test_a_changed_bit_anywhere_is_noticed(saved):
    content = saved.read_bytes()
    for place in range(0, len(content), 3):
        saved.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        with pytest.raises(nk.InputError, match=r"model\.kin is (damaged|cut short|not a nearkin|in format \d)"):
            nk.load(saved)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b"a,b\n1,2\n3,4\n", "is not a nearkin model"), (None, "cannot be opened")],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(nk.InputError, match=message):
        nk.load(tmp_path / "file")


def test_a_newer_file_asks_for_an_upgrade(saved):
    saved.write_bytes(saved.read_bytes().replace(b'"nearkin":"%d"' % FORMAT_VERSION, b'"nearkin":"9"'))
    with pytest.raises(nk.InputError, match=r"format 9, newer than .* upgrade nearkin"):
        nk.load(saved)


def test_a_file_cannot_name_a_type_to_build(tmp_path):
    from nearkin.store.file import _checksum

    text = json.dumps({"type": "Path", "fields": {}})
    safetensors.numpy.save_file(
        {}, tmp_path / "odd.kin", {"nearkin": "1", "model": text, "checksum": _checksum(text, {})}
    )
    with pytest.raises(nk.InputError, match="is damaged"):
        nk.load(tmp_path / "odd.kin")


def test_a_failed_save_leaves_the_old_file_whole(saved):
    before, limits = saved.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))  # as good as a full disk
    try:
        with pytest.raises(nk.InputError, match="cannot be written"):
            nk.save(nk.build_index(np.arange(50_000)), saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("wrong", [nk.KNN(), np.zeros(2), "model.kin"])
def test_only_a_model_can_be_saved(tmp_path, wrong):
    with pytest.raises(nk.InputError, match=r"cannot be saved|is not a model"):
        nk.save(wrong, tmp_path / "model.kin")
