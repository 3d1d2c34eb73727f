"""Rows as naive Bayes reads them: a block for each column, in which a gap stays a gap."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.features.cells import levels
from nearkin.features.columns import CategoryColumn, NumberColumn
from nearkin.features.derived import with_derived
from nearkin.features.sparse import Sparse
from nearkin.features.table_encoder import TableEncoder, column_in


def keeping_gaps(encoder: TableEncoder) -> TableEncoder:
    """A gap becomes NaN among numbers, and no level at all among categories."""

    def kept(column: Any) -> Any:
        if isinstance(column, NumberColumn):
            return replace(column, filler=np.nan, flags_gaps=False)
        if isinstance(column, CategoryColumn):
            return replace(column, levels=column.levels[column.levels != ""])
        return column

    return replace(encoder, columns=tuple(map(kept, encoder.columns)))


def with_new_levels(encoder: TableEncoder, data: Any) -> TableEncoder:
    """New levels go after the known ones, whose numbers therefore stay."""
    table = _table(encoder, data)

    def grown(column: Any) -> Any:
        if not isinstance(column, CategoryColumn):
            return column
        cells = column_in(table, column.name, "rows")
        known = column.encode(cells)
        assert isinstance(known, Sparse)
        strangers = levels(cells).filter(np.diff(known.starts) == 0)
        new = strangers.filter(strangers != "").unique().sort().to_numpy()
        return replace(column, levels=np.concatenate([column.levels, new]))

    return replace(encoder, columns=tuple(map(grown, encoder.columns)))


def holds(column: Any) -> str:
    """Which of "levels", "terms" and "numbers"."""
    return "levels" if isinstance(column, CategoryColumn) else "terms" if hasattr(column, "terms") else "numbers"


def _table(encoder: TableEncoder, data: Any) -> pl.DataFrame:
    return with_derived(encoder.named(data, "rows"), encoder.derived)
