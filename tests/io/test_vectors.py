import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

from nearkin.errors import InputError
from nearkin.io import read

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


@pytest.mark.parametrize(("name", "code"), [("v.fvecs", "f"), ("v.ivecs", "i"), ("v.bvecs", "B")])
def test_vecs(load, name, code):
    array = load(struct.pack(f"<i3{code}i3{code}", 3, 1, 2, 3, 3, 4, 5, 250), name)
    assert (array.dtype, array.tolist()) == (np.dtype(code), [[1, 2, 3], [4, 5, 250]])
    assert array.flags.c_contiguous


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx(load, pack):
    assert load(pack(struct.pack(">4I4B", 0x803, 2, 1, 2, 1, 2, 3, 4)), "images").tolist() == [[1, 2], [3, 4]]
    values = load(pack(struct.pack(">2I2f", 0xD01, 2, 0.5, -1)), "values")
    assert (values.dtype, values.tolist()) == (np.float32, [0.5, -1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.fvecs", struct.pack("<if", 2**31 - 1, 0), "row 1 claims 2,147,483,647"),
        ("v.fvecs", struct.pack("<if", -1, 0), "row 1 claims -1"),
        ("v.fvecs", struct.pack("<ifi", 1, 0, 1), "row 2 is cut short"),
        ("v.fvecs", struct.pack("<ifi2f", 1, 0, 2, 0, 0), "row 2 claims 2"),
        ("idx", struct.pack(">2I", 0x803, 1), "header is cut short"),
        ("idx", struct.pack(">3IB", 0x802, 2**32 - 1, 2**32 - 1, 0), "claims 4294967295 x 4294967295"),
    ],
    ids=range(6),
)
def test_a_false_header_is_refused(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


@pytest.mark.skipif(not FASHION.exists(), reason="Fashion-MNIST is not installed")
def test_fashion_mnist():
    assert read(FASHION / "t10k-images-idx3-ubyte.gz").shape == (10_000, 784)
    assert np.bincount(read(FASHION / "t10k-labels-idx1-ubyte.gz")).tolist() == [1000] * 10
