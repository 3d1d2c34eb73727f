"""The options that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.errors import InputError

Names = list[str] | None

DataFile = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table, a file of vectors, or a folder of texts or images.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write to this .csv, .tsv or .parquet file.")]
SaveAs = Annotated[Path, typer.Option("--output", "-o", help="The file to write, such as model.kin.")]
Reading = Annotated[
    Names, typer.Option("--read", metavar="KEY=VALUE", help="Replace a guess about a file: header=false, ...")
]


@dataclass(frozen=True)
class Likeness:
    """What rows are compared by."""

    metric: Annotated[
        str | None, typer.Option(help="euclidean, cosine, manhattan, gower, ... By default, one that suits.")
    ] = None
    network: Annotated[Path | None, typer.Option(help="Compare nodes along these edges: source, target, length.")] = (
        None
    )
    scale: Annotated[bool | None, typer.Option(help="Put numbers on one scale. By default tables are; arrays not.")] = (
        None
    )
    columns: Annotated[Names, typer.Option("--columns", metavar="COLS", help="Compare rows by these only.")] = None
    ignore: Annotated[Names, typer.Option(metavar="COLS", help="Columns to leave out, separated by commas.")] = None
    types: Annotated[
        Names, typer.Option("--types", "--type", metavar="COL=TYPE", help="category, text, set, 'low<mid<high', ...")
    ] = None
    entropy: Annotated[Names, typer.Option(metavar="COLS", help="Add the entropy of these columns' text.")] = None

    def settings(self, rows: Any, *spoken_for: str | None) -> dict[str, Any]:
        """Keywords for a learner or `build_index`. Some columns, such as the target, are `spoken_for`."""
        if self.metric and self.network:
            raise InputError("Give either --metric or --network.")
        types = [_column_and_type(rows, one) for option in self.types or () for one in option.split(",")]
        return {
            "metric": nk.network(nk.read(self.network)) if self.network else self.metric,
            "scale": self.scale,
            "columns": [name for name in inputs.columns(rows, self.columns) if name not in spoken_for],
            "ignore": [name for name in inputs.columns(rows, self.ignore) if name not in spoken_for],
            "types": dict(types),
            "derive": {f"{name} entropy": nk.Entropy(name) for name in inputs.columns(rows, self.entropy)},
        }


def _column_and_type(rows: Any, option: str) -> tuple[str | None, Any]:
    name, _, kind = option.rpartition("=")
    family, _, detail = kind.partition(":")
    column = inputs.column(rows, name) if name else None
    if detail and family in ("embedding", "image"):
        return column, (nk.Embed if family == "embedding" else nk.Pictures)(detail)
    return column, kind.split("<") if "<" in kind else kind


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a dataclass parameter as an option, and hand the command the dataclass."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in parameters.items() if is_dataclass(one.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def spread_out(**given: Any) -> None:
        grouped = {name: groups[name](**{field: given.pop(field) for field in own}) for name, own in members.items()}
        command(**given, **grouped)

    flat = [each for name, one in parameters.items() for each in (members[name].values() if name in groups else [one])]
    spread_out.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in flat])  # type: ignore[attr-defined]
    spread_out.__annotations__ = {one.name: one.annotation for one in flat}
    return spread_out
