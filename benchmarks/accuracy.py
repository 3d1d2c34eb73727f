"""`KNN()` with no setting, between scaled 5-NN and boosted trees, on the same folds. Run with `make accuracy`."""

import statistics
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
import sklearn.datasets
from sklearn import compose, ensemble, impute, neighbors, pipeline, preprocessing

import nearkin as nk
from benchmarks import datasets
from nearkin.features.targets import labelled


class Peer:
    """A scikit-learn pipeline, as a learner for `nk.evaluate`."""

    def __init__(self, name: str, task: str) -> None:
        self.name, self.task = name, task

    def fit(self, rows: pl.DataFrame, target: np.ndarray):
        kind = "Classifier" if self.task == "classify" else "Regressor"
        numbers = [column.name for column in rows if column.dtype.is_numeric()]
        if self.name == "5-NN":
            scaled = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
            levels = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            last = getattr(neighbors, f"KNeighbors{kind}")()
        else:
            scaled = "passthrough"
            levels = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
            categories = np.arange(rows.width) >= len(numbers)
            last = getattr(ensemble, f"HistGradientBoosting{kind}")(categorical_features=categories, random_state=0)
        encoder = compose.make_column_transformer((scaled, numbers), remainder=levels)
        return pipeline.make_pipeline(encoder, last).fit(rows, target)


def table(name: str, *dropped: str) -> pl.DataFrame:
    return nk.read(datasets.real(name)).drop(dropped).with_columns(pl.col(pl.String).fill_null("?"))


def bundled(name: str) -> pl.DataFrame:
    bunch = getattr(sklearn.datasets, f"load_{name}")()
    return pl.DataFrame(bunch.data).with_columns(target=bunch.target)


def adult(name: str) -> pl.DataFrame:
    return table(f"adult/adult.{name}").with_columns(pl.col("column_15").str.strip_suffix("."))


def songs() -> pl.DataFrame:
    rows = table("spotify_songs/spotify_songs.csv.gz").unique("track_id", keep="first", maintain_order=True)
    return rows.select(pl.selectors.numeric(), "playlist_genre")


Source = tuple[Callable[[], pl.DataFrame], str]
DEVELOPED_ON: dict[str, Source] = {
    "Adult, test set": (partial(adult, "data"), "column_15"),
    "California housing": (partial(table, "california_housing/housing.csv"), "median_house_value"),
    "Titanic": (partial(table, "titanic/train.csv", "PassengerId", "Name", "Ticket", "Cabin"), "Survived"),
    "phishing": (partial(table, "phishing/phishing.data"), "column_31"),
}
OTHERS: dict[str, Source] = {
    "red wine, quality": (partial(table, "wine_quality/winequality-red.csv"), "quality"),
    "white wine, quality": (partial(table, "wine_quality/winequality-white.csv"), "quality"),
    "white wine, alcohol": (partial(table, "wine_quality/winequality-white.csv"), "alcohol"),
    "songs, genre": (songs, "playlist_genre"),
    "songs, energy": (songs, "energy"),
    "penguins, mass": (partial(table, "penguins/penguins.csv"), "body_mass_g"),
    "Howell, age": (partial(table, "howell/Howell1.csv"), "age"),
    "breast cancer": (partial(bundled, "breast_cancer"), "target"),
    "diabetes": (partial(bundled, "diabetes"), "target"),
    "digits": (partial(bundled, "digits"), "target"),
}


def main() -> None:
    for title, sources in [("Developed on", DEVELOPED_ON), ("Other tables", OTHERS)]:
        print(f"\n| {title} | score | scaled 5-NN | nearkin | boosted trees | gap closed |\n|---|---|---|---|---|---|")
        closed = []
        for name, (load, target) in sources.items():
            try:
                rows, test = load(), adult("test") if name.startswith("Adult") else None
            except datasets.Missing as missing:
                print(f"| {name} | skipped: {missing} |")
                continue
            task = labelled(rows, target).task
            results = [
                nk.evaluate(one, rows, target, test=test) for one in (Peer("5-NN", task), nk.KNN(), Peer("trees", task))
            ]
            plain, ours, trees = (result.score for result in results)
            share = (ours - plain) / (trees - plain) if trees - plain > 0.005 else None
            closed += [] if share is None else [share]
            shown = "no gap" if share is None else f"{share:.0%}"
            print(
                f"| {name} | {results[0].score_name} | {plain:.3f} | {ours:.3f} | {trees:.3f} | {shown} |", flush=True
            )
        if closed:
            capped = statistics.mean(min(share, 1) for share in closed)
            print(f"\nMean gap closed: {statistics.mean(closed):.0%}, or {capped:.0%} if none counts for over 100%.")


if __name__ == "__main__":
    main()
