"""The commands `index` and `search`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.engines import Engine, deliver_lazy
from nearkin.apps.cli.inputs import about
from nearkin.apps.cli.options import DataFile, Json, Likeness, Names, Output, Reading, SaveAs
from nearkin.apps.cli.terminal import deliver, print_json, printable
from nearkin.errors import InputError

Ids = Annotated[str | None, typer.Option(metavar="COL", help="The column that names the rows. Else: 0, 1, 2, ...")]

MOST_SHOWN = 40  # columns; a wider table is vectors, and only its other columns are shown


def index(
    *,
    data: DataFile,
    output: SaveAs,
    ids: Ids = None,
    target_recall: Annotated[float, typer.Option(help="Below 1, search is approximate, and quicker.")] = 1.0,
    likeness: Likeness,
    engine: Engine,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Index a file's rows, and save the index. It contains the rows or, if they are streamed, refers to them."""
    inputs.check_model_name(output, data)
    with inputs.only_saving():
        built = _built(data, ids, likeness, engine, reading, target_recall == 1, target_recall)
    nk.save(built, output)
    if as_json:
        print_json(
            {
                "index": str(output),
                "rows": len(built),
                "features": len(built.encoder.features),
                "metric": built.metric,
                "recall": built.recall,
            }
        )
    else:
        print(printable(f"Saved {output}: {built}"))


def search(
    *,
    data: Annotated[Path, typer.Argument(metavar="DATA_OR_INDEX", help="Rows, or a file written by nearkin index.")],
    queries: Annotated[Path | None, typer.Argument(help="A file of rows to find neighbours for.")] = None,
    like: Annotated[Names, typer.Option(metavar="ID", help="Find the neighbours of this row; or of COL=VALUE.")] = None,
    text: Annotated[Names, typer.Option(help="Find the neighbours of this text.")] = None,
    k: Annotated[int, typer.Option("-k", "--k", help="How many neighbours.")] = 10,
    where: Annotated[str | None, typer.Option(help='Only rows that pass, as in SQL: "year > 2000".')] = None,
    distinct: Annotated[str | None, typer.Option(metavar="COL", help="At most one row for each value of this.")] = None,
    show: Annotated[Names, typer.Option(metavar="COLS", help="The columns to print with each match.")] = None,
    ids: Ids = None,
    likeness: Likeness,
    engine: Engine,
    output: Output = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Find the rows nearest to each query, or to one of the rows."""
    from nearkin.data.collection import is_large
    from nearkin.store.file import is_model_file

    if sum(map(bool, (queries, like, text))) != 1:
        raise InputError("Give either a file of queries or --like ID or --text TEXT.")
    inputs.check_not_an_input(output, data, queries)
    streams = not (distinct or any("=" in one for one in like or ()))
    if not is_model_file(data):
        searched = _built(data, ids, likeness, engine, reading, streams)
    elif not hasattr(searched := engine.load(data), "within"):
        raise InputError(f"{data} is a model; use nearkin predict with it, or make an index with nearkin index.")
    elif ids or likeness.metric not in (None, searched.metric) or replace(likeness, metric=None) != Likeness():
        raise InputError(f"{data} is indexed already; give --metric, --ids, --scale and columns to nearkin index.")
    if not (streams or isinstance(searched, nk.Index)):
        raise InputError(f"--distinct and --like COL=VALUE need the rows of {data} in memory; leave them out.")
    rows: Any = text if queries is None else engine.rows(queries, reading, searched, not (as_json or show))
    with about(queries or data):
        table = _table_in_sight(searched)
        how = {"distinct": distinct if table is None else inputs.column(table, distinct)} if distinct else {}
        if is_large(rows) and not (as_json or show):
            return deliver_lazy(searched.search(rows, k, where, **how), output)
        rows = rows.whole().rows if is_large(rows) else rows
        asked: Any = [_id_in(searched, one) for one in like] if like else text or list(range(len(rows)))
        found = searched.like(asked, k, where, **how) if like else searched.search(rows, k, where, **how)
        found = found.as_matches()
        matched = _matched_rows(searched, found, show)
    if output or not as_json:
        deliver(_as_table(asked, found, matched), output)
    if as_json:
        each = iter(() if matched is None else matched.iter_rows(named=True))
        shown = {} if matched is None else {"rows": [[next(each) for _ in own] for own in found.ids]}
        print_json({"queries": asked, "ids": found.ids, "distances": found.distances, **shown})
    return None


def _built(
    path: Path,
    ids: Ids,
    likeness: Likeness,
    engine: Engine,
    reading: Reading,
    streams: bool,
    target_recall: float = 1.0,
) -> Any:
    rows = engine.rows(path, reading, None, streams and not likeness.network, ids)
    with about(path):
        settings = likeness.settings(rows)
        if ids and not hasattr(inputs.in_sight(rows), "columns"):
            raise InputError("An array has no column of ids; leave --ids out.")
        built = nk.build_index(
            rows,
            ids=ids and (ids if engine.spark else inputs.column(rows, ids)),
            target_recall=target_recall,
            **settings,
        )
    inputs.note_left_out(built.encoder.left_out)
    return built


def _table_in_sight(searched: Any) -> Any:
    return (
        searched.table
        if isinstance(searched, nk.Index)
        else searched.source.head.rows
        if searched.source.columns
        else None
    )


def _id_in(searched: Any, text: str) -> Any:
    import polars as pl

    from nearkin.features.cells import levels
    from nearkin.names import find_column, plain_spelling

    name, equals, value = text.partition("=")
    table = searched.table if equals else None
    if table is None or (found := find_column(table.columns, name)) is None:
        return int(text) if not searched.has_text_ids and text.removeprefix("-").isdecimal() else text
    cells, number = table[found], pl.Series([value]).cast(pl.Float64, strict=False)[0]
    is_equal = (
        cells == number if cells.dtype.is_float() and number is not None else levels(cells) == plain_spelling(value)
    )
    if not len(rows := is_equal.arg_true()):
        raise InputError(f"No row has {value!r} in column {found!r}; check the spelling.")
    return searched.ids[rows[0] : rows[0] + 1].tolist()[0]


def _is_vectors(column: Any) -> bool:
    return bool(column.dtype.is_nested() and (not hasattr(column.dtype, "inner") or column.dtype.inner.is_float()))


def _matched_rows(searched: nk.Index, found: Any, show: Names) -> Any:
    import polars as pl

    if (table := _table_in_sight(searched)) is None:
        return None
    names = inputs.columns(table, show) or [
        one.name for one in table if one.dtype != pl.Binary and not _is_vectors(one)
    ]
    if not show and len(names) > MOST_SHOWN:
        names = [name for name in names if not table[name].dtype.is_numeric()]
    rows = searched.rows(found.ids.values)[list(dict.fromkeys(names))] if names else None
    return rows if rows is None else rows.with_columns(pl.selectors.float().fill_nan(None))


def _as_table(asked: Any, found: Any, matched: Any) -> Any:
    import polars as pl

    from nearkin.io.writing import ranked_table

    columns = [
        pl.Series("id", found.ids.values.tolist()),
        pl.Series("distance", found.distances.values),
        *(
            one.cast(pl.List(pl.String)).list.join("|") if one.dtype.is_nested() else one
            for one in (() if matched is None else matched)
        ),
    ]
    return ranked_table(pl.Series("query", asked, strict=False), found.ids.sizes, columns)
