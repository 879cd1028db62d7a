"""The proof for limits on measures. `docs/bound.md` has the details.

At any prices, a policy that keeps the limits earns no more than the best priced reward plus the
limits' worth. What the returned policy earns and incurs is found by evaluating it.
"""

from math import fsum, inf
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import EPS, Floats
from ..operators import Operator
from .bound import ROUND_UP
from .proven import Proven

# Where there is no room, rounding may leave a level outside its limit by this share of a size.
LEEWAY = 1e-8


class Limits(NamedTuple):
    """Like all arrays by quantity, these have the reward first, and then each measure."""

    lows: Floats
    highs: Floats

    @property
    def sizes(self) -> Floats:
        stated = np.abs(np.array(self))
        return np.asarray(stated.max(axis=0, where=stated < inf, initial=0))

    def sides(self, prices: Floats) -> Floats:
        """A price above 0 is that of an upper limit, and one under 0 that of a lower."""
        return np.where(prices > 0, self.highs, np.where(prices < 0, self.lows, 0.0))

    def only(self, kept: list[int]) -> "Limits":
        mask = np.isin(np.arange(len(self.lows)), kept)
        return Limits(np.where(mask, self.lows, -inf), np.where(mask, self.highs, inf))


def weighted(operator: Operator, amounts: Floats, weights: Floats) -> Operator:
    """The operator that pays a weighted sum of the quantities, rounded up.

    `amounts` has a row for each quantity, and 0 for a pair that is not available. The reward's
    weight must be 0 or 1.
    """
    rewards, sizes = np.zeros((2, amounts.shape[1]))
    for quantity in np.flatnonzero(weights):
        term = weights[quantity] * amounts[quantity]
        rewards += term
        sizes += np.abs(term)
    if weights[1:].any():
        rewards += (len(weights) + 2) * EPS * sizes
    rewards[operator.rewards == -inf] = -inf
    priced = operator.with_rewards(rewards, ends=weights[0] * operator.terminal_values)
    priced.reward_error = weights[0] * operator.reward_error
    return priced


def ceiling(priced: Proven, prices: Floats, limits: Limits) -> float:
    """No policy that keeps the limits gets more of an objective, given the optimum of that
    objective less each quantity at its price. Under 0 for an objective of 0, there is none."""
    terms = [float(priced), priced.error_bound, *(prices * limits.sides(prices)).tolist()]
    return fsum(terms) + 2 * EPS * fsum(map(abs, terms))


def constrained_bound(
    levels: list[Proven], most: float, prices: Floats, limits: Limits, scales: Floats, sizes: Floats
) -> float:
    """The bound on a policy's reward, given the `ceiling` on it. It is infinite if the policy's
    `levels` may be further outside a limit than rounding explains.

    `scales` are the sizes of the limits, and `sizes` those of all that a measure's values sum.
    """
    found, errors = np.array(levels), np.array([level.error_bound for level in levels])
    excesses = np.maximum(found - limits.highs, limits.lows - found)
    breaches = (excesses + errors).clip(0)
    if not ((excesses - errors <= LEEWAY * scales) & (breaches <= LEEWAY * sizes)).all():
        return inf
    # A breach may have let the policy earn more than the optimum.
    surplus = errors[0] + fsum(np.abs(prices) * breaches)
    return float(max(most - found[0], surplus) * ROUND_UP)
