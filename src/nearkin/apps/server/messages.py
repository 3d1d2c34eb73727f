"""What requests and replies hold, and the limits on them. The OpenAPI page is made from these."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_BYTES = 4 * 2**20
MOST_ROWS = MOST_K = 1_000
MOST_RESULTS = 100_000  # rows times k
MOST_SUGGESTIONS = 20
LONGEST_LABEL = 1_000
LIGHT_K = 100  # up to here, k hardly changes how long one row takes

Whole = Annotated[int, Field(gt=-(2**63), lt=2**63)]
Real = Annotated[float, Field(ge=-1e100, le=1e100)]  # so that no sum of squares overflows
Label = Annotated[str, Field(max_length=LONGEST_LABEL)]
Key = Annotated[Label, Field(min_length=1)]
Value = Annotated[bool | Whole | Real | Label, Field(union_mode="left_to_right")]
Cell = Annotated[bool | Whole | Real | str | list[Whole | Real] | list[str] | None, Field(union_mode="left_to_right")]
Row = Annotated[dict[str, Cell] | list[Real] | str | Whole, Field(union_mode="left_to_right")]
Rows = Annotated[list[Row], Field(min_length=1, max_length=MOST_ROWS)]
Ids = Annotated[list[Whole | Label], Field(min_length=1, max_length=MOST_ROWS)]
Count = Annotated[int, Field(ge=1, le=MOST_K)]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    def _one_of(self, *names: str) -> None:
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"Give either {' or '.join(names)}")


class Range(Message):
    min: Whole | Real | None = None
    max: Whole | Real | None = None


Condition = Value | Annotated[list[Value], Field(max_length=100)] | Range
Where = Annotated[dict[Label, Condition], Field(max_length=16, description="By column: a value, a list, or a range.")]


class Predict(Message):
    rows: Rows
    user: Whole | Label | None = Field(None, description="For a chooser: whose preference to follow.")
    explore: bool = Field(False, description="For a chooser: guess by lot, so that feedback may be `right` alone.")
    tickets: bool = Field(True, description="False if no feedback will come.")

    @property
    def is_light(self) -> bool:
        return len(self.rows) == 1 and self.user is None and not self.explore


class Feedback(Message):
    ticket: str
    answer: Value | None = None
    right: bool | None = Field(None, description="In place of `answer`, for a guess made with `explore`.")

    @model_validator(mode="after")
    def _checked(self) -> Self:
        self._one_of("answer", "right")
        return self


class Ranking(Message):
    k: Count = 10
    where: Where | None = None

    @property
    def askers(self) -> list[Any]:
        """What each list of results is for."""
        raise NotImplementedError

    @property
    def is_light(self) -> bool:
        return len(self.askers) == 1 and self.k <= LIGHT_K and not self.where

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if len(self.askers) * self.k > MOST_RESULTS:
            raise ValueError(f"Ask for at most {MOST_RESULTS:,} results; lower k")
        return self


class Search(Ranking):
    rows: Rows | None = None
    like: Ids | None = None

    @property
    def askers(self) -> list[Any]:
        self._one_of("rows", "like")
        return self.rows or self.like or []


class Recommend(Ranking):
    users: Ids | None = None
    liked: Ids | None = Field(None, description="For someone new: the items that they liked, the latest last.")

    @property
    def askers(self) -> list[Any]:
        self._one_of("users", "liked")
        return self.users or [self.liked]


class Similar(Ranking):
    items: Ids

    @property
    def askers(self) -> list[Any]:
        return self.items


class Spell(Message):
    texts: Annotated[list[Label], Field(min_length=1, max_length=MOST_ROWS)]
    n: Annotated[int, Field(ge=1, le=MOST_SUGGESTIONS)] = 1

    @property
    def is_light(self) -> bool:
        return len(self.texts) == self.n == 1


Question = Predict | Ranking | Spell
QUESTIONS: dict[str, type[Question]] = {
    "predict": Predict,
    "search": Search,
    "recommend": Recommend,
    "similar": Similar,
    "spell": Spell,
}


class Edit(Message):
    key: Key | None = Field(None, description="Any text of your own. A request that is sent again with it counts once.")


class Add(Edit):
    rows: Rows
    ids: Ids | None = None


class Remove(Edit):
    ids: Ids


class Predictions(BaseModel):
    predictions: list[Any]
    tickets: list[str]


class Receipt(BaseModel):
    """The change is on the disk, and every later request sees it."""

    learned: int
    repeated: bool
    ids: list[int | str] | None = None


class Problem(BaseModel):
    detail: str
    field: str | None
