"""The proof. Every `Solution`'s `error_bound` comes from `prove`, and from nowhere else.

If a backup raises no entry of U, no policy earns more than U. If a backup by a policy lowers no
entry of L, and that policy ends or is discounted, it earns at least L. So each proof guesses U
and L near the values, by any means, and then checks them. `docs/bound.md` has the details.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats, owners_of
from ...kernels.rounding import NOISE, TIE, rounding_error
from ...kernels.sparse.rows import widest_row
from ..operators.base import Backup, Operator, StepCost, magnitude
from ..operators.sparse import SparseOperator
from .corrections import by_corrections

ANY_BOUND = 1e308  # as `enough`, asks for slow proofs only until one is finite
# Nearer to 0 than this, rounding is no longer in proportion to a number's size.
_UNDERFLOW = 1e-290
_ROUND_UP = 1 + 8 * EPS


class Proof(NamedTuple):
    bound: float
    choices: Choices


def prove(
    operator: Operator,
    values: Floats,
    backup: Backup,
    *,
    enough: float = inf,
    keep_choices: bool = False,
) -> Proof:
    """Bound the error of `values` and of the choices in `backup`, which must be their backup.

    While the bound is above `enough`, slower and tighter proofs are tried. They may change the
    choices, unless `keep_choices`.
    """
    proof = Proof(inf, backup.choices)
    if not backup.residual < inf:
        return proof
    if operator.discount < 1:
        proof = Proof(backup.residual / (1 - operator.discount) * _ROUND_UP, backup.choices)
    elif operator.step_cost is not None:
        proof = Proof(_by_step_cost(operator, operator.step_cost, values, backup), backup.choices)
    if proof.bound < _UNDERFLOW and (backup.residual or magnitude(operator, values)):
        return Proof(_UNDERFLOW, backup.choices)
    if proof.bound > enough and isinstance(operator, SparseOperator):
        bound, choices = by_corrections(operator, values, backup.choices, enough, keep_choices)
        tighter = Proof(max(bound * _ROUND_UP, _UNDERFLOW), choices)
        return min(proof, tighter, key=lambda each: each.bound)
    return proof


def after_backup(bound: float, discount: float, backup: Backup) -> float:
    """The bound for a finite horizon, once `backup` has lengthened it by a step."""
    return (discount * bound + backup.slack) * _ROUND_UP


def after_standstill(bound: float, discount: float, backup: Backup, steps: int) -> float:
    """The same, if for so many more steps the values are kept and the choices repeated."""
    weight = steps if discount == 1 else min(steps, 1 / (1 - discount))
    return (bound + weight * backup.residual) * _ROUND_UP


def backup_with_errors(
    operator: SparseOperator, values: Floats, errors: Floats
) -> tuple[Floats, Choices, Floats]:
    """A backup with a bound for each state, so that a huge value harms only those who get it."""
    csr, acting = operator.csr, ~operator.terminal
    share = rounding_error(widest_row(csr.row_starts), 1.0)
    sizes = np.nan_to_num(csr.rewards, neginf=0)
    worth = operator.q_values(values)
    doubts = operator.with_rewards(share * np.abs(sizes)).q_values(errors + share * np.abs(values))
    doubts *= 1 + share
    best, highest, firsts = values.copy(), values.copy(), csr.state_starts[:-1][acting]
    best[acting] = np.maximum.reduceat(worth, firsts)
    highest[acting] = np.maximum.reduceat(worth + doubts, firsts)
    tied = best - TIE * np.abs(best)
    choices = operator.first_choices(worth >= tied[owners_of(csr.state_starts)])
    errors = highest - best
    errors[acting] = np.maximum(
        errors[acting], best[acting] - (worth - doubts)[operator.chosen_rows(choices)]
    )
    return best, choices, errors


def _by_step_cost(operator: Operator, cost: StepCost, values: Floats, backup: Backup) -> float:
    """Where every step costs something, a state's value tells how many steps it has left."""
    least, most = operator.extremes(values)
    top = max(most, cost.ceiling)
    share = (1.01 * backup.residual + NOISE * max(most, -least)) / cost.least
    if not share < 0.5:
        return inf
    share /= 1 - share

    def check(by: float) -> Backup:
        guess = values * (1 - by)
        guess += by * top
        return operator.backup(
            operator.pinned(guess, in_place=True), inf, backup.choices, with_values=False
        )

    if not (check(share).high <= 0 and check(-share).low >= 0):
        return inf
    rounding = 4 * EPS * (max(most, -least) + share * abs(top))
    return (share * (top - least) + rounding) * _ROUND_UP
