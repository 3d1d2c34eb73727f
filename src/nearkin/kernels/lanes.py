"""Eight float64 numbers as one value, one for each of eight rows, for use in kernels.

With a row in each lane, a sum runs from the first column to the last and is still vectorised, and narrow
rows cost no more per column than wide ones. `+ - * /` work lane by lane, also with a plain number on the
right, and are never fused or reordered.

Sixteen float32 numbers fill the same 64 bytes and work in the same way. They serve bounds, never a distance.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nearkin.kernels.ir import INDEX, Memory, Value, call, repeated, vector

Lanes = Any
WIDTH, SINGLE_WIDTH = 8, 16
_DOUBLES, _SINGLES = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.FloatType(), SINGLE_WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(name=f"nearkin.Lanes({number})")

    @property
    def vector(self) -> Value:
        return _DOUBLES if self.number == types.float64 else _SINGLES


_LANES, _SINGLE_LANES = _LanesType(types.float64), _LanesType(types.float32)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def padded(columns: int, width: int = WIDTH) -> int:
    return -(-columns // width) * width


def _as_lanes(builder: Value, value: Value, kind: Value) -> Value:
    if value.type == kind:
        return value
    if value.type != kind.element:
        value = (builder.fptrunc if kind == _SINGLES else builder.fpext)(value, kind.element)
    return repeated(builder, value, kind.count)


def _llvm(builder: Value, name: str, *arguments: Value) -> Value:
    kind = arguments[0].type
    return call(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *arguments)


def _operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        return getattr(builder, instruction)(*(_as_lanes(builder, value, arguments[0].type) for value in arguments))

    def result(left: Any, right: Any) -> Any:
        return left if isinstance(left, _LanesType) and right in (left, left.number, types.float64) else None

    type_callable(function)(lambda context: result)
    lower_builtin(function, _LanesType, types.Any)(emit)


for _name, _instruction in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _operator(getattr(operator, _name), _instruction)
    _operator(getattr(operator, f"i{_name}"), _instruction)


def _lanewise(emit: Callable[..., Value]) -> Callable[..., Lanes]:
    """A function of lanes, any of which may be a plain number, from one that emits its instructions."""

    def lower(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        values = cgutils.unpack_tuple(builder, arguments[0])
        return emit(builder, *(_as_lanes(builder, value, signature.return_type.vector) for value in values))

    def typed(_: Any, *arguments: Any) -> Any:
        kind = _SINGLE_LANES if _SINGLE_LANES in arguments or arguments == (types.float32,) else _LANES
        return kind(types.StarArgTuple.from_types(arguments)), lower

    typed.__name__ = emit.__name__
    return intrinsic(typed)  # type: ignore[no-any-return]


@_lanewise
def every(builder: Value, number: Value) -> Value:
    """The number in every lane."""
    return number


@_lanewise
def if_less(builder: Value, one: Value, other: Value, then: Value, otherwise: Value) -> Value:
    return builder.select(builder.fcmp_ordered("<", one, other), then, otherwise)


@_lanewise
def larger(builder: Value, one: Value, other: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _smaller(builder: Value, one: Value, other: Value) -> Value:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


smaller = _lanewise(_smaller)


@_lanewise
def magnitude(builder: Value, lanes: Value) -> Value:
    return _llvm(builder, "fabs", lanes)


@_lanewise
def root(builder: Value, lanes: Value) -> Value:
    return _llvm(builder, "sqrt", lanes)


@_lanewise
def multiply_add(builder: Value, one: Value, other: Value, plus: Value) -> Value:
    """Fused where the processor can, so never for a defined distance."""
    return _llvm(builder, "fmuladd", one, other, plus)


@intrinsic  # type: ignore[untyped-decorator]
def lane(_: Any, lanes: Any, number: Any) -> Any:
    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        return builder.extract_element(*arguments)

    return lanes.number(lanes, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def read(_: Any, array: Any, row: Any) -> Any:
    """The `row`-th eight numbers of a C-ordered float64 array; or sixteen, as float32, of a float32 or int32 one."""
    kind = _LANES if array.dtype == types.float64 else _SINGLE_LANES

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        data = Memory(context, builder, array, arguments[0]).data
        start = builder.bitcast(data, ir.VectorType(data.type.pointee, kind.vector.count).as_pointer())
        value = builder.load(builder.gep(start, [arguments[1]]), align=4)
        return value if value.type == kind.vector else builder.sitofp(value, kind.vector)

    return kind(array, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def write(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Store as the `offset`-th lanes of a C-ordered array of the same precision, or of int32."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> None:
        data, value = Memory(context, builder, array, arguments[0]).data, arguments[2]
        value = builder.fptosi(value, vector(32, value.type.count)) if array.dtype == types.int32 else value
        builder.store(value, builder.gep(builder.bitcast(data, value.type.as_pointer()), [arguments[1]]), align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def transpose_into(_: Any, out: Any, matrix: Any, positions: Any, column: Any) -> Any:
    """`out[column : column + 8] = matrix[positions, column : column + 8].T`, for a tuple of eight positions."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> None:
        target, source = Memory(context, builder, out, arguments[0]), Memory(context, builder, matrix, arguments[1])
        kind = ir.VectorType(context.get_value_type(matrix.dtype), WIDTH)
        starts = [builder.gep(source.row(row), [arguments[3]]) for row in cgutils.unpack_tuple(builder, arguments[2])]
        values = [builder.load(builder.bitcast(start, kind.as_pointer()), align=4) for start in starts]
        for size in (4, 2, 1):  # swap the off-diagonal blocks of each size
            low = [place if not place & size else place - size + WIDTH for place in range(WIDTH)]
            high = [place + size if not place & size else place + WIDTH for place in range(WIDTH)]
            values = [
                builder.shuffle_vector(
                    values[row & ~size], values[row | size], vector(32, WIDTH)(high if row & size else low)
                )
                for row in range(WIDTH)
            ]
        for number, value in enumerate(values):
            start = builder.gep(target.data, [builder.mul(builder.add(arguments[3], INDEX(number)), INDEX(WIDTH))])
            double = value if kind == _DOUBLES else builder.fpext(value, _DOUBLES)
            builder.store(double, builder.bitcast(start, _DOUBLES.as_pointer()), align=8)

    return types.void(out, matrix, positions, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def eight_from(_: Any, queue: Any, first: Any) -> Any:
    """`queue[first : first + 8]` as a tuple, with the queue's last item in the place of any beyond it."""
    kind = types.UniTuple(types.int64, WIDTH)

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        items = Memory(context, builder, queue, arguments[0])
        last = builder.sub(items.shape[0], INDEX(1))
        places = [
            call(builder, "llvm.smin.i64", INDEX, builder.add(arguments[1], INDEX(one)), last) for one in range(WIDTH)
        ]
        return context.make_tuple(builder, kind, [builder.sext(builder.load(items.row(one)), INDEX) for one in places])

    return kind(queue, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, matrix: Any, positions: Any, column: Any) -> Any:
    """Start bringing `matrix[positions, column]` into the cache, for a tuple of positions."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> None:
        source = Memory(context, builder, matrix, arguments[0])
        for row in cgutils.unpack_tuple(builder, arguments[1]):
            address = builder.bitcast(builder.gep(source.row(row), [arguments[2]]), cgutils.voidptr_t)
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 2, 1)))  # data, to read

    return types.void(matrix, positions, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def at_most(_: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane that is no more than the limit. NaN is not."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        flags = builder.fcmp_ordered("<=", arguments[0], _as_lanes(builder, arguments[1], lanes.vector))
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.vector.count)), INDEX)

    return types.int64(lanes, lanes.number), emit


def _across(combine: Callable[[Value, Value, Value], Value]) -> Callable[[Lanes], Any]:
    """A function that brings the lanes down to one number, by halves."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        (value,) = arguments
        while size := value.type.count // 2:
            one, other = (
                builder.shuffle_vector(value, value, vector(32, size)(list(range(first, first + size))))
                for first in (0, size)
            )
            value = combine(builder, one, other)
        return builder.extract_element(value, INDEX(0))

    return intrinsic(lambda _, lanes: (lanes.number(lanes), emit))  # type: ignore[no-any-return]


least = _across(_smaller)  # no lane may be NaN
total_of = _across(ir.IRBuilder.fadd)


@intrinsic  # type: ignore[untyped-decorator]
def from_lane(_: Any, lanes: Any, first: Any) -> Any:
    """With 0 in the lanes before `first`."""

    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        places = vector(32, lanes.vector.count)(list(range(lanes.vector.count)))
        start = repeated(builder, builder.trunc(arguments[1], ir.IntType(32)), lanes.vector.count)
        return builder.select(builder.icmp_signed("<", places, start), lanes.vector(0.0), arguments[0])

    return lanes(lanes, types.int64), emit


@_lanewise
def struck_out(builder: Value, lanes: Value, number: Value) -> Value:
    """With infinity in the lane of this number, which is given as a float."""
    is_it = builder.fcmp_ordered("==", _DOUBLES([float(place) for place in range(WIDTH)]), number)
    return builder.select(is_it, _DOUBLES(float("inf")), lanes)
