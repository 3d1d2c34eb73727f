"""Read a folder of texts or of images as a table with one row a file, labelled by subfolder."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.errors import InputError
from nearkin.io.options import Options
from nearkin.io.suffixes import IMAGES
from nearkin.io.text import BinaryError, plain_text, unpacked

CLUTTER = {"thumbs.db", "desktop.ini"}
ABOUT = re.compile(r"(?i)(read_?me|licen[cs]e|copying|notice|authors|changelog|citation)([-_.].*)?")
STRAY_SHARE = 0.25


def read_folder(folder: Path, options: Options, notes: list[str]) -> pl.DataFrame:
    names = sorted(_files(folder, "", (), notes))
    if any("/" in name for name in names):
        names = _without(names, [name for name in names if "/" not in name and ABOUT.fullmatch(name)], "", notes)
    if not names:
        raise InputError("the folder holds no texts or images: check its name")
    images = [name for name in names if name[name.rfind(".") :].lower() in IMAGES]
    others = sorted(set(names).difference(images))
    kind, strays = ("image", others) if len(images) >= len(others) else ("text", images)
    if len(strays) > max(1, STRAY_SHARE * len(names)):
        mix = f"{len(images)} images ({images[0]!r}) and {len(others)} other files ({others[0]!r})"
        raise InputError(f"the folder mixes {mix}: move one kind out")
    names = _without(names, strays, f" among the {kind}s", notes)
    table = pl.DataFrame({"file": list(map(_printable, names))})
    if any("/" in name for name in names):
        table = table.with_columns(label=pl.col("file").str.extract("(?s)(.*)/"))
    contents = pl.Series(kind, [_content(folder, name, kind, options) for name in names], pl.Binary)
    if kind == "text":
        contents = contents.cast(pl.String)
        if len(marked := table["file"].filter(contents.str.contains("\ufffd"))):
            notes.append(f"undecodable bytes are U+FFFD in {len(marked)} files, such as {marked[0]!r} (encoding=)")
    return table.with_columns(contents)


def read_image(path: Path) -> pl.DataFrame:
    return pl.DataFrame({"file": [_printable(path.name)], "image": [_checked_image(path.read_bytes())]})


def _files(folder: Path, prefix: str, within: tuple[Path, ...], notes: list[str]) -> Iterator[str]:
    """The relative names below `folder`. Links are followed, unless they lead back to a folder being read."""
    real = folder.resolve()
    if any(outer.is_relative_to(real) for outer in within):
        notes.append(f"the link {prefix!r} makes a loop and is not followed")
        return
    with os.scandir(folder) as entries:
        shown = [entry for entry in entries if not entry.name.startswith(".") and entry.name.lower() not in CLUTTER]
    for entry in shown:
        if entry.is_symlink() and not Path(entry).exists():
            raise InputError(f"the link {prefix + entry.name!r} leads nowhere: mend or remove it")
        if entry.is_dir():
            yield from _files(Path(entry), f"{prefix}{entry.name}/", (*within, real), notes)
        elif entry.is_file():
            yield prefix + entry.name


def _without(names: list[str], skipped: list[str], where: str, notes: list[str]) -> list[str]:
    if skipped:
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        notes.append(f"skipped {', '.join(map(repr, skipped[:3]))}{more}{where}")
    return sorted(set(names).difference(skipped))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _content(folder: Path, name: str, kind: str, options: Options) -> bytes:
    try:
        data = (folder / name).read_bytes()
        if kind == "image":
            return _checked_image(data)
        # No detector here: it would run once a file, and it takes posts with control characters for binary.
        return plain_text(unpacked(data), options.encoding or "utf-8", [], errors="replace")
    except OSError as error:
        raise InputError(f"{name!r} cannot be read ({error.strerror or error}): move it out") from error
    except BinaryError as error:
        raise InputError(f"{name!r} is neither text nor an image: move it out, or pass encoding='utf-16'") from error
    except InputError as error:
        raise InputError(f"{name!r}: {error}") from error


def _checked_image(data: bytes) -> bytes:
    """Open the header only: the pixels are decoded when they are used."""
    from PIL import Image

    try:
        Image.open(io.BytesIO(data)).close()
    except Image.DecompressionBombError as error:
        raise InputError("the image has too many pixels to open safely: shrink or remove it") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError("the image is damaged or of an unknown format: save it as PNG or JPEG") from error
    return data
