import io
import tarfile

import pytest
from PIL import Image

from nearkin.errors import InputError
from nearkin.io import read


def png():
    file = io.BytesIO()
    Image.new("L", (2, 2)).save(file, "PNG")
    return file.getvalue()


@pytest.fixture
def folder(tmp_path, caplog):
    caplog.set_level("INFO", "nearkin")

    def folder(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return read(tmp_path)

    return folder


def test_texts_are_labelled_by_subfolder(folder, caplog):
    skipped = {"README.md": b"x", ".git/x": b"x", "a/Thumbs.db": b"\0", "a/logo.png": png()}
    table = folder({"top": b"t", "b/c/1": b"x\r\ny", "a/README": b"", **skipped})
    assert table.columns == ["file", "label", "text"]
    assert table.rows() == [("a/README", "a", ""), ("b/c/1", "b/c", "x\ny"), ("top", None, "t")]
    assert "skipped 'README.md'; skipped 'a/logo.png'" in caplog.text


def test_undecodable_bytes_are_marked_and_told(folder, tmp_path, caplog):
    table = folder({name: "café\x03".encode(name) for name in ("cp1252", "utf-8", "utf-8-sig")})
    assert table["text"].to_list() == ["caf\ufffd\x03", "café\x03", "café\x03"]
    assert "in 1 files, such as 'cp1252' (encoding=)" in caplog.text
    assert read(tmp_path, encoding="cp1252")["text"][0] == "café\x03"


def test_images_stay_bytes(folder, tmp_path):
    table = folder({"b.PNG": png(), "a.png": png(), "notes.txt": b"x"})
    assert table.to_dict(as_series=False) == {"file": ["a.png", "b.PNG"], "image": [png()] * 2}
    assert read(tmp_path / "a.png").equals(table.head(1))


def test_links_are_followed_but_not_round_a_loop(folder, tmp_path):
    folder({"a/1": b"x"})
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to(tmp_path / "a")
    assert read(tmp_path)["file"].to_list() == ["a/1", "b/1"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no texts or images"),
        ({"a/1.png": png(), "a/2.png": png()[:20]}, "'a/2.png': the image is damaged"),
        ({"1": b"x", "2.bin": bytes(range(256))}, "'2.bin' is neither"),
        ({"1.png": png(), "2.png": png(), "1.txt": b"x", "2.txt": b"x"}, "mixes 2 images"),
    ],
)
def test_a_bad_folder_is_named(folder, files, message):
    with pytest.raises(InputError, match=message):
        folder(files)


def test_faces(datasets, tmp_path):
    with tarfile.open(datasets / "orl_faces/orl_faces.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    table = read(tmp_path / "orl_faces")
    assert (len(table), table["label"].n_unique(), table["image"][0][:2]) == (400, 40, b"P5")


def test_newsgroups(datasets, tmp_path):
    with tarfile.open(datasets / "20newsgroups/20news-bydate.tar.xz") as archive:
        archive.extractall(tmp_path, (each for each in archive if "test/comp." in each.name), filter="data")
    table = read(tmp_path / "20news-bydate-test")
    assert (len(table), table["label"].n_unique()) == (1955, 5)
    assert table["text"].str.contains("\ufffd").any()
