"""Columns whose cells are bags of terms: free text, sets such as `Comedy|Drama`, and nested codes such as `en-us`."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy.sparse import csc_array, csr_array, vstack

from nearkin.data import InMemory, shares
from nearkin.features.cells import levels, lowered
from nearkin.features.sparse import MOST_COLUMNS, Array, Sparse, starts_of

GRAMS = (3, 4, 5)
PRIOR_ROWS = 20  # a term's classes are believed once it is in about this many rows
LEAST_INFORMATION = 0.1  # so that a term that tells nothing by itself still counts

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # scripts with no spaces
_STEP = r"[^-_/>:.]+"


@dataclass(frozen=True, eq=False)
class Frequencies:
    """How many rows of each class have each term. Without labels, all are of one class."""

    terms: pl.Series  # sorted
    seen: Any  # a SciPy matrix: [class, term]
    sizes: Array  # each class's rows

    @staticmethod
    def of(terms: pl.Series, counts: Any, classes: Array | None) -> "Frequencies":
        if classes is None:
            seen = np.bincount(counts.indices, minlength=len(terms))
            return Frequencies(terms, csr_array(seen[None].astype(np.float64)), np.array([counts.shape[0]]))
        sizes = np.bincount(classes)
        members = csr_array((np.ones(len(classes)), (classes, np.arange(len(classes)))), (len(sizes), len(classes)))
        return Frequencies(terms, members @ counts.sign(), sizes)

    def merge(self, other: "Frequencies") -> "Frequencies":
        terms, classes = pl.concat([self.terms, other.terms]).unique().sort(), max(len(self.sizes), len(other.sizes))

        def widened(own: Frequencies) -> tuple[Any, Array]:
            seen, places = own.seen.tocoo(), terms.search_sorted(own.terms).to_numpy()
            matrix = csr_array((seen.data, (seen.row, places[seen.col])), (classes, len(terms)))
            return matrix, np.pad(own.sizes, (0, classes - len(own.sizes)))

        return Frequencies(terms, *map(add, widened(self), widened(other)))


@dataclass(frozen=True, eq=False)
class TermsColumn:
    """A unit vector of `(1 + log(count)) * weight` for each term."""

    name: str
    kind: str
    terms: Array  # strings, sorted
    weights: Array
    # Where this is the only column, terms that are new get this weight, and a feature by their hash, so that rows
    # added later can be found by them. Among other columns it is 0, and a cell with no known term sets a flag.
    new_weight: float
    held: ClassVar[str] = "text"

    @property
    def width(self) -> int:
        return MOST_COLUMNS if self.new_weight else len(self.terms) + 1

    @property
    def features(self) -> tuple[str, ...]:
        flag = () if self.new_weight else (f"{self.name} has no known term",)
        return (*(f"{self.name} has {term}" for term in self.terms), *flag)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_places"}

    @staticmethod
    def fit(
        column: pl.Series, kind: str, labels: Array | None, is_alone: bool, whole: Frequencies | None = None
    ) -> tuple["TermsColumn", Sparse]:
        """The encoder, and the column encoded. If the column is a sample, the `whole` is what is learned."""
        if whole is None:
            terms, counts = counted(column, kind)
        found = whole or Frequencies.of(
            terms, counts, None if labels is None else np.unique(labels, return_inverse=True)[1]
        )
        weights, new_weight = np.ones(len(found.terms)), 1.0
        if kind in ("text", "characters"):
            rows, rows_with = found.sizes.sum(), found.seen.sum(axis=0)
            weights, new_weight = 1 + np.log((1 + rows) / (1 + rows_with)), 1 + np.log(1 + rows)
            if labels is not None:
                weights *= np.sqrt(_information(found, rows_with) + LEAST_INFORMATION)
                new_weight *= np.sqrt(LEAST_INFORMATION)
        fitted = TermsColumn(column.name, kind, found.terms.to_numpy(), weights, float(new_weight) * is_alone)
        return fitted, fitted.encode(column) if whole else fitted._vectors(counts, np.arange(len(terms)), weights)

    def encode(self, column: pl.Series) -> Sparse:
        terms, counts = counted(column, self.kind)
        known, spare = self._places, MOST_COLUMNS - len(self.terms)
        places = np.array(
            [
                known[term] if term in known else len(known) + zlib.crc32(term.encode()) % spare
                for term in terms.to_list()
            ],
            int,
        )
        return self._vectors(counts, places, np.append(self.weights, self.new_weight).take(places, mode="clip"))

    @cached_property
    def _places(self) -> dict[str, int]:
        return dict(zip(self.terms.tolist(), range(len(self.terms)), strict=True))

    def _vectors(self, counts: Any, places: Array, weights: Array) -> Sparse:
        values = weights[counts.indices] * (1 if self.kind == "set" else 1 + np.log(counts.data))
        columns = np.minimum(places, self.width - 1)[counts.indices]
        vectors = Sparse.of(csr_array((values, columns, counts.indptr), (counts.shape[0], self.width))).unit_rows()
        if self.new_weight:
            return vectors
        is_empty = np.diff(vectors.starts) == 0
        at, starts = vectors.starts[:-1][is_empty], vectors.starts + starts_of(is_empty)
        return replace(
            vectors,
            values=np.insert(vectors.values, at, 1),
            columns=np.insert(vectors.columns, at, self.width - 1),
            starts=starts,
        )


def _information(found: Frequencies, rows_with: Array) -> Array:
    """How far each term's rows are from the classes' overall shares: the Kullback-Leibler divergence, smoothed."""
    overall, seen = found.sizes / found.sizes.sum(), found.seen.tocoo()
    unseen = PRIOR_ROWS / (rows_with + PRIOR_ROWS)  # the part of its overall share that a class without the term has
    usual, rest = overall[seen.row], unseen[seen.col]
    share = seen.data / (rows_with[seen.col] + PRIOR_ROWS) + usual * rest
    extra = np.bincount(seen.col, share * np.log(share / usual) - usual * rest * np.log(rest), len(rows_with))
    return np.maximum(unseen * np.log(unseen) + extra, 0).round(9)  # type: ignore[no-any-return]


def counted(column: pl.Series, kind: str) -> tuple[pl.Series, Any]:
    """The distinct terms in order, and a SciPy matrix of their counts in each cell."""
    if kind == "characters":  # the runs of letters within each distinct word
        words, counts = counted(column, "text")
        padded = " " + pl.first() + " "
        places = pl.int_ranges(padded.str.len_chars() - GRAMS[0] + 1)
        frame = words.to_frame("word").select(word=padded, place=places).with_row_index("row").explode("place")
        grams = pl.concat(
            frame.filter(pl.col("place") + size <= pl.col("word").str.len_chars()).select(
                "row", term=pl.col("word").str.slice("place", size)
            )
            for size in GRAMS
        )
        terms, by_word = _tallied([_coded(grams)], [len(words)])
        return terms, counts @ by_word
    parts = shares(len(column), 2**16, 256)
    found = InMemory(parts, "Reading text").map(lambda span: _coded(_split(column[span], kind))).collect()
    return _tallied(found, [span.stop - span.start for span in parts])


def _split(cells: pl.Series, kind: str) -> pl.DataFrame:
    """A `row` and a `term` for each term of each cell."""
    is_list = cells.dtype == pl.List
    cells = cells.cast(pl.List(pl.String) if is_list else pl.String)
    if kind == "set":
        separator = next((mark for mark in "|;" if not is_list and cells.str.contains(mark, literal=True).any()), ",")
        terms = _exploded(cells if is_list else cells.str.extract_all(f"[^|;{separator}]+"))
        return terms.with_columns(levels(terms["term"])).filter(pl.col("term") != "")
    cells = cells.list.join(" ") if is_list else cells
    cells = lowered(cells)
    if kind == "nested":
        steps = _exploded(cells.str.extract_all(_STEP)).with_columns(pl.col("term").str.strip_chars())
        path = pl.col("term").implode().over("row").list.head(pl.int_range(1, pl.len() + 1).over("row"))
        return steps.with_columns(path.list.join("/"))
    if not cells.str.contains(f"[{_UNSPACED}]").any():
        return _exploded(cells.str.extract_all(r"\w+"))
    terms = _exploded(cells.str.extract_all(rf"[{_UNSPACED}]|[\w--{_UNSPACED}]+"))
    is_letter = pl.col("term").str.contains(f"[{_UNSPACED}]")
    pairs = terms.with_columns(
        pl.col("term") + pl.col("term").shift(-1),
        is_pair=is_letter & is_letter.shift(-1) & (pl.col("row").diff(-1) == 0),
    )
    return pl.concat([terms, pairs.filter("is_pair").drop("is_pair")])


def _exploded(lists: pl.Series) -> pl.DataFrame:
    return lists.to_frame("term").with_row_index("row").explode("term").drop_nulls()


def _coded(found: pl.DataFrame) -> tuple[Array, Array, pl.Series]:
    """From rows and terms: the rows, a number for each term, and the term of each number."""
    codes = found["term"].cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy()
    places = np.zeros(int(codes.max()) + 1 if len(codes) else 0, np.int64)
    places[codes] = np.arange(len(codes))
    return found["row"].to_numpy(), codes, found["term"].gather(places)


def _tallied(parts: list[tuple[Array, Array, pl.Series]], sizes: list[int]) -> tuple[pl.Series, Any]:
    terms = pl.concat([part[2] for part in parts]).unique().sort()
    numbered = pl.Enum(terms)

    def tally(number: int) -> Any:
        rows, codes, own = parts[number]
        places = rows.astype(np.int32), own.cast(numbered).to_physical().to_numpy().astype(np.int32)[codes]
        return csc_array(
            (np.ones(len(rows)), places), (sizes[number], len(terms))
        ).tocsr()  # by column, nothing needs sorting

    return terms, vstack(InMemory(range(len(parts))).map(tally).collect(), "csr")
