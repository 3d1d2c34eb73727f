"""The register tile: a few queries against one panel of rows, with the threshold test fused in."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels.instructions import CHOSEN, PANEL, RUN, Value, call, vector

STEP, LOSS, SQUARE = range(3)  # a panel's facts about its rows
CUTOFF = 3  # a query's terms are one weight for each fact, then the cutoff

_INDEX = ir.IntType(64)
_INTEGERS = vector(32, CHOSEN.lanes)
_FLOATS = ir.VectorType(ir.FloatType(), CHOSEN.lanes)


class _Memory:
    """Loads and stores on a C-ordered Numba array, addressed by row and then by element."""

    def __init__(self, context: Any, builder: Value, array_type: Any, value: Value) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.shape = cgutils.unpack_tuple(builder, array.shape)

    def row(self, index: Value) -> Value:
        for extent in self.shape[1:]:
            index = self.builder.mul(index, extent)
        return self.builder.gep(self.data, [index])


def _register(builder: Value, start: Value, number: int, kind: Value) -> Value:
    """The address of the `number`-th register's worth of elements after `start`."""
    return builder.bitcast(builder.gep(start, [_INDEX(number * CHOSEN.lanes)]), kind.as_pointer())


def _broadcast(builder: Value, start: Value, offset: Value, kind: Value) -> Value:
    element = builder.load(builder.gep(start, [offset]))
    first = builder.insert_element(ir.Constant(kind, ir.Undefined), element, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, 0))


def _dot_products(builder: Value, panel: Value, queries: list[Value], words: Value) -> list[list[Value]]:
    """For each query and each register of rows, the integer dot products of their codes."""
    registers = range(CHOSEN.registers)
    zero = ir.Constant(_INTEGERS, 0)
    totals = [[cgutils.alloca_once_value(builder, zero) for _ in registers] for _ in queries]
    sums = [[cgutils.alloca_once(builder, _INTEGERS) for _ in registers] for _ in queries]
    with cgutils.for_range_slice(builder, _INDEX(0), words, _INDEX(RUN)) as (first, run):
        for query, lanes in zip(queries, sums, strict=True):
            opening = _broadcast(builder, query, builder.add(words, run), _INTEGERS)
            for lane in lanes:
                builder.store(opening, lane)
        stop = call(builder, "llvm.smin.i64", _INDEX, builder.add(first, _INDEX(RUN)), words)
        with cgutils.for_range(builder, stop, start=first) as word:
            start = builder.gep(panel, [builder.mul(word.index, _INDEX(PANEL))])
            rows = [builder.load(_register(builder, start, one, _INTEGERS), align=4) for one in registers]
            for query, lanes in zip(queries, sums, strict=True):
                repeated = _broadcast(builder, query, word.index, _INTEGERS)
                for row, lane in zip(rows, lanes, strict=True):
                    builder.store(CHOSEN.multiply_add(builder, builder.load(lane), row, repeated), lane)
        for kept, lanes in zip(totals, sums, strict=True):
            for total, lane in zip(kept, lanes, strict=True):
                whole = builder.load(lane)
                whole = CHOSEN.add_halves(builder, whole) if CHOSEN.add_halves else whole
                builder.store(builder.add(builder.load(total), whole), total)
    return [[builder.load(total) for total in kept] for kept in totals]


def _scores(builder: Value, facts: Value, terms: Value, dots: list[Value]) -> list[Value]:
    """One query's scores: the weighted sum of step x dot product, loss and square."""
    weights = [_broadcast(builder, terms, _INDEX(fact), _FLOATS) for fact in (STEP, LOSS, SQUARE)]
    multiply_add = f"llvm.fmuladd.v{CHOSEN.lanes}f32"
    scores = []
    for number, dot in enumerate(dots):
        step, loss, square = (
            builder.load(_register(builder, facts, fact * CHOSEN.registers + number, _FLOATS), align=4)
            for fact in (STEP, LOSS, SQUARE)
        )
        score = builder.fmul(weights[SQUARE], square)
        score = call(builder, multiply_add, _FLOATS, weights[LOSS], loss, score)
        product = builder.fmul(builder.sitofp(dot, _FLOATS), step)
        scores.append(call(builder, multiply_add, _FLOATS, weights[STEP], product, score))
    return scores


def _under_cutoff(builder: Value, scores: Value, terms: Value) -> Value:
    """Which lanes pass. An empty lane scores NaN, and never does."""
    return builder.fcmp_ordered("<=", scores, _broadcast(builder, terms, _INDEX(CUTOFF), _FLOATS))


def _bits(builder: Value, flags: Value) -> Value:
    return builder.zext(builder.bitcast(flags, ir.IntType(CHOSEN.lanes)), _INDEX)


def make_tile(count: int) -> Callable[..., int]:
    """The tile for `count` queries, to be called from a kernel.

    It scores the rows of `codes[panel]` for the queries `visitors[seat : seat + count]`, whose weights are
    the same rows of `terms`, into `scores[:count]`. It returns a bit for each query that some row passed for.
    """

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        codes, facts, query_codes, visitors, terms, scores = (
            _Memory(context, builder, *pair) for pair in zip(signature.args[:6], arguments, strict=False)
        )
        panel, seat = arguments[6:]
        seats = [builder.add(seat, _INDEX(member)) for member in range(count)]
        queries = [query_codes.row(builder.load(visitors.row(one))) for one in seats]
        passed = _INDEX(0)
        for member, dots in enumerate(_dot_products(builder, codes.row(panel), queries, codes.shape[1])):
            own_terms = terms.row(seats[member])
            own_scores = _scores(builder, facts.row(panel), own_terms, dots)
            lowest = own_scores[0]  # empty lanes come last, so a NaN here hides nothing
            for score in own_scores[1:]:
                lowest = builder.select(builder.fcmp_ordered("<", score, lowest), score, lowest)
            for number, score in enumerate(own_scores):
                builder.store(score, _register(builder, scores.row(_INDEX(member)), number, _FLOATS), align=4)
            some = builder.icmp_unsigned("!=", _bits(builder, _under_cutoff(builder, lowest, own_terms)), _INDEX(0))
            passed = builder.or_(passed, builder.shl(builder.zext(some, _INDEX), _INDEX(member)))
        return passed

    def tile(_, codes, facts, query_codes, visitors, terms, scores, panel, seat):  # type: ignore[no-untyped-def]
        return types.int64(codes, facts, query_codes, visitors, terms, scores, types.int64, types.int64), emit

    return intrinsic(tile)  # type: ignore[no-any-return]


@intrinsic  # type: ignore[untyped-decorator]
def passing_lanes(_: Any, scores: Any, terms: Any, member: Any, seat: Any) -> Any:
    """A bit for each of `scores[member]` that is under the cutoff in `terms[seat]`."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        own_scores = _Memory(context, builder, scores, arguments[0]).row(arguments[2])
        own_terms = _Memory(context, builder, terms, arguments[1]).row(arguments[3])
        passed = _INDEX(0)
        for number in range(CHOSEN.registers):
            score = builder.load(_register(builder, own_scores, number, _FLOATS), align=4)
            bits = _bits(builder, _under_cutoff(builder, score, own_terms))
            passed = builder.or_(passed, builder.shl(bits, _INDEX(number * CHOSEN.lanes)))
        return passed

    return types.int64(scores, terms, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit
