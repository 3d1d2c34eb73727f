"""Cut a stream of delimited text between records, so that each chunk can be parsed alone."""

import re
from collections.abc import Iterable, Iterator

from nearkin.errors import InputError
from nearkin.io.dialect import Dialect, StrayQuoteError, as_written, is_regular, unclosed

LONGEST_CELL, CELL_BLOCKS = 2**22, 4  # a quoted cell may have so many bytes or blocks, whichever is more


def below(pieces: Iterable[bytes], lines: int) -> Iterator[bytes]:
    """The text without its first lines."""
    for piece in pieces:
        *above, rest = piece.split(b"\n", lines)
        lines -= len(above)
        if not lines:
            yield rest


def in_sizes(pieces: Iterable[bytes], sizes: Iterable[int]) -> Iterator[bytes]:
    """Cut the text where it was cut before."""
    pieces, left = iter(pieces), memoryview(b"")
    for size in sizes:
        parts = []
        while size > len(left) and (piece := next(pieces, None)) is not None:
            parts.append(left)
            size, left = size - len(left), memoryview(piece)
        yield b"".join([*parts, left[:size]])
        left = left[size:]


def in_records(pieces: Iterable[bytes], dialect: Dialect, size: int, line: int) -> Iterator[bytes]:
    """Chunks of whole records, of about `size` bytes, from a text that starts on `line`."""
    slices = (piece[start : start + size] for piece in pieces for start in range(0, len(piece), size))
    longest = max(LONGEST_CELL, CELL_BLOCKS * size)
    held, wanted = bytearray(), size
    for part in slices:
        held += part
        if len(held) < wanted:
            continue
        lines = bytes(memoryview(held)[: held.rfind(b"\n") + 1])
        if end := _end_of_records(lines, dialect):
            del held[:end]
            line += lines.count(b"\n", 0, end)
            lines = lines[:end]
            yield lines
        elif len(lines) > longest:
            raise _overlong(bytes(held[len(lines) :]), slices, dialect, line, longest)
        wanted = size if end else 2 * len(held)  # doubled, so that a long record is not searched over and over
    if held:
        yield bytes(held)


def _end_of_records(lines: bytes, dialect: Dialect) -> int:
    """The length of the whole records with which some lines start."""
    if not dialect.escape:
        if not dialect.quote or dialect.quote.encode() not in lines:
            return len(lines)
        end, odd = len(lines), lines.count(b'"') % 2
        while odd:
            start = lines.rfind(b"\n", 0, lines.rfind(b'"', 0, end)) + 1
            end, odd = start, (odd + lines.count(b'"', start, end)) % 2
        if end and is_regular(as_written(lines[:end], dialect)):  # only then does counting quotes tell
            return end
    if not dialect.quote:
        return len(lines)
    mark, separator = dialect.quote, re.escape(dialect.separator)
    opened = rf" *+{mark}{_run(mark, dialect, doubled=True)}"
    cell = rf"(?>{opened}{mark} *(?=[{separator}\n])|(?!{opened}\Z){_run(separator + chr(10), dialect)})"
    found = re.match(rf"(?s)(?:{cell}(?:{separator}{cell})*+\n)*+".encode(), lines)
    return found.end() if found else 0


def _run(ends: str, dialect: Dialect, doubled: bool = False) -> str:
    """A pattern for the text up to one of `ends` that is not escaped."""
    steps = [rf"[^{ends}\\]++", r"\\."] if dialect.escape else [f"[^{ends}]++"]
    return f"(?:{'|'.join([*steps, ends * 2] if doubled else steps)})*+"


def _overlong(held: bytes, rest: Iterator[bytes], dialect: Dialect, line: int, longest: int) -> InputError:
    """Read on, keeping nothing, to tell a stray quote from a cell that is too long to hold."""
    inside = re.compile(f"(?s){_run(dialect.quote, dialect, doubled=True)}".encode())
    while dialect.lenient:
        part = next(rest, b"")
        held = inside.sub(b"", held + part, count=1)  # from the closing quote on
        if len(held) > 1 or not part:
            if held and held[1:2] in (dialect.separator + " \n").encode():
                break
            return StrayQuoteError(unclosed(line))
    return InputError(unclosed(line, f"within {longest:,} bytes"))
