"""Tables: arrays with an axis for each state and action variable, which broadcast to all pairs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kernels.arrays import Ints, frozen
from ...kernels.factored.pairs import Summed
from ..memory import ensure_factors_fit

Table: TypeAlias = NDArray[Any]
Axes: TypeAlias = frozenset[int]

# Tables are added up in advance if their sum is no larger than this, or than one of them.
_SMALL_TABLE = 2**16


def axes_of(array: NDArray[Any]) -> Axes:
    """The axes along which an array varies."""
    return frozenset(axis for axis, length in enumerate(array.shape) if length > 1)


def shape_along(shape: Sequence[int], axes: Iterable[int]) -> tuple[int, ...]:
    """`shape`, with every other axis at length 1."""
    kept = set(axes)
    return tuple(length if axis in kept else 1 for axis, length in enumerate(shape))


def strides_of(shape: Sequence[int]) -> list[int]:
    """What a step along each axis adds to a row-major number."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def look_up(table: Table, positions: Sequence[Ints | int]) -> NDArray[Any]:
    """The entries at a position for each variable. They broadcast, and so does the result."""
    index = (at if length > 1 else 0 for at, length in zip(positions, table.shape, strict=True))
    return np.asarray(table[tuple(index)])


def within(table: Table, spans: Sequence[slice]) -> Table:
    """The view of a table that a span of each variable covers."""
    index = zip(spans, table.shape, strict=False)
    return table[tuple(span if length > 1 else slice(None) for span, length in index)]


def total(tables: Iterable[Table]) -> Table:
    """The sum of some tables, from the smallest up. A lone table is not copied."""
    smallest, *others = sorted(tables, key=np.size)
    result: Table = sum(others, smallest)
    return result


def summed(
    tables: Sequence[Table], states: tuple[int, ...], actions: tuple[int, ...], dtype: DTypeLike
) -> Summed:
    """The sum of some tables as kernels read it, in about as much memory as they take."""
    count, split = math.prod(actions), len(states)
    nothing = np.zeros((1,) * (split + len(actions)), dtype)
    groups: list[tuple[tuple[int, ...], list[Table]]] = []
    own = [nothing]
    for table in sorted(tables, key=lambda each: -math.prod(each.shape[:split])):
        if math.prod(table.shape[split:]) == 1:
            own.append(table)
            continue
        for at, (shape, members) in enumerate(groups):
            both = np.broadcast_shapes(shape, table.shape[:split])
            if both == shape or math.prod(both) * count <= _SMALL_TABLE:
                groups[at] = both, [*members, table]
                break
        else:
            groups.append((table.shape[:split], [table]))
    groups = groups or [(nothing.shape[:split], [nothing])]
    ensure_factors_fit(8 * count * sum(math.prod(shape) for shape, _ in groups))
    starts, pieces, filled = np.empty((len(groups), *states), np.int64), [], 0
    for at, (shape, members) in enumerate(groups):
        starts[at] = np.arange(filled, filled + math.prod(shape) * count, count).reshape(shape)
        whole = np.broadcast_to(total(members), (*shape, *actions))
        pieces.append(np.ascontiguousarray(whole, dtype).ravel())
        filled += whole.size
    by_state = np.empty(states, dtype)
    by_state[...] = total(own).reshape(total(own).shape[:split])
    entries = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return Summed(*map(frozen, (by_state.ravel(), starts.reshape(len(groups), -1), entries)))
