"""Rows and queries to search. docs/data.md says where the real ones are published."""

import gzip
import os
import tarfile
from pathlib import Path

import numpy as np

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


class Missing(Exception):
    """A data set is not on this machine."""


def real(name: str) -> Path:
    path = Path(os.environ.get("NEARKIN_DATA", ""), name)
    if not path.exists():
        raise Missing(f"{name} is not under NEARKIN_DATA")
    return path


def fashion(part: str, kind: str = "images") -> np.ndarray:
    if not FASHION.exists():
        raise Missing("install dataset-fashion-mnist")
    content = gzip.decompress(next(FASHION.glob(f"{part}-{kind}-*.gz")).read_bytes())
    if kind == "labels":
        return np.frombuffer(content, np.uint8, offset=8)
    return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)


def fashion_mnist(queries: int = 2_000) -> tuple[np.ndarray, np.ndarray]:
    return fashion("train"), fashion("t10k")[:queries]


def glove(queries: int = 2_000) -> tuple[np.ndarray, np.ndarray]:
    words = np.random.default_rng(0).permutation(np.load(real("glove/glove_50d_first50k.npy")))
    return words[2_000:], words[:queries]


def newsgroups(part: str) -> list[str]:
    with tarfile.open(real("20newsgroups/20news-bydate.tar.xz")) as archive:
        posts = (member for member in archive if member.isfile() and f"bydate-{part}/" in member.name)
        return [archive.extractfile(post).read().decode("latin-1") for post in posts]


def gaussian(rows: int, columns: int, queries: int = 2_000) -> tuple[np.ndarray, np.ndarray]:
    points = np.random.default_rng(0).standard_normal((rows + queries, columns), np.float32)
    return points[:rows], points[rows:]


def word_counts() -> dict[str, int]:
    lines = real("spelling/frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").splitlines()
    return {word: int(count) for word, count in map(str.split, lines)}


def misspellings(name: str) -> list[tuple[str, str]]:
    """What was written and what was meant, in small letters."""
    text, pairs = real(f"spelling/{name}").read_text().lower(), []
    for entry in text.splitlines() if name.endswith(".txt") else text.split("$")[1:]:
        meant, *written = (one.replace("_", " ") for one in entry.replace(":", " ").split())
        pairs += [(one, meant) for one in written]
    return pairs
