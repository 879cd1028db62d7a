"""The proof of a bound for each state. It checks a guess in one pass, and searches for nothing.

With U = values + bounds and L = values - bounds, no pair may raise U and no chosen pair may lower
L. At discount 1 the model must be reduced. A policy that never ends then loses without limit, so it
would lower L somewhere, and the check itself shows that the choices end.
"""

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats, frozen
from ...kernels.rounding import UNDERFLOW
from ...kernels.sparse.bounds import check_bounds
from ...kernels.threads import spread
from ..operators import Operator
from ..operators.sparse import sparse_form


def bounds_hold(operator: Operator, values: Floats, choices: Choices, bounds: Floats) -> bool:
    """Whether `choices` earn at least `values - bounds`, and no policy over `values + bounds`."""
    if operator.csr is not None:
        inputs = (operator.csr, frozen(values), frozen(bounds), frozen(choices))
        return all(spread(check_bounds, sparse_form(operator).cuts, *inputs, operator.reward_error))
    acting, available = ~operator.terminal, operator.rewards > -np.inf
    if not (
        np.array_equal(values, operator.pinned(values))
        and np.all((bounds >= 0) & (bounds < np.inf) & np.isfinite(values))
        and np.all(((choices >= 0) & (choices < np.diff(operator.state_starts)))[acting])
        and available[operator.chosen_pairs(choices)].all()
    ):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        needs = excesses(operator, values, choices, bounds)
        growth, errors = operator.with_rewards(np.zeros(len(needs))).advantages(bounds)
        errors += 4 * EPS * (np.abs(needs) + np.abs(growth))
        return bool(np.all((needs + errors <= -growth)[available]))


def excesses(operator: Operator, values: Floats, choices: Choices, bounds: Floats) -> Floats:
    """For each pair, by how much the bound must exceed its discounted mean one step later."""
    advantages, errors = operator.advantages(values)
    chosen = operator.chosen_pairs(choices)
    advantages[chosen] = np.abs(advantages[chosen])
    sized = (values != 0) | (bounds != 0)
    touched = np.repeat(sized, np.diff(operator.state_starts))
    touched |= operator.discount * operator.expectation(sized * 1.0) > 0
    advantages += errors + UNDERFLOW * touched
    return advantages
