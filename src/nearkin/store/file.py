"""Save and load. The file is a safetensors container whose metadata holds the model's JSON."""

import json
import mmap
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from nearkin.errors import InputError
from nearkin.io.atomic import replacing
from nearkin.search.results import Array
from nearkin.store.tree import Flattener, Incomplete, rebuilt

FORMAT_VERSION = 3
LONGEST_HEADER = 100_000_000  # the container's own limit
_KINDS = {"F": "f", "I": "i", "U": "u"}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model or an index. If that fails, a file that was there is left whole."""
    flatten = Flattener()
    tree, arrays = flatten(model), flatten.arrays
    if not isinstance(tree, dict) or "type" not in tree:
        raise InputError(f"A {type(model).__name__} is not a model; call nk.save(model, path).")
    text = json.dumps(tree, separators=(",", ":"))
    metadata = {"nearkin": str(FORMAT_VERSION), "model": text, "checksum": _checksum(text, arrays)}
    with replacing(path) as temporary:
        try:
            safetensors.numpy.save_file(arrays, temporary, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error


def load(path: str | os.PathLike[str], /, **functions: Any) -> Any:
    """Open a model or an index. Its arrays are mapped from the file, and no code in it is run.

    A function of your own is passed again: as `metric`, as `vectoriser`, or under a derived column's name.
    If the model only refers to its rows, `data` says where they are now, and `spark` is a session to read them with.
    """
    try:
        with Path(path).open("rb") as file:
            if not _opens_like_a_model(file.read(10)):
                kind = "is not a nearkin model" if file.tell() else "is empty"
                raise InputError(f"{path} {kind}; make one with nk.save, nearkin fit or nearkin index.")
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}); check the name.") from error
    try:
        return _model_in(content, functions)
    except (_Refusal, Incomplete) as refusal:
        raise InputError(f"{path} {refusal}.") from None
    except Exception as error:  # whatever a damaged header makes the readers of its parts raise
        raise InputError(f"{path} is damaged; copy it again, or make the model anew.") from error


def is_model_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return path.suffix == ".kin" or (path.is_file() and _opens_like_a_model(file.read(10), whole=True))
    except OSError:
        return False


class _Refusal(Exception):
    """The end of a sentence that begins with the file's name."""


def _opens_like_a_model(start: bytes, whole: bool = False) -> bool:
    is_long_enough = len(start) == 10 if whole else len(start) > 0
    return is_long_enough and int.from_bytes(start[:8], "little") <= LONGEST_HEADER and b'{"'.startswith(start[8:])


def _model_in(content: mmap.mmap, functions: Mapping[str, Any]) -> Any:
    cut = _Refusal(f"is cut short, at {len(content):,} bytes; copy it again, or make the model anew")
    start = 8 + int.from_bytes(content[:8], "little")
    if len(content) < start:
        raise cut
    header = json.loads(content[8:start])
    metadata = header.pop("__metadata__", {})
    if "nearkin" not in metadata:
        raise _Refusal("is not a nearkin model; make one with nk.save, nearkin fit or nearkin index")
    if (version := int(metadata["nearkin"])) > FORMAT_VERSION:
        raise _Refusal(f"is in format {version}, newer than this nearkin's {FORMAT_VERSION}; upgrade nearkin")
    if len(content) < start + max((entry["data_offsets"][1] for entry in header.values()), default=0):
        raise cut
    arrays = {key: _mapped(content, start, entry) for key, entry in header.items()}
    if sum(array.nbytes for array in arrays.values()) > len(content) - start:
        raise ValueError("The arrays overlap.")
    if _checksum(metadata["model"], arrays) != metadata["checksum"]:
        raise ValueError("The checksum differs.")
    if not (tree := json.loads(metadata["model"])).get("type"):
        raise ValueError("There is no model.")
    return rebuilt(tree, arrays, functions)


def _mapped(content: mmap.mmap, start: int, entry: dict[str, Any]) -> Array:
    """safetensors' own NumPy reader would copy the array."""
    name = entry["dtype"]
    kind = np.dtype("?" if name == "BOOL" else f"<{_KINDS[name[0]]}{int(name[1:]) // 8}")
    first, stop = entry["data_offsets"]
    return np.frombuffer(memoryview(content)[start + first : start + stop], kind).reshape(entry["shape"])


def _checksum(text: str, arrays: Mapping[str, Array]) -> str:
    total = zlib.crc32(text.encode())
    for key, array in sorted(arrays.items()):
        total = zlib.crc32(array.reshape(-1).data, zlib.crc32(f"{key}{array.dtype.str}{array.shape}".encode(), total))
    return f"{total:08x}"
