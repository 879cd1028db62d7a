"""Turn the numbers and arrays that users pass into checked ones."""

import inspect
import math
import mmap
from collections.abc import Callable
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


def takes(function: Any, count: int) -> bool:
    """Whether it can be called with so many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except ValueError:  # a built-in that does not show its signature
        pass
    except TypeError:
        return False
    return True


def viewed(name: str, array: Any, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A read-only array that may share the user's memory. It is for reading now, not keeping."""
    return _converted(name, array, dtype, copy=None)


def held(name: str, array: Any, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A read-only copy, which later edits cannot reach."""
    return _converted(name, array, dtype, copy=True)


def borrowed(name: str, array: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """As `held`, but a large array is not copied. An `MDP` sees that, and watches it for edits."""
    if array.nbytes < _BORROW_FROM_BYTES:
        return held(name, array, dtype)
    view = viewed(name, array, dtype)
    if lender_of(view) is not None or not np.may_share_memory(view, array):
        return view
    return np.asarray(_Lender(view))


def lender_of(array: NDArray[Any]) -> Any:
    """What stands behind a view of a `borrowed` array or of a mapped file, or else None."""
    owner: Any = array.base
    while owner is not None:
        if isinstance(owner, np.ndarray):
            owner = owner.base
        elif isinstance(owner, memoryview):
            owner = owner.obj
        else:
            return owner if isinstance(owner, _Lender | mmap.mmap) else None
    return None


def viewed_integers(name: str, array: Any) -> NDArray[np.int64]:
    given = np.asarray(array)
    if given.dtype.kind not in "iu" and np.any(viewed(name, given) % 1 != 0):
        raise ModelError(f"{name} must be whole numbers.")
    return viewed(name, given, np.int64)


def held_integers(name: str, array: Any) -> NDArray[np.int64]:
    return held(name, viewed_integers(name, array), np.int64)


def held_indices(name: str, array: Any, take: Callable[..., NDArray[Any]] = held) -> Indices:
    """Unsigned indices. A negative one turns huge, and so fails any range check."""
    given = np.asarray(array)
    if given.dtype.kind in "iu" and given.itemsize in (4, 8) and given.dtype.isnative:
        return take(name, given, given.dtype).view(f"u{given.itemsize}")
    return held_integers(name, given).view(np.uint64)


class _Lender:
    """Becomes the `base` of a borrowed array, and so marks every view of it."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self.__array_interface__ = array.__array_interface__


def _converted(name: str, array: Any, dtype: DTypeLike, copy: bool | None) -> NDArray[Any]:
    try:
        if isinstance(array, np.ndarray) and array.dtype.kind == "c":
            raise TypeError("they are complex")
        return frozen(np.array(array, dtype, order="C", copy=copy))
    except (TypeError, ValueError, OverflowError) as error:
        raise ModelError(f"{name} must be a rectangular array of numbers: {error}") from None
