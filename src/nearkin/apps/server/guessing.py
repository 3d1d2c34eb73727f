"""Online guessers in service, and the game that is served when there is no model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nearkin.apps.server.intake import Input, Intake
from nearkin.apps.server.kinds import Kind
from nearkin.errors import InputError
from nearkin.online import KNN, Chooser, ClusterMean, Guess, Mean


@dataclass(frozen=True)
class Guessing(Kind):
    title: str | None = None
    name = "guesser"

    def routes(self, model: Any) -> tuple[str, ...]:
        return "predict", "feedback", "refit"

    def facts(self, model: Any) -> dict[str, Any]:
        task = model.task if isinstance(model, Chooser) else model.answers
        facts = {"title": self.title, "task": task, "answers": "number" if task == "regress" else "any"}
        if isinstance(model, Chooser):
            facts["leaderboard"] = [standing._asdict() for standing in model.leaderboard()]
        return facts

    def predict(self, model: Any, rows: Sequence[Any], user: Any = None) -> list[Any]:
        return [model.predict(_item(row), **_for(user)) for row in rows]

    def guesses(self, model: Chooser, rows: Sequence[Any], user: Any) -> list[dict[str, Any]]:
        return [model.guess(_item(row), user, int.from_bytes(os.urandom(7)))._asdict() for row in rows]

    def answer(self, model: Any, row: Any, answer: Any, user: Any = None) -> Any:
        return model.updated(row, answer, **_for(user))

    def verdict(self, model: Chooser, row: Any, guess: dict[str, Any], right: bool, user: Any = None) -> Chooser:
        if guess["by"] is None:
            raise InputError("There was no guess to judge; give the answer.")
        return model.judged(row, Guess(**guess), right, user)


def weight_game() -> tuple[Chooser, Guessing]:
    inputs = (
        Input("height", "number", 170),
        Input("age", "number", 30),
        Input("sex", "category", "female", ("female", "male")),
    )
    chooser = Chooser(Mean(), Mean(by="sex"), ClusterMean(), KNN(), task="regress")
    return chooser, Guessing(Intake.of_inputs(*inputs), "Guess your weight in kg, from your height in cm")


def _item(row: Any) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError('A guesser takes objects; give one such as {"height": 170}.')
    return row


def _for(user: Any) -> dict[str, Any]:
    return {} if user is None else {"user": user}
