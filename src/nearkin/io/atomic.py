"""Replace a file all at once, or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin.errors import InputError

_UNFINISHED: set[Path] = set()


def abandon_writes() -> None:
    """Remove what is half written, for a process that is about to leave without unwinding."""
    for folder in _UNFINISHED.copy():
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file, in a hidden folder beside `path`, to write to, then sync it and rename it over `path`.

    A symbolic link is followed, and an existing file keeps its permissions. After any failure or Ctrl-C
    the temporary file is gone and the old file is whole. A device or a pipe is written to directly.
    """
    try:
        given = Path(path)
        if given.is_dir():
            raise InputError(f"{path} is a folder: give the name of a file to write")
        if given.exists() and not given.is_file():
            yield given
            return
        with _replacing(Path(os.path.realpath(given))) as temporary:
            yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        mend = "create its folder first" if error.errno == errno.ENOENT else "choose another place"
        raise InputError(f"{path} cannot be written ({error.strerror or error}): {mend}") from error


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    # A folder, because safetensors puts a temporary file of its own beside the one that it is given.
    folder = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    temporary = folder / "unfinished.tmp"
    try:
        _UNFINISHED.add(folder)
        folder.mkdir()
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        mode = temporary.stat().st_mode  # a writer may swap in a private file of its own
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.chmod(mode)
        temporary.replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _UNFINISHED.discard(folder)
