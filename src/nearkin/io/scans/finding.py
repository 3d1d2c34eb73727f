"""Which files a scan takes, and how much room it has."""

import os
import re
from pathlib import Path

from nearkin.errors import InputError
from nearkin.io.reading import naming
from nearkin.io.suffixes import PARQUET, suffix_of

TEXT = {".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ""}


def format_of(path: Path) -> str | None:
    suffix = suffix_of(path)
    return "Parquet" if suffix in PARQUET else ".npy" if suffix == ".npy" else "CSV" if suffix in TEXT else None


def files_in(path: Path) -> list[Path]:
    """In order of name. Names that begin with a dot or an underscore are a writer's own notes."""
    if not path.is_dir():
        path.stat()
        return [path]
    if (path / "_temporary").exists():
        raise InputError("Spark has not finished writing this folder: wait, or write it again")
    files: list[Path] = []
    seen = set[Path]()
    for folder, folders, names in os.walk(path, onerror=_raise, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            raise InputError(f"links lead twice to {real}: remove one")
        seen.add(real)
        folders[:] = [name for name in folders if name[0] not in "._"]
        files += [Path(folder, name) for name in names if name[0] not in "._"]
    return sorted(files, key=lambda file: file.parts)


def _raise(error: OSError) -> None:
    raise error


def tables_in(path: Path) -> list[Path]:
    """The files that `scan` would take; or none, if this is for `read`. A folder of texts has a row for each file."""
    with naming(path):
        files = files_in(path) if path.is_file() or path.is_dir() else []
    formats = set(map(format_of, files))
    are_texts = path.is_dir() and formats == {"CSV"} and not all(re.search(r"(?i)\.[ct]sv", one.name) for one in files)
    return files if len(formats) == 1 and None not in formats and not are_texts else []


def bytes_in(size: int | str) -> int:
    """
    >>> bytes_in("1.5 gb")
    1500000000
    """
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(i?)b?", str(size).strip().lower())
    amount = int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")) if found else 0
    if amount < 10_000:
        raise InputError(f"memory is {size!r}; give a size from 10KB up, such as '512MB' or '4GB'.")
    return amount
