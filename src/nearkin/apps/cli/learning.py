"""The commands `evaluate`, `fit` and `predict`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.engines import Engine, deliver_lazy, in_memory
from nearkin.apps.cli.inputs import about
from nearkin.apps.cli.options import DataFile, Json, Likeness, Output, Reading, SaveAs
from nearkin.apps.cli.terminal import deliver, draw, print_json, printable, without_pictures
from nearkin.errors import InputError, one_of

LEARNERS = {"knn": "KNN", "bayes": "NaiveBayes", "svm": "SVM", "auto": "Auto"}
MOST_DRAWN_CLASSES = 25


@dataclass(frozen=True)
class Learning:
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="What to predict: a name, first, last or a number. For a folder, the subfolder."
        ),
    ] = None
    learner: Annotated[str, typer.Option(help="knn, bayes, svm, or auto for the best of those.")] = "knn"
    k: Annotated[int | None, typer.Option("-k", "--k", help="How many neighbours vote. Chosen if left out.")] = None
    votes: Annotated[str | None, typer.Option(help="equal, distance or similarity. Chosen if left out.")] = None
    kernel: Annotated[str | None, typer.Option(help="For svm: linear, rbf or poly. Chosen if left out.")] = None
    task: Annotated[str | None, typer.Option(help="classify or regress. Chosen if left out.")] = None

    def target_in(self, rows: Any, path: Path) -> str:
        if self.target is None and not (path.is_dir() and "label" in rows.columns):
            raise InputError(
                "Nothing says what to predict; give --target COL, or a folder with a subfolder for each label."
            )
        return inputs.column(rows, self.target or "label")

    def streams(self, path: Path) -> bool:
        """A column of an array can be the target only in memory."""
        return self.learner in ("knn", "bayes") and path.suffix.lower() != ".npy"

    def made(self, rows: Any, settings: dict[str, Any]) -> Any:
        kind = getattr(nk, LEARNERS[one_of("--learner", self.learner, LEARNERS)])
        if settings["scale"] is None and not hasattr(inputs.in_sight(rows), "columns"):
            settings = settings | {"scale": False}  # an array is made a table only so that a column can be its target
        settings = settings | {"k": self.k, "votes": self.votes, "kernel": self.kernel, "task": self.task}
        given = {name: value for name, value in settings.items() if value is not None}
        if foreign := sorted(set(given) - {field.name for field in fields(kind)}):
            raise InputError(f"The {self.learner} learner has no setting {foreign[0]}; leave --{foreign[0]} out.")
        return kind(**given)


def evaluate(
    *,
    data: DataFile,
    learning: Learning,
    test: Annotated[Path | None, typer.Option(help="Score on this file's rows.")] = None,
    folds: Annotated[str | None, typer.Option(help="How many folds (5), or loo to leave one out.")] = None,
    holdout: Annotated[float | None, typer.Option(help="Score on this share of the rows, such as 0.3.")] = None,
    seed: Annotated[int, typer.Option(help="Decides the folds or the holdout.")] = 0,
    groups: Annotated[str | None, typer.Option(metavar="COL", help="Keep rows that share this in one fold.")] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="Learn from the past, and test on what follows.")
    ] = None,
    costs: Annotated[bool, typer.Option("--costs", help="Also score without each column in turn.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a page with charts and mistakes.")
    ] = None,
    likeness: Likeness,
    engine: Engine,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Score predictions of a column, on rows that were not learned from."""
    inputs.check_page_name(report)
    streams = learning.streams(data) and not (report or costs or groups or time or folds == "loo" or likeness.network)
    rows = engine.rows(data, reading, None, streams)
    test_rows = None if test is None else engine.rows(test, reading, inputs.in_sight(rows), streams)
    with about(data, test):
        target = learning.target_in(rows, data)
        groups, time = (name and inputs.column(rows, name) for name in (groups, time))
        learner = learning.made(rows, likeness.settings(rows, target, groups))
        count = int(folds) if folds is not None and folds.isdecimal() else folds
        test_rows = None if test is None else _as_table(test_rows)
        arguments = learner, _as_table(rows), target, count, seed
        how: dict[str, Any] = {"holdout": holdout, "test": test_rows, "groups": groups, "time": time}
        result = nk.evaluate(*arguments, **how)
        column_costs = nk.column_costs(*arguments, **how) if costs else None
    if report is not None:
        nk.write_report(result, report, data.name, column_costs)
    inputs.note_left_out(result.left_out)
    if as_json:
        print_json(result.as_dict() | ({} if column_costs is None else {"column_costs": column_costs}))
        return
    _show(result)
    if column_costs is not None:
        print()
        draw(["without", f"{result.score_name} lost"], ((name, f"{cost:.4f}") for name, cost in column_costs.items()))


def fit(
    *,
    data: DataFile,
    output: SaveAs,
    learning: Learning,
    weights: Annotated[str | None, typer.Option(metavar="COL", help="The column of row weights.")] = None,
    unknown: Annotated[
        float | None, typer.Option(metavar="RATE", help="Answer 'unknown' for all but this share of strangers.")
    ] = None,
    likeness: Likeness,
    engine: Engine,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Learn to predict a column, and save the model. It contains the rows or, if they are streamed, refers to them."""
    inputs.check_model_name(output, data)
    rows = engine.rows(data, reading, None, learning.streams(data) and not (unknown or likeness.network))
    with about(data), inputs.only_saving():
        target, weights = learning.target_in(rows, data), weights and inputs.column(rows, weights)
        learner = learning.made(rows, likeness.settings(rows, target, weights) | {"unknown": unknown})
        model = learner.fit(_as_table(rows), target, weights)
    inputs.note_left_out(model.encoder.left_out)
    nk.save(model, output)
    if as_json:
        print_json(
            {
                "model": str(output),
                **model.settings,
                "weights": getattr(model, "weights", {}),
                "left_out": dict(model.encoder.left_out),
            }
        )
    else:
        print(printable(f"Saved {output}: {_described([model.settings])}"))


def predict(
    *,
    model: Annotated[Path, typer.Argument(help="A file written by nearkin fit or nearkin cluster --save.")],
    data: DataFile,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add each class's probability.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the examples or the evidence behind each.")] = False,
    output: Output = None,
    engine: Engine,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Predict for each row of a file, in order."""
    import polars as pl

    from nearkin.data.collection import is_large

    inputs.check_not_an_input(output, model, data)
    fitted = engine.load(model)
    if not hasattr(fitted, "predict"):
        raise InputError(f"{model} is an index; use nearkin search on it, or make a model with nearkin fit.")
    is_clustering = hasattr(fitted, "centers")
    if explain and not hasattr(fitted, "explain"):
        raise InputError(f"{model} holds clusters, which have no explanations; leave --explain out.")
    if probabilities and is_clustering and not hasattr(fitted, "memberships"):
        raise InputError(f"{model} holds clusters with no soft memberships; leave --probabilities out.")
    rows = engine.rows(data, reading, fitted, streams=not explain)
    if is_large(rows) and not explain:
        with about(data):
            return _predict_lazily(fitted, rows, probabilities, output, as_json)
    with about(data):
        rows = _as_table(rows.collect() if is_large(rows) else rows)
        files = {"file": rows["file"].to_list()} if data.is_dir() and "file" in rows.columns else {}
        result = {"predictions": fitted.predict(rows).tolist()}
        table = files | {"prediction": pl.Series(result["predictions"], strict=False)}
        if probabilities:
            shares = fitted.memberships(rows) if is_clustering else fitted.probabilities(rows)
            classes = list(range(shares.shape[1])) if is_clustering else fitted.classes
            result |= {"classes": classes, "probabilities": shares}
            table |= {f"p({label})": share for label, share in zip(classes, shares.T, strict=True)}
        if explain:
            reasons = fitted.explain(rows)
            result["explanations"] = [asdict(one, dict_factory=without_pictures) for one in reasons]
            table["explanation"] = list(map(str, reasons))
    if explain and not (output or as_json or probabilities):
        for name, reason in zip(files.get("file", range(len(reasons))), reasons, strict=True):
            print(*map(printable, f"{name}: {reason}".splitlines()), sep="\n")
    elif output or not as_json:
        deliver(pl.DataFrame(table), output)
    if as_json:
        print_json(result | ({"files": files["file"]} if files else {}))
    return None


def _predict_lazily(model: Any, rows: Any, with_shares: bool, output: Path | None, as_json: bool) -> None:
    """Spark keeps no order, so there each result has its row's number."""
    from nearkin.features.answering import classes_of, tabulated

    results = tabulated(model, rows, with_shares, has_lead=not rows.is_ordered)
    if output or not as_json:
        deliver_lazy(results, output)
    if as_json:
        table = in_memory(results) if rows.is_ordered else in_memory(results).sort(rows.ids).drop(rows.ids)
        shares = {"classes": classes_of(model), "probabilities": table[:, 1:].to_numpy()} if with_shares else {}
        print_json({"predictions": table["prediction"].to_list(), **shares})


def _as_table(rows: Any) -> Any:
    """An array as a table with numbered columns, so that one of them can be the target."""
    from nearkin.data.collection import is_large
    from nearkin.features.table_encoder import framed

    return rows if is_large(rows) else framed(rows)


def _described(settings: Any) -> str:
    """Each setting, with every value that it took in some fold."""
    values = {
        name: sorted({_text(one[name]) for one in settings if name in one}, key=lambda text: (len(text), text))
        for own in settings
        for name in own
    }
    return ", ".join(f"{name} {'/'.join(taken)}" for name, taken in values.items())


def _text(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _show(result: nk.Evaluation) -> None:
    doing_nothing = "the mean" if result.classes is None else "the commonest label"
    how = f"{result.method}, {result.tested:,} rows"
    print(f"{result.score_name:<9}{result.score:.4f} +/- {result.spread:.4f}  ({how})")
    print(f"baseline {result.baseline:.4f}  (always {doing_nothing})")
    print("also     " + ", ".join(f"{name} {value:.4g}" for name, value in result.measures.items()))
    print(printable(f"settings {_described(result.settings)}"))
    for sentence in result.notes:
        print(printable(f"note     {sentence}"))
    if leaderboard := getattr(result.first_fold.model, "leaderboard", ()):
        print()
        draw(["learner, in the first fold", "score", "spread"], leaderboard)
    if result.classes is not None and result.confusion is not None and len(result.classes) <= MOST_DRAWN_CLASSES:
        print()
        labels = result.classes.tolist()
        draw(
            ["true \\ predicted", *labels],
            ([label, *row] for label, row in zip(labels, result.confusion.tolist(), strict=True)),
        )
