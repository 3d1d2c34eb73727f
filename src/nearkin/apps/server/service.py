"""What each request does. It knows nothing of HTTP but the statuses of its refusals."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from nearkin.apps.server import messages
from nearkin.apps.server.batching import Batcher
from nearkin.apps.server.filters import expression
from nearkin.apps.server.messages import Receipt
from nearkin.apps.server.refusal import Refusal, blaming
from nearkin.apps.server.served import Served
from nearkin.apps.server.snapshots import State
from nearkin.apps.server.store import Store
from nearkin.apps.server.writer import Proposal, Writer
from nearkin.names import listed

Reply = dict[str, Any]


class Service:
    def __init__(self, store: Store, models: Sequence[Served]) -> None:
        self.models = {served.name: served for served in models}
        self.writer, self._store = Writer(store), store
        self._batchers = {served.name: Batcher(partial(_predicted, served)) for served in models}
        self._refitting: set[str] = set()

    def close(self) -> None:
        self.writer.close()
        self._store.close()

    def served(self, name: str, route: str | None = None) -> Served:
        if (served := self.models.get(name)) is None:
            raise Refusal(404, "name", f"There is no model {name!r:.80}; the models are {listed(list(self.models))}.")
        if route is not None and route not in served.routes:
            what = "cannot learn from answers" if route == "feedback" else f"has no {route}"
            raise Refusal(409, "name", f"{name!r} {what}; it takes {', '.join(served.routes)}.")
        return served

    async def predict(self, name: str, asked: messages.Predict, is_small: bool = False) -> Reply:
        served = self.served(name, "predict")
        if is_small and len(asked.rows) == 1 and asked.user is None and not asked.explore:
            prediction = await self._batchers[name].prediction(row := asked.rows[0])
            return {
                "predictions": [prediction],
                "tickets": [served.tickets.issued({"row": row})] if asked.tickets else [],
            }
        return await asyncio.to_thread(_predictions, served, asked)

    async def feedback(self, name: str, given: messages.Feedback) -> Receipt:
        served = self.served(name, "feedback")
        ticket = served.tickets.read(given.ticket)
        if given.right is None:
            about = {key: value for key, value in ticket.about.items() if key != "guess"}
            change = {"do": "answer", **about, "answer": given.answer}
        elif "guess" in ticket.about:
            change = {"do": "verdict", **ticket.about, "right": given.right}
        else:
            raise Refusal(422, "right", "This prediction was not made with explore; give the answer.")
        return await self.writer.submit(Proposal(served, change, ticket.key, ticket.is_expired))

    async def edit(self, name: str, given: messages.Add | messages.Remove) -> Receipt:
        is_adding = isinstance(given, messages.Add)
        served = self.served(name, "rows" if is_adding else "remove")
        if given.ids is not None and "remove" not in served.routes:
            raise Refusal(422, "ids", "Only the rows of an index have ids; leave them out.")
        arguments = {field: value for field, value in given if field != "key" and value is not None}
        change = {"do": "add" if is_adding else "remove", **arguments}
        return await self.writer.submit(Proposal(served, change, given.key and f"key {given.key}"))

    async def refit(self, name: str) -> Receipt:
        """The old model goes on answering and learning until the new one has caught up with it."""
        served = self.served(name, "refit")
        if name in self._refitting:
            raise Refusal(409, "name", f"{name!r} is being refitted; wait for that to end.")
        self._refitting.add(name)
        try:
            refitted = await asyncio.to_thread(_refitted, served, served.state)
            return await self.writer.submit(Proposal(served, {"do": "refit"}, refitted=refitted))
        finally:
            self._refitting.remove(name)

    def search(self, name: str, asked: messages.Search) -> Reply:
        served = self.served(name, "search")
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

    def recommend(self, name: str, asked: messages.Recommend) -> Reply:
        served = self.served(name, "recommend")
        model = served.state.model
        with blaming(_with_where("liked" if asked.users is None else "users", asked)):
            found = model.recommend(asked.users, asked.k, expression(asked.where), asked.liked)
            tickets = [served.tickets.issued({"row": {model.columns.user: user}}) for user in asked.users or ()]
            more = {"because": found.because.tolist(), "fallback": found.fallback.tolist(), "tickets": tickets}
        return {"ids": found.ids.tolist(), "scores": found.scores.tolist(), **more}

    def similar(self, name: str, asked: messages.Similar) -> Reply:
        model = self.served(name, "similar").state.model
        with blaming(_with_where("items", asked)):
            found = model.similar(asked.items, asked.k, expression(asked.where))
        return {"ids": found.ids.tolist(), "scores": found.scores.tolist()}

    def spell(self, name: str, asked: messages.Spell) -> Reply:
        served = self.served(name, "spell")
        with blaming("texts"):
            found = served.state.model.suggest(asked.texts, asked.n)
        tickets = [served.tickets.issued({"row": text}) for text in asked.texts]
        return {"corrected": [own[0] for own in found], "suggestions": found, "tickets": tickets}


def _predicted(served: Served, rows: Sequence[Any], user: Any = None) -> list[Any]:
    with blaming("rows"):
        return served.kind.predict(served.state.model, rows, user)


def _predictions(served: Served, asked: messages.Predict) -> Reply:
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
        predictions = _predicted(served, asked.rows, asked.user)
    return {"predictions": predictions, "tickets": list(map(served.tickets.issued, abouts)) if asked.tickets else []}


def _refitted(served: Served, state: State) -> State:
    with blaming("name"):
        model = served.kind.refit(state.model)
        served.kind.exercise(model)
    return replace(state, model=model)


def _with_where(field: str, asked: messages.Ranking) -> str:
    return f"{field} or where" if asked.where else field


def _without_pictures(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if not isinstance(cell, bytes)}
