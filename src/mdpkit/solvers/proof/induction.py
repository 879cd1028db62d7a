"""The proof for a finite horizon: backward induction that adds up its own rounding."""

from math import inf
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import Choices, Floats, owners_of
from ...kernels.rounding import TIE, UNDERFLOW, rounding_error
from ..operators import Operator
from .bound import ROUND_UP


class Induction(NamedTuple):
    """Values with `left` steps to go. They are within `errors` of the best total, and of the
    total under the choices so far."""

    left: int
    values: Floats
    errors: Floats  # one number for all states, or one for each


def lengthened(
    operator: Operator, shorter: Induction, steps: int
) -> tuple[Induction, Choices, float]:
    """One step more, or all `steps` once only rounding moves the values. Also returns the choices
    for the steps that were added, and the largest change."""
    if shorter.errors.ndim:
        return _state_by_state(operator, shorter)
    backup, discount = operator.backup(shorter.values), operator.discount
    if not backup.slack < inf and np.any(operator.pinned(shorter.values) != shorter.values):
        # These are another step's values, and a backup needs each terminal at its own.
        errors = np.full(operator.size, shorter.errors)
        each, choices, delta = _state_by_state(operator, shorter._replace(errors=errors))
        return each._replace(errors=np.array(each.errors.max())), choices, delta
    bound, more = float(shorter.errors), steps - shorter.left
    if backup.excess == 0 and more > 1:
        weight = more if discount == 1 else min(more, 1 / (1 - discount))
        longer = steps, shorter.values, (bound + weight * backup.residual) * ROUND_UP
    else:
        longer = shorter.left + 1, backup.values, (discount * bound + backup.slack) * ROUND_UP
    left, values, bound = longer
    if bound < UNDERFLOW and (backup.residual or operator.magnitude(shorter.values)):
        bound = UNDERFLOW
    return Induction(left, values, np.array(bound)), backup.choices, backup.delta


def worth_and_doubts(operator: Operator, shorter: Induction) -> tuple[Floats, Floats]:
    """Each pair's Q-value and the most by which that is off, given an error for each state."""
    values, share = shorter.values, rounding_error(operator.terms, 1.0)
    worth = operator.q_values(values)
    carried = operator.discount * operator.expectation(shorter.errors + share * np.abs(values))
    own = np.where(worth > -inf, share * operator.reward_sizes + operator.reward_error, 0.0)
    return worth, (carried + own) * (1 + share) + UNDERFLOW


def _state_by_state(operator: Operator, shorter: Induction) -> tuple[Induction, Choices, float]:
    """With a bound for each state, a huge value harms only the states that can get it."""
    values, starts, acting = shorter.values, operator.state_starts, ~operator.terminal
    with np.errstate(over="ignore", invalid="ignore"):
        worth, doubts = worth_and_doubts(operator, shorter)
        best, highest = values.copy(), values.copy()
        best[acting] = np.maximum.reduceat(worth, starts[:-1][acting])
        highest[acting] = np.maximum.reduceat(worth + doubts, starts[:-1][acting])
        choices = operator.first_choices(worth >= (best - TIE * np.abs(best))[owners_of(starts)])
        errors = highest - best
        shortfalls = best[acting] - (worth - doubts)[operator.chosen_pairs(choices)]
        errors[acting] = np.maximum(errors[acting], shortfalls)
        best = operator.pinned(best, in_place=True)
        return Induction(shorter.left + 1, best, errors), choices, operator.magnitude(best - values)
