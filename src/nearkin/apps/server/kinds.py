"""What each kind of model does with a request. These are pure functions: a change gives a new model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NoReturn

import numpy as np

from nearkin.apps.server.intake import Input, Intake
from nearkin.apps.server.messages import LONGEST_LABEL
from nearkin.apps.server.refitting import refitted_knn
from nearkin.apps.server.refusal import Refusal, blaming
from nearkin.errors import InputError
from nearkin.features.targets import respelled
from nearkin.search.index import Index
from nearkin.search.segment import aligned, stacked

Change = Mapping[str, Any]  # as it is logged: "do" names a method of `Kind`, and the rest are its arguments


@dataclass(frozen=True)
class Kind:
    intake: Intake
    name: ClassVar[str]

    def routes(self, model: Any) -> tuple[str, ...]:
        """Those that this model answers, the first being its usual one."""
        raise NotImplementedError

    def facts(self, model: Any) -> dict[str, Any]:
        """What to say of it, beyond what is said of every model."""
        return {}

    def predict(self, model: Any, rows: Sequence[Any], user: Any = None) -> list[Any]:
        return list(model.predict(self.intake.data(rows)).tolist())

    def exercise(self, model: Any, count: int = 1) -> None:
        """Ask it something, so that whatever it builds when first asked is built."""
        self.predict(model, [self.intake.example] * count)

    def rehearsal(self, model: Any) -> Change:
        """A change like those that will come, to load the code that they need."""
        return {"do": "answer", "row": self.intake.example, "answer": self.predict(model, [self.intake.example])[0]}

    def changed(self, model: Any, change: Change) -> Any:
        with blaming({"add": "rows", "remove": "ids"}.get(change["do"], "answer")):
            return getattr(self, change["do"])(model, **{key: one for key, one in change.items() if key != "do"})

    def refit(self, model: Any) -> Any:
        """Most models are, after each change, what a refit would make them."""
        return model


@dataclass(frozen=True)
class Predictor(Kind):
    name = "predictor"

    def routes(self, model: Any) -> tuple[str, ...]:
        return ("predict", "feedback", "refit") if hasattr(_inner(model), "with_rows") else ("predict",)

    def facts(self, model: Any) -> dict[str, Any]:
        task = getattr(model, "task", "classify")
        classes = {"classes": model.classes[:LONGEST_LABEL].tolist()} if task == "classify" else {}
        return {
            "task": task,
            "answers": "number" if task == "regress" else _sort_of(model.classes[0].item()),
            **classes,
        }

    def exercise(self, model: Any, count: int = 1) -> None:
        super().exercise(model, count)
        if count > 1 and hasattr(_inner(model), "examples"):  # a tie takes this other kind of search
            _inner(model).examples.index.within(self.intake.data([self.intake.example] * count), 0)

    def answer(self, model: Any, row: Any, answer: Any) -> Any:
        inner = _inner(model)
        target = np.array([_like(answer, inner.labels)])
        target = target if inner.labels is None else respelled(target, inner.labels)
        grown = inner.with_rows(_as_its_own(self.intake.data([self.intake.trimmed(row)]), inner), target, [1.0])
        if hasattr(grown, "examples"):
            _check_joinable(grown.examples.index)
        return _around(model, grown)

    def refit(self, model: Any) -> Any:
        return _around(model, refitted_knn(_inner(model))) if hasattr(_inner(model), "examples") else model


@dataclass(frozen=True)
class Clustering(Kind):
    name = "clustering"

    def routes(self, model: Any) -> tuple[str, ...]:
        return ("predict", "rows") if hasattr(model, "with_rows") else ("predict",)

    def rehearsal(self, model: Any) -> Change:
        return {"do": "add", "rows": [self.intake.example]}

    def add(self, model: Any, rows: list[Any]) -> Any:
        weights = None if model.space.answer_columns.weights is None else np.ones(len(rows))
        return model.with_rows(self.intake.data(rows), weights)


@dataclass(frozen=True)
class Searching(Kind):
    name = "index"

    def routes(self, model: Index) -> tuple[str, ...]:
        return "search", "rows", "remove"

    def facts(self, model: Index) -> dict[str, Any]:
        return {"rows": len(model)}

    def exercise(self, model: Index, count: int = 1) -> None:
        model.prepared().search(self.intake.data([self.intake.example] * count))

    def rehearsal(self, model: Index) -> Change:
        return {"do": "add", "rows": [self.intake.example], "ids": [" " if model.next_id is None else model.next_id]}

    def add(self, model: Index, rows: list[Any], ids: list[Any] | None = None) -> Index:
        if ids is not None and len(ids) != len(rows):
            raise Refusal(422, "ids", f"There are {len(ids):,} for {len(rows):,} rows; give one for each.")
        _check_joinable(grown := model.with_rows(self.intake.data(rows), ids))
        return grown

    def remove(self, model: Index, ids: list[Any]) -> Index:
        return model.without(list(dict.fromkeys(ids)))


@dataclass(frozen=True)
class Recommending(Kind):
    """A row is an event. To one with a user and an item the answer is a rating; to a user alone, the item chosen."""

    name = "recommender"

    def routes(self, model: Any) -> tuple[str, ...]:
        return "recommend", "similar", "feedback", "rows", "refit", *(["predict"] if model.columns.rating else [])

    def predict(self, model: Any, rows: Sequence[Any], user: Any = None) -> list[Any]:
        names = model.columns.user, model.columns.item
        if not all(isinstance(row, dict) and name in row for row in rows for name in names):
            raise InputError(f"Give each row as an object with {names[0]!r} and {names[1]!r}.")
        return list(model.predict(*([row[name] for row in rows] for name in names)).tolist())

    def exercise(self, model: Any, count: int = 1) -> None:
        model.recommend(model.users[:count]).because  # noqa: B018
        model.similar(model.items[:count])

    def rehearsal(self, model: Any) -> Change:
        return {"do": "add", "rows": [self.intake.example]}

    def answer(self, model: Any, row: Any, answer: Any) -> Any:
        if model.columns.item not in row:
            return self.add(model, [{**row, model.columns.item: answer}])
        return self.add(model, [{**row, model.columns.rating: _like(answer, None)}])

    def add(self, model: Any, rows: list[Any]) -> Any:
        for name in model.columns.user, model.columns.item:
            if not all(isinstance(row, dict) and type(row.get(name)) in (int, str) for row in rows):
                raise InputError(f"Give each event as an object whose {name!r} is a whole number or a string.")
        return model.with_rows(rows)

    def refit(self, model: Any) -> Any:
        return model.relinked()


@dataclass(frozen=True)
class Spelling(Kind):
    """The answer to a text is what was meant."""

    name = "speller"

    def routes(self, model: Any) -> tuple[str, ...]:
        return "spell", "predict", "feedback", "rows"

    def predict(self, model: Any, rows: Sequence[Any], user: Any = None) -> list[Any]:
        return list(model.correct(_texts(rows)))

    def answer(self, model: Any, row: Any, answer: Any) -> Any:
        return self.add(model, [answer])

    def add(self, model: Any, rows: list[Any]) -> Any:
        return model.with_rows(_texts(rows))


def kind_of(model: Any) -> Kind:
    if isinstance(model, Index):
        return Searching(Intake.of(model.encoder, model.metric))
    if hasattr(model, "recommend"):
        roles = (model.columns.user, model.users), (model.columns.item, model.items)
        firsts = {name: ids[:1].tolist()[0] for name, ids in roles}
        inputs = (Input(name, "text" if isinstance(one, str) else "number", one) for name, one in firsts.items())
        return Recommending(Intake.of_inputs(*inputs))
    if hasattr(model, "correct"):
        return Spelling(Intake("speling mistaeks"))
    if hasattr(model, "updated"):
        from nearkin.apps.server.guessing import Guessing

        return Guessing(Intake({}))
    if not hasattr(model, "predict"):
        raise InputError(f"A {type(model).__name__} cannot be served; save an index, or the model that fit returns.")
    intake = Intake.of(model.encoder, getattr(_inner(model), "metric", None))
    return Clustering(intake) if hasattr(model, "space") else Predictor(intake)


def _inner(model: Any) -> Any:
    """`Auto` wraps the learner that won."""
    return getattr(model, "best", model)


def _around(model: Any, inner: Any) -> Any:
    return replace(model, best=inner) if hasattr(model, "best") else inner


def _sort_of(value: Any) -> str:
    return "boolean" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"


def _like(answer: Any, labels: Any) -> Any:
    """The answer as the labels are, so that it cannot change the type of every later prediction."""
    known = 0.5 if labels is None else labels[0].item()
    if _sort_of(answer) != _sort_of(known) or (type(known) is int and answer != int(answer)):
        _unlike(answer, "a number" if labels is None else f"a label like {known!r}")
    return type(known)(answer)


def _unlike(given: Any, wanted: str) -> NoReturn:
    raise InputError(f"{given!r:.60} is not what this model takes; give {wanted}.")


def _texts(rows: Sequence[Any]) -> list[str]:
    for row in rows:
        if not isinstance(row, str) or len(row) > LONGEST_LABEL:
            _unlike(row, f"a text of up to {LONGEST_LABEL:,} characters")
    return list(rows)


def _as_its_own(data: Any, model: Any) -> Any:
    """With the names and types of the table that a k-NN model keeps, which is what a refit reads."""
    encoder = getattr(model.encoder, "table", model.encoder)
    if not (hasattr(model, "examples") and hasattr(encoder, "named")):
        return data
    own = model.examples.index.segments[0].table
    return data if own is None else aligned(encoder.named(data, "rows"), own)


def _check_joinable(index: Index) -> None:
    """Segments are merged later, and a cell that cannot share a column with the others would then stop every change."""
    if tables := [one.table.tail(1) for one in index.segments if one.table is not None]:
        stacked(tables)
