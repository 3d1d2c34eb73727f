import os

import pytest

from nearkin.errors import InputError
from nearkin.io.atomic import replacing


def write(path, text, then=None):
    with replacing(path) as temporary:
        temporary.write_text(text)
        if then:
            raise then


def test_a_new_file_gets_ordinary_permissions(tmp_path):
    (tmp_path / "plain").write_text("")
    write(tmp_path / "new", "text")
    assert (tmp_path / "new").read_text() == "text"
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write(link, "new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("failure", [KeyboardInterrupt, RuntimeError])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(failure):
        write(path, "half", then=failure)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as place:
        assert place.is_fifo()


@pytest.mark.parametrize(("name", "message"), [("no/model", "create its folder"), (".", "is a folder")])
def test_a_bad_place_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path / name, "text")
