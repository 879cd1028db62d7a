"""The proof for a total reward, discounted or not.

If a backup raises no entry of U, no policy earns more than U. If a backup by a policy lowers no
entry of L, and that policy ends or is discounted, it earns at least L. So each proof guesses U
and L near the values, by any means, and then checks them. `docs/bound.md` has the details.
"""

from math import inf
from typing import NamedTuple

from ...kernels.arrays import EPS, Choices, Floats
from ...kernels.rounding import NOISE, UNDERFLOW
from ..operators.backup import Backup
from ..operators.base import Operator, StepCost
from .corrections import ANY_BOUND, Guesser, by_corrections

__all__ = ["ANY_BOUND", "ROUND_UP", "Proof", "prove"]

ROUND_UP = 1 + 8 * EPS


class Proof(NamedTuple):
    bound: float
    choices: Choices
    bounds: Floats | None = None  # one for each state, where that says more than `bound`


def prove(
    operator: Operator,
    values: Floats,
    backup: Backup,
    guess: Guesser,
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
        proof = Proof(backup.residual / (1 - operator.discount) * ROUND_UP, backup.choices)
    elif operator.step_cost is not None:
        proof = Proof(_by_step_cost(operator, operator.step_cost, values, backup), backup.choices)
    if proof.bound < UNDERFLOW and (backup.residual or operator.magnitude(values)):
        return Proof(UNDERFLOW, backup.choices)
    if proof.bound > enough and operator.has_every_state:
        bound, choices = by_corrections(
            operator, values, backup.choices, guess, enough, keep_choices
        )
        tighter = Proof(max(bound * ROUND_UP, UNDERFLOW), choices)
        return min(proof, tighter, key=lambda each: each.bound)
    return proof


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
    return (share * (top - least) + rounding) * ROUND_UP
