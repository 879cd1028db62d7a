"""Sums that stay in vector registers, which Numba's own vectoriser never makes.

Interpreted, they are small arrays.
"""

from typing import Any

import numpy as np

from .arrays import Floats

LANES = 16


def zero_lanes() -> Floats:
    return np.zeros(LANES)


def add_scaled(lanes: Floats, factor: float, array: Floats, start: Any) -> Floats:
    """`lanes` plus `factor` times as many elements of `array`, from `start`."""
    return lanes + factor * array[start : start + LANES]


def store_sum(one: Floats, other: Floats, out: Floats) -> None:
    out[:LANES] = one + other


def teach_numba_lanes() -> None:
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, models, register_model, type_callable

    class Lanes(types.Type):  # type: ignore[misc]
        pass

    lanes, vector = Lanes("lanes"), ir.VectorType(ir.DoubleType(), LANES)
    register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, vector))
    type_callable(zero_lanes)(lambda _: lambda: lanes)
    type_callable(add_scaled)(lambda _: lambda sums, factor, array, start: lanes)
    type_callable(store_sum)(lambda _: lambda one, other, out: types.none)

    def address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
        data = context.make_array(kind)(context, builder, array).data
        return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())

    def emit_add_scaled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, factor, array, start = args
        loaded = builder.load(address(context, builder, signature.args[2], array, start), align=8)
        first = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        fused = ("contract",)
        return builder.fadd(sums, builder.fmul(factors, loaded, flags=fused), flags=fused)

    def emit_store_sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, signature.args[2], args[2], ir.IntType(64)(0))
        builder.store(builder.fadd(args[0], args[1]), place, align=8)
        return context.get_dummy_value()

    lower_builtin(zero_lanes)(lambda *_: vector(None))
    lower_builtin(add_scaled, Lanes, types.float64, types.Array, types.uint64)(emit_add_scaled)
    lower_builtin(store_sum, Lanes, Lanes, types.Array)(emit_store_sum)
