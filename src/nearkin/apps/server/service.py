"""What each request does. It knows nothing of HTTP but the statuses of its refusals."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nearkin.apps.server import messages
from nearkin.apps.server.batching import Batcher, Pace
from nearkin.apps.server.messages import Receipt
from nearkin.apps.server.refusal import Refusal, blaming
from nearkin.apps.server.replies import REPLIES, Reply, predicted
from nearkin.apps.server.served import Served
from nearkin.apps.server.snapshots import State
from nearkin.apps.server.store import Store
from nearkin.apps.server.writer import Proposal, Writer
from nearkin.names import listed

SMALL_BODY = 32_768  # a larger row may be a book or a picture, and is not worked on in the event loop


class Service:
    def __init__(self, store: Store, models: Sequence[Served]) -> None:
        self.models = {served.name: served for served in models}
        self.writer, self._store = Writer(store), store
        self._batchers = {served.name: Batcher(partial(predicted, served)) for served in models}
        self._paces: dict[tuple[str, str], Pace] = defaultdict(Pace)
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

    async def answer(self, name: str, route: str, asked: messages.Question, length: int = SMALL_BODY) -> Reply:
        """`length` is the bytes of the request."""
        served = self.served(name, route)
        work = partial(REPLIES[route], served, asked)
        if length >= SMALL_BODY or not asked.is_light:
            return await asyncio.to_thread(work)
        if not isinstance(asked, messages.Predict):
            return await self._paces[name, route].run(work, length)
        prediction = await self._batchers[name].prediction(row := asked.rows[0], length)
        return {"predictions": [prediction], "tickets": [served.tickets.issued({"row": row})] if asked.tickets else []}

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


def _refitted(served: Served, state: State) -> State:
    with blaming("name"):
        model = served.kind.refit(state.model)
        served.kind.exercise(model)
    return replace(state, model=model)
