import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from nearkin.kernels.instructions import CHOSEN, FASTEST_FIRST, available

ROOT = Path(__file__).parents[2]
EXACTNESS = ["-m", "pytest", "-q", "-x", "-p", "no:cacheprovider"]
EXACTNESS += [f"tests/search/test_{name}.py" for name in ("exactness", "lloyd", "sketched")]


def python(*arguments, **settings):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | settings, cwd=ROOT, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", [one.name for one in FASTEST_FIRST if one is not CHOSEN])
def test_the_other_instruction_sets_are_exact_too(name):
    if name not in available():
        pytest.skip(f"this processor does not run {name}")
    bare = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""} if name == "portable" else {}  # no AVX, no FMA
    run = python(*EXACTNESS, NEARKIN_INSTRUCTIONS=name, **bare)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs LLVM's x86 target")
def test_vnni_compiles_to_its_dot_instruction_on_any_x86():
    script = """
import numba
from numba import float32, int32, int64
from nearkin.kernels.tile import next_for_group
kinds = int32[:, :, ::1], float32[:, ::1], int32[:, ::1], int64[::1], float32[:, ::1], int32[:, ::1], int64
tile = numba.njit([kinds])(lambda a, b, c, d, e, f, stop: next_for_group(a, b, c, d, e, f, 0, 0, stop))
print(tile.inspect_asm(tile.signatures[0]).count("vpdpbusd"))
"""
    features = "+avx512f,+avx512bw,+avx512vnni"
    run = python("-c", script, NUMBA_CPU_NAME="cascadelake", NUMBA_CPU_FEATURES=features, NEARKIN_INSTRUCTIONS="")
    assert run.stdout.split() == ["24"], run.stderr


def test_an_instruction_set_that_is_not_there_is_refused():
    run = python("-c", "import nearkin.kernels.instructions", NEARKIN_INSTRUCTIONS="abacus")
    assert "InputError: NEARKIN_INSTRUCTIONS is 'abacus'" in run.stderr
