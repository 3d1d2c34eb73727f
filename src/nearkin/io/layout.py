"""Where the table starts in a sample of rows, and whether its first row holds names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count, pairwise, zip_longest
from typing import NamedTuple

from nearkin.io.dialect import Record
from nearkin.io.gaps import is_gap
from nearkin.io.options import Options
from nearkin.io.spellings import is_value

COMMENT = re.compile(r"[#%|!*`]|//|--|sep=")


class Layout(NamedTuple):
    header: Record | None
    body: list[Record]  # the sampled rows of data

    @property
    def width(self) -> int:
        if self.header:
            return len(self.header.cells)
        return max(len(self.body[0].cells), _usual(len(row.cells) for row in self.body))

    @property
    def reach(self) -> int:
        """The width with any cells that overhang it in the sample."""
        return max(self.width, *(len(row.cells) for row in self.body))


def layout_of(sample: list[Record], options: Options, notes: list[str]) -> Layout:
    start = _titles(sample) if options.skip_lines is None else 0
    rows = [row.cells for row in sample[start:]]
    named = _has_header(rows, options.missing) if options.header is not False else False
    above = _header_above(sample[start - 1], sample[start]) if start and named is False else None
    if above and options.header is not False:
        layout = Layout(above, sample[start:])
    elif options.header or named is not False:
        layout = Layout(sample[start], sample[start + 1 :])
    else:
        layout = Layout(None, sample[start:])
    top = (layout.header or layout.body[0]).line
    if top > sample[0].line:
        notes.append(f"the table starts on line {top} (skip_lines=)")
    if options.header is None and not layout.header:
        notes.append("no header, so the columns are column_1, column_2, ... (header=)")
    elif options.header is None and named is None:
        notes.append(f"line {top} is taken as the header (header=)")
    return layout


def distinct_names(names: Sequence[str]) -> list[str]:
    """Name the unnamed by position, and number the repeats.

    >>> distinct_names(["a", "", "a", "a_2"])
    ['a', 'column_2', 'a_3', 'a_2']
    """
    written, given = set(names), dict[str, None]()
    for position, name in enumerate(names, 1):
        stem = name or f"column_{position}"
        if stem in given or (not name and stem in written):
            stem = next(new for n in count(2) if (new := f"{stem}_{n}") not in written and new not in given)
        given[stem] = None
    return list(given)


def tidy_name(name: str) -> str:
    name = " ".join(name.split())
    return f"{name}_" if re.fullmatch(r"\^.*\$|\*", name) else name  # Polars takes these for patterns


def _usual(sizes: Iterable[int]) -> int:
    return max((times, size) for size, times in Counter(sizes).items())[1]


def _titles(sample: list[Record]) -> int:
    """How many leading rows are titles or comments: text that does not reach across the table."""
    filled = [[i for i, cell in enumerate(row.cells) if cell] for row in sample]
    lower = filled[len(filled) // 2 :]
    margin = min(places[0] for places in lower)
    width = _usual(places[-1] + 1 for places in lower) - margin
    for index, (row, below) in enumerate(pairwise(sample)):
        opening, reach = row.cells[filled[index][0]], filled[index][-1] + 1 - margin
        set_apart = below.line > row.line + 1 or COMMENT.match(opening)
        short = reach < width and (set_apart or reach <= (width + 1) // 2)
        comment = opening.startswith("# ") or (opening.startswith("#") and reach > width)
        if is_value(opening) or not (short or comment or _groups_names(sample[index : index + 3])):
            return index
    return len(sample) - 1


def _groups_names(rows: list[Record]) -> bool:
    """Whether the first row holds headings that each span some of the names in the second."""
    if len(rows) < 3 or any(map(is_value, rows[0].cells + rows[1].cells)):
        return False
    groups, names, data = (row.cells for row in rows)
    return groups.count("") >= len(groups) / 2 and all(names) and any(map(is_value, data))


def _header_above(title: Record, first: Record) -> Record | None:
    """With no header below it, the last title is one after all, unless it is a comment or set apart."""
    cells = title.cells
    if cells[0].startswith("#"):  # as numpy.savetxt writes a header
        cells = cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]
        return Record(title.line, cells) if len(cells) == len(first.cells) > 1 and all(cells) else None
    padded = len(cells) == len(first.cells) and sum(map(bool, cells)) == 1
    return None if padded or COMMENT.match(cells[0]) or first.line > title.line + 1 else title


def _has_header(rows: list[list[str]], missing: Sequence[str]) -> bool | None:
    """Whether the first row differs in kind from the rest. None: it is likely, but not plain."""
    first, rest = rows[0], [row for row in rows[1:] if row != rows[0]]
    if not rest:
        return not any(map(is_value, first))
    columns = [
        (top, [cell for cell in cells if not is_gap(cell) and cell not in missing])
        for top, *cells in zip_longest(first, *rest, fillvalue="")
        if not is_gap(top) and top not in missing
    ]
    over_values = [top for top, cells in columns if cells and sum(map(is_value, cells)) > len(cells) / 2]
    words = [top for top in over_values if not is_value(top)]
    values = [top for top, _ in columns if is_value(top)]
    if words and len(words) >= len(values):
        return True
    if values:
        return None if _are_labels(values, columns, rest, bool(words)) else False
    return False if any(_belongs(top, cells) for top, cells in columns) or not columns else None


def _are_labels(
    values: list[str], columns: list[tuple[str, list[str]]], rest: list[list[str]], beside_words: bool
) -> bool:
    """Whether the numbers in the first row are names: pandas' 0, 1, 2, or a run of years."""
    if not all(map(str.isdecimal, values)) or not _rises(values):
        return False
    below = [cell for top, cells in columns if top in values for cell in cells]
    if values == [str(i) for i in range(len(values))]:
        if not any(map(is_value, below)):
            return True
        if len(values) > 1 and not all(cell.lstrip("-").isdecimal() for cell in below):
            return all(top not in cells for top, cells in columns) or len(values) > 2
        return len(values) > 2 and not all(map(_rises, rest))
    is_year = re.compile(r"(19|20)\d\d").fullmatch
    years = all(map(is_year, values)) and sum(map(bool, map(is_year, below))) < len(below) / 4
    return len(values) > 1 and (years or (beside_words and not any(top in cells for top, cells in columns)))


def _rises(cells: list[str]) -> bool:
    return all(a < b for a, b in pairwise(float(cell) for cell in cells if cell.isdecimal()))


def _belongs(top: str, cells: list[str]) -> bool:
    """Whether a text at the top of a column is one of its values: a repeat, a like code, or prose."""
    shapes = {re.sub(r"\d+", "0", re.sub("[A-Z]", "A", cell)) for cell in (top, *cells)}
    like_code = len(cells) > 1 and len(shapes) == 1 and "0" in shapes.pop()
    return top in cells or like_code or bool(re.search(r"://|\w@\w|\w \w+ \w+ \w.*[.!]$", top))
