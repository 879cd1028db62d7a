"""How far float64 can mislead a backup. `docs/bound.md` derives these constants."""

import numpy as np

from .arrays import EPS
from .jit import inlined

# Actions this close, relative to the state's value, are tied whatever the tolerance.
TIE = 2 * EPS
# A residual this small, relative to the state's value, is as good as float64 gets.
NOISE = 6 * EPS
# Nearer to 0 than this, rounding is no longer in proportion to a number's size.
UNDERFLOW = 1e-290

# high, low, least, most, excess, slack and changed, which `solvers.operator.Backup` explains
Summary = tuple[float, float, float, float, float, float, int]
NO_STATES = (-np.inf, np.inf, np.inf, -np.inf, 0.0, 0.0, 0)
UNPROVEN = (np.inf, -np.inf, -np.inf, np.inf, np.inf, np.inf, 0)


@inlined()
def rounding_error(outcomes: int, magnitude: float) -> float:
    """The most by which an advantage is off, given the sum of its terms' sizes."""
    return (2 * outcomes + 16) * EPS * magnitude


@inlined()
def discount_error(discount: float, here: float) -> float:
    """The user wrote 0.999999 and not the nearest float, and near 1 the difference shows."""
    return (EPS / 4 if 0.5 < discount < 1 else 0.0) * abs(here)
