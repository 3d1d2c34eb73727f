"""Decide which of a table's columns to use and how, and fit an encoder for each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from nearkin.errors import InputError, one_of
from nearkin.features import guessing
from nearkin.features.cells import distinct_levels, held_by
from nearkin.features.census import census
from nearkin.features.columns import CategoryColumn, NumberColumn, PlaceColumn, VectorColumn
from nearkin.features.derived import recipe, with_derived
from nearkin.features.encoding import Encoding
from nearkin.features.items import Items
from nearkin.features.sparse import Array
from nearkin.features.table_encoder import TableEncoder, names_of, naming_files, side_by_side
from nearkin.features.whole import Whole
from nearkin.kernels.codes import GAP
from nearkin.names import column_named

TERMS = ("text", "characters", "set", "nested")
TYPES = ("number", "category", *TERMS, "vector", "image", "embedding", "latitude", "longitude")
UNSCALED_METRICS = ("jaccard", "canberra", "bray_curtis", "hamming")  # where 0 means something


@dataclass(frozen=True)
class _Setting:
    style: str  # for numbers: "scaled", "raw", "gower" or "hamming"
    labels: Array | None  # for a lone column only: among others, its weight would be judged on rows that it had seen
    is_alone: bool
    whole: dict[str, Any]  # by name, what all the rows say of a column, if the table is a sample of them


def fit_table(
    table: pl.DataFrame, encoding: Encoding, scale: bool, metric: str | None, labels: Array | None, whole: Whole | None
) -> tuple[TableEncoder, Items]:
    if table.is_empty():
        raise InputError("The table is empty; give at least one row and one column to compare rows by.")
    recipes = tuple(recipe(name, how) for name, how in encoding.derive)
    wide = with_derived(table, recipes)
    types, left_out = _types(wide, encoding, [name for name, _ in recipes], metric, whole.count if whole else len(wide))
    is_scaled = scale and (encoding.scale or metric not in UNSCALED_METRICS)
    style = metric if metric in ("gower", "hamming") else "scaled" if is_scaled else "raw"
    if style in ("gower", "hamming"):
        types = {name: "category" if isinstance(kind, str) and kind in TERMS else kind for name, kind in types.items()}
    known = census(wide, types, recipes, whole) if whole else {}
    setting = _Setting(style, labels if len(types) == 1 else None, len(types) == 1, known)
    fitted = _fit_all(wide, types, setting, metric)
    if all(one == "constant" for one in fitted.values()):  # one row, say: later ones may still differ from it
        fitted = _fit_all(wide, types, replace(setting, style="raw", labels=None), metric)
    left_out |= {name: why for name, why in fitted.items() if isinstance(why, str)}
    if len(types) > 1 and sum(not isinstance(one, str) for one in fitted.values()) == 1:  # it is alone after all
        types = {name: kind for name, kind in types.items() if name not in left_out}
        fitted = _fit_all(wide, types, replace(setting, labels=labels, is_alone=True), metric)
    if not (kept := [one for one in fitted.values() if not isinstance(one, str)]):
        reasons = "; ".join(f"{name!r} is {why}" for name, why in list(left_out.items())[:5]) or "all are ignored"
        raise InputError(f"No column is left to compare rows by ({reasons}); add one, or name one in columns.")
    columns, blocks = zip(*kept, strict=True)
    only = types[columns[0].name] if len(columns) == 1 else None
    encoder = TableEncoder(
        inputs=tuple(table.columns),
        columns=columns,
        left_out=tuple((name, left_out[name]) for name in wide.columns if name in left_out),
        derived=recipes,
        usual_metric=_usual_metric(only, columns[0]),
        is_text=only in ("text", "characters"),
    )
    return encoder, side_by_side(blocks)


def _types(
    table: pl.DataFrame, encoding: Encoding, derived: Sequence[str], metric: str | None, rows: int
) -> tuple[dict[str, Any], dict[str, str]]:
    """The type of each column that is to be used, and why the others that were on offer are not.

    A place goes under its latitude's name, as a `PlaceColumn`.
    """
    given = {column_named(table.columns, name): kind for name, kind in encoding.types if name is not None}
    asked = {column_named(table.columns, name) for name in encoding.columns or ()} | set(derived)
    ignored = {column_named(table.columns, name) for name in encoding.ignore}
    names = [name for name in table.columns if name not in ignored and (name in asked or not encoding.columns)]
    asked |= set(given)
    left_out = {name: "an id" for name in names if name not in asked and guessing.is_id(table[name], rows)}
    if (
        table.columns in (["file", "label", "text"], ["file", "label", "image"])
        and "label" in names
        and "label" not in asked
    ):
        left_out["label"] = "the subfolder"  # where a file is kept is not what it is like
    names = [name for name in names if name not in left_out]
    types: dict[str, Any] = {}
    for name in names:
        types[name] = (
            given.get(name) or dict(encoding.types).get(None) or guessing.type_of(table[name], len(names) == 1)
        )
        if types[name] == "id" and name in asked:
            types[name] = "category"
        elif types[name] == "id" or (metric in ("gower", "hamming") and name not in asked and types[name] == "text"):
            left_out[name] = "an id" if types.pop(name) == "id" else "free text"
    latitudes, longitudes = ([name for name in types if types[name] == side] for side in ("latitude", "longitude"))
    if len(latitudes) != len(longitudes):
        raise InputError("types must name as many latitudes as longitudes.")
    pairs = list(zip(latitudes, longitudes, strict=True))
    if metric in (None, "euclidean", "great_circle") and (encoding.scale is not False or metric == "great_circle"):
        pairs += guessing.places_in(pl.DataFrame([table[name] for name in types if name not in given]))
    if metric == "great_circle":
        if not pairs and len(names) == 2:
            named = [column_named(table.columns, name) for name in encoding.columns or ()]
            first, second = named if sorted(named) == sorted(names) else names
            pairs = [(second, first) if (first.lower(), second.lower()) == ("x", "y") else (first, second)]
            logging.getLogger("nearkin").info("Took %r for the latitude and %r for the longitude.", *pairs[0])
        if len(pairs) != 1:
            raise InputError("great_circle needs one latitude and one longitude; name the two in columns, or in types.")
        return {pairs[0][0]: PlaceColumn(*pairs[0])}, {}
    for latitude, longitude in pairs:
        types[latitude] = PlaceColumn(latitude, longitude)
        del types[longitude]
    return types, left_out


def _fit_all(table: pl.DataFrame, types: dict[str, Any], setting: _Setting, metric: str | None) -> dict[str, Any]:
    """For each column, its encoder and its features; or the reason to leave it out."""
    fitted: dict[str, Any] = {}
    for name, kind in types.items():
        if isinstance(kind, PlaceColumn):
            stays_degrees = setting.is_alone and metric in (None, "great_circle")
            one = (
                kind
                if stays_degrees
                else kind.scaled_for(setting.whole.get(name) or kind.cloud(table[name], table[kind.longitude]))
            )
        else:
            with naming_files(table):
                one = _fit_column(table[name], kind, setting)
        with naming_files(table):
            fitted[name] = (
                one if isinstance(one, str | tuple) else (one, one.encode(*(table[own] for own in names_of(one))))
            )
    return fitted


def _fit_column(column: pl.Series, kind: Any, setting: _Setting) -> Any:
    known = setting.whole.get(column.name)
    if hasattr(kind, "fit"):
        return kind.fit(column, setting.labels)
    if isinstance(kind, list | tuple):
        return NumberColumn.fit(column, setting.style, kind, known)
    if one_of(f"The type of {column.name!r}", kind, TYPES) == "number":
        return NumberColumn.fit(column, setting.style, (), known)
    if kind == "category":
        found = (distinct_levels(column) if known is None else known).sort().to_numpy()
        if len(found) == 1 and (setting.style == "scaled" or not found[0]):
            return "constant" if found[0] else "empty"
        return CategoryColumn(
            column.name,
            found,
            held_by(column),
            setting.style in ("gower", "hamming"),
            GAP if setting.style == "gower" else -2.0,
        )
    if kind in TERMS:
        from nearkin.features.terms import TermsColumn

        return TermsColumn.fit(column, kind, setting.labels, setting.is_alone, known)
    if kind == "vector":
        return (
            VectorColumn(column.name, len(column.drop_nulls()[0]))
            if column.count() and column.dtype.is_nested()
            else "no lists"
        )
    if kind == "image":
        from nearkin.features.images import Pictures

        return Pictures().fit(column, setting.labels)
    from nearkin.features.embedding import Embed

    return Embed().fit(column, setting.labels)


def _usual_metric(only_type: Any, column: Any) -> str:
    if isinstance(only_type, PlaceColumn) and not column.centre:
        return "great_circle"
    if only_type in ("text", "characters", "image", "embedding") or hasattr(only_type, "fit"):
        return "cosine"
    return "jaccard" if only_type == "set" and getattr(column, "new_weight", 0) else "euclidean"
