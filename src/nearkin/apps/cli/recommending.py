"""The command `recommend`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.engines import Engine
from nearkin.apps.cli.options import Json, Names, Output, Reading
from nearkin.apps.cli.terminal import deliver, note, print_json
from nearkin.errors import InputError

Column = Annotated[str | None, typer.Option(metavar="COL", help="If it has no usual name.")]

MOST_SHOWN = 4  # of the items' columns


@dataclass(frozen=True)
class Learning:
    """What a recommender is fitted with."""

    items: Annotated[Path | None, typer.Option(help="A table that describes the items.")] = None
    users: Annotated[Path | None, typer.Option(help="A table that describes the users.")] = None
    user_column: Column = None
    item_column: Column = None
    rating_column: Column = None
    time_column: Column = None

    def keywords(self, events: Any) -> dict[str, Any]:
        named = {role: getattr(self, f"{role}_column") for role in ("user", "item", "rating", "time")}
        tables = {
            name: path and inputs.read(path, None) for name, path in (("items", self.items), ("users", self.users))
        }
        return {role: inputs.column(events, name) for role, name in named.items() if name} | tables


def recommend(
    *,
    ratings: Annotated[Path, typer.Argument(help="A row for each rating or click; or a saved recommender.")],
    user: Annotated[Names, typer.Option(metavar="ID", help="For this user. By default, for all.")] = None,
    like: Annotated[Names, typer.Option(metavar="ITEM", help="The items most like this one.")] = None,
    liked: Annotated[
        Names, typer.Option(metavar="ITEM", help="For someone new who liked this; may be repeated.")
    ] = None,
    k: Annotated[int, typer.Option("-k", "--k", help="How many items.")] = 10,
    where: Annotated[str | None, typer.Option(help="Only items that pass, as in SQL: \"genres LIKE '%War%'\".")] = None,
    evaluate: Annotated[bool, typer.Option("--evaluate", help="Score it on each user's last five items.")] = False,
    learning: Learning,
    engine: Engine,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the recommender, such as shop.kin.")] = None,
    output: Output = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Recommend items to users, or find items like one."""
    from nearkin.learn.recommend.model import RecommenderModel
    from nearkin.store.file import is_model_file

    if sum(map(bool, (user, like, liked, evaluate))) > 1 or (evaluate and (save or output)):
        raise InputError("Give one of --user, --like, --liked and --evaluate; the last writes no file.")
    for path in (output, save):
        inputs.check_not_an_input(path, ratings, learning.items, learning.users)
    if save:
        inputs.check_model_name(save, ratings)
    if is_model_file(ratings):
        if not isinstance(model := nk.load(ratings), RecommenderModel):
            raise InputError(f"{ratings} is not a recommender; make one with nearkin recommend RATINGS --save.")
        if evaluate or learning != Learning():
            raise InputError(f"{ratings} is fitted already; give the file of ratings to evaluate, or to fit anew.")
    else:
        events = engine.rows(ratings, reading, None, streams=not evaluate)
        keywords = learning.keywords(events)
        with inputs.about(ratings):
            if evaluate:
                result = nk.evaluate_ranking(nk.Recommender(), events, k=k, **keywords)
                return print_json(asdict(result)) if as_json else print(result)
            model = nk.Recommender().fit(events, **keywords)
    if save:
        nk.save(model, save)
        note(f"Saved {save}: {model}")
        if not (user or like or liked or output):
            return print_json({"model": str(save)}) if as_json else None
    asked = like or user or (["new"] if liked else model.users.tolist())
    found = model.similar(like, k, where) if like else model.recommend(user, k, where, liked)
    if output or not as_json:
        deliver(_as_table(model, asked, found, is_similar=bool(like)), output)
    if as_json:
        print_json(
            {"asked": asked, **{name: getattr(found, name) for name in ("ids", "scores", "because", "fallback")}}
        )
    return None


def _as_table(model: Any, asked: list[Any], found: Any, is_similar: bool) -> Any:
    import polars as pl

    from nearkin.io.writing import ranked_table

    table = model.known.items.table
    columns = [
        pl.Series("item", found.ids.values.tolist()),
        pl.Series("score", found.scores.values),
        *([] if is_similar else [pl.Series("because", found.because.values.tolist())]),
    ]
    if table is not None:
        shown = [one for one in table if one.dtype == pl.String and one.name != table.columns[0]][:MOST_SHOWN]
        columns += [one.gather(model.known.items.names.find(found.ids.values)) for one in shown]
    return ranked_table(pl.Series("like" if is_similar else "user", asked), found.ids.sizes, columns)
