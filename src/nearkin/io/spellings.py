"""The ways in which people spell numbers, dates and truth values.

A column has one *reading* for each convention that could apply, with null where a cell does not fit it.
"""

import re
from functools import cache

import polars as pl

Readings = dict[str, pl.Series]  # by convention; "" where none is involved

_GROUPING = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_MINUS = "\N{MINUS SIGN}"
_UNIT = "[$€£¥₹%]"
_DIGITS = rf"[.,]?[0-9][0-9.,{_GROUPING}]*(?:e[-+]?[0-9]+)?"
_NUMBER = rf"[-+{_MINUS}(]?(?:{_UNIT}\s?-?)?{_DIGITS}(?:\s?{_UNIT})?\)?|[-+]?inf(?:inity)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/.]\d\d?[-/.]\d{4}",
        r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d",  # but 1.2.10 is a version
        rf"(?:\d\d?[-/. ]+{_MONTH}|{_MONTH}[-/. ]+\d\d?)[-/., ]+(?:\d{{4}}|\d\d)",
    ]
)
_DATE = rf"({_DAY})(?:(?:T|,? +)(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?) ?(z|utc|[-+]\d\d:?(?:\d\d)?)?)?"
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"]
KINDS = {"date": _DATE, "number": _NUMBER, "truth value": "true|false"}


@cache
def _any_kind() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind.replace(' ', '_')}>{form})" for kind, form in KINDS.items()), re.IGNORECASE)


def kind_of(cell: str) -> str | None:
    """What a cell looks like, or None for text."""
    found = _any_kind().fullmatch(cell)
    return None if found is None else str(found.lastgroup).replace("_", " ")


def is_value(cell: str) -> bool:
    return _any_kind().fullmatch(cell) is not None


def truth_values(cells: pl.Series) -> Readings:
    meanings = {"true": True, "false": False}
    return {"": cells.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Boolean)}


def are_codes(cells: pl.Series) -> bool:
    """Whether reading these as numbers would lose leading zeros, or digits beyond Int64."""
    if cells.str.contains(r"^0\d+$").any():
        return True
    long = cells.filter(cells.str.contains(r"^[-+]?\d{19,}$"))
    return long.cast(pl.Int64, strict=False).has_nulls() and not cells.str.contains(r"\.").any()


def numbers(cells: pl.Series) -> Readings:
    """Read with a decimal point and with a decimal comma."""
    integers = cells.cast(pl.Int64, strict=False)
    if integers.null_count() == cells.null_count():
        return {"": integers}
    floats = cells.cast(pl.Float64, strict=False)
    if floats.null_count() == cells.null_count() and not could_be_grouped(cells):
        return {".": floats}
    bare = cells.str.replace_all(_MINUS, "-").str.replace(r"^\((.*)\)$", "-${1}")
    if cells.str.extract(f"({_UNIT})").drop_nulls().n_unique() == 1:
        bare = bare.str.replace(rf"\s?{_UNIT}\s?", "")
    return {".": _with_mark(bare, ".", ","), ",": _with_mark(bare, ",", ".")}


def could_be_grouped(cells: pl.Series) -> bool:
    """Whether every point in these plain numbers could be a thousands separator."""
    return cells.str.contains(r"^[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3})$").all()


def _with_mark(cells: pl.Series, mark: str, other: str) -> pl.Series:
    group = f"[{other}{_GROUPING}]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"  # or 12,34,567
    fits = cells.str.contains(rf"(?i)^[-+]?(?:{whole}(?:[{mark}]\d*)?(?:e[-+]?\d+)?|inf(?:inity)?)$")
    plain = cells.set(~fits, None).str.replace_all(group, "").str.replace(mark, ".", literal=True)
    integers, floats = plain.cast(pl.Int64, strict=False), plain.cast(pl.Float64, strict=False)
    return integers if integers.null_count() == floats.null_count() else floats


def dates(cells: pl.Series) -> Readings:
    """Read with the day first and with the month first. Times with a zone become UTC."""
    if cells.str.contains(r"^\d{4}-\d\d-\d\d$").all():  # the two ISO forms take a short cut
        return {"": cells.str.to_date("%F", strict=False)}
    if cells.str.contains(r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?$").all():
        spaced = cells.str.replace("T", " ", literal=True)
        return {"": spaced.str.to_datetime("%F %T%.f", time_unit="us", strict=False)}
    day, clock, zone = cells.str.extract_groups(f"(?i)^{_DATE}$").struct.unnest().get_columns()
    orders = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"}
    if day.str.contains(r"\.").all():
        del orders["mdy"]  # nobody puts the month first with dots
    day = day.str.replace_all("[-/., ]+", "-").str.replace("([A-Za-z]{3})[A-Za-z]+", "${1}")
    day = day.str.replace(r"^(\w{1,3}-\w+-)(69|[7-9]\d)$", "${1}19${2}")
    day = day.str.replace(r"^(\w{1,3}-\w+-)(\d\d)$", "${1}20${2}")
    return {order: _at(_days(day, pattern), clock, zone) for order, pattern in orders.items()}


def _days(day: pl.Series, pattern: str) -> pl.Series:
    year_last = (day.str.to_date(each, strict=False) for each in (pattern, "%d-%b-%Y", "%b-%d-%Y"))
    year_first = day.str.extract(r"^(\d{4}-.*)").str.to_date("%Y-%m-%d", strict=False)
    return pl.select(pl.coalesce(year_first, *year_last)).to_series()


def _at(days: pl.Series, clock: pl.Series, zone: pl.Series) -> pl.Series:
    if clock.count() == 0:
        return days
    offset = zone.str.replace("(?i)z|utc", "+00").fill_null("+00")
    stamps = days.cast(pl.String) + " " + clock.fill_null("00:00").str.replace(" ", "") + " " + offset
    times = (stamps.str.to_datetime(f"%F {each} %#z", time_unit="us", strict=False) for each in _CLOCKS)
    return pl.select(pl.coalesce(times).dt.replace_time_zone(None)).to_series()
