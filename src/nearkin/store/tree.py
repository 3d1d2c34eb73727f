"""A model as JSON and plain arrays, and back. Only the types named here can be built, so no code is run."""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.search.results import Array
from nearkin.search.segment import Segment

# These names, and each type's field names, are part of the file format.
TYPES = {
    "AsTheyAre": "features.encoding",
    "CategoryColumn": "features.columns",
    "DenseRows": "search.dense",
    "Examples": "learn.examples",
    "Ids": "search.segment",
    "Index": "search.index",
    "KNNModel": "learn.knn",
    "NumberColumn": "features.columns",
    "Pile": "data.pile",
    "Segment": "search.segment",
    "TableEncoder": "features.table_encoder",
}


def flattened(value: Any, arrays: dict[str, Array]) -> Any:
    """The value as JSON, in which each array is a key that has been added to `arrays`."""

    def kept(array: Array) -> str:
        key = str(len(arrays))
        arrays[key] = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        return key

    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple):
        return [flattened(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        text = json.dumps(value.tolist()).encode()
        return {"strings": kept(np.frombuffer(text, np.uint8)), "kind": value.dtype.kind}
    if isinstance(value, np.ndarray):
        return {"array": kept(value)}
    if is_dataclass(value) and type(value).__module__ == f"nearkin.{TYPES.get(type(value).__name__)}":
        if isinstance(value, Segment) and value.alive is not None:
            value = Segment.join([value])  # a removed row must not live on in the file
        content = {field.name: flattened(getattr(value, field.name), arrays) for field in fields(value)}
        return {"type": type(value).__name__, "fields": content}
    if hasattr(value, "write_parquet"):
        if objects := [name for name, kind in value.schema.items() if kind.is_object()]:
            raise InputError(f"Column {objects[0]!r} holds Python objects, which cannot be saved; drop it first.")
        value.write_parquet(buffer := io.BytesIO())
        return {"table": kept(np.frombuffer(buffer.getvalue(), np.uint8))}
    raise InputError(f"A {type(value).__name__} cannot be saved; save an index, or the model that fit returns.")


def rebuilt(tree: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(tree, list):
        return tuple(rebuilt(item, arrays) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "strings" in tree:
        strings: Array = np.array(json.loads(arrays[tree["strings"]].tobytes()), {"O": object, "U": str}[tree["kind"]])
        strings.flags.writeable = False
        return strings
    if "table" in tree:
        import polars as pl

        return pl.read_parquet(arrays[tree["table"]].tobytes())
    kind = getattr(import_module(f"nearkin.{TYPES[tree['type']]}"), tree["type"])
    return kind(**{name: rebuilt(item, arrays) for name, item in tree["fields"].items()})
