"""A table's encoder with a weight for each column, and perhaps a guide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nearkin.features.encoding import GUIDE
from nearkin.features.items import Items
from nearkin.features.sparse import Sparse
from nearkin.features.table_encoder import TableEncoder, side_by_side

if TYPE_CHECKING:
    from nearkin.features.guide import Guide


@dataclass(frozen=True)
class WeightedEncoder:
    table: TableEncoder
    guide: Guide | None
    factors: tuple[float, ...]  # for each column, then for the guide; one whose factor is 0 has no features
    usual_metric: str = "euclidean"
    is_text: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.table.inputs

    @property
    def left_out(self) -> tuple[tuple[str, str], ...]:
        return self.table.left_out

    @property
    def columns(self) -> tuple[Any, ...]:
        return self.table.columns

    @property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """The features of each column that has weight."""
        groups = self.table.groups
        if self.guide is not None:
            outputs = len(self.guide.intercepts)
            groups[GUIDE] = (
                (GUIDE,) if outputs == 1 else tuple(f"{GUIDE}: class {number + 1}" for number in range(outputs))
            )
        return {name: features for (name, features), factor in zip(groups.items(), self.factors, strict=True) if factor}

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for features in self.groups.values() for feature in features)

    def encode(self, data: Any, what: str = "rows") -> Items:
        return weighted(guided(self.table.blocks(data, what), self.guide), self.factors)


def guided(blocks: Sequence[Items], guide: Guide | None) -> list[Items]:
    return list(blocks) if guide is None else [*blocks, guide.feature(guide.parts(blocks))]


def weighted(blocks: Sequence[Items], factors: Sequence[float]) -> Items:
    kept = [(block, factor) for block, factor in zip(blocks, factors, strict=True) if factor]
    return side_by_side(
        [replace(one, values=one.values * factor) if isinstance(one, Sparse) else one * factor for one, factor in kept]
    )
