"""The bound to prove, and how a bound is shown."""

from decimal import ROUND_CEILING, Context
from math import inf
from typing import NamedTuple, Self

import numpy as np

from ..kernels.arrays import Floats
from ..model import Model, ModelError
from ..model.inputs import number, positive

# The default may loosen to this share of the largest |value|, if rounding forces it.
_LOOSEST = 1e-8


class Tolerance(NamedTuple):
    """Each state's error must be at most `absolute + relative * |its value|`."""

    absolute: float
    is_default: bool = False
    relative: float = 0.0
    scale: float = 1.0  # a first guess at the values' size
    rtol: float | None = None  # as it was asked for

    @classmethod
    def of(cls, model: Model, tol: float | None, rtol: float | None = None) -> Self:
        if rtol is None:
            return cls(default_tolerance(model), True) if tol is None else cls(positive("tol", tol))
        if (share := positive("rtol", rtol)) >= 1:
            raise ModelError(f"rtol is a share of each value, such as 1e-6, and not {rtol!r}.")
        absolute = 0.0 if tol is None or number("tol", tol) == 0 else positive("tol", tol)
        # So that it holds of the true value as well as of the one returned.
        absolute, relative = absolute / (1 + share), share / (1 + share)
        return cls(absolute, False, relative, model.largest_reward or 1.0, share)

    @property
    def goal(self) -> float:
        """One bound for all states. With a `relative` part, it is only a first guess."""
        return self.absolute + self.relative * self.scale

    def allowed(self, values: Floats) -> Floats:
        return self.absolute + self.relative * np.abs(values)

    def loosest(self, magnitude: float) -> float:
        """The most that rounding may force the bound up to, for values of this size."""
        may_loosen = self.is_default and magnitude < inf
        return max(self.goal, _LOOSEST * magnitude) if may_loosen else self.goal


def default_tolerance(model: Model) -> float:
    """1e-6, scaled down with the rewards if they are all under 1."""
    largest = model.largest_reward
    return 1e-6 * (largest if 0 < largest < 1 else 1)


def bound_text(value: float) -> str:
    """Two digits, rounded up so that what is shown is still a bound."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(float(value)))):.2g}"
