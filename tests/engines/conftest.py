from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np
import polars as pl
import pytest

import nearkin as nk

CUTS = (0, 0.3, 0.3, 0.31, 0.8, 1)  # one partition is empty, and one is tiny


@dataclass
class Engine:
    """Puts a table where an engine finds it, in so little memory that it takes many blocks and is sampled."""

    name: str
    folder: Any
    session: Any = None
    numbers = count()

    def __call__(self, table, ids=None, memory="1MB", cuts=CUTS):
        table = pl.DataFrame(table)
        if self.name == "memory":
            return table
        parts = [table[start:stop] for start, stop in pairwise(int(cut * len(table)) for cut in cuts)]
        if self.name == "spark":
            frames = [self.session.createDataFrame(part.to_arrow()).coalesce(1) for part in parts if len(part)]
            frame = frames[0]
            for more in [self.session.createDataFrame(table.to_arrow()).coalesce(1).where("rand(0) > 2"), *frames[1:]]:
                frame = frame.union(more)
            return nk.scan(frame, ids, memory)
        (folder := self.folder / str(next(self.numbers))).mkdir()
        for number, part in enumerate(parts):
            part.write_parquet(folder / f"{number:03}.parquet", row_group_size=200)
        return nk.scan(folder, ids, memory)

    def table(self, results, *order):
        return (pl.DataFrame(results.toArrow()) if self.name == "spark" else results.collect()).sort(order)

    def answers(self, results):
        """Predictions or probabilities, in the order of the ids."""
        if self.name == "memory":
            return results
        table = self.table(results, "id")
        return table[:, 2:].to_numpy() if table.width > 2 else np.array(table["prediction"].to_list())

    def pairs(self, results):
        """From a search whose queries' ids are 0, 1, 2, ...: the query, id and distance of each result."""
        if self.name == "memory":
            rows = enumerate(zip(results.ids, results.distances, strict=True))
            return [(query, *pair) for query, own in rows for pair in zip(*own, strict=True)]
        return self.table(results, "query", "rank").drop("rank").rows()


@pytest.fixture(params=["memory", "files", "spark"])
def engine(request, tmp_path):
    return Engine(request.param, tmp_path, request.getfixturevalue("spark") if request.param == "spark" else None)


@pytest.fixture(params=["files", "spark"])
def outside(request, tmp_path):
    """The engines whose rows are not in memory."""
    return Engine(request.param, tmp_path, request.getfixturevalue("spark") if request.param == "spark" else None)
