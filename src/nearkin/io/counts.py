"""Lines that each hold a text and how often it came."""

import logging
import re
from collections import defaultdict

from nearkin.errors import InputError

_GROUPED = r"\d{1,3}(?:[,.]\d{3})+"
_COUNT = rf'"?(?P<count>{_GROUPED}|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)"?'
_LAYOUTS = {  # of equals, the first wins
    "ends in a count, after a tab or semicolon": re.compile(rf"(?P<text>.*?)[\t;] *{_COUNT}"),
    "ends in a count, after a comma": re.compile(r'(?P<text>.*), *"?(?P<count>\d+(?:\.\d+)?)"?'),
    "ends in a count": re.compile(rf"(?:(?P<text>.*?)\s)?{_COUNT}"),
    "begins with a count": re.compile(rf"{_COUNT}(?:[\s,;](?P<text>.*))?"),
}
LONGEST_LINE = 1_000


def counts_in(lines: list[str]) -> dict[str, float] | None:
    """If most lines have a count, then all must, below a title and a header. Otherwise they are no counts."""
    numbered = [(number, line.strip()) for number, line in enumerate(lines, 1) if any(map(str.isalnum, line))]
    sample = [line[:LONGEST_LINE] for _, line in numbered[:: len(numbered) // 500 + 1]]
    matched = {name: sum(map(bool, map(layout.fullmatch, sample))) for name, layout in _LAYOUTS.items()}
    name = max(matched, key=matched.__getitem__)
    if matched[name] <= 0.5 * len(sample):
        return None
    counts: dict[str, float] = defaultdict(float)
    for place, (number, line) in enumerate(numbered):
        if len(line) <= LONGEST_LINE and (match := _LAYOUTS[name].fullmatch(line)):
            count = match["count"]
            counts[match["text"] or ""] += float(re.sub("[,.]", "", count) if re.fullmatch(_GROUPED, count) else count)
        elif counts or place >= 2:
            raise InputError(f"line {number} has no count, and most lines do: give it one, or pass --read lines=true")
    logging.getLogger("nearkin").info("Each line is taken as a text that %s (--read lines=true).", name)
    return counts
