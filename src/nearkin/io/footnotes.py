"""Leave out the comments and notes that stand below a table."""

import re
from dataclasses import replace
from itertools import pairwise

from nearkin.io.dialect import Record, Source
from nearkin.io.spellings import is_value

MOST_LINES = 20
COMMENT = re.compile(r"# |// |```")
NOTE = re.compile(r"(?i)(data )?(sources?|notes?) ?:|[*#†©]")


def without_footnotes(source: Source, sample: list[Record], notes: list[str]) -> Source:
    """Cut off closing comments, and lone texts that open like a note or follow a blank row."""
    rows = [row for row in sample if sum(map(bool, row.cells)) > 1 and not COMMENT.match(row.cells[0])]
    if len(rows) < 2:
        return source
    spaced = all(below.line > row.line + 1 for row, below in pairwise(rows))  # then a blank row means nothing
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    data = source.data
    end = cut = len(data)
    for _ in range(MOST_LINES):
        start = data.rfind(b"\n", 0, max(end - 1, 0)) + 1
        line = data[start:end]
        if start == 0 or (source.quote and line.count(b'"') % 2):  # the end of a cell of several lines
            break
        cells = next((row.cells for row in replace(source, data=line).records()), [])
        if not cells:
            cut = cut if spaced else start
        elif COMMENT.match(line.decode().lstrip('"')):
            cut = start
        elif sum(map(bool, cells)) > 1 or not (text := "".join(cells[margin : margin + 1])) or is_value(text):
            break
        elif NOTE.match(text):
            cut = start
        end = start
    below = next(replace(source, data=data[cut:], line=1).records(), None)
    if below is None or (above := source.line - 1 + data.count(b"\n", 0, cut)) < rows[1].line:
        return source
    notes.append(f"from line {above + below.line} on, footnotes are left out (skip_lines=)")
    return replace(source, data=data[:cut])
