"""The bound to prove, and how a bound is shown."""

from decimal import ROUND_CEILING, Context
from math import inf
from typing import NamedTuple, Self

from ..model import Model
from ..model.inputs import positive

# The default may loosen to this share of the largest |value|, if rounding forces it.
_LOOSEST = 1e-8


class Tolerance(NamedTuple):
    goal: float
    is_default: bool = False

    @classmethod
    def of(cls, model: Model, tol: float | None) -> Self:
        return cls(default_tolerance(model), True) if tol is None else cls(positive("tol", tol))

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
