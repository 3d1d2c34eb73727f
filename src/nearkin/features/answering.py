"""A model's answers for rows that are not in memory, which stay out of memory too."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nearkin.data import Data
from nearkin.data.collection import Part, is_large
from nearkin.errors import rows_taken_from
from nearkin.features.rows import as_collection
from nearkin.features.sparse import Array

Method = TypeVar("Method", bound=Callable[..., Any])

# From a block: what is to be carried along, the rows to ask about, and their places in the block if not all.
Asking = Callable[[Part], tuple[Any, Any, Array | None]]


class Answered(NamedTuple):
    carried: Any
    predictions: Array
    shares: Array | None  # [row, class]


def at_any_size(method: Method) -> Method:
    """Given a scan or a Spark DataFrame, `predict`, `probabilities` and `memberships` give that engine's table."""

    @wraps(method)
    def either(model: Any, data: Any) -> Any:
        return tabulated(model, data, method.__name__ != "predict") if is_large(data) else method(model, data)

    return either  # type: ignore[return-value]


def answers_of(model: Any, rows: Any, with_shares: bool) -> tuple[Array, Array | None]:
    if not with_shares:
        return model.predict(rows), None
    if hasattr(model, "predict_with_probabilities"):
        return model.predict_with_probabilities(rows)  # type: ignore[no-any-return]
    return model.predict(rows), (model.probabilities if hasattr(model, "probabilities") else model.memberships)(rows)


def answered_blocks(model: Any, rows: Any, asking: Asking, with_shares: bool) -> Data[Answered]:
    """A model whose own rows are not in memory cannot be sent to each block, and joins them itself."""
    if getattr(model, "refers_to_rows", False):
        return model.joined(rows, asking, with_shares)  # type: ignore[no-any-return]
    row_bytes = 32 * len(classes_of(model)) if with_shares else 0
    return rows.blocks(partial(asked, asking, lambda own: answers_of(model, own, with_shares)), row_bytes).map(  # type: ignore[no-any-return]
        lambda found: Answered(found[0], *found[1])
    )


def asked(asking: Asking, function: Callable[[Any], Any], part: Part) -> tuple[Any, Any]:
    carried, rows, places = asking(part)
    with rows_taken_from(np.arange(len(part)) if places is None else places):
        return carried, function(rows)


def classes_of(model: Any) -> list[Any]:
    """What the shares are of."""
    return (
        list(range(len(model.centers)))
        if hasattr(model, "centers")
        else getattr(model, "classes", np.empty(0)).tolist()
    )


def tabulated(model: Any, data: Any, with_shares: bool, has_lead: bool = True) -> Any:
    rows: Any = as_collection(data)
    rows = rows.used_by(model.encoder)
    lead, head = (
        rows.lead if has_lead else lambda _: (),
        rows.head[: 0 if getattr(model, "refers_to_rows", False) else 1],
    )
    table = partial(_table, classes_of(model) if with_shares else [])
    with rows.naming(rows.head):  # a mistake that the first rows show is told now
        model.encoder.encode(rows.head.rows)
        example = table(Answered(lead(head), *answers_of(model, head.rows, with_shares)))
    blocks = answered_blocks(model, rows, lambda part: (lead(part), part.rows, None), with_shares)
    return rows.tabulated(blocks.map(table), example)


def _table(classes: list[Any], found: Answered) -> Any:
    import polars as pl

    from nearkin.io.writing import table_of

    predictions = np.asarray(found.predictions)
    columns = [pl.Series("prediction", predictions.astype(str) if predictions.dtype == object else predictions)]
    if found.shares is not None:
        columns += [pl.Series(f"p({label})", share) for label, share in zip(classes, found.shares.T, strict=True)]
    own = {column.name.lower() for column in columns}  # as Spark compares them
    return table_of([*(one for one in found.carried if one.name.lower() not in own), *columns])
