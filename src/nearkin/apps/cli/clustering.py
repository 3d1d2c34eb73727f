"""The command `cluster`."""

import re
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.engines import Engine, deliver_lazy
from nearkin.apps.cli.inputs import about
from nearkin.apps.cli.options import DataFile, Json, Likeness, Output, Reading
from nearkin.apps.cli.terminal import deliver, note, print_json, printable, without_pictures
from nearkin.errors import InputError, one_of

OWN_OPTIONS = {"kmeans": ("clusters", "restarts"), "hierarchy": ("clusters", "linkage"), "som": ("grid",)}


@dataclass(frozen=True)
class Method:
    clusters: Annotated[int | None, typer.Option("--clusters", "-k", help="How many. Suggested if left out.")] = None
    method: Annotated[str, typer.Option(help="kmeans, hierarchy, or som for a self-organising map.")] = "kmeans"
    restarts: Annotated[int | None, typer.Option(help="For kmeans: keep the best of this many runs.")] = None
    linkage: Annotated[str | None, typer.Option(help="For hierarchy: ward, average, complete or single.")] = None
    grid: Annotated[str | None, typer.Option(metavar="10x10", help="For som: the nodes down and across.")] = None
    seed: Annotated[int, typer.Option(help="Decides where the centres start.")] = 0

    def __post_init__(self) -> None:
        own = OWN_OPTIONS[one_of("--method", self.method, OWN_OPTIONS)]
        if foreign := [name for name in self._given() if name not in own]:
            raise InputError(f"The {self.method} method has no --{foreign[0]}; it takes --{' and --'.join(own)}.")
        if self.grid is not None and not re.fullmatch(r"\d+x\d+", self.grid):
            raise InputError(f"--grid is {self.grid!r}; give the nodes down and across, such as 10x10.")

    def fitted(self, rows: Any, weights: str | None, settings: dict[str, Any]) -> tuple[Any, Any]:
        """The model, and the curve of counts if its count was suggested."""
        settings = settings | {"seed": self.seed}
        if self.method == "som":
            down, across = map(int, (self.grid or "10x10").split("x"))
            return nk.SOM((down, across), **settings).fit(rows, weights), None
        if self.method == "kmeans":
            model = nk.KMeans(**self._given(), **settings).fit(rows, weights)
            return model, model.curve
        learner = nk.Hierarchy(**self._given(), **settings)
        curve = None if self.clusters else nk.KMeans(max_iter=0, **settings).fit(rows, weights).curve
        return (learner if curve is None else replace(learner, clusters=curve.suggested)).fit(rows, weights), curve

    def _given(self) -> dict[str, Any]:
        return {name: one for name, one in asdict(self).items() if one is not None and name not in ("method", "seed")}


def cluster(
    *,
    data: DataFile,
    how: Method,
    weights: Annotated[str | None, typer.Option(metavar="COL", help="The column of row weights.")] = None,
    likeness: Likeness,
    engine: Engine,
    output: Output = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model, for nearkin predict.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a page with a map.")] = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Divide the rows into clusters, and say what sets each apart."""
    from nearkin.data.collection import is_large
    from nearkin.features.rows import as_rows

    _check_names(data, output, save, report)
    if report and engine.spark:
        raise InputError("A report shows rows in memory; leave out --report or --spark.")
    rows = engine.rows(data, reading, None, how.method == "kmeans" and report is None)
    with about(data):
        rows, weights = rows if is_large(rows) else as_rows(rows), weights and inputs.column(rows, weights)
        model, curve = how.fitted(rows, weights, likeness.settings(rows, weights))
    inputs.note_left_out(model.encoder.left_out)
    if output is not None and is_large(rows):
        table = partial(_block_with_clusters, model)
        deliver_lazy(rows.tabulated(rows.blocks(table), table(rows.head)), output)
    elif output is not None:
        deliver(_with_clusters(rows, range(len(rows)), model.labels), output)
    if save is not None:
        nk.save(model, save)
        note(f"Saved {save}.")
    if report is not None:
        from nearkin.apps.report.clusters import write_clusters

        write_clusters(model, rows, report, data.name, curve)
    if as_json:
        print_json(_as_dict(model, curve))
    else:
        _show(model)


def _check_names(data: Path, output: Path | None, save: Path | None, report: Path | None) -> None:
    if output is not None and output.suffix == ".kin":
        raise InputError(f"-o writes the rows with their clusters; to keep the model, give --save {output}.")
    if output is not None and output == save:
        raise InputError(f"{output} cannot hold both the rows and the model; give -o and --save different names.")
    inputs.check_not_an_input(output, data)
    inputs.check_page_name(report)
    if save is not None:
        inputs.check_model_name(save, data)


def _block_with_clusters(model: Any, part: Any) -> Any:
    table = _with_clusters(part.rows, part.places, model.predict(part.rows))
    return table if part.ids is None else table.insert_column(0, part.ids)


def _with_clusters(rows: Any, places: Any, labels: Any) -> Any:
    """A table's columns, other than its pictures, and then the cluster. Vectors are only numbered."""
    import polars as pl

    from nearkin.io.writing import table_of

    table = rows.drop(pl.selectors.binary()) if hasattr(rows, "columns") else pl.DataFrame({"row": places})
    return table_of([*table, pl.Series("cluster", labels)])


def _inertia(model: Any) -> float:
    return float(getattr(model, "summary", model).inertia)


def _as_dict(model: Any, curve: Any) -> dict[str, Any]:
    return {
        "clusters": len(model.sizes),
        "metric": model.metric,
        "inertia": _inertia(model),
        "sizes": model.sizes,
        "telling": [dict(one) for one in model.telling()],
        "nearest": [[asdict(one, dict_factory=without_pictures) for one in near] for near in model.nearest()],
        "curve": curve and asdict(curve),
        "left_out": dict(model.encoder.left_out),
        "labels": model.labels,
    }


def _show(model: Any) -> None:
    print(f"clusters {len(model.sizes):,}  ({model.sizes.sum():,} rows, {model.metric}, inertia {_inertia(model):.6g})")
    print(f"\n{'cluster':>7}  {'rows':>9}  {'typical':>7}  telling")
    for number, (size, near, telling) in enumerate(zip(model.sizes, model.nearest(), model.telling(5), strict=True)):
        if near:  # a map may have empty nodes
            words = ", ".join(name for name, _ in telling) or near[0].cells.get("file", "")
            print(printable(f"{number:>7}  {size:>9,}  {near[0].row:>7}  {words}".rstrip()))
