"""The commands `index` and `search`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.inputs import (
    Columns,
    DataFile,
    Ignore,
    Json,
    Metric,
    Output,
    Reading,
    SaveAs,
    Scale,
    about,
)
from nearkin.apps.cli.terminal import deliver, print_json, printable
from nearkin.errors import InputError

Ids = Annotated[str | None, typer.Option(metavar="COL", help="The column that names the rows. Else: 0, 1, 2, ...")]


def index(
    data: DataFile,
    output: SaveAs,
    metric: Metric = None,
    ids: Ids = None,
    scale: Scale = None,
    columns: Columns = None,
    ignore: Ignore = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Index a file's rows, and save the index. It contains the rows."""
    inputs.check_not_an_input(output, data)
    built = _built(data, metric, ids, scale, columns, ignore, reading)
    nk.save(built, output)
    if as_json:
        print_json(
            {
                "index": str(output),
                "rows": len(built),
                "features": len(built.encoder.features),
                "metric": built.metric,
            }
        )
    else:
        print(printable(f"Saved {output}: {built}"))


def search(
    data: Annotated[Path, typer.Argument(metavar="DATA_OR_INDEX", help="Rows, or a file written by nearkin index.")],
    queries: Annotated[Path | None, typer.Argument(help="A file of rows to find neighbours for.")] = None,
    like: Annotated[list[str] | None, typer.Option(metavar="ID", help="Find the neighbours of this row.")] = None,
    k: Annotated[int, typer.Option("-k", "--k", help="How many neighbours.")] = 10,
    where: Annotated[str | None, typer.Option(help='Only rows that pass, as in SQL: "year > 2000".')] = None,
    metric: Metric = None,
    ids: Ids = None,
    scale: Scale = None,
    columns: Columns = None,
    ignore: Ignore = None,
    output: Output = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Find the rows nearest to each query, or to one of the rows."""
    from nearkin.store.file import is_model_file

    if (queries is None) == (not like):
        raise InputError("Give either a file of queries or --like ID.")
    inputs.check_not_an_input(output, data, queries)
    if not is_model_file(data):
        searched = _built(data, metric, ids, scale, columns, ignore, reading)
    elif not isinstance(searched := nk.load(data), nk.Index):
        raise InputError(f"{data} is a model; use nearkin predict with it, or make an index with nearkin index.")
    elif metric not in (None, searched.metric) or ids or scale is not None or columns or ignore:
        raise InputError(f"{data} is indexed already; give --metric, --ids, --scale and columns to nearkin index.")
    if queries is None:
        asked: Any = [_id_in(searched, one) for one in like or ()]
        with about(data):
            found = searched.like(asked, k, where)
    else:
        rows = inputs.read(queries, reading)
        with about(queries):
            found = searched.search(rows, k, where)
        asked = range(len(found.ids))
    if output or not as_json:
        deliver(_as_table(asked, found), output)
    if as_json:
        print_json({"queries": list(asked), "ids": found.ids, "distances": found.distances})


def _built(
    path: Path, metric: Metric, ids: Ids, scale: Scale, columns: Columns, ignore: Ignore, reading: Reading
) -> nk.Index:
    rows = inputs.read(path, reading)
    with about(path):
        built = nk.build_index(
            rows,
            metric or "euclidean",
            ids and inputs.column(rows, ids),
            scale=scale,
            columns=inputs.columns(rows, columns),
            ignore=inputs.columns(rows, ignore),
        )
    inputs.note_left_out(built.encoder.left_out)
    return built


def _id_in(searched: nk.Index, text: str) -> int | str:
    return int(text) if searched.next_id is not None and text.removeprefix("-").isdecimal() else text


def _as_table(asked: Any, found: nk.Neighbours) -> Any:
    import numpy as np
    import polars as pl

    queries, k = found.ids.shape
    ranks = np.tile(np.arange(1, k + 1), queries)
    return pl.DataFrame(
        {
            "query": np.repeat(asked, k),
            "rank": ranks,
            "id": found.ids.ravel(),
            "distance": found.distances.ravel(),
        }
    )
