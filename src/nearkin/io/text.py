"""A file's bytes as UTF-8 with LF line ends."""

import codecs
import gzip
import re
import zlib

from nearkin.errors import InputError

NOT_SUPPORTED = "not supported: save the data as CSV, Parquet or .npy"

# A few accented letters fit many code pages equally well, so only the commonest is on offer.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
OTHER_FORMATS = {
    "JSON": rb'\s*(\{\s*"[^"\n]*"\s*:|\[\s*[\[{])',
    "ARFF": rb"(?i)(%.*\n|\s)*@relation\s",
    "HTML or XML": rb"(?i)\s*<(\?xml|!doctype|html|table)",
    "a binary file": rb"[^\0]*\0",
}


def plain_text(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """Unpack and decode `data`. The result stays in bytes, which is how Polars wants it."""
    data = _unpacked(data)
    data = _utf8(data, encoding or _encoding(data, notes)).removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    for name, opening in OTHER_FORMATS.items():
        if re.match(opening, data[:65536]):
            raise InputError(f"this looks like {name}, which is {NOT_SUPPORTED}")
    return data


def _unpacked(data: bytes) -> bytes:
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("the gzip data is cut short or damaged: save or download it again") from error


def _encoding(data: bytes, notes: list[str]) -> str:
    import chardet  # only text tables need it

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"this looks like a binary file, which is {NOT_SUPPORTED}")
    if not encoding.lower().startswith(("ascii", "utf")):
        notes.append(f"read as {encoding} (encoding=)")
    return encoding


def _utf8(data: bytes, encoding: str) -> bytes:
    try:
        return data if encoding == "ascii" and data.isascii() else data.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f"encoding={encoding!r} is not known: name one such as 'cp1250'") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not {encoding} text: save it as UTF-8, or pass encoding=") from error
