"""A column of texts to vectors, by a sentence-embedding model in ONNX form."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import InMemory, spans
from nearkin.errors import InputError
from nearkin.features.projection import Floats, unit

MOST_TOKENS = 256  # unless the model states its own limit

_BATCH_TEXTS = 16
_DIGEST = "sha256:"  # marks a folder's revision
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_FILES = (
    *(network + suffix for network in _NETWORKS for suffix in ("", "_data")),
    *("tokenizer.json", "tokenizer_config.json", "sentence_bert_config.json", "modules.json", "1_Pooling/config.json"),
)
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {  # each is given one text's (tokens, width) states
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}


@dataclass(frozen=True)
class Embed:
    """Settings for a column of texts: a model's name on the Hugging Face hub, or a folder that holds one."""

    model: str | Path = "Xenova/all-MiniLM-L6-v2"

    def fit(self, column: pl.Series, labels: NDArray[Any] | None = None) -> "EmbeddedColumn":
        _texts(column)
        folder = Path(self.model).expanduser()
        is_folder = folder.is_dir() or isinstance(self.model, Path) or not _HUB_NAME.fullmatch(self.model)
        model = str(folder.resolve() if is_folder else self.model)
        folder, revision = _on_disk(model) if is_folder else _on_hub(model, None)
        return EmbeddedColumn(column.name, model, revision, _network(folder, revision).width)


@dataclass(frozen=True)
class EmbeddedColumn:
    """Each text's embedding at length 1; a gap or a blank is all 0. The model is found only when it is needed."""

    name: str
    model: str
    revision: str  # the hub's commit, or a digest of a folder's files
    width: int

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: embedding {number + 1}" for number in range(self.width))

    def encode(self, column: pl.Series) -> NDArray[np.float32]:
        texts = _texts(column)
        distinct = sorted(set(texts) - {""}, key=lambda text: (len(text), text))  # so batches need little padding
        vectors = [np.zeros((1, self.width), np.float32)]
        if distinct:
            batches: InMemory[list[str]] = InMemory(
                [distinct[s] for s in spans(len(distinct), _BATCH_TEXTS)], "Embedding"
            )
            vectors += batches.map(self._same_network().embed).collect()
        places = {text: place for place, text in enumerate(["", *distinct])}
        return np.vstack(vectors)[[places[text] for text in texts]]

    def _same_network(self) -> "_Network":
        is_folder = self.revision.startswith(_DIGEST)
        folder, revision = _on_disk(self.model) if is_folder else _on_hub(self.model, self.revision)
        if revision != self.revision or _network(folder, revision).width != self.width:
            raise InputError(f"The embedding model {self.model!r} has changed since fitting; restore it, or fit again.")
        return _network(folder, revision)


def _texts(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise InputError(f"Column {column.name!r} holds {column.dtype} values; give one text a row.")
    return column.cast(pl.String).str.strip_chars().fill_null("").to_list()


def _extra(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError:
        raise InputError(f'Sentence embeddings need {package}; run: pip install ".[embed]"') from None


@cache
def _on_hub(model: str, revision: str | None) -> tuple[Path, str]:
    """The model's folder in the hub's cache, downloaded if need be, and its commit."""
    *_, hub = map(_extra, ("onnxruntime", "tokenizers", "huggingface_hub"))  # fail before a long download
    try:
        folder = Path(hub.snapshot_download(model, revision=revision, allow_patterns=list(_FILES)))
    except Exception as error:  # the client's errors, and its HTTP library's, share no other base
        mend = "check its name and the connection, or give a folder."
        raise InputError(f"The embedding model {model!r} cannot be fetched ({type(error).__name__}); {mend}") from error
    return folder, folder.name


def _on_disk(model: str) -> tuple[Path, str]:
    """The folder, and a digest of the files in it that decide the embeddings."""
    folder = Path(model)
    if not folder.is_dir():
        raise InputError(f"There is no folder {model!r}; put the embedding model there, or give its name on the hub.")
    files = [(path, path.stat()) for name in _FILES if (path := folder / name).is_file()]
    digests = b"".join(
        _digest(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)) for path, status in files
    )
    return folder, _DIGEST + hashlib.sha256(digests).hexdigest()


@cache
def _digest(path: Path, stamp: tuple[int, ...]) -> bytes:
    """The file is read again only when its stamp changes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@lru_cache(maxsize=4)
def _network(folder: Path, revision: str) -> "_Network":
    try:
        return _Network(folder)
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base
        reason = str(error).partition("\n")[0]
        raise InputError(f"The embedding model in {folder} cannot be run ({reason}); choose another.") from error


class _Network:
    """A loaded model: texts to tokens, tokens to states, and states pooled into one vector a text."""

    def __init__(self, folder: Path) -> None:
        def settings(name: str) -> Any:
            return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

        runtime, tokenizers = _extra("onnxruntime"), _extra("tokenizers")
        networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
        if not networks or not (folder / "tokenizer.json").is_file():
            raise InputError(f"{folder} lacks model.onnx or tokenizer.json; choose a model that is exported to ONNX.")

        limit = min(settings("tokenizer_config.json").get("model_max_length") or MOST_TOKENS, MOST_TOKENS)
        limit = settings("sentence_bert_config.json").get("max_seq_length") or limit
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=limit)
        self.tokenizer = tokenizer.compile()

        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side on nearkin's threads
        self.session = runtime.InferenceSession(str(networks[0]), options, providers=["CPUExecutionProvider"])
        outputs = [output.name for output in self.session.get_outputs()]
        self.output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if self.output != "sentence_embedding":
            if any(module["type"].endswith("Dense") for module in settings("modules.json")):
                raise ValueError("its last layer is not in the ONNX file")
            self.pool = _pooling(settings("1_Pooling/config.json"))
        self.width: int = self.embed(["a"]).shape[1]

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        lengths = np.array([len(ids) for ids in tokens])
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(tokens)
        offered = {"input_ids": padded, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * padded}
        (states,) = self.session.run([self.output], {put.name: offered[put.name] for put in self.session.get_inputs()})
        if states.ndim == 3:
            states = np.stack([self.pool(text[:length]) for text, length in zip(states, lengths, strict=True)])
        return unit(states.astype(np.float32)).astype(np.float32)


def _pooling(settings: dict[str, Any]) -> Callable[[Floats], Floats]:
    """The pooling that a sentence-transformers configuration names, or the mean."""
    flags = [key.split("_")[2] for key, is_on in settings.items() if key.startswith("pooling_mode_") and is_on]
    name = str(settings.get("pooling_mode") or " and ".join(flags) or "mean")
    if name not in _POOLINGS:
        raise ValueError(f"it pools by {name}")
    return _POOLINGS[name]
