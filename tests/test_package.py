import subprocess
import sys

import numpy as np
import pytest

import nearkin as nk


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


@pytest.mark.parametrize("code", ["import nearkin", "from nearkin.apps.cli import run; run(['evaluate', '--help'])"])
def test_starting_up_loads_no_heavy_library(code):
    assert not loaded_by(code) & {"numpy", "numba", "polars", "scipy"}


def test_a_small_job_on_arrays_loads_numpy_alone():
    modules = loaded_by("import nearkin as nk; nk.evaluate(nk.KNN(), [[x, x % 7] for x in range(150)], [0, 1, 2] * 50)")
    assert modules & {"numpy", "numba", "polars", "scipy"} == {"numpy"}


def test_vectors_are_read_indexed_and_saved_without_polars(tmp_path):
    np.save(tmp_path / "rows.npy", np.eye(9))
    arguments = ["index", str(tmp_path / "rows.npy"), "-o", str(tmp_path / "rows.kin")]
    assert not loaded_by(f"from nearkin.apps.cli import run; assert not run({arguments})") & {"numba", "polars"}


def test_kernels_in_the_cache_load_without_the_compiler():
    code = "import nearkin as nk, numpy as np; nk.build_index(rows := np.random.rand(20_000, 20)).search(rows[:99])"
    loaded_by(code)
    assert loaded_by(code) & {"numba", "numba.np.arraymath", "scipy.linalg"} == {"numba"}


def test_every_public_name_exists():
    assert all(callable(getattr(nk, name)) for name in nk.__all__)
    assert not hasattr(nk, "Nothing")
