import os
import platform
import re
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


def tile_assembly(processor, features):
    script = """
import numba
from numba import float32, int32, int64
from nearkin.kernels.tile import next_for_group
kinds = int32[:, :, ::1], float32[:, ::1], int32[:, ::1], int64[::1], float32[:, ::1], int32[:, ::1], int64
tile = numba.njit([kinds])(lambda a, b, c, d, e, f, stop: next_for_group(a, b, c, d, e, f, 0, 0, stop))
print(tile.inspect_asm(tile.signatures[0]))
"""
    run = python("-c", script, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES=features, NEARKIN_INSTRUCTIONS="")
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.parametrize("name", [one.name for one in FASTEST_FIRST if one is not CHOSEN])
def test_the_other_instruction_sets_are_exact_too(name):
    if name not in available():
        pytest.skip(f"this processor does not run {name}")
    bare = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""} if name == "portable" else {}  # no AVX, no FMA
    run = python(*EXACTNESS, NEARKIN_INSTRUCTIONS=name, **bare)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs LLVM's x86 target")
def test_vnni_compiles_to_its_dot_instruction_on_any_x86():
    assert tile_assembly("cascadelake", "+avx512f,+avx512bw,+avx512vnni").count("vpdpbusd") == 24


@pytest.mark.skipif(platform.machine() not in ("aarch64", "arm64"), reason="needs LLVM's Arm target")
@pytest.mark.parametrize("processor", ["generic", "neoverse-n1", "apple-m1"])
def test_sdot_compiles_to_a_loop_that_spills_nothing(processor):
    blocks = re.split(r"^\.?LBB\w+:|^\s+b\.\w+", tile_assembly(processor, "+dotprod"), flags=re.MULTILINE)
    (loop,) = (block for block in blocks if re.search(r"\bsdot\b", block))
    assert len(re.findall(r"\bsdot\b", loop)) == 24
    assert not re.search(r"\b(sp|st[rp]|stur)\b", loop), loop


def test_an_instruction_set_that_is_not_there_is_refused():
    run = python("-c", "import nearkin.kernels.instructions", NEARKIN_INSTRUCTIONS="abacus")
    assert "InputError: NEARKIN_INSTRUCTIONS is 'abacus'" in run.stderr
