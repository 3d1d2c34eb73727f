"""Rows in a Spark DataFrame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from pyspark import TaskContext
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions, types
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

from nearkin.data import Data
from nearkin.data.collection import Part
from nearkin.data.spark import DIGEST, Batches, OnSpark
from nearkin.errors import InputError
from nearkin.io.scans.scan import (
    HEAD_ROWS,
    Result,
    Scan,
    check_distinct,
    evenly,
    is_vectors,
    part_of,
    repeated,
    row_size,
)
from nearkin.names import column_named


class Survey(NamedTuple):
    starts: dict[int, int]  # for each partition that has rows, the number of its first
    count: int  # type: ignore[assignment]
    digest: int


@dataclass(frozen=True, eq=False, repr=False)
class SparkScan(Scan):
    """Whole-number ids are the rows' places. Without them, rows are numbered through the partitions in order."""

    frame: Any
    memory: int
    ids: str | None = None
    origin: dict[str, Any] | None = None  # the path that it was read from, and how
    is_watched: bool = False
    is_ordered = False

    def __len__(self) -> int:
        return len(self.head) if len(self.head) < HEAD_ROWS else self._survey.count

    @cached_property
    def head(self) -> Part:
        if self.frame.isStreaming or len(set(self.frame.columns)) < len(self.frame.columns):
            raise InputError("The DataFrame is a stream, or has two columns of one name; give a plain one.")
        rows = pl.DataFrame(self._plain.limit(HEAD_ROWS).toArrow())
        if rows.is_empty():
            raise InputError("The DataFrame has no rows; give some.")
        return Part.join([_part(rows, 0, self.ids)])

    def parts(self, row_bytes: int = 0) -> Data[Part]:
        survey, frame = self._survey, self._plain
        opened = partial(_parts, survey.starts, self.ids, self.block_bytes, row_bytes)
        blocks = int(survey.count * (row_size(self.head.rows) + row_bytes) / self.block_bytes) + 1
        sizes = max(survey.starts) + 1, blocks
        if not self.is_watched:
            return OnSpark(frame, opened, *sizes)
        return OnSpark(frame.withColumn(DIGEST, self._hash), opened, *sizes, survey.digest)

    def blocks_to_keep(self, function: Callable[[Part], Result]) -> Data[Result]:
        """The JVM copies a block several times on its way out, which is quicker if it is small."""
        return self.blocks(function, int(7 * row_size(self.head.rows)))

    def whole(self) -> Part:
        if len(self.head) == len(self):
            return self.head
        return Part.join([_part(pl.DataFrame(self._plain.toArrow()), 0, self.ids)])

    def with_ids(self, column: str) -> SparkScan:
        if (name := column_named(self.frame.columns, column)) == self.ids:
            return self
        named = replace(self, ids=name)
        if len(named.head) < HEAD_ROWS:
            check_distinct(named.head.ids)
        elif twins := self.frame.groupBy(_column(name).alias("id")).count().where("count > 1").limit(1).collect():
            raise _gap(name) if twins[0][0] is None else repeated(twins[0][0])
        return named

    def watched(self) -> SparkScan:
        vars(watched := replace(self, is_watched=True)).update(head=self.head)
        _ = watched._survey
        return watched

    def reference(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"path": None, "ids": self.ids, "memory": self.memory, "reading": {}} | (
            self.origin or {}
        )
        return facts | {"engine": "spark", "digest": self._survey.digest}

    def is_like(self, reference: dict[str, Any]) -> bool:
        return bool(self._survey.digest == reference["digest"])

    def tabulated(self, blocks: Data[pl.DataFrame], example: pl.DataFrame) -> Any:
        """Columns that came from the frame keep their types."""
        echoed = set(self.frame.columns) if self.ids is None else set()
        schema = types.StructType()
        for field in example.to_arrow().schema:
            is_own = field.name in echoed
            schema.add(field.name, self._plain.schema[field.name].dataType if is_own else from_arrow_type(field.type))
        in_arrow = to_arrow_schema(schema, timezone="UTC")
        tables = blocks.map(lambda block: block.to_arrow().cast(in_arrow))
        if isinstance(tables, OnSpark):
            frame = tables.as_frame(schema)
        else:
            frame = self.frame.sparkSession.createDataFrame(pl.concat(blocks).to_arrow().cast(in_arrow), schema)
        vectors = [name for name in self._ml_vectors if name in echoed and name in example]
        return frame.withColumns({name: array_to_vector(_column(name)) for name in vectors}) if vectors else frame

    @property
    def _ml_vectors(self) -> list[str]:
        return [field.name for field in self.frame.schema if isinstance(field.dataType, VectorUDT)]

    @cached_property
    def _plain(self) -> Any:
        arrays = {
            name: functions.when(_column(name).isNotNull(), vector_to_array(_column(name))) for name in self._ml_vectors
        }
        return self.frame.withColumns(arrays) if arrays else self.frame

    @property
    def _hash(self) -> Any:
        """Of 31 bits, so that a partition's sum cannot overflow. Spark cannot hash a map."""
        names = sorted(field.name for field in self._plain.schema if "map<" not in field.dataType.simpleString())
        return functions.shiftrightunsigned(functions.xxhash64(*map(_column, names)), 33)

    @cached_property
    def _survey(self) -> Survey:
        """One pass that stays in the JVM."""
        needed = [name for name, dtype in self.head.rows.schema.items() if is_vectors(dtype)] + [self.ids] * bool(
            self.ids
        )
        has_gap = reduce(or_, (_column(name).isNull() for name in needed), functions.lit(False))
        facts = (
            functions.count("*"),
            functions.sum(self._hash if self.is_watched else functions.lit(0)),
            functions.max(has_gap),
        )
        found = sorted(
            (self._plain if self.is_watched else self.frame)
            .groupBy(functions.spark_partition_id())
            .agg(*facts)
            .collect()
        )
        numbers, counts, digests, gaps = zip(*found, strict=True)
        if any(gaps):
            _part(pl.DataFrame(self._plain.where(has_gap).limit(1).toArrow()), 0, self.ids)
        return Survey(dict(zip(numbers, accumulate((0, *counts)), strict=False)), sum(counts), sum(digests))


def _column(name: str) -> Any:
    """A name may hold a dot or a backtick."""
    return functions.col(f"`{name.replace('`', '``')}`")


def _gap(name: str) -> InputError:
    return InputError(f"A row has no {name!r}; give each row one, or drop it.")


def _part(rows: pl.DataFrame, start: int, ids: str | None) -> Part:
    """A row with no id has no number that a user could find it by."""
    for column in rows:
        if column.has_nulls() and (column.name == ids or (ids is None and is_vectors(column.dtype))):
            raise _gap(column.name)
    part = part_of(rows, np.arange(start, start + len(rows)), ids)
    return replace(part, places=part.ids.to_numpy()) if ids is not None and part.ids.dtype == pl.Int64 else part


def _parts(starts: dict[int, int], ids: str | None, most: int, row_bytes: int, batches: Batches) -> Iterator[Part]:
    start = starts.get(TaskContext.get().partitionId(), 0)  # type: ignore[union-attr]
    for rows in evenly((pl.DataFrame(batch).drop(DIGEST, strict=False) for batch in batches), most, row_bytes):
        yield _part(rows, start, ids)
        start += len(rows)
