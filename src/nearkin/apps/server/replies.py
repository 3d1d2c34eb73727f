"""The reply to each kind of question. None changes a model."""

from collections.abc import Callable, Sequence
from typing import Any

from nearkin.apps.server import messages
from nearkin.apps.server.filters import expression
from nearkin.apps.server.refusal import Refusal, blaming
from nearkin.apps.server.served import Served

Reply = dict[str, Any]


def predicted(served: Served, rows: Sequence[Any], user: Any = None) -> list[Any]:
    with blaming("rows"):
        return served.kind.predict(served.state.model, rows, user)


def _predict(served: Served, asked: messages.Predict) -> Reply:
    model = served.state.model
    for field, is_given in ("user", asked.user is not None), ("explore", asked.explore):
        if is_given and not hasattr(model, "judged"):
            raise Refusal(422, field, "Only a chooser takes this; leave it out.")
    abouts = [{"row": row} if asked.user is None else {"row": row, "user": asked.user} for row in asked.rows]
    if asked.explore:
        with blaming("rows"):
            guesses = served.kind.guesses(model, asked.rows, asked.user)  # type: ignore[attr-defined]
        abouts = [about | {"guess": guess} for about, guess in zip(abouts, guesses, strict=True)]
        predictions = [guess["answer"] for guess in guesses]
    else:
        predictions = predicted(served, asked.rows, asked.user)
    return {"predictions": predictions, "tickets": list(map(served.tickets.issued, abouts)) if asked.tickets else []}


def _search(served: Served, asked: messages.Search) -> Reply:
    index, where = served.state.model, expression(asked.where)
    with blaming(_with_where("like" if asked.rows is None else "rows", asked)):
        if asked.rows is None:
            found = index.like(asked.like, asked.k, where)
        else:
            found = index.search(served.kind.intake.data(asked.rows), asked.k, where)
    reply = {"ids": (ids := found.ids.tolist()), "distances": found.distances.tolist()}
    if index.segments and index.segments[0].table is not None:
        cells = index.rows([one for own in ids for one in own]).iter_rows(named=True)
        reply["rows"] = [[_without_pictures(next(cells)) for _ in own] for own in ids]
    return reply


def _recommend(served: Served, asked: messages.Recommend) -> Reply:
    model = served.state.model
    with blaming(_with_where("liked" if asked.users is None else "users", asked)):
        found = model.recommend(asked.users, asked.k, expression(asked.where), asked.liked)
        tickets = [served.tickets.issued({"row": {model.columns.user: user}}) for user in asked.users or ()]
        more = {"because": found.because.tolist(), "fallback": found.fallback.tolist(), "tickets": tickets}
    return {"ids": found.ids.tolist(), "scores": found.scores.tolist(), **more}


def _similar(served: Served, asked: messages.Similar) -> Reply:
    model = served.state.model
    with blaming(_with_where("items", asked)):
        found = model.similar(asked.items, asked.k, expression(asked.where))
    return {"ids": found.ids.tolist(), "scores": found.scores.tolist()}


def _spell(served: Served, asked: messages.Spell) -> Reply:
    with blaming("texts"):
        found = served.state.model.suggest(asked.texts, asked.n)
    tickets = [served.tickets.issued({"row": text}) for text in asked.texts]
    return {"corrected": [own[0] for own in found], "suggestions": found, "tickets": tickets}


def _with_where(field: str, asked: messages.Ranking) -> str:
    return f"{field} or where" if asked.where else field


def _without_pictures(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if not isinstance(cell, bytes)}


REPLIES: dict[str, Callable[[Served, Any], Reply]] = {
    "predict": _predict,
    "search": _search,
    "recommend": _recommend,
    "similar": _similar,
    "spell": _spell,
}
