"""The register tile: a few queries against a panel of rows, with the threshold test fused in.

A row's *excess* over a query's limit is a weighted sum of its integer dot product and three facts. The tile
first tests the whole panel at once, with its greatest dot product and its least square, which costs three
instructions a query. Only a panel that passes has its rows tested one by one.
"""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels.instructions import CHOSEN, GROUP, PANEL, RUN
from nearkin.kernels.ir import INDEX, Memory, Value, call, loop, repeated, vector

STEP, LOSS, SQUARE = range(3)  # a panel's facts: its rows' step, their greatest loss, their least square
CUTOFF = 3  # a query's terms are one weight for each fact, then the cutoff
SEATS = 8  # the terms of this many queries are loaded at once, so that many must exist

_REGISTERS = range(CHOSEN.registers)


def _address(builder: Value, start: Value, offset: Value | int, count: int) -> Value:
    """The address of `count` elements, `offset` after `start`."""
    element = builder.gep(start, [INDEX(offset) if isinstance(offset, int) else offset])
    return builder.bitcast(element, ir.VectorType(start.type.pointee, count).as_pointer())


def _load(builder: Value, start: Value, offset: Value | int, count: int = CHOSEN.lanes) -> Value:
    return builder.load(_address(builder, start, offset, count), align=4)


def _store(builder: Value, start: Value, offset: int, value: Value) -> None:
    builder.store(value, _address(builder, start, offset, value.type.count), align=4)


def _broadcast(builder: Value, start: Value, offset: Value | int, count: int = CHOSEN.lanes) -> Value:
    return repeated(builder, builder.extract_element(_load(builder, start, offset, 1), INDEX(0)), count)


def _multiply_add(builder: Value, one: Value, other: Value, plus: Value) -> Value:
    return call(builder, f"llvm.fmuladd.v{one.type.count}f32", one.type, one, other, plus)


def _negative_lanes(builder: Value, excess: Value) -> Value:
    """A bit for each lane below 0. NaN, which marks an empty lane, is not."""
    flags = builder.fcmp_ordered("<", excess, excess.type(0.0))
    return builder.zext(builder.bitcast(flags, ir.IntType(excess.type.count)), INDEX)


def _keep(builder: Value, dots: Value, registers: Iterable[Value]) -> None:
    for number, register in enumerate(registers):
        _store(builder, dots, number * CHOSEN.lanes, register)
    _fence(builder)


def _fence(builder: Value) -> None:
    """No instruction, but LLVM moves no load or store across it. Left free, it spills the tile's registers."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], True)


def _dot_products(builder: Value, codes: Value, queries: list[Value], words: Value, dots: Value) -> list[list[Value]]:
    """Each query's registers of integer dot products with a panel. Between runs, the totals wait in `dots`."""
    kind = ir.VectorType(ir.IntType(32), CHOSEN.lanes)
    sums = [[cgutils.alloca_once(builder, kind) for _ in _REGISTERS] for _ in queries]
    with loop(builder, INDEX(0), words, RUN) as first:
        for query, registers in zip(queries, sums, strict=True):
            opening = _broadcast(builder, query, builder.add(words, builder.udiv(first, INDEX(RUN))))
            for register in registers:
                builder.store(opening, register)
        stop = call(builder, "llvm.smin.i64", INDEX, builder.add(first, INDEX(RUN)), words)
        with loop(builder, first, stop) as word:
            start = builder.gep(codes, [builder.mul(word, INDEX(PANEL))])
            rows = [_load(builder, start, number * CHOSEN.lanes) for number in _REGISTERS]
            for query, registers in zip(queries, sums, strict=True):
                four_bytes = _broadcast(builder, query, word)
                for row, register in zip(rows, registers, strict=True):
                    builder.store(CHOSEN.multiply_add(builder, builder.load(register), row, four_bytes), register)
        if CHOSEN.add_halves:
            for register in chain(*sums):
                builder.store(CHOSEN.add_halves(builder, builder.load(register)), register)
        with builder.if_then(builder.icmp_signed(">", first, INDEX(0))):
            for number, register in enumerate(chain(*sums)):
                builder.store(
                    builder.add(builder.load(register), _load(builder, dots, number * CHOSEN.lanes)), register
                )
        with builder.if_then(builder.icmp_signed("<", stop, words)):
            _keep(builder, dots, [builder.load(register) for register in chain(*sums)])
    return [[builder.load(register) for register in registers] for registers in sums]


def _least_passing_dots(builder: Value, terms: Value, stride: Value, facts: Value) -> Value:
    """For several queries at once, the least dot product with which a row of this panel could pass."""
    weights = [_load(builder, terms, builder.mul(stride, INDEX(term)), SEATS) for term in range(4)]
    intercept = builder.fneg(weights[CUTOFF])
    for fact in (LOSS, SQUARE):
        intercept = _multiply_add(builder, weights[fact], _broadcast(builder, facts, fact, SEATS), intercept)
    least = builder.fdiv(intercept, builder.fmul(builder.fneg(weights[STEP]), _broadcast(builder, facts, STEP, SEATS)))
    for comparison, bound in [(">", -(2.0**31)), ("<", 2.0**31 - 128)]:  # NaN, from 0 / 0, lets every row pass
        least = builder.select(builder.fcmp_ordered(comparison, least, least.type(bound)), least, least.type(bound))
    return builder.fptosi(least, vector(32, SEATS))


def _failing_lanes(builder: Value, registers: list[Value], least: Value, member: int) -> Value:
    greatest = registers[0]
    for register in registers[1:]:
        greatest = builder.select(builder.icmp_signed(">", register, greatest), register, greatest)
    return builder.icmp_signed(">", _broadcast(builder, least, member), greatest)


def _not_all(builder: Value, flags: Value) -> Value:
    bits = builder.bitcast(flags, ir.IntType(CHOSEN.lanes))
    return builder.icmp_signed("!=", bits, bits.type(-1))


def _emit_sweep(function: Value) -> None:
    builder = ir.IRBuilder(function.append_basic_block())
    codes, facts, terms, stride, dots, words, first, stop, *queries = function.args
    least = builder.gep(dots, [INDEX(GROUP * PANEL)])
    with loop(builder, first, stop) as panel:
        own_facts = builder.gep(facts, [builder.mul(panel, INDEX(3))])
        _keep(builder, least, [_least_passing_dots(builder, terms, stride, own_facts)])
        own_codes = builder.gep(codes, [builder.mul(builder.mul(panel, words), INDEX(PANEL))])
        products = _dot_products(builder, own_codes, queries, words, dots)
        failing = vector(1, CHOSEN.lanes)(1)
        for member, registers in enumerate(products):
            failing = builder.and_(failing, _failing_lanes(builder, registers, least, member))
            _fence(builder)
        with builder.if_then(_not_all(builder, failing), likely=False):
            _keep(builder, dots, chain(*products))
            outcome = builder.shl(panel, INDEX(SEATS))
            for member in range(len(queries)):  # done again from memory, so that the loop has no register to spill
                registers = [_load(builder, dots, member * PANEL + place) for place in range(0, PANEL, CHOSEN.lanes)]
                passes = builder.zext(_not_all(builder, _failing_lanes(builder, registers, least, member)), INDEX)
                outcome = builder.or_(outcome, builder.shl(passes, INDEX(member)))
            builder.ret(outcome)
    builder.ret(builder.shl(stop, INDEX(SEATS)))


def _seated(builder: Value, query_codes: Memory, visitors: Memory, seat: Value, count: int) -> list[Value]:
    return [query_codes.row(builder.load(visitors.row(builder.add(seat, INDEX(one))))) for one in range(count)]


def _apart(builder: Value, emit: Callable[[Value], None], values: list[Value]) -> Value:
    """Call a function that is compiled apart, so that its tile has every register."""
    kind = ir.FunctionType(INDEX, [value.type for value in values])
    function = ir.Function(builder.module, kind, builder.module.get_unique_name("nearkin_tile"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    emit(function)
    return builder.call(function, values)


def _next_passing(count: int) -> Callable[..., int]:
    """A function for kernels, which tests panels from `first` to `stop` for `visitors[seat : seat + count]`.

    It returns `panel << SEATS | members` for the first panel that passes for some of them, with their dot
    products in `dots`, whose last row is scratch space; or `stop << SEATS`.
    """

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        codes, facts, query_codes, visitors, terms, dots = (
            Memory(context, builder, *pair) for pair in zip(signature.args[:6], arguments, strict=False)
        )
        seat, first, stop = arguments[6:]
        own_terms = builder.gep(terms.data, [seat])
        values = [codes.data, facts.data, own_terms, terms.shape[1], dots.data, codes.shape[1], first, stop]
        return _apart(builder, _emit_sweep, values + _seated(builder, query_codes, visitors, seat, count))

    def typed(_, codes, facts, query_codes, visitors, terms, dots, seat, first, stop):  # type: ignore[no-untyped-def]
        return types.int64(codes, facts, query_codes, visitors, terms, dots, *[types.int64] * 3), emit

    return intrinsic(typed)  # type: ignore[no-any-return]


next_for_group, next_for_one = _next_passing(GROUP), _next_passing(1)


def _emit_products(function: Value) -> None:
    builder = ir.IRBuilder(function.append_basic_block())
    codes, dots, words, first, stop, *queries = function.args
    with loop(builder, first, stop) as panel:
        own_codes = builder.gep(codes, [builder.mul(builder.mul(panel, words), INDEX(PANEL))])
        own_dots = builder.gep(dots, [builder.mul(builder.sub(panel, first), INDEX(GROUP * PANEL))])
        _keep(builder, own_dots, chain(*_dot_products(builder, own_codes, queries, words, own_dots)))
    builder.ret(stop)


@intrinsic  # type: ignore[untyped-decorator]
def all_dots(_: Any, codes: Any, query_codes: Any, visitors: Any, dots: Any, seat: Any, first: Any, stop: Any) -> Any:
    """Fill `dots`, which is (panels from `first` to `stop`, GROUP, PANEL), for `visitors[seat : seat + GROUP]`."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        codes, query_codes, visitors, dots = (
            Memory(context, builder, *pair) for pair in zip(signature.args[:4], arguments, strict=False)
        )
        seat, first, stop = arguments[4:]
        queries = _seated(builder, query_codes, visitors, seat, GROUP)
        return _apart(builder, _emit_products, [codes.data, dots.data, codes.shape[1], first, stop, *queries])

    return types.int64(codes, query_codes, visitors, dots, *[types.int64] * 3), emit


@intrinsic  # type: ignore[untyped-decorator]
def passing_rows(_: Any, dots: Any, squares: Any, slope: Any, weight: Any, intercept: Any, out: Any) -> Any:
    """Fill `out` with `slope * dots + weight * squares + intercept`, and return a bit for each that is below 0."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        own_dots, own_squares, excesses = (
            Memory(context, builder, signature.args[at], arguments[at]).data for at in (0, 1, 5)
        )
        slopes, weights, intercepts = (repeated(builder, value, CHOSEN.lanes) for value in arguments[2:5])
        passed = INDEX(0)
        for place in range(0, PANEL, CHOSEN.lanes):
            excess = _multiply_add(builder, weights, _load(builder, own_squares, place), intercepts)
            excess = _multiply_add(
                builder, slopes, builder.sitofp(_load(builder, own_dots, place), slopes.type), excess
            )
            _store(builder, excesses, place, excess)
            passed = builder.or_(passed, builder.shl(_negative_lanes(builder, excess), INDEX(place)))
        return passed

    return types.int64(dots, squares, *[types.float32] * 3, out), emit
