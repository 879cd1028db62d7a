"""Names for the arrays that the whole package passes around."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
# uint32, or uint64 in huge and memory-mapped models. Unsigned spares Numba a wraparound test.
Indices: TypeAlias = NDArray[Any]
# int32: which of its own rows each state takes, counted from its first, or -1 where it has none.
Choices: TypeAlias = NDArray[np.int32]

EPS = 2.0**-52

# Casts for kernels. Numba makes a float of any sum that mixes the two, so each must be explicit.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]

_Number = TypeVar("_Number", bound=np.generic)


def frozen(array: NDArray[_Number]) -> NDArray[_Number]:
    """A read-only view. Numba compiles once more for each mix of writable and read-only."""
    view = array.view()
    # A keyword would double the time of this call.
    view.setflags(False)  # type: ignore[call-arg]
    return view


def index_type(largest: int) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if largest < 2**32 else np.uint64


def starts_of(counts: NDArray[Any]) -> Ints:
    """Where each of consecutive groups of these sizes starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    starts[1:] = counts
    return np.add.accumulate(starts, out=starts)


def owners_of(starts: NDArray[Any]) -> Ints:
    """The group that each member belongs to; the inverse of `starts_of`."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts).astype(np.int64, copy=False))
