"""Decide how data becomes items to search: arrays are taken as they are, and tables, texts and pictures are encoded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from nearkin.data.collection import Collection, Part
from nearkin.errors import InputError
from nearkin.features.items import Items, as_objects
from nearkin.features.own import Own
from nearkin.features.rows import as_rows
from nearkin.features.sparse import Array, Sparse, is_scipy_sparse
from nearkin.features.tables import as_table, is_table
from nearkin.features.vectors import as_matrix
from nearkin.features.whole import Whole
from nearkin.names import column_named, find_column, listed, numbered_names

GUIDE = "all columns together"  # the name of the feature that `guide` makes
OBJECT_METRICS = ("edit", "network", "own")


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

    @property
    def usual_metric(self) -> str: ...

    @property
    def is_text(self) -> bool:
        """Whether items that share no feature have nothing to do with each other."""

    def encode(self, data: Any, what: str = "rows") -> Items:
        """One item for each row. `what` names the data in a message."""


class _WithoutColumns:
    inputs: tuple[str, ...] = ()
    left_out: tuple[tuple[str, str], ...] = ()
    usual_metric, is_text = "euclidean", False

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(numbered_names(getattr(self, "width", 0)))


@dataclass(frozen=True)
class AsTheyAre(_WithoutColumns):
    """The encoder of a model that was given vectors. Of a table it takes the column of lists, or else every cell."""

    width: int
    is_sparse: bool = False

    def encode(self, data: Any, what: str = "rows") -> Items:
        if type(data) is not np.ndarray and (isinstance(data, Sparse) or is_scipy_sparse(data)):
            rows = as_rows(data)
            if rows.width != self.width:
                raise InputError(f"The {what} have {rows.width} columns, but the model's rows have {self.width}.")
            return rows if self.is_sparse else rows.to_scipy().toarray()  # type: ignore[no-any-return]
        matrix = as_matrix(self._cells(as_table(data)) if is_table(data) else data, self.width, what)
        return Sparse.of(matrix) if self.is_sparse else matrix

    def _cells(self, table: Any) -> Any:
        from nearkin.features.columns import VectorColumn

        lists = [column for column in table if hasattr(column.dtype, "inner")]
        return VectorColumn(lists[0].name, self.width).encode(lists[0]) if len(lists) == 1 else table.to_numpy()


@dataclass(frozen=True)
class AsObjects(_WithoutColumns):
    """The encoder for a metric that takes the items themselves: a table's one column, or else its rows as dicts."""

    columns: tuple[str, ...] = ()

    def encode(self, data: Any, what: str = "rows") -> Array:
        is_one = isinstance(data, str | int | np.integer) or (isinstance(data, Mapping) and not self.columns)
        rows = as_rows([data] if is_one else data, True, what)
        if isinstance(rows, np.ndarray):
            return rows
        rows = rows[[column_named(rows.columns, name) for name in self.columns or rows.columns]]
        return as_objects(rows.to_series().to_list() if rows.width == 1 else rows.to_dicts())


@dataclass(frozen=True)
class Vectorised(_WithoutColumns):
    """A user's function from an item to its numbers."""

    own: Own
    source: AsObjects
    width: int | None

    def encode(self, data: Any, what: str = "rows") -> Array:
        vectors = [np.ravel(self.own.function(item)) for item in self.source.encode(data, what)]
        return as_matrix(vectors, self.width, f"vectoriser's results for the {what}")


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """The settings that say how data is encoded; see docs/tables.md. Mappings are kept as tuples of pairs."""

    scale: bool | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    types: Any = ()
    derive: Any = ()
    vectoriser: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.scale not in (None, True, False):
            raise InputError(f"scale is {self.scale!r}; give True or False, or leave it out.")
        is_for_all = isinstance(self.types, str) or hasattr(self.types, "fit")
        object.__setattr__(self, "columns", names(self.columns) or None)
        object.__setattr__(self, "ignore", names(self.ignore))
        object.__setattr__(self, "types", ((None, self.types),) if is_for_all else _pairs("types", self.types))
        object.__setattr__(self, "derive", _pairs("derive", self.derive))

    def wants_objects(self, metric: str | None) -> bool:
        return self.vectoriser is not None or metric in OBJECT_METRICS

    def encoder_for(
        self, rows: Any, metric: str | None, labels: Array | None = None, whole: Whole | None = None
    ) -> tuple[Encoder, Items]:
        """Fit to rows from `as_rows`, or to the `whole` that they are a sample of, and encode them.

        Only text and pictures make use of `labels`.
        """
        if self.wants_objects(metric):
            source = AsObjects(self._object_columns(rows, metric))
            if self.vectoriser is None:
                return source, source.encode(rows)
            vectors = Vectorised(Own("vectoriser", self.vectoriser), source, None).encode(rows)
            return Vectorised(Own("vectoriser", self.vectoriser), source, vectors.shape[1]), vectors
        if not (
            is_table(rows)
            or self.scale
            or self.columns
            or self.ignore
            or self.types
            or self.derive
            or metric == "gower"
        ):
            return AsTheyAre(rows.shape[1], isinstance(rows, Sparse)), rows
        from nearkin.features.table_encoder import framed
        from nearkin.features.table_fitting import fit_table

        return fit_table(
            framed(rows), self, is_table(rows) if self.scale is None else self.scale, metric, labels, whole
        )

    def passed_over(self, columns: Sequence[str]) -> list[str]:
        """Those that `columns` and `ignore` rule out."""
        only, ignored = ({find_column(columns, name) for name in own or ()} for own in (self.columns, self.ignore))
        return [name for name in columns if name in ignored or (only and name not in only)]

    def specimen(self, rows: Collection, metric: str | None) -> tuple[Part, Whole | None]:
        """What `encoder_for` needs to see. Of vectors, that is only their width."""
        if rows.is_in_memory:
            return rows.head, None
        from nearkin.io.scans.scan import is_vectors

        used = rows.head.rows
        used = used.drop(self.passed_over(used.columns)) if is_table(used) else used
        are_vectors = (
            all(map(is_vectors, used.dtypes)) if is_table(used) else not (self.scale or self.columns or self.ignore)
        )
        return (
            (rows.head, None)
            if are_vectors and not (self.types or self.derive or metric == "gower")
            else (rows.sample, Whole.of(rows))
        )

    def _object_columns(self, rows: Any, metric: str | None) -> tuple[str, ...]:
        if not is_table(rows):
            return ()
        ignored = [column_named(rows.columns, name) for name in self.ignore]
        kept = [column_named(rows.columns, name) for name in self.columns or rows.columns]
        kept = [name for name in kept if name not in ignored] or kept
        if len(kept) > 1 and self.vectoriser is None and metric != "own":
            raise InputError(f"The {metric} distance compares one column; name one of {listed(kept)} in columns.")
        return tuple(kept)


def names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else () if columns is None else tuple(map(str, columns))


def _pairs(what: str, given: Any) -> tuple[tuple[Any, Any], ...]:
    try:
        return tuple((name, tuple(one) if isinstance(one, list) else one) for name, one in dict(given or ()).items())
    except (TypeError, ValueError):
        raise InputError(f"{what} is {given!r}; give a dict whose keys are the columns' names.") from None
