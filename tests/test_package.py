import subprocess
import sys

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


def test_every_public_name_exists():
    assert all(callable(getattr(nk, name)) for name in nk.__all__)
    assert not hasattr(nk, "Nothing")
