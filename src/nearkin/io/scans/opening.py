"""Open a scan: of a path or a Spark DataFrame, or again from a model's reference to one."""

import os
import re
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.data.collection import is_large
from nearkin.errors import InputError, one_of
from nearkin.io.options import Options
from nearkin.io.scans.finding import bytes_in, files_in, format_of
from nearkin.io.scans.formats import folder_cells
from nearkin.io.scans.in_files import FileScan
from nearkin.io.scans.scan import Scan

if TYPE_CHECKING:
    from nearkin.io.scans.on_spark import SparkScan

USUAL_MEMORY = "1GB"
_KEYWORDS = ["like", *(one.name for one in fields(Options) if one.name not in ("sheet", "lines", "texts"))]


def scan(
    source: Any, ids: str | None = None, memory: int | str = USUAL_MEMORY, spark: Any = None, **reading: Any
) -> Scan:
    """Rows that need not fit in memory, for `build_index`, `fit`, `predict`, `search` and `evaluate`.

    Args:
        source: A Parquet, CSV or .npy file, or a folder of one of those kinds; or a Spark DataFrame.
        ids: The column that names the rows in results. It is not a feature.
        memory: What one process may use, in bytes or as in "512MB". It sets the size of a block.
        spark: A Spark session, to read a path with.
        reading: For CSV, the keywords of `read`.
    """
    for keyword in reading:
        one_of("A keyword", keyword, _KEYWORDS)
    rows: Scan
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, Scan) or not is_large(source) or spark is not None or reading:
            raise InputError("scan takes a path, or else a Spark DataFrame with only ids and memory.")
        from nearkin.io.scans.on_spark import SparkScan

        rows = SparkScan(source, bytes_in(memory))
    elif spark is None:
        rows = FileScan.of(Path(source), bytes_in(memory), **reading)
    else:
        rows = _read_by(spark, os.fspath(source), ids is None, bytes_in(memory), reading)
    return rows if ids is None else rows.with_ids(ids)


def _read_by(spark: Any, path: str, is_numbered: bool, memory: int, reading: dict[str, Any]) -> "SparkScan":
    """Rows are numbered as the file engine numbers them. Spark's own reader of CSV would guess otherwise than ours."""
    import polars as pl
    from pyspark.errors import AnalysisException
    from pyspark.sql import functions

    from nearkin.io.layout import distinct_names
    from nearkin.io.scans.on_spark import SparkScan

    local = None if "://" in path else FileScan.of(Path(path), memory, **reading)
    if local is None or format_of(files_in(local.path)[0]) == "Parquet":
        try:
            frame = spark.read.parquet(path) if local is None else _as_in_files(spark, local.path)
        except AnalysisException as error:
            raise InputError(f"{path}: Spark cannot read it as Parquet: {str(error).splitlines()[0]}") from None
        row = distinct_names([*frame.columns, "row"])[-1]
        if is_numbered:
            file, starts, start = functions.col("_metadata.file_path"), list[Any](), 0
            for name, count in sorted(frame.groupBy(file).count().collect(), key=lambda pair: pair[0].split("/")):
                starts, start = [*starts, functions.lit(name), functions.lit(start).cast("long")], start + count
            frame = frame.withColumn(row, functions.create_map(*starts)[file] + functions.col("_metadata.row_index"))
    elif sum(file.stat().st_size for file in files_in(local.path)) > memory // 4:
        raise InputError(f"{path}: only Parquet of this size can go to Spark: convert it, or do without Spark")
    else:
        table = local.collect() if local.columns else pl.DataFrame({"features": local.collect()})
        row = distinct_names([*table.columns, "row"])[-1]
        table = table.with_row_index(row).cast({row: pl.Int64}) if is_numbered else table
        frame = spark.createDataFrame(table.to_arrow())
    where = {"path": path if local is None else str(local.path), "reading": {**reading, "like": None}}
    return SparkScan(frame, memory, row if is_numbered else None, where | ({"ids": None} if is_numbered else {}))


def _as_in_files(spark: Any, path: Path) -> Any:
    """Left to itself, Spark takes a name for a pattern, and the folder zip=00501 for the number 501."""
    from pyspark.sql import types

    pattern = re.sub(r"[][{}*?\\]", r"\\\g<0>", f"file://{path}")
    texts = [column.name for column in folder_cells(path, files_in(path)) if not column.dtype.is_numeric()]
    found = spark.read.parquet(pattern).schema
    schema = [types.StructField(one.name, types.StringType()) if one.name in texts else one for one in found]
    return spark.read.schema(types.StructType(schema)).parquet(pattern)


def reopened(reference: dict[str, Any], data: Any = None, spark: Any = None) -> Scan:
    """The rows that a saved model refers to: `data` if it is given, and else those at the reference's path."""
    data, is_spark = reference["path"] if data is None else data, reference["engine"] == "spark"
    is_path = isinstance(data, str | os.PathLike)
    if data is None or (is_spark and is_path and spark is None):
        mend = "data=frame" if data is None else "spark=session"
        raise InputError(f"refers to rows on Spark; pass them again: nk.load(path, {mend})")
    try:
        if isinstance(data, Scan):
            rows: Any = data if reference["ids"] is None else data.with_ids(reference["ids"])
        else:
            how = {"spark": spark if is_spark else None, **reference["reading"]} if is_path else {}
            rows = scan(data, reference["ids"], reference["memory"], **how)
    except InputError as error:
        raise InputError(f"refers to rows that cannot be read ({error}); if they have moved, pass data=") from None
    if isinstance(rows, FileScan) == is_spark:
        raise InputError(f"was made from rows {'on Spark' if is_spark else 'in files'}; pass them in that form")
    if not (rows := rows.ignoring(reference["unused"]).watched()).is_like(reference):
        raise InputError("refers to rows that have changed since it was made; make it again")
    return rows  # type: ignore[no-any-return]
