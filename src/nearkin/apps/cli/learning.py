"""The commands `evaluate`, `fit` and `predict`."""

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
from nearkin.apps.cli.terminal import deliver, draw, print_json, printable
from nearkin.errors import InputError, one_of

Target = Annotated[str, typer.Option(metavar="COL", help="The column to predict: a name, first, last, or a number.")]
Learner = Annotated[str, typer.Option(help="The learner: knn.")]
K = Annotated[int | None, typer.Option("-k", "--k", help="How many neighbours vote. Chosen if left out.")]
Votes = Annotated[str | None, typer.Option(help="equal or distance. Chosen if left out.")]
Task = Annotated[str | None, typer.Option(help="classify or regress. Chosen if left out.")]

MOST_DRAWN_CLASSES = 25


def evaluate(
    data: DataFile,
    target: Target,
    test: Annotated[Path | None, typer.Option(help="Score on this file's rows.")] = None,
    folds: Annotated[str | None, typer.Option(help="How many folds (5), or loo to leave one out.")] = None,
    holdout: Annotated[float | None, typer.Option(help="Score on this share of the rows, such as 0.3.")] = None,
    seed: Annotated[int, typer.Option(help="Decides the folds or the holdout.")] = 0,
    learner: Learner = "knn",
    k: K = None,
    metric: Metric = None,
    votes: Votes = None,
    task: Task = None,
    scale: Scale = None,
    columns: Columns = None,
    ignore: Ignore = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Score predictions of a column, on rows that were not learned from."""
    rows = inputs.read(data, reading)
    test_rows = None if test is None else _as_table(inputs.read(test, reading))
    with about(data, test):
        settings = _learner(learner, rows, columns, ignore, scale, k=k, metric=metric, votes=votes, task=task)
        count = int(folds) if folds is not None and folds.isdecimal() else folds
        result = nk.evaluate(
            settings,
            _as_table(rows),
            inputs.column(rows, target),
            count,
            seed,
            holdout=holdout,
            test=test_rows,
        )
    inputs.note_left_out(result.left_out)
    if as_json:
        shown = ("score", "score_name", "spread", "baseline", "method", "classes", "confusion", "settings")
        print_json(
            {name: getattr(result, name) for name in shown}
            | {"tested": len(result.rows), "left_out": dict(result.left_out)}
        )
    else:
        _show(result)


def fit(
    data: DataFile,
    target: Target,
    output: SaveAs,
    weights: Annotated[str | None, typer.Option(metavar="COL", help="The column of row weights.")] = None,
    learner: Learner = "knn",
    k: K = None,
    metric: Metric = None,
    votes: Votes = None,
    task: Task = None,
    scale: Scale = None,
    columns: Columns = None,
    ignore: Ignore = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Learn to predict a column, and save the model. It contains the rows."""
    inputs.check_not_an_input(output, data)
    rows = inputs.read(data, reading)
    with about(data):
        settings = _learner(learner, rows, columns, ignore, scale, k=k, metric=metric, votes=votes, task=task)
        model = settings.fit(_as_table(rows), inputs.column(rows, target), weights and inputs.column(rows, weights))
    inputs.note_left_out(model.encoder.left_out)
    nk.save(model, output)
    if as_json:
        print_json({"model": str(output), **model.settings, "left_out": dict(model.encoder.left_out)})
    else:
        print(printable(f"Saved {output}: {_described([model.settings])}"))


def predict(
    model: Annotated[Path, typer.Argument(help="A file written by nearkin fit.")],
    data: DataFile,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add each class's probability.")] = False,
    output: Output = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Predict for each row of a file, in order."""
    import polars as pl

    inputs.check_not_an_input(output, model, data)
    fitted = nk.load(model)
    if not hasattr(fitted, "predict"):
        raise InputError(f"{model} is an index; use nearkin search on it, or make a model with nearkin fit.")
    rows = inputs.read(data, reading)
    with about(data):
        rows = _as_table(rows)
        result = {"predictions": fitted.predict(rows)}
        table = {"prediction": result["predictions"]}
        if probabilities:
            result |= {"classes": fitted.classes, "probabilities": fitted.probabilities(rows)}
            table |= {
                f"p({label})": share for label, share in zip(fitted.classes, result["probabilities"].T, strict=True)
            }
    if output or not as_json:
        deliver(pl.DataFrame(table), output)
    if as_json:
        print_json(result)


def _as_table(rows: Any) -> Any:
    """An array as a table with numbered columns, so that one of them can be the target."""
    from nearkin.features.table_encoder import framed

    return framed(rows)


def _learner(name: str, rows: Any, columns: Columns, ignore: Ignore, scale: Scale, **settings: Any) -> nk.KNN:
    one_of("--learner", name, ("knn",))
    scale = hasattr(rows, "columns") if scale is None else scale
    return nk.KNN(**settings, scale=scale, columns=inputs.columns(rows, columns), ignore=inputs.columns(rows, ignore))


def _described(settings: Any) -> str:
    """Each setting, with every value that it took in some fold."""
    values = {name: sorted({one[name] for one in settings}) for name in settings[0]}
    return ", ".join(f"{name} {'/'.join(map(str, taken))}" for name, taken in values.items())


def _show(result: nk.Evaluation) -> None:
    doing_nothing = "the mean" if result.classes is None else "the commonest label"
    how = f"{result.method}, {len(result.rows):,} rows"
    print(f"{result.score_name:<9}{result.score:.4f} +/- {result.spread:.4f}  ({how})")
    print(f"baseline {result.baseline:.4f}  (always {doing_nothing})")
    print(f"settings {_described(result.settings)}")
    if result.classes is not None and result.confusion is not None and len(result.classes) <= MOST_DRAWN_CLASSES:
        print()
        labels = result.classes.tolist()
        draw(
            ["true \\ predicted", *labels],
            ([label, *row] for label, row in zip(labels, result.confusion.tolist(), strict=True)),
        )
