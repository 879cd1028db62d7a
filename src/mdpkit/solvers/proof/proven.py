"""Numbers that carry their proven bound, and are otherwise an ordinary float and array."""

from typing import Any, Self

import numpy as np

from ...kernels.arrays import EPS, Floats
from ...model.starts import Starts


class Proven(float):
    """No further than `error_bound` from the truth. Arithmetic on it gives a plain float."""

    error_bound: float

    def __new__(cls, value: float, error_bound: float = 0.0) -> Self:
        proven = super().__new__(cls, value + 0.0)
        proven.error_bound = float(error_bound)
        return proven

    @classmethod
    def at_start(cls, starts: Starts, values: Floats, error_bound: float) -> Self:
        sizes = np.abs(values[starts.states])
        rounding = np.log2(len(sizes)) * 4 * EPS * sizes.max(where=sizes < np.inf, initial=0)
        return cls(starts.mean(values), error_bound + rounding)


class ProvenArray(np.ndarray[Any, np.dtype[np.float64]]):
    """Each entry is within `error_bound` of the truth. Arithmetic on it gives a plain array."""

    error_bound: float

    def __new__(cls, values: Floats, error_bound: float) -> Self:
        proven = values.view(cls)
        proven.error_bound = error_bound
        return proven

    def __array_finalize__(self, source: Any) -> None:
        self.error_bound = getattr(source, "error_bound", np.inf)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))
