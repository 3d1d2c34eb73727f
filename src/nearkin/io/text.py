"""A file's bytes as UTF-8 with LF line ends."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin.errors import InputError

NOT_SUPPORTED = "not supported: save the data as CSV, Parquet or .npy"
BINARY = f"this looks like a binary file, which is {NOT_SUPPORTED}"
GZIP_MAGIC = b"\x1f\x8b"
GZIP_FREE, GZIP_RATIO, GZIP_MOST = 2**27, 100, 2**31  # bytes, times the packed size, bytes
OPENING = 65536  # bytes that show whether a file is text

# A few accented letters fit many code pages equally well, so only the commonest is on offer.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class BinaryError(InputError):
    """The bytes are not text."""


class EncodingError(InputError):
    """Some bytes, `nearby`, are not text in the encoding that was tried."""

    nearby = b""


def plain_text(data: bytes, encoding: str | None, notes: list[str], errors: str = "strict") -> bytes:
    """Decode `data`. The result stays in bytes, which is how Polars wants it."""
    encoding = encoding or encoding_of(data, notes)
    if not (encoding == "ascii" and data.isascii()):
        with _decoding(encoding):
            data = data.decode(encoding, errors).encode()
    return _with_lf(_opening(data))


def plain_pieces(path: Path, encoding: str, size: int, checked: bool = False) -> Iterator[bytes]:
    """`plain_text` of a file, in pieces that may end anywhere. UTF-8 that was `checked` before is not decoded."""
    with _decoding(encoding):
        "".encode(encoding)  # refuses codecs, such as hex, that are not for text
        decoder = codecs.getincrementaldecoder(encoding)()
    as_it_is = checked and codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
    line, held, begun = 1, b"", False
    for raw in unpacked_pieces(path, size):
        with _decoding(encoding, line + len(held)):
            data = held + (raw if as_it_is else decoder.decode(raw, final=not raw).encode())
        if not begun:
            data, begun = _opening(data), True
        held = b"\r" if raw and data.endswith(b"\r") else b""  # its LF may open the next piece
        data = _with_lf(data.removesuffix(held))
        line += 0 if checked else data.count(b"\n")
        yield data


def unpacked(data: bytes) -> bytes:
    """Undo gzip, if `data` is gzipped, and stop early if it grows beyond reason."""
    if not data.startswith(GZIP_MAGIC):
        return data
    limit = most_unpacked(len(data))
    with _unpacking(), gzip.open(io.BytesIO(data)) as file:
        data = file.read(limit + 1)
    _check_growth(len(data), limit)
    return data


def most_unpacked(packed: int) -> int:
    """The bytes that so many may unpack to in memory."""
    return min(_gzip_limit(packed), GZIP_MOST)


def unpacked_pieces(path: Path, size: int) -> Iterator[bytes]:
    """`unpacked` of a file of any length, in pieces. The first has `OPENING` bytes, and the last is empty."""
    limit = _gzip_limit(path.stat().st_size)
    with path.open("rb") as packed, _unpacking():
        file = gzip.GzipFile(fileobj=packed) if packed.peek().startswith(GZIP_MAGIC) else packed
        wanted = OPENING
        while piece := file.read(wanted):
            _check_growth(file.tell(), limit)
            yield piece
            wanted = size
    yield b""


def encoding_of(data: bytes, notes: list[str], whole: bool = True) -> str:
    import chardet  # only text needs it

    most = len(data) + 1 if whole else len(data) - 1  # chardet forgives a cut character only if it made the cut
    encoding = chardet.detect(data, max_bytes=most, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise BinaryError(BINARY)
    if not encoding.lower().startswith(("ascii", "utf")):
        notes.append(f"read as {encoding} (encoding=)")
    return encoding


def _opening(data: bytes) -> bytes:
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.find(b"\0", 0, OPENING) >= 0:
        raise BinaryError(BINARY)
    return data


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


@contextmanager
def _decoding(encoding: str, line: int = 1) -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise InputError(f"encoding={encoding!r} is not known: name one such as 'cp1250'") from error
    except UnicodeDecodeError as error:
        line += _with_lf(error.object[: error.start].decode(encoding, "replace").encode()).count(b"\n")
        refusal = EncodingError(f"line {line} is not {encoding} text: save it as UTF-8, or pass encoding=")
        refusal.nearby = error.object[max(0, error.start - OPENING) : error.end + OPENING]
        raise refusal from error
    except UnicodeError as error:  # in pieces, UTF-16 and UTF-32 need their byte order mark
        raise InputError(f"it does not open like {encoding} text: save it as UTF-8, or pass encoding=") from error


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("the gzip data is cut short or damaged: save or download it again") from error


def _gzip_limit(packed: int) -> int:
    return max(GZIP_FREE, GZIP_RATIO * packed)


def _check_growth(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"it unpacks to over {limit >> 20} MiB, the limit for its size: if you trust it, gunzip it")
