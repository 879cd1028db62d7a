"""Solve to a different accuracy in each state, with solvers that know only one for all.

Each round solves for the correction that the states still open call for. Its size is that of their
residuals, so the rounds work down from the largest values to the smallest.
"""

from collections.abc import Callable

import numpy as np

from ....kernels.arrays import Choices, Floats
from ....kernels.rounding import NOISE, UNDERFLOW
from ...operators import Operator
from ...tolerance import Tolerance
from ...tuning import SCALE_ROUNDS, SCALE_STEP

# An operator's values, to about this residual.
Approximator = Callable[[Operator, float], Floats]

_LOWEST_ADVANTAGE = -1e30  # a scaled advantage that is as good as any lower one


def correct(
    operator: Operator, values: Floats, allowed: Callable[[Floats], Floats], solve: Approximator
) -> Floats:
    """Values whose residuals are each within what is `allowed` for them, or within rounding."""
    acting, counts, before = ~operator.terminal, np.diff(operator.state_starts), np.inf
    for _ in range(SCALE_ROUNDS if acting.any() else 0):
        advantages, errors = operator.advantages(values)
        chosen = operator.chosen_pairs(operator.backup(values, with_values=False).choices)
        residuals = operator.by_state(advantages)[acting]
        room = (allowed(values) + NOISE * np.abs(values))[acting] + errors[chosen]
        is_open = np.abs(residuals) > room
        largest = float(np.abs(residuals).max(where=is_open, initial=0))
        if not UNDERFLOW < largest < before:
            break
        advantages -= np.repeat(residuals * ~is_open, counts[acting])
        with np.errstate(over="ignore"):
            rewards = np.maximum(
                advantages / largest, np.where(advantages > -np.inf, _LOWEST_ADVANTAGE, -np.inf)
            )
        needed = float(room.min(where=is_open, initial=largest)) / largest / 4
        values = values + largest * solve(operator.with_rewards(rewards), max(needed, SCALE_STEP))
        before = largest
    return values


def guess_bounds(
    operator: Operator,
    values: Floats,
    choices: Choices,
    tolerance: Tolerance,
    solve: Approximator,
    at_ends: Floats | None = None,
) -> Floats | None:
    """A bound for each state, or None if some residual is already past the tolerance.

    The bounds are the values of a model whose rewards are the advantages, with a bonus in
    proportion to each state's tolerance that leaves room for its solver's own error.
    """
    acting, counts = ~operator.terminal, np.diff(operator.state_starts)
    excesses, errors = operator.advantages(values)
    chosen = operator.chosen_pairs(choices)
    excesses[chosen] = np.abs(excesses[chosen])
    excesses += 1.5 * errors
    sizes = np.abs(values)
    sizes[acting] = np.maximum(
        sizes[acting], operator.discount * operator.expectation(sizes)[chosen]
    )
    scales = tolerance.allowed(sizes)
    largest = operator.by_state(excesses)
    if not np.all(largest <= scales):
        return None
    if at_ends is None and operator.discount < 1:
        bounds = _by_size(operator, values, largest)
        if bounds is not None and np.all(bounds <= tolerance.allowed(values)):
            return bounds
    exact = scales == 0
    bonuses = scales * np.max(largest[~exact] / scales[~exact], initial=0) + 4 * UNDERFLOW
    errors_model = operator.with_rewards(excesses + np.repeat(bonuses, counts), ends=at_ends)
    if (exact & acting).any():
        errors_model = errors_model.ending_at(exact & acting, errors_model.terminal_values)
    return correct(errors_model, errors_model.pinned(0.0), lambda _: bonuses / 2, solve)


def _by_size(operator: Operator, values: Floats, excesses: Floats) -> Floats | None:
    """Under a discount, and if all rewards have one sign, a value's size tells how far they are.

    Each step that a value is from the largest costs it a factor of the discount. The bounds are
    concave in the values, so they hold on average over a step too, by Jensen's inequality.
    """
    sizes, paid = np.abs(values), operator.rewards[operator.rewards > -np.inf]
    least, most = min(values.min(), paid.min(initial=0)), max(values.max(), paid.max(initial=0))
    counted = sizes > 0
    if least < 0 < most or operator.discount == 0 or not counted.any() or excesses[~counted].any():
        return None
    share = float(np.max((excesses[counted] + 4 * UNDERFLOW) / sizes[counted]))
    steps = 2 + (1 + np.log(sizes.max() / sizes[counted])) / -np.log(operator.discount)
    bounds = np.zeros(operator.size)
    bounds[counted] = 2 * share * steps * sizes[counted]
    return bounds * ~operator.terminal
