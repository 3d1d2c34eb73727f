"""Read JSON Lines, or a JSON array of objects, as a table."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.io.columns import Context, typed
from nearkin.io.layout import distinct_names, tidy_name
from nearkin.io.options import Options

SPACE = re.compile(r"\s*")
SCALARS: dict[frozenset[type], pl.DataType] = {
    frozenset(): pl.String(),
    frozenset({str}): pl.String(),
    frozenset({bool}): pl.Boolean(),
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
}


def read_json(text: str, options: Options, notes: list[str]) -> pl.DataFrame:
    """Texts are typed as in a text table, since JSON has no dates and exporters often quote numbers."""
    found = list(_objects(text))
    places, rows = [place for place, _ in found], [row for _, row in found]
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    parents = {key[: dot.start()] for key in keys for dot in re.finditer(r"\.", key)}
    keys = [key for key in keys if key not in parents or any(row.get(key) is not None for row in rows)]
    if not keys:
        raise InputError("there are no rows: save it again with its data")
    names = distinct_names(list(map(tidy_name, keys)))
    table = pl.DataFrame(
        [_column(name, [row.get(key) for row in rows], places, options) for name, key in zip(names, keys, strict=True)]
    )
    if places == ["line 1"]:
        notes.append("it holds one object, and so one row: for more, save an array of objects")

    def place(name: str, cell: str) -> str:
        return f"{places[table[name].index_of(cell) or 0]}, column {name!r}"

    table = table.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    return typed(table, Context(options, "", place, notes))


def _objects(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row, after the words that tell a reader where it is."""
    for line, value in _values(text):
        for number, row in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"line {line}, item {number}" if isinstance(value, list) else f"line {line}"
            if not isinstance(row, dict):
                raise InputError(f'{place} is not an object: write each row like {{"name": 1}}')
            yield place, row


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """The JSON values that follow one another in `text`, each with the line where it starts."""
    decoder = json.JSONDecoder(object_pairs_hook=_flat)
    line, start, end = 1, 0, 0
    while (space := SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A row that was left open is only noticed on the line after it.
            one_line = text[start] == "{" and text[start + 1 : start + 2] != "\n"
            at, fault = line if one_line else error.lineno, error.msg.removesuffix(" at")
            fault += f", at character {error.colno}" if at == error.lineno else ""
            raise InputError(f"line {at} is not valid JSON ({fault}): correct it, or save it again") from error
        except InputError as error:
            raise InputError(f"from line {line}, {error}") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"line {line} is nested too deeply, or has too long a number: correct it") from error
        yield line, value


def _flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Name the fields of nested objects a.b. The parser has already flattened those within them."""
    flat: dict[str, Any] = {}
    for key, value in pairs:
        fields = [(f"{key}.{sub}", each) for sub, each in value.items()] if type(value) is dict else [(key, value)]
        for name, each in fields:
            if name in flat:
                raise InputError(f"an object has the key {name!r} twice: rename one")
            flat[name] = each
    return flat


def _column(name: str, values: list[Any], places: list[str], options: Options) -> pl.Series:
    nested = [isinstance(value, list) for value in values]
    dtype = _dtype(values)
    if dtype is not None and (any(nested) or not (name in options.text or options.missing)):
        return pl.Series(name, values, dtype=dtype)
    if not any(nested):
        return pl.Series(name, [x if x is None or isinstance(x, str) else json.dumps(x) for x in values], pl.String)
    model = values[nested.index(True)]
    odd = next((place for place, x in zip(places, values, strict=True) if _dtype([model, x]) is None), "among its rows")
    raise InputError(f"{odd}, column {name!r} mixes kinds of value: give every row a list of one kind, or null")


def _dtype(values: list[Any]) -> pl.DataType | None:
    """The type that holds all these values unchanged, if any does. Polars' own inference would coerce them."""
    values = [value for value in values if value is not None]
    kinds = frozenset(map(type, values))
    if kinds == {list}:
        inner = _dtype(list(chain.from_iterable(values)))
        return None if inner is None else pl.List(inner)
    if kinds == {dict}:
        keys = dict.fromkeys(chain.from_iterable(values))
        fields = {key: dtype for key in keys if (dtype := _dtype([value.get(key) for value in values])) is not None}
        return pl.Struct(fields) if len(fields) == len(keys) else None
    if kinds == {int} and not -(2**63) <= min(values) <= max(values) < 2**63:
        return None
    return SCALARS.get(kinds)
