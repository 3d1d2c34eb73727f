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
import pyarrow as pa
from pyspark import TaskContext
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions, types
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

from nearkin.data import Data, InMemory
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
    unused: tuple[str, ...] = ()
    is_ordered = False

    def __len__(self) -> int:
        return len(self.first_rows) if len(self.first_rows) < HEAD_ROWS else self._survey.count

    @cached_property
    def first_rows(self) -> pl.DataFrame:
        if self.frame.isStreaming or len(set(self.frame.columns)) < len(self.frame.columns):
            raise InputError("The DataFrame is a stream, or has two columns of one name; give a plain one.")
        return pl.DataFrame(self._plain.limit(HEAD_ROWS).toArrow())

    @cached_property
    def head(self) -> Part:
        return Part.join([self._reader(self.first_rows, 0)])

    def parts(self, row_bytes: int = 0) -> Data[Part]:
        if not len(self):
            return InMemory([self.head])
        survey, names = self._survey, self.frame.columns
        # mapInArrow cannot find a column whose name has a dot.
        columns = [_column(name).alias(f"c{number}") for number, name in enumerate(names)]
        frame = self._plain.select(columns + [self._hash.alias(DIGEST)] * self.is_watched)
        opened = partial(_parts, self._reader, names, survey.starts, self.block_bytes, row_bytes)
        blocks = int(survey.count * (row_size(self.head.rows) + row_bytes) / self.block_bytes) + 1
        sizes = max(survey.starts) + 1, blocks
        return OnSpark(frame, opened, *sizes, survey.digest if self.is_watched else None)

    def blocks_to_keep(self, function: Callable[[Part], Result]) -> Data[Result]:
        """The JVM copies a block several times on its way out, which is quicker if it is small."""
        return self.blocks(function, int(7 * row_size(self.head.rows)))

    def whole(self) -> Part:
        if len(self.head) == len(self):
            return self.head
        return Part.join([self._reader(pl.DataFrame(self._plain.toArrow()), 0)])

    def with_ids(self, column: str) -> SparkScan:
        if (name := column_named(self.frame.columns, column)) == self.ids:
            return self
        vars(named := replace(self, ids=name)).update(first_rows=self.first_rows)
        if len(head := named.ignoring(self.columns).head) < HEAD_ROWS:
            check_distinct(head.ids)
        elif twins := self.frame.groupBy(_column(name).alias("id")).count().where("count > 1").limit(1).collect():
            raise _gap(name) if twins[0][0] is None else repeated(twins[0][0])
        return named

    def watched(self) -> SparkScan:
        vars(watched := replace(self, is_watched=True)).update(first_rows=self.first_rows)
        if not len(watched):
            raise InputError("The DataFrame has no rows; give some.")
        _ = watched._survey
        return watched

    def reference(self) -> dict[str, Any]:
        origin = {"path": None, "ids": self.ids, "memory": self.memory, "reading": {}, **(self.origin or {})}
        return origin | {"engine": "spark", "unused": self.unused, "digest": self._survey.digest}

    def is_like(self, reference: dict[str, Any]) -> bool:
        return bool(self._survey.digest == reference["digest"])

    def tabulated(self, blocks: Data[pl.DataFrame], example: pl.DataFrame) -> Any:
        """Columns that came from the frame keep their types."""
        echoed = {name for name, dtype in example.schema.items() if self.first_rows.schema.get(name) == dtype}
        schema = types.StructType()
        for field in example.to_arrow().schema:
            is_own = field.name in echoed
            schema.add(field.name, self._plain.schema[field.name].dataType if is_own else from_arrow_type(field.type))
        in_arrow = to_arrow_schema(schema, timezone="UTC")
        tables = blocks.map(lambda block: block.to_arrow().cast(in_arrow))
        if isinstance(tables, OnSpark):
            frame = tables.as_frame(schema)
        else:
            whole = pa.concat_tables(tables)
            frame = self.frame.sparkSession.createDataFrame(whole if len(whole) else [], schema)
        vectors = [name for name in self._ml_vectors if name in echoed]
        return frame.withColumns({name: array_to_vector(_column(name)) for name in vectors}) if vectors else frame

    @property
    def _reader(self) -> Callable[[pl.DataFrame, int], Part]:
        return partial(_part, self.ids, self.unused)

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
        fields = (one for one in self._plain.schema if one.name not in self.unused)
        names = sorted(one.name for one in fields if "map<" not in one.dataType.simpleString())
        return functions.shiftrightunsigned(functions.xxhash64(*map(_column, names)), 33)

    @cached_property
    def _survey(self) -> Survey:
        """One pass that stays in the JVM."""
        vectors = [name for name, dtype in self.head.rows.schema.items() if is_vectors(dtype)]
        needed = [name for name in vectors if name not in self.unused] + [self.ids] * bool(self.ids)
        has_gap = reduce(or_, (_column(name).isNull() for name in needed), functions.lit(False))
        facts = (
            functions.count("*"),
            functions.sum(self._hash if self.is_watched else functions.lit(0)),
            functions.max(has_gap),
        )
        frame = self._plain if self.is_watched else self.frame
        found = sorted(frame.groupBy(functions.spark_partition_id()).agg(*facts).collect())
        numbers, counts, digests, gaps = zip(*found, strict=True)
        if any(gaps):
            self._reader(pl.DataFrame(self._plain.where(has_gap).limit(1).toArrow()), 0)
        return Survey(dict(zip(numbers, accumulate((0, *counts)), strict=False)), sum(counts), sum(digests))


def _column(name: str) -> Any:
    """A name may hold a dot or a backtick."""
    return functions.col(f"`{name.replace('`', '``')}`")


def _gap(name: str) -> InputError:
    return InputError(f"A row has no {name!r}; give each row one, or drop it.")


def _part(ids: str | None, unused: tuple[str, ...], rows: pl.DataFrame, start: int) -> Part:
    """A row with no id has no number that a user could find it by."""
    for column in rows:
        if column.has_nulls() and (
            column.name == ids or (ids is None and is_vectors(column.dtype) and column.name not in unused)
        ):
            raise _gap(column.name)
    part = part_of(rows, np.arange(start, start + len(rows)), ids, unused)
    return replace(part, places=part.ids.to_numpy()) if ids is not None and part.ids.dtype == pl.Int64 else part


def _parts(
    read: Callable[[pl.DataFrame, int], Part],
    names: list[str],
    starts: dict[int, int],
    most: int,
    row_bytes: int,
    batches: Batches,
) -> Iterator[Part]:
    start = starts.get(TaskContext.get().partitionId(), 0)  # type: ignore[union-attr]
    tables = (pl.DataFrame(batch.select(range(len(names))).rename_columns(names)) for batch in batches)
    for rows in evenly(tables, most, row_bytes):
        yield read(rows, start)
        start += len(rows)
