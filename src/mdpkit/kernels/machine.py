"""Processor instructions that Numba does not offer. Interpreted, they are plain Python."""

from typing import Any

from numpy.typing import NDArray

from .arrays import Ints


def prefetch(array: NDArray[Any], index: Any) -> None:
    """Start to fetch an element into the cache. The index may be out of range."""


def exchange(cell: Ints, value: int) -> int:
    """Atomically put `value` into `cell[0]`, and return what was there."""
    old, cell[0] = int(cell[0]), value
    return old


def larger(one: float, other: float) -> float:
    """`max` of numbers that are not NaN. Unlike Numba's own, a loop of these runs on vectors."""
    return max(one, other)


def teach_numba() -> None:
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, type_callable

    type_callable(prefetch)(lambda _: lambda array, index: types.none)
    type_callable(exchange)(lambda _: lambda cell, value: types.int64)
    type_callable(larger)(lambda _: lambda one, other: types.float64)

    def emit_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        index = context.cast(builder, args[1], signature.args[1], types.int64)
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        address = builder.bitcast(builder.gep(data, [index]), pointer)
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep, data
        return context.get_dummy_value()

    def emit_exchange(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.atomic_rmw("xchg", data, args[1], "acq_rel")

    def emit_larger(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = builder.module.declare_intrinsic("llvm.maxnum", [ir.DoubleType()], kind)
        return builder.call(function, args, fastmath=("nnan", "nsz"))

    lower_builtin(larger, types.float64, types.float64)(emit_larger)
    lower_builtin(prefetch, types.Array, types.Integer)(emit_prefetch)
    lower_builtin(exchange, types.Array, types.Integer)(emit_exchange)
