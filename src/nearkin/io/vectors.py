"""Files of vectors: .npy, the .fvecs family, and IDX."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError

VECS = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
IDX_MAGIC = re.compile(rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]")  # then the number of axes
AGAIN = "save or download it again"


def read_npy(path: Path) -> NDArray[Any]:
    mapped_npy(path)  # so that a header which claims more than the file holds is refused before room is made
    return np.load(path)  # type: ignore[no-any-return]


def mapped_npy(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        opening = io.BytesIO(file.read(2**14))  # NumPy takes headers of up to 10,000 bytes
    try:
        _check_npy(opening, path.stat().st_size)
        return np.lib.format.open_memmap(path, "r")
    except (InputError, OSError):
        raise
    except Exception as error:  # the header is a Python literal, and a damaged one can raise nearly anything
        raise InputError(f"this is cut short, damaged or not .npy: {AGAIN}") from error


def _check_npy(opening: io.BytesIO, size: int) -> None:
    """NumPy would map any number of empty rows, and dies of a negative number of empty cells."""
    npy = np.lib.format
    header_in = npy.read_array_header_1_0 if npy.read_magic(opening)[0] == 1 else npy.read_array_header_2_0
    shape, _, dtype = header_in(opening)
    if dtype.hasobject:
        raise InputError("the array holds pickled objects: save an array of numbers")
    if dtype.shape or not dtype.itemsize or min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize > size:
        raise ValueError("The header does not fit the file.")
    if 0 in shape[1:]:
        raise InputError("the array has no columns: save it again with its data")


def read_vecs(data: bytes, suffix: str) -> NDArray[Any]:
    """Each row is its length, as a little-endian int32, and then its values."""
    dtype = np.dtype(VECS[suffix])
    width = int.from_bytes(data[:4], "little", signed=True)
    stride = 4 + width * dtype.itemsize
    if width < 1 or stride > len(data):
        raise InputError(f"row 1 claims {width:,} values in {len(data):,} bytes, so it is cut or not {suffix}: {AGAIN}")
    count, rest = divmod(len(data), stride)
    rows = np.frombuffer(data, np.uint8, count * stride).reshape(count, stride)
    widths = rows[:, :4].view("<i4")[:, 0]
    if (widths != width).any():
        row = int(np.argmax(widths != width))
        mend = f"give all rows one length, or check that it is {suffix}"
        raise InputError(f"row {row + 1} claims {widths[row]:,} values, but row 1 has {width:,}: {mend}")
    if rest:
        raise InputError(f"row {count + 1} is cut short: {AGAIN}")
    return rows[:, 4:].view(dtype).astype(dtype.newbyteorder("="))


def read_idx(data: bytes) -> NDArray[Any]:
    """One axis gives a flat array, and more give one row an item. The file is big-endian."""
    dtype, start = np.dtype(IDX_TYPES[data[2]]), 4 + 4 * data[3]
    if len(data) < start:
        raise InputError(f"the IDX header is cut short: {AGAIN}")
    shape = np.frombuffer(data[4:start], ">u4").tolist()
    size = math.prod(shape) * dtype.itemsize
    if size != len(data) - start or not size:
        claim = f"{' x '.join(map(str, shape))} values ({size:,} bytes)"
        raise InputError(f"the IDX header claims {claim}, and {len(data) - start:,} bytes follow: {AGAIN}")
    values = np.frombuffer(data, dtype, offset=start).astype(dtype.newbyteorder("="))
    return values if len(shape) == 1 else values.reshape(shape[0], -1)
