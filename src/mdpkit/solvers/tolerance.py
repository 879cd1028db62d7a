"""The tolerance that holds when the user gives none, and how a bound is shown."""

from decimal import ROUND_CEILING, Context

from ..model import Model

# The default may loosen to this share of the largest |value|, if rounding forces it.
LOOSEST = 1e-8


def default_tolerance(model: Model) -> float:
    """1e-6, scaled down with the rewards if they are all under 1."""
    largest = model.largest_reward
    return 1e-6 * (largest if 0 < largest < 1 else 1)


def bound_text(value: float) -> str:
    """Two digits, rounded up so that what is shown is still a bound."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(float(value)))):.2g}"
