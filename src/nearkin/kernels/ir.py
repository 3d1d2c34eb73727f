"""Small aids for writing LLVM's instructions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Value = Any  # an llvmlite value, type or builder

INDEX = ir.IntType(64)


def vector(bits: int, count: int) -> Value:
    return ir.VectorType(ir.IntType(bits), count)


def call(builder: Value, name: str, returns: Value, *arguments: Value) -> Value:
    """Call one of LLVM's intrinsics."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def allow_features(function: Value, features: list[str]) -> None:
    """Compile this function for these processor features, in place of Numba's list."""
    set.add(function.attributes, f'"target-features"="{",".join(features)}"')  # llvmlite's `add` takes only bare words


def repeated(builder: Value, element: Value, count: int) -> Value:
    first = builder.insert_element(ir.VectorType(element.type, count)(ir.Undefined), element, INDEX(0))
    return builder.shuffle_vector(first, first, vector(32, count)(0))


@contextmanager
def loop(builder: Value, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
    """A loop that runs at least once and is never unrolled: unrolling a tile spills its registers."""
    before, body = builder.block, builder.append_basic_block("loop")
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(INDEX)
    index.add_incoming(start, before)
    yield index
    following, after = builder.add(index, INDEX(step), flags=["nsw"]), builder.append_basic_block("after")
    index.add_incoming(following, builder.block)
    hint = builder.module.add_metadata([builder.module.get_unique_name("loop")])
    hint.operands = (hint, builder.module.add_metadata(["llvm.loop.unroll.disable"]))
    builder.cbranch(builder.icmp_signed("<", following, stop), body, after).set_metadata("llvm.loop", hint)
    builder.position_at_end(after)


class Memory:
    """A C-ordered Numba array."""

    def __init__(self, context: Any, builder: Value, array_type: Any, value: Value) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.shape = cgutils.unpack_tuple(builder, array.shape)

    def row(self, index: Value) -> Value:
        """The address of `array[index]`."""
        for extent in self.shape[1:]:
            index = self.builder.mul(index, extent)
        return self.builder.gep(self.data, [index])


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Value, signature: Any, arguments: list[Value]) -> Value:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit
