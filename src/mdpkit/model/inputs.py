"""Turn the numbers and arrays that users pass into checked ones."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..kernels.arrays import Indices, frozen
from .errors import ModelError

# Probabilities this near to summing to 1 stand for the exactly normalised ones.
SUM_LEEWAY = 1e-5

_BORROW_FROM_BYTES = 1 << 20


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high`."""
    try:
        result = math.nan if isinstance(value, str | bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not (low <= result <= high and math.isfinite(result)):
        wanted = f"number from {low:g} to {high:g}" if math.isfinite(high) else "finite number"
        raise ModelError(f"{name} must be a {wanted}, not {value!r}.")
    return result


def positive(name: str, value: Any) -> float:
    result = number(name, value)
    if result <= 0:
        raise ModelError(f"{name} must be above 0, not {value!r}.")
    return result


def whole(name: str, value: Any, low: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < low:
        as_float = isinstance(value, float) and value.is_integer() and value >= low
        cure = f" Write it as {int(value):_}." if as_float else ""
        raise ModelError(f"{name} must be a whole number, {low} or more, not {value!r}.{cure}")
    return int(value)


def held(name: str, array: Any, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A read-only array. Small ones are copied, so that later edits cannot reach the model."""
    try:
        if isinstance(array, np.ndarray) and array.dtype.kind == "c":
            raise TypeError("they are complex")
        small = getattr(array, "nbytes", 0) < _BORROW_FROM_BYTES
        return frozen(np.array(array, dtype, order="C", copy=small or None))
    except (TypeError, ValueError, OverflowError) as error:
        raise ModelError(f"{name} must be a rectangular array of numbers: {error}") from None


def held_integers(name: str, array: Any) -> NDArray[np.int64]:
    given = np.asarray(array)
    if given.dtype.kind not in "iu" and np.any(held(name, given) % 1 != 0):
        raise ModelError(f"{name} must be whole numbers.")
    return held(name, given, np.int64)


def held_indices(name: str, array: Any) -> Indices:
    """Unsigned indices without a copy. A negative one turns huge, and so fails any range check."""
    given = np.asarray(array)
    if given.dtype.kind in "iu" and given.itemsize in (4, 8) and given.dtype.isnative:
        return held(name, given, given.dtype).view(f"u{given.itemsize}")
    return held_integers(name, given).view(np.uint64)
