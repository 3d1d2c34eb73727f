"""What must hold of a loaded part before a kernel, which checks no bounds, may be given it.

Each part is checked after those inside it. Rules read shapes, types and indices, but never the rows' own numbers.
"""

from typing import Any

import numpy as np

from nearkin.features.sparse import MOST_COLUMNS as MOST_SPARSE_COLUMNS
from nearkin.features.sparse import Sparse
from nearkin.features.vectors import MOST_COLUMNS
from nearkin.search.partition import DEPTHS

LONGEST_LIST = 100 * DEPTHS[-1]  # far beyond any shortlist that tuning tries


def is_sound(part: Any) -> bool:
    """A part that is far from sound may raise instead."""
    match type(part).__name__:
        case "Sparse":
            return _is_sparse(part)
        case "PictureColumn":
            return bool(part.method != "pixels" or 0 < min(part.size) <= MOST_COLUMNS / max(part.size))
        case "Guide":
            are_finite = all(np.isfinite(knots).all() for knots in part.knots)
            return are_finite and _is(part.intercepts, "f4 f8", part.coefficients.shape[1])
        case "Network":
            return _is(part.lengths, "f8", len(part.sources)) and _within(part.lengths, np.inf)
        case "Sketcher":
            return _is(part.origin, "f8", None) and _is(part.axes, "f4", None, len(part.origin)) and part.axes.size > 0
        case "Searcher":
            return _are_rows(part.items) and (part.partition is None or _divides(part.partition, part.items))
        case "Ids":
            is_whole = type(part.count) is type(part.first) is int
            return is_whole and (part.given is None or part.given.shape == (part.count,))
        case "Segment":
            return part.alive is None or _is(part.alive, "b1", part.ids.count)
        case "Index":
            return all(_are_rows(one.searcher.items, _width(part.encoder)) for one in part.segments)
        case "Examples":
            return len(part.facts) == len(part.index) and all(_is(one, "f8", None, 3) for one in part.facts.parts)
        case "Exemplars":
            return _are_rows(part.items) and _is(part.labels, "i4 i8", len(part.items))
        case "KMeansModel":
            return _are_centres(part.centers, part.space) and _belong(part.exemplars, part.centers)
        case "SOMModel":
            return _are_centres(part.centers, part.summary.space)
        case "HierarchyModel":
            return _is_tree(part.linkage, part.leaves, part.space)
        case "Histories":
            return _are_histories(part)
        case "Knowledge":
            count, links = len(part.items), [one for one in (part.together, part.alike) if one is not None]
            fits = len(part.users) == len(part.histories) and count == part.histories.item_count
            return fits and all(_are_links(members, weights, count) for members, weights in links)
        case "Volume":
            return _is(part.text, "u1", None) and _is(part.counts, "f8", np.count_nonzero(part.text == 10) + 1)
    return True


def _is(array: Any, types: str, *shape: Any) -> bool:
    """None stands for any length."""
    fits = array.ndim == len(shape) and all(one in (None, own) for one, own in zip(shape, array.shape, strict=True))
    return fits and array.dtype.str[1:] in types.split()


def _within(numbers: Any, stop: float) -> bool:
    return bool(numbers.size == 0 or (numbers.min() >= 0 and numbers.max() < stop))


def _are_starts(starts: Any, count: int) -> bool:
    is_rising = (starts[1:] >= starts[:-1]).all()
    return bool(_is(starts, "i8", None) and is_rising and starts[0] == 0 and starts[-1] == count)


def _is_sparse(rows: Sparse) -> bool:
    count, columns = len(rows.values), rows.columns
    if not (_is(rows.values, "f8", count) and _is(columns, "i4 i8", count) and _are_starts(rows.starts, count)):
        return False
    return type(rows.width) is int and rows.width <= MOST_SPARSE_COLUMNS and _within(columns, rows.width)


def _are_rows(items: Any, width: int | None = None) -> bool:
    if items.dtype == object:
        return isinstance(items, np.ndarray)
    return len(items.shape) == 2 and items.shape[1] > 0 and width in (None, items.shape[1])


def _width(encoder: Any) -> Any:
    """How many numbers it gives a row, or None for objects. Its `features` could be billions of names."""
    match type(encoder).__name__:
        case "TableEncoder":
            return sum(map(_width, encoder.columns))
        case "WeightedEncoder":
            widths = [*map(_width, encoder.columns), *([len(encoder.guide.intercepts)] if encoder.guide else [])]
            return sum(width for width, factor in zip(widths, encoder.factors, strict=True) if factor)
        case "AsObjects":
            return None
    return int(encoder.width) if hasattr(encoder, "width") else len(encoder.features)


def _divides(partition: Any, rows: Any) -> bool:
    centres, sketcher = partition.centres, partition.sketcher
    if sketcher is not None and len(sketcher.origin) != rows.shape[1]:
        return False
    efforts = () if partition.probes is None else ((partition.probes, np.inf), (partition.shortlists, LONGEST_LIST))
    return (
        _is(centres, "f8", None, rows.shape[1] if sketcher is None else len(sketcher.axes) + 1)
        and _within(np.abs(centres), np.inf)
        and _is(partition.homes, "i4 i8", len(rows))
        and _within(partition.homes, len(centres))
        and all(one.shape == (len(DEPTHS),) and one.min() > 0 and _within(one, stop) for one, stop in efforts)
    )


def _space_width(space: Any) -> Any:
    return _width(space.encoder) if space.keys is None else len(space.keys)


def _are_centres(centres: Any, space: Any) -> bool:
    return _is(centres, "f8", None, _space_width(space)) and centres.size > 0 and _within(np.abs(centres), np.inf)


def _belong(exemplars: Any, centres: Any) -> bool:
    return _are_rows(exemplars.items, centres.shape[1]) and _within(exemplars.labels, len(centres))


def _is_tree(linkage: Any, leaves: Any, space: Any) -> bool:
    """Each merge joins two earlier nodes, and no node is joined twice."""
    count, pairs = len(leaves.points), linkage[:, :2]
    return (
        _are_rows(leaves.points, _space_width(space))
        and _belong(leaves.exemplars, leaves.points)
        and _is(linkage, "f8", count - 1, 4)
        and np.array_equal(np.sort(pairs, axis=None), np.arange(2 * count - 2))
        and bool((count + np.arange(count - 1) > pairs.T).all())
    )


def _are_histories(own: Any) -> bool:
    count = len(own.items)
    return (
        _are_starts(own.starts, count)
        and _is(own.items, "i4", count)
        and _within(own.items, own.item_count)
        and all(one is None or _is(one, "f4 f8", count) for one in (own.ratings, own.times))
    )


def _are_links(members: Any, weights: Any, count: int) -> bool:
    return _is(members, "i4", count, None) and _within(members, count) and _is(weights, "f4", *members.shape)
