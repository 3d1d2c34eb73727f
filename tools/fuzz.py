"""Fuzz one of nearkin's own parsers. It needs `pip install atheris`.

    python tools/fuzz.py {model,arff,idx,vecs,npy} [-max_total_time=60] [other libFuzzer flags] [a finding to replay]

A file must load or raise a one-line InputError, within 2 s and 3 GB. A model that loads is then used, with a minute to
compile in: that may raise, but must not end the process. The working folder, which is printed at the start, keeps the
last file tried and any finding.
"""

import contextlib
import io
import json
import os
import random
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nearkin.store", "nearkin.io", "numpy.lib._format_impl"]):
    import numpy as np
    import safetensors.numpy

    import nearkin as nk
    from nearkin.io import read
    from nearkin.io.vectors import IDX_MAGIC
    from nearkin.search import plain
    from nearkin.store.file import _checksum

STORED = Path(__file__).resolve().parents[1] / "tests" / "store"
MODELS = sorted(STORED.glob("format*/*.kin"))
# With `data` given, no path in a mutated file is followed.
PASSED = {"metric": lambda a, b: 1.0, "vectoriser": len, "data": STORED / "format3" / "rows.csv"}
ODD = [None, True, -1, 0, 1, 2, 3, 1000, 2**31 - 1, 2**40, 0.5, 1e300, float("nan"), "", "cosine", "hamming", []]
ROW = {"age": 24, "colour": "red", "size": 2, "coat": "fur", "lat": 60, "lon": 25, "tags": "a|b", "host": "aa"}
QUERIES = [ROW | {"weight": 1, "drink": "tea", "name": "Bo"}, ROW | {"size": "S"}, {"x": 11, "kind": "b"}, ["a", "d"]]
QUERIES += [["cat purrs"], {"v": [[0.0, 0.1]]}, np.eye(8)[None], *(np.ones((3, width)) for width in (1, 2, 3, 17))]
ARFF = b"""% note\n@relation r\n@attribute a numeric\n@attribute 'b c' {x,'y z',1}\n@attribute s string
@attribute d date "yyyy-MM-dd HH:mm:ss Z"\n@attribute e date yy-M-d\n@data
1.5,x,"t\\n",'2024-03-25 10:00:00 +0100',24-3-5 % note\n{0 2, 1 'y z'}\n?,?,?,?,?\n"""


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(value)


def changed(array, rng):
    match rng.randrange(8):
        case 0:
            return array.astype(rng.choice(["?", "u1", "i1", "i4", "i8", "f2", "f4", "f8"]))
        case 1:
            return array[: rng.randrange(len(array) + 1)]
        case 2:
            return array[..., : rng.randrange(array.shape[-1] + 1)]
        case 3:
            return array.repeat(rng.choice([2, 50]), rng.choice([0, -1])) if array.size < 50_000 else array
        case 4:
            return rng.choice([array.ravel(), array[None], array.T, array[::-1], np.empty((2**40, 0), array.dtype)])
    value = np.array(rng.choice([-1, 0, 10, 255, 10**6, 2**31 - 1, -(2**31), 2**60, 1e300, np.inf, np.nan]))
    array = array.copy()
    if array.size:
        array.flat[rng.choice([rng.randrange(array.size), -1, slice(None)])] = value.astype(array.dtype)
    return array


def model_file(data):
    """A stored model with a few changes to its tree, its arrays or its container, under a true checksum."""
    rng = random.Random(data)
    with safetensors.safe_open(rng.choice(MODELS), "np") as file:
        metadata, arrays = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    tree = json.loads(metadata["model"])
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if arrays and rng.random() < 0.6:
            key = rng.choice(sorted(arrays))
            arrays[key] = np.ascontiguousarray(changed(arrays[key], rng))
        else:
            (owner, key), (other, other_key) = rng.choices(list(places(tree)), k=2)
            owner[key] = json.loads(json.dumps(rng.choice([other[other_key], *rng.choices(ODD, k=2)])))
    text = json.dumps(tree)
    content = bytearray(safetensors.numpy.save(arrays, metadata | {"model": text, "checksum": _checksum(text, arrays)}))
    if rng.random() < 0.05:
        content[rng.randrange(8 + int.from_bytes(content[:8], "little"))] = rng.choice(b'0129-"[]{},\xff')
    return content


def written(name, content):
    Path(name).unlink(missing_ok=True)  # the last one may still be mapped
    Path(name).write_bytes(content)
    return name


def use(model):
    calls = [(name, query) for name in ("predict", "search", "with_rows") for query in QUERIES]
    calls += [("graph", 3), ("like", 600), ("like", "a"), ("cluster_mates", 0), ("recommend", [4, 7]), ("relinked",)]
    calls += [("correct", ["Indigo Montoya", "fezik"]), ("telling",), ("nearest",), ("cut", 2), ("explain", ROW)]
    for name, *arguments in calls:
        with contextlib.suppress(Exception):
            getattr(model, name)(*arguments)


def attempt(data):
    try:
        if target == "model":
            use(nk.load(written("last.kin", model_file(data)), **PASSED))
        else:
            suffix = ("fvecs", "ivecs", "bvecs")[len(data) and data[0] % 3] if target == "vecs" else target
            if target != "idx" or IDX_MAGIC.match(data):  # else it is a text table
                read(written(f"last.{suffix}", data))
    except nk.InputError as error:
        if len(str(error).splitlines()) != 1:
            raise


if __name__ == "__main__":
    target, flags = sys.argv[1], [flag if flag[0] == "-" else str(Path(flag).resolve()) for flag in sys.argv[2:]]
    np.save(npy := io.BytesIO(), np.eye(2))
    seeds = {"arff": ARFF, "idx": b"\0\0\x08\x02\0\0\0\x02\0\0\0\x01ab", "vecs": b"\x03\0\0\0abcdefghijkl" * 2}
    os.chdir(folder := tempfile.mkdtemp(prefix="nearkin-fuzz-"))
    print(folder, file=sys.stderr)
    Path("corpus").mkdir()
    Path("corpus/seed").write_bytes((seeds | {"npy": npy.getvalue(), "model": b"seed"})[target])
    warnings.simplefilter("ignore")
    os.environ["HF_HUB_OFFLINE"] = "1"
    plain.TINY, plain.allowance = 0, plain.Allowance(0)  # even tiny searches go through the kernels
    for stored in MODELS if target == "model" else ():  # compile before the clock starts
        use(nk.load(stored, **PASSED))
    corpus = ["corpus"] if all(flag[0] == "-" for flag in flags) else []
    limits = ["-max_total_time=60", "-rss_limit_mb=3000", "-max_len=8192", f"-timeout={60 if target == 'model' else 2}"]
    atheris.Setup([sys.argv[0], *limits, *flags, *corpus], attempt)
    atheris.Fuzz()
