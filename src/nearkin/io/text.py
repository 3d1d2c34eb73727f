"""A file's bytes as UTF-8 with LF line ends."""

import codecs
import gzip
import io
import zlib

from nearkin.errors import InputError

NOT_SUPPORTED = "not supported: save the data as CSV, Parquet or .npy"
BINARY = f"this looks like a binary file, which is {NOT_SUPPORTED}"
GZIP_FREE, GZIP_RATIO, GZIP_MOST = 2**27, 100, 2**31  # bytes, times the packed size, bytes

# A few accented letters fit many code pages equally well, so only the commonest is on offer.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class BinaryError(InputError):
    """The bytes are not text."""


def plain_text(data: bytes, encoding: str | None, notes: list[str], errors: str = "strict") -> bytes:
    """Decode `data`. The result stays in bytes, which is how Polars wants it."""
    data = _utf8(data, encoding or _encoding(data, notes), errors).removeprefix(codecs.BOM_UTF8)
    if data.find(b"\0", 0, 65536) >= 0:
        raise BinaryError(BINARY)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def unpacked(data: bytes) -> bytes:
    """Undo gzip, if `data` is gzipped, and stop early if it grows beyond reason."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    limit = min(max(GZIP_FREE, GZIP_RATIO * len(data)), GZIP_MOST)
    try:
        with gzip.open(io.BytesIO(data)) as file:
            data = file.read(limit + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("the gzip data is cut short or damaged: save or download it again") from error
    if len(data) > limit:
        raise InputError(f"it unpacks to over {limit >> 20} MiB, the limit for its size: if you trust it, gunzip it")
    return data


def _encoding(data: bytes, notes: list[str]) -> str:
    import chardet  # only text needs it

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise BinaryError(BINARY)
    if not encoding.lower().startswith(("ascii", "utf")):
        notes.append(f"read as {encoding} (encoding=)")
    return encoding


def _utf8(data: bytes, encoding: str, errors: str) -> bytes:
    try:
        return data if encoding == "ascii" and data.isascii() else data.decode(encoding, errors).encode()
    except LookupError as error:
        raise InputError(f"encoding={encoding!r} is not known: name one such as 'cp1250'") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not {encoding} text: save it as UTF-8, or pass encoding=") from error
