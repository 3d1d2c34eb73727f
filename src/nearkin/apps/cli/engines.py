"""Where a command's rows are worked on: in memory, streamed from their files, or on Spark."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.terminal import deliver_blocks, note
from nearkin.errors import InputError

GROWTH = 4  # from a file to its rows in memory, and from gzip to text
MOST_FOR_BLOCKS = 10**9  # larger blocks are no quicker


@dataclass(frozen=True)
class Engine:
    memory: Annotated[
        str, typer.Option(metavar="SIZE", help="Files over a quarter of this are streamed, where the work allows.")
    ] = "4GB"
    spark: Annotated[
        str | None, typer.Option(metavar="MASTER", help="Work on Spark: local[4], spark://host:7077, sc://host, ...")
    ] = None

    def rows(
        self, path: Path, reading: Sequence[str] | None, like: Any = None, streams: bool = True, ids: Any = None
    ) -> Any:
        """A scan, if Spark was asked for or the input is large and the work `streams`. Else the rows themselves."""
        from nearkin.io.scans.finding import bytes_in, tables_in

        memory, keywords = bytes_in(self.memory), inputs.reading_keywords(reading) | {"like": like}
        how: dict[str, Any] = keywords | {"memory": min(memory, MOST_FOR_BLOCKS)}
        with inputs.naming_keys():
            if self.spark is not None:
                return nk.scan(_location(path), ids, spark=self.session, **how)
            files = [] if "lines" in keywords else tables_in(path)
            if streams and sum(map(_size, files)) * GROWTH > memory:
                logging.getLogger("nearkin").info("%s is large, so it was streamed; raise --memory to hold it.", path)
                return nk.scan(path, **how)
            return nk.scan(path, **how).collect() if files and path.is_dir() else nk.read(path, **keywords)

    def load(self, path: Path) -> Any:
        return nk.load(path) if self.spark is None else nk.load(path, spark=self.session)

    @cached_property
    def session(self) -> Any:
        try:
            from pyspark.errors import PySparkException
            from pyspark.sql import SparkSession
        except ImportError:
            raise InputError("--spark needs PySpark; install nearkin with its extra: pip install '.[spark]'.") from None
        master = str(self.spark)
        if not re.fullmatch(r"local(\[.+\])?|local-cluster\[.+\]|yarn|(spark|sc|k8s)://.+", master):
            raise InputError(f"--spark is {master!r}; give local[4], yarn, spark://host:7077 or sc://host.")
        warnings.filterwarnings("ignore", module="pyspark")
        builder = SparkSession.builder.appName("nearkin")
        if master.startswith("sc://"):
            return builder.remote(master).getOrCreate()
        if master.startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        try:
            return (
                builder.master(master)
                .config(map={"spark.log.level": "OFF", "spark.ui.showConsoleProgress": False})
                .getOrCreate()
            )
        except PySparkException as error:
            raise InputError(
                f"Spark did not start ({str(error).splitlines()[0]}); it needs Java 17 or later."
            ) from None


def deliver_lazy(results: Any, output: Path | None) -> None:
    """Spark's executors write Parquet themselves, as a folder. All else passes through here a block at a time."""
    if not hasattr(results, "toLocalIterator"):
        return deliver_blocks(results, output)
    from pyspark.errors import AnalysisException

    from nearkin.data.spark import plain_errors

    with plain_errors():
        if output is None or output.suffix.lower() not in (".parquet", ".pq"):
            return deliver_blocks(_blocks_of(results), output)
        where = _location(output)
        try:
            results.write.parquet(where if "://" in where else f"file://{output.absolute()}")
        except AnalysisException:
            raise InputError(
                f"{where} exists, and Spark replaces nothing; remove it, or choose another name."
            ) from None
    return note(f"Wrote the folder {where}.")


def in_memory(results: Any) -> Any:
    """For JSON, which is one object."""
    import polars as pl

    return pl.DataFrame(results.toArrow()) if hasattr(results, "toArrow") else results.collect()


def _blocks_of(frame: Any) -> Iterator[Any]:
    import polars as pl

    schema, rows = in_memory(frame.limit(0)).schema, frame.toLocalIterator()
    yield pl.DataFrame(list(map(tuple, islice(rows, 10_000))), schema, orient="row")
    while some := list(map(tuple, islice(rows, 10_000))):
        yield pl.DataFrame(some, schema, orient="row")


def _location(path: Path) -> str:
    """`Path` drops one slash from s3://bucket."""
    return re.sub(r"^(\w{2,}):/", r"\1://", str(path))


def _size(path: Path) -> int:
    return path.stat().st_size * (GROWTH if path.suffix.lower() == ".gz" else 1)
