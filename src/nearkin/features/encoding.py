"""Decide how data becomes vectors: arrays are taken as they are, and tables are encoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from nearkin.errors import InputError
from nearkin.features.tables import as_table, is_table, numbered_names
from nearkin.features.vectors import Matrix, as_matrix


class Encoder(Protocol):
    @property
    def inputs(self) -> tuple[str, ...]:
        """The name of each column that the encoder was fitted on."""

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each number in a vector."""

    @property
    def left_out(self) -> tuple[tuple[str, str], ...]:
        """Each column that the encoder chose not to use, and why."""

    def encode(self, data: Any, what: str = "rows") -> Matrix:
        """One vector for each row. `what` names the data in a message."""


@dataclass(frozen=True)
class AsTheyAre:
    """The encoder of a model that was given vectors."""

    width: int

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(numbered_names(self.width))

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.features

    @property
    def left_out(self) -> tuple[tuple[str, str], ...]:
        return ()

    def encode(self, data: Any, what: str = "rows") -> Matrix:
        return as_matrix(numbers_of(data), self.width, what)


def numbers_of(data: Any) -> Any:
    """A table's cells as an array, in the order of its columns. Other data is returned as it is."""
    return as_table(data).to_numpy() if is_table(data) else data


def fit_encoder(
    data: Any, scale: bool | None = None, columns: Sequence[str] | None = None, ignore: Sequence[str] = ()
) -> Encoder:
    if scale not in (None, True, False):
        raise InputError(f"scale is {scale!r}; give True or False, or leave it out.")
    if not (is_table(data) or scale or columns or ignore):
        return AsTheyAre(as_matrix(data).shape[1])
    from nearkin.features.table_encoder import TableEncoder

    scale = is_table(data) if scale is None else scale
    return TableEncoder.fit(data, scale, names(columns) or None, names(ignore))


def names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else () if columns is None else tuple(columns)
