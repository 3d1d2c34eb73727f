"""The rows that a model takes, and rows of JSON as those."""

import base64
import io
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.apps.server.refusal import Refusal
from nearkin.features.encoding import AsObjects, AsTheyAre
from nearkin.features.table_encoder import names_of
from nearkin.features.tables import as_table
from nearkin.names import find_column

MOST_CHOICES = 50
WIDEST_EXAMPLE = 100_000


@dataclass(frozen=True)
class Input:
    name: str
    type: str  # number, category, text, vector or picture
    example: Any
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Intake:
    example: Any  # a made-up row, so that describing a model shows none of its own
    inputs: tuple[Input, ...] = ()

    @staticmethod
    def of_inputs(*inputs: Input) -> "Intake":
        return Intake({one.name: one.example for one in inputs}, inputs)

    @staticmethod
    def of(encoder: Any, metric: Any = None) -> "Intake":
        if isinstance(encoder, AsTheyAre):
            return Intake([1.0] * min(encoder.width, WIDEST_EXAMPLE))
        if isinstance(encoder, AsObjects):
            return Intake(metric.nodes[:1].tolist()[0] if hasattr(metric, "nodes") else "text")
        inputs = {name: _input(name, column) for column in encoder.columns for name in names_of(column)}
        if getattr(encoder, "table", encoder).derived:
            inputs = {name: inputs.get(name, Input(name, "text", "text")) for name in encoder.inputs}
        return Intake.of_inputs(*inputs.values())

    def data(self, rows: Sequence[Any]) -> Any:
        if len(set(map(type, rows))) > 1:
            raise Refusal(422, "rows", "The rows differ in kind; give all objects, all lists or all texts.")
        if not isinstance(rows[0], dict):
            return [_decoded(row) for row in rows] if self._pictures else list(rows)
        if isinstance(self.example, list):
            raise Refusal(422, "rows", f"This model's columns have no names; give lists of {len(self.example):,}.")
        if self._pictures:
            rows = [
                {key: _decoded(cell) if key in self._pictures else cell for key, cell in one.items()} for one in rows
            ]
        return as_table(list(rows))

    def trimmed(self, row: Any) -> Any:
        """Only the cells that the model reads, under its own names for them."""
        if not isinstance(row, dict) or not self.inputs:
            return row
        return {one.name: row[found] for one in self.inputs if (found := find_column(list(row), one.name)) is not None}

    @cached_property
    def _pictures(self) -> set[str]:
        return {one.name for one in self.inputs if one.type == "picture"}


def shape(row: Any) -> Hashable:
    """Rows of one shape are read together as each would be alone: none lends another a column, or a type."""
    if isinstance(row, dict):
        return tuple(row), tuple([type(cell) is str for cell in row.values()])
    return len(row) if isinstance(row, list) else type(row).__name__


def _input(name: str, column: Any) -> Input:
    kind, held = type(column).__name__, getattr(column, "held", None)
    if kind == "PictureColumn":
        return Input(name, "picture", _grey_picture())
    if kind == "VectorColumn":
        return Input(name, "vector", [1.0] * column.width)
    if held == "dates":
        return Input(name, "text", "2025-01-31")
    if kind == "CategoryColumn" or getattr(column, "order", None):
        levels = [level for level in (getattr(column, "order", None) or column.levels.tolist()) if level]
        return Input(name, "category", levels[0] if levels else None, tuple(levels[:MOST_CHOICES]))
    if kind == "NumberColumn":
        return Input(name, "number", column.centre or float(np.nan_to_num(column.filler).clip(-1e15, 1e15)))
    return Input(name, "number", 0.0) if kind == "PlaceColumn" else Input(name, "text", "some text")


def _grey_picture() -> str:
    from PIL import Image

    Image.new("L", (8, 8), 128).save(content := io.BytesIO(), "PNG")
    return base64.b64encode(content.getvalue()).decode()


def _decoded(picture: Any) -> bytes | None:
    try:
        return None if picture is None else base64.b64decode(picture, validate=True)
    except (TypeError, ValueError):
        raise Refusal(422, "rows", "A picture cannot be read; give its file's bytes in Base64.") from None
