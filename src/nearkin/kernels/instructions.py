"""The one primitive, "multiply bytes and add into 32-bit lanes", for each instruction set.

A lane holds four bytes of one row. They are multiplied by four signed bytes of a query, and the products are
added to the lane. Sums wrap, so only the final value has to fit. x86 wants a row's bytes unsigned, so there they
are its codes plus 128; Arm takes the codes as they are.
"""

import ctypes
import os
import platform
import sys
from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir
from numba.core import codegen, config

from nearkin.errors import InputError
from nearkin.kernels.ir import Value, allow_features, call, vector


def _vnni(builder: Value, sums: Value, rows: Value, query: Value) -> Value:
    rows, query = (builder.bitcast(value, vector(8, 64)) for value in (rows, query))
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, rows, query)


def _avx2(builder: Value, sums: Value, rows: Value, query: Value) -> Value:
    # Each lane is kept as two 16-bit halves until the run ends. Widening at every step would take a
    # second multiplication, and half the speed.
    rows, query = (builder.bitcast(value, vector(8, 32)) for value in (rows, query))
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", vector(16, 16), rows, query)
    return builder.bitcast(builder.add(builder.bitcast(sums, pairs.type), pairs), sums.type)


def _add_halves(builder: Value, sums: Value) -> Value:
    halves = builder.bitcast(sums, vector(16, 16))
    return call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, halves, ir.Constant(halves.type, 1))


def _sdot(builder: Value, sums: Value, rows: Value, query: Value) -> Value:
    allow_features(builder.function, _features())  # Numba's own list may lack "dotprod"
    rows, query = (builder.bitcast(value, vector(8, 16)) for value in (rows, query))
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, rows, query)


def _portable(builder: Value, sums: Value, rows: Value, query: Value) -> Value:
    top = ir.Constant(sums.type, 24)
    for byte in range(4):
        raise_by = ir.Constant(sums.type, 24 - 8 * byte)
        unsigned = builder.lshr(builder.shl(rows, raise_by), top)
        signed = builder.ashr(builder.shl(query, raise_by), top)
        sums = builder.add(sums, builder.mul(unsigned, signed))
    return sums


class InstructionSet(NamedTuple):
    name: str
    needs: tuple[str, ...]  # LLVM's names for the processor features
    lanes: int  # rows in one register
    registers: int  # registers of rows in one tile
    queries: int  # queries in one tile
    multiply_add: Callable[[Value, Value, Value, Value], Value]
    add_halves: Callable[[Value, Value], Value] | None = None  # only where a lane is two 16-bit halves
    offset: int = 128  # what is added to each of a row's codes: 128 or 0


FASTEST_FIRST = (
    InstructionSet("vnni", ("avx512f", "avx512bw", "avx512vnni"), 16, 4, 6, _vnni),
    InstructionSet("avx2", ("avx2", "fma"), 8, 2, 6, _avx2, _add_halves),
    InstructionSet("sdot", ("dotprod",), 4, 4, 6, _sdot, offset=0),
    InstructionSet("portable", (), 4, 4, 3, _portable),
)


def _has_dotprod() -> bool:
    """LLVM leaves this feature out of those that it reports on Linux and macOS, so the system is asked."""
    if platform.machine() not in ("aarch64", "arm64"):
        return False
    if sys.platform == "linux":
        at_hwcap, hwcap_asimddp = 16, 1 << 20
        return bool(ctypes.CDLL(None).getauxval(ctypes.c_ulong(at_hwcap)) & hwcap_asimddp)
    return sys.platform == "darwin"  # every Mac since the M1


def _features() -> list[str]:
    """The features to compile for, each as "+name" or "-name": those that Numba was told, or else this processor's."""
    told = config.CPU_FEATURES is not None
    listed = config.CPU_FEATURES if told else codegen.get_host_cpu_features()
    return [one for one in listed.split(",") if one] + (["+dotprod"] if not told and _has_dotprod() else [])


def available() -> dict[str, InstructionSet]:
    """The instruction sets that Numba can compile for here, fastest first."""
    present = set(_features())
    return {one.name: one for one in FASTEST_FIRST if all(f"+{need}" in present for need in one.needs)}


def _choose() -> InstructionSet:
    choices = available()
    name = os.environ.get("NEARKIN_INSTRUCTIONS") or next(iter(choices))
    if name not in choices:
        raise InputError(f"NEARKIN_INSTRUCTIONS is {name!r}, but this processor runs: {', '.join(choices)}.")
    return choices[name]


CHOSEN = _choose()
PANEL = CHOSEN.lanes * CHOSEN.registers  # rows in one tile
GROUP = CHOSEN.queries
OFFSET = CHOSEN.offset
FLIP = 0 if OFFSET else 0x80808080  # xor with this turns four codes plus 128 into a row's four bytes
HALVED = CHOSEN.add_halves is not None
RUN = 16 if HALVED else 1 << 20  # words (of four columns) that are summed before the lanes are emptied
