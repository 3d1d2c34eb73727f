"""A model as JSON and plain arrays, and back. Only the types named here can be built, so no code is run."""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

from nearkin.data.collection import is_large
from nearkin.errors import InputError
from nearkin.features.items import as_objects
from nearkin.features.own import Own
from nearkin.search.results import Array
from nearkin.search.segment import Segment
from nearkin.store.soundness import is_sound

# These names, and each type's field names, are part of the file format.
_MODULES = {
    "data.pile": ("Pile",),
    "features.columns": ("CategoryColumn", "NumberColumn", "PlaceColumn", "VectorColumn"),
    "features.derived": ("Entropy",),
    "features.embedding": ("EmbeddedColumn",),
    "features.encoding": ("AsObjects", "AsTheyAre", "Vectorised"),
    "features.guide": ("Guide",),
    "features.weighted": ("WeightedEncoder",),
    "features.whole": ("Labelling",),
    "learn.referred": ("Referred",),
    "search.scanned": ("ScannedIndex",),
    "learn.tuning": ("Tuning",),
    "features.images": ("PictureColumn",),
    "features.projection": ("Projection",),
    "features.sparse": ("Sparse",),
    "features.table_encoder": ("TableEncoder",),
    "features.terms": ("TermsColumn",),
    "learn.auto": ("AutoModel",),
    "learn.bayes": ("Factor", "NaiveBayesModel"),
    "learn.bayes_counts": ("Moments", "Tally"),
    "learn.svm": ("SVMModel",),
    "learn.svm_machines": ("Kernel", "Planes", "Supports"),
    "learn.base": ("AnswerColumns",),
    "learn.examples": ("Examples",),
    "learn.cluster_count": ("Curve",),
    "learn.cluster_space": ("Space",),
    "learn.exemplars": ("Exemplars",),
    "learn.kmeans_model": ("KMeansModel",),
    "learn.named_clusters": ("NamedClusters",),
    "learn.hierarchy": ("HierarchyModel", "Leaves"),
    "learn.som": ("SOMModel",),
    "learn.knn_model": ("KNNModel",),
    "features.events": ("EventColumns", "Events"),
    "learn.recommend.catalogue": ("Catalogue",),
    "learn.recommend.histories": ("Histories",),
    "learn.recommend.knowledge": ("Knowledge",),
    "learn.recommend.model": ("RecommenderModel",),
    "learn.recommend.signals": ("Blend",),
    "learn.spell.lexicon": ("Lexicon", "Volume"),
    "learn.spell.model": ("SpellerModel",),
    "online.bayes": ("NaiveBayes",),
    "online.chooser": ("Chooser", "Panel"),
    "online.clusters": ("ClusterMean",),
    "online.counting": ("BestGuess", "Mean", "Mode"),
    "online.encoder": ("ItemEncoder",),
    "online.knn": ("KNN",),
    "online.ledger": ("Journal", "Ledger"),
    "online.numbering": ("Numbering",),
    "online.scoreboard": ("Scoreboard",),
    "search.index": ("Index",),
    "search.metrics": ("Minkowski", "OwnDistance"),
    "search.network": ("Network",),
    "search.partition": ("Partition",),
    "search.sketches": ("Sketcher",),
    "search.searcher": ("Searcher",),
    "search.segment": ("Ids", "Segment"),
}
TYPES = {name: f"nearkin.{module}" for module, names in _MODULES.items() for name in names}


class Incomplete(InputError):
    """The model needs a user's function, or the rows that it refers to, and `load` does not have them."""


class Flattener:
    """Turns a value into JSON, in which each array is a key into `arrays`. One that is met twice is kept once."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._seen: dict[int, tuple[Array, Any]] = {}

    def __call__(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self(item) for item in value]
        if type(value) is dict:
            return {"pairs": self(tuple(value.items()))}
        if isinstance(value, np.ndarray):
            if id(value) not in self._seen:
                self._seen[id(value)] = value, self._array(value)
            return self._seen[id(value)][1]
        if is_large(value):
            return {"reference": value.reference()}
        if isinstance(value, Own):
            return {"function": value.name}
        if is_dataclass(value) and type(value).__module__ == TYPES.get(type(value).__name__):
            if isinstance(value, Segment) and value.alive is not None:
                value = Segment.join([value])  # a removed row must not live on in the file
            content = {field.name: self(getattr(value, field.name)) for field in fields(value)}
            return {"type": type(value).__name__, "fields": content}
        if hasattr(value, "write_parquet"):
            if objects := [name for name, kind in value.schema.items() if kind.is_object()]:
                raise InputError(f"Column {objects[0]!r} holds Python objects, which cannot be saved; drop it first.")
            _with_thumbnails(value).write_parquet(buffer := io.BytesIO(), compression_level=1, statistics=False)
            return {"table": self._kept(np.frombuffer(buffer.getvalue(), np.uint8))}
        raise InputError(f"A {type(value).__name__} cannot be saved; save an index, or the model that fit returns.")

    def _array(self, array: Array) -> Any:
        if array.dtype.kind not in "OU":
            return {"array": self._kept(array)}
        text = json.dumps([item if type(item) is str else _tagged(item) for item in array.tolist()]).encode()
        return {"items": self._kept(np.frombuffer(text, np.uint8)), "kind": array.dtype.kind}

    def _kept(self, array: Array) -> str:
        key = str(len(self.arrays))
        self.arrays[key] = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        return key


def _with_thumbnails(table: Any) -> Any:
    """A table's pictures are kept only to be shown, so small ones will do."""
    if not (columns := [column for column in table if str(column.dtype) == "Binary"]):
        return table
    from nearkin.features.images import thumbnails

    return table.with_columns(map(thumbnails, columns))


_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict, "ndarray": np.array}


def _tagged(item: Any) -> Any:
    """One of a user's own items as JSON. A container other than a list is an object whose one key is its type."""
    if isinstance(item, np.generic):
        item = item.item()
    if item is None or isinstance(item, bool | int | float | str):
        return item
    if type(item) is list:
        return list(map(_tagged, item))
    if type(item) is np.ndarray and item.dtype.kind in "biuf":
        return {"ndarray": [item.tolist(), item.dtype.str]}
    if type(item) in (tuple, set, frozenset, dict):
        return {type(item).__name__: list(map(_tagged, item.items() if type(item) is dict else item))}
    raise InputError(
        f"An item is a {type(item).__name__}, which cannot be saved; use text, numbers, or containers of those."
    )


def _untagged(tagged: dict[str, Any]) -> Any:
    ((kind, content),) = tagged.items()
    if kind == "ndarray" and np.dtype(content[1]).kind not in "biuf":  # a cell of another kind may be gigabytes
        raise ValueError("An item is not an array of numbers.")
    return _CONTAINERS[kind](*content) if kind == "ndarray" else _CONTAINERS[kind](content)


def rebuilt(tree: Any, arrays: Mapping[str, Array], functions: Mapping[str, Any]) -> Any:
    if isinstance(tree, list):
        return tuple(rebuilt(item, arrays, functions) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "pairs" in tree:
        return dict(rebuilt(tree["pairs"], arrays, functions))
    if "items" in tree:
        items = json.loads(arrays[tree["items"]].tobytes(), object_hook=_untagged)
        array = as_objects(items) if tree["kind"] == "O" else np.array(items, str)
        array.flags.writeable = False
        return array
    if "function" in tree:
        if (name := tree["function"]) not in functions:
            raise Incomplete(
                f"was made with a function or expression of your own; pass it again: nk.load(path, {name}=...)"
            )
        return Own(name, functions[name])
    if "reference" in tree:
        from nearkin.io.scans.opening import reopened

        try:
            return reopened(tree["reference"], functions.get("data"), functions.get("spark"))
        except InputError as error:
            raise Incomplete(error) from None
    if "table" in tree:
        import polars as pl

        try:
            return pl.read_parquet(arrays[tree["table"]].tobytes())
        except pl.exceptions.PanicException as panic:  # which is no Exception
            raise ValueError("The table is damaged.") from panic
    kind = getattr(import_module(TYPES[tree["type"]]), tree["type"])
    part = kind(**{name: rebuilt(item, arrays, functions) for name, item in tree["fields"].items()})
    if not is_sound(part):
        raise ValueError(f"The parts of a {kind.__name__} disagree.")
    return part
