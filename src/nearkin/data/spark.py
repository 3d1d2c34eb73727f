"""The Spark engine. Everything goes through `mapInArrow`, which classic sessions and Spark Connect both have.

Between stages a value travels as a *parcel*: a row that holds its pickle, a group and its place in that group.
"""

import gc
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.cloudpickle import dumps
from pyspark.errors import PySparkException
from pyspark.sql import functions

from nearkin.data.pool import threads
from nearkin.data.protocol import Data
from nearkin.errors import InputError

Block = TypeVar("Block")
Other = TypeVar("Other")
Result = TypeVar("Result")
Batches = Iterator[Any]  # of Arrow records

FAN_IN = 32  # the most summaries that one task, or the driver, merges
DIGEST = "nearkin_digest"  # a column of the rows' hashes, which a fold adds up
CHANGED = "The rows have changed since the model was made of them; make it again."

_pickled: Callable[[Any], bytes] = dumps
_SPARKS_OWN = re.compile(r"pyspark\.zip|py4j-[^/]*\.zip|spark-core[^/]*\.jar")
_PARCELS = "group long, place long, digest long, value binary"


class Parcel(NamedTuple):
    group: int
    place: int
    digest: int
    value: Any


@dataclass(frozen=True)
class OnSpark(Data[Block]):
    """Blocks are made in each partition, and summaries merge in the order of the partitions."""

    frame: Any
    opened: Callable[[Batches], Iterator[Any]]  # from one partition's records to its blocks
    partitions: int  # about how many
    blocks: int  # likewise
    digest: int | None = None  # what the `DIGEST` column must add up to, if the frame has one

    def map(self, function: Callable[[Block], Result]) -> "OnSpark[Result]":
        opened = self.opened
        return replace(self, opened=lambda batches: map(function, opened(batches)))  # type: ignore[return-value]

    def where(self, passes: Callable[[Block], Any]) -> "OnSpark[Block]":
        opened = self.opened
        return replace(self, opened=lambda batches: filter(passes, opened(batches)))

    def fold(self, summarise: Callable[[Block], Result], merge: Callable[[Result, Result], Result]) -> Result:
        parcels = _shipped(self.frame, partial(_folded, self.map(summarise).opened, merge))
        count = self.partitions
        while count > FAN_IN:
            count = -(-count // FAN_IN)
            by_neighbours = parcels.withColumn("place", functions.col("group")).withColumn(
                "group", functions.floor(functions.col("group") / FAN_IN)
            )
            parcels = _shipped(_grouped(by_neighbours, count), partial(_merged, merge))
        whole = _joined(merge, _gathered(parcels))
        if self.digest not in (None, whole.digest):
            raise InputError(CHANGED)
        return whole.value  # type: ignore[no-any-return]

    def collect(self) -> list[Block]:
        return [parcel.value for parcel in _gathered(self._parcels())]

    @contextmanager
    def kept(self) -> Iterator["OnSpark[Block]"]:
        parcels = self._parcels().persist()
        try:
            yield replace(self, frame=parcels, opened=_values, digest=None)
        finally:
            parcels.unpersist()

    def met(
        self,
        others: Data[Other],
        summarise: Callable[[Block, Other], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Data[Result]:
        """Every pair of blocks meets in some task. A shuffle first keeps each side from being made again and again."""
        if not isinstance(others, OnSpark):
            return super().met(others, summarise, merge)
        others.fold(lambda _: 0, max)  # a bad or changed row is told now, and not when the result is used
        own = self._parcels().repartition(self.blocks, "group").select("group", "value")
        theirs = others._parcels().repartition(max(others.blocks, others.partitions // self.blocks), "group")
        theirs = theirs.select(functions.col("group").alias("place"), functions.col("value").alias("other"))
        # Spark takes parcels for small rows, and unless told otherwise would send a whole side through the driver.
        pairs = _shipped(own.crossJoin(theirs.hint("shuffle_replicate_nl")), partial(_paired, summarise))
        return OnSpark(
            _grouped(pairs, self.blocks),
            lambda batches: (parcel.value for parcel in _merged(merge, batches)),
            self.blocks,
            self.blocks,
        )

    def as_frame(self, schema: Any) -> Any:
        """Blocks that are Arrow tables, as a DataFrame."""
        opened = self.opened
        return self.frame.mapInArrow(
            _as_task(lambda batches: (batch for table in opened(batches) for batch in table.to_batches())), schema
        )

    def _parcels(self) -> Any:
        """Each block in a group of its own."""
        opened = self.opened
        return _shipped(
            self.frame,
            lambda batches: (
                Parcel(_partition() << 32 | number, 0, 0, block) for number, block in enumerate(opened(batches))
            ),
        )


@contextmanager
def plain_errors() -> Iterator[None]:
    """Find the one line that matters in the trace of a failed job."""
    try:
        yield
    except PySparkException as error:
        if mistake := re.search(r"nearkin\.errors\.\w+: (.+)", str(error)):
            raise InputError(mistake[1]) from None
        if missing := re.search(r"ModuleNotFoundError: (No module named \S+)", str(error)):
            raise InputError(
                f"Spark's executors say: {missing[1]}; set PYSPARK_PYTHON to a Python that has nearkin[spark]."
            ) from None
        raise


def _partition() -> int:
    return TaskContext.get().partitionId()  # type: ignore[union-attr]


def _as_task(work: Callable[[Batches], Batches]) -> Callable[[Batches], Batches]:
    """Held to the task's cores. Polars sizes its pool as it loads, so the work is unpickled only after it is told."""
    pickled = _pickled(work)

    def task(batches: Batches) -> Batches:
        cores = TaskContext.get().cpus()  # type: ignore[union-attr]
        os.environ.setdefault("POLARS_MAX_THREADS", str(cores))
        with threads(cores):
            yield from pickle.loads(pickled)(batches)
        _spare_the_next_task(len(sys.modules))

    return task


@cache
def _spare_the_next_task(modules: int) -> None:
    """Between tasks a worker lists Spark's archives again and collects garbage, for longer than a light pass takes.

    So after any import, forget the archives' importers, which are made again if needed, and freeze what was loaded.
    """
    for path in list(filter(_SPARKS_OWN.search, sys.path_importer_cache)):
        del sys.path_importer_cache[path]
    gc.collect()
    gc.freeze()


def _shipped(frame: Any, work: Callable[[Batches], Iterable[Parcel]]) -> Any:
    """A mistake in the rows travels as a parcel too: a failed task would be tried again, and fill the log."""

    def packed(parcel: Parcel) -> Any:
        cells = parcel._replace(value=_pickled(parcel.value))._asdict()
        return pa.record_batch({name: [cell] for name, cell in cells.items()})

    def task(batches: Batches) -> Batches:
        try:
            yield from map(packed, work(batches))
        except InputError as error:
            yield packed(Parcel(_partition(), 0, 0, error))

    return frame.mapInArrow(_as_task(task), _PARCELS)


def _unpickled(cell: Any) -> Any:
    if isinstance(value := pickle.loads(cell.as_buffer()), InputError):
        raise value
    return value


def _unpacked(batches: Iterable[Any]) -> Iterator[Parcel]:
    for batch in batches:
        for group, place, digest, value in zip(*batch.columns, strict=True):
            yield Parcel(group.as_py(), place.as_py(), digest.as_py(), _unpickled(value))


def _values(batches: Batches) -> Iterator[Any]:
    return (parcel.value for parcel in _unpacked(batches))


def _gathered(parcels: Any) -> Iterator[Parcel]:
    with plain_errors():
        table = parcels.toArrow()
    if not len(table):
        raise InputError(CHANGED)
    return _unpacked(table.sort_by("group").to_batches())


def _grouped(parcels: Any, partitions: int) -> Any:
    return parcels.repartition(partitions, "group").sortWithinPartitions("group", "place")


def _joined(merge: Callable[[Any, Any], Any], parcels: Iterable[Parcel]) -> Parcel:
    return reduce(
        lambda one, two: one._replace(digest=one.digest + two.digest, value=merge(one.value, two.value)), parcels
    )


def _merged(merge: Callable[[Any, Any], Any], batches: Batches) -> Iterator[Parcel]:
    return (_joined(merge, group) for _, group in groupby(_unpacked(batches), itemgetter(0)))


def _folded(
    summaries_of: Callable[[Batches], Iterator[Any]], merge: Callable[[Any, Any], Any], batches: Batches
) -> Iterator[Parcel]:
    """One parcel for a partition, or none if it has no blocks."""
    digests = []

    def noted(batch: Any) -> Any:
        if DIGEST in batch.column_names:
            digests.append(int(batch[DIGEST].to_numpy().sum()))
        return batch

    summaries = summaries_of(map(noted, batches))
    for first in summaries:
        whole = reduce(merge, summaries, first)
        yield Parcel(_partition(), 0, sum(digests), whole)


def _paired(summarise: Callable[[Any, Any], Any], batches: Batches) -> Iterator[Parcel]:
    for batch in batches:
        for group, value, place, other in zip(*batch.columns, strict=True):
            yield Parcel(group.as_py(), place.as_py(), 0, summarise(_unpickled(value), _unpickled(other)))
