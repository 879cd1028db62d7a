"""The proof. Every solution's `error_bound` comes from `prove`, and from nowhere else.

If a backup raises no entry of U, no policy earns more than U. If a backup by a policy lowers no
entry of L, and that policy ends or is discounted, it earns at least L. So each proof guesses U
and L near the values, by any means, and then checks them. `docs/bound.md` has the details.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import EPS, Choices, Floats
from ..kernels.rounding import NOISE
from .improvement import EndlessLoopError, best_policy, made_to_end, never_ending
from .operator import Backup, Operator, StepCost
from .sparse import SparseOperator

ANY_BOUND = 1e308  # as `enough`, asks for slow proofs only until one is finite
_ROUND_UP = 1 + 8 * EPS
# The bonuses to try in turn, as shares of the largest advantage.
_BONUSES = (1.0, 1e-4, 1e-9)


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
    if proof.bound > enough and isinstance(operator, SparseOperator):
        tighter = _by_corrections(operator, values, backup.choices, enough, keep_choices)
        return min(proof, tighter, key=lambda each: each.bound)
    return proof


def after_backup(bound: float, discount: float, backup: Backup) -> float:
    """The bound for a finite horizon, once `backup` has lengthened it by a step."""
    return (discount * bound + backup.slack) * _ROUND_UP


def after_standstill(bound: float, discount: float, backup: Backup, steps: int) -> float:
    """The same, if for so many more steps the values are kept and the choices repeated."""
    weight = steps if discount == 1 else min(steps, 1 / (1 - discount))
    return (bound + weight * backup.residual) * _ROUND_UP


def _by_step_cost(operator: Operator, cost: StepCost, values: Floats, backup: Backup) -> float:
    """Where every step costs something, a state's value tells how many steps it has left."""
    least, most = operator.extremes(values)
    top = max(most, cost.ceiling)
    share = (1.01 * backup.residual + NOISE * max(most, -least)) / cost.least
    if not share < 0.5:
        return inf
    share /= 1 - share

    def shifted(by: float) -> Floats:
        guess = values * (1 - by)
        guess += by * top
        return operator.pinned(guess, in_place=True)

    if operator.backup(shifted(share), with_values=False).high > 0:
        return inf
    if not operator.backup(shifted(-share), inf, backup.choices, with_values=False).low >= 0:
        return inf
    rounding = 4 * EPS * (max(most, -least) + share * abs(top))
    return (share * (top - least) + rounding) * _ROUND_UP


def _by_corrections(
    operator: SparseOperator, values: Floats, choices: Choices, enough: float, keep_choices: bool
) -> Proof:
    """The errors are themselves the values of a model, whose rewards are the advantages."""
    gains, errors = operator.advantages(values)
    above, better = _ceiling(operator.with_rewards(gains + errors), choices, enough)
    if above == inf:
        return Proof(inf, choices)

    def proof_for(choices: Choices) -> Proof:
        if operator.discount == 1 and never_ending(operator, choices).any():
            return Proof(inf, choices)
        losses = (errors - gains)[operator.chosen_rows(choices)]
        chain = operator.chain(choices).with_rewards(losses)
        below, _ = _ceiling(chain, np.minimum(choices, 0), enough)
        return Proof(max(above, below) * _ROUND_UP, choices)

    if keep_choices:
        return proof_for(choices)
    proof = proof_for(made_to_end(operator, choices))
    if proof.bound > max(enough, 2 * above):  # a tie that looks harmless is taken very often
        return min(proof, proof_for(better), key=lambda each: each.bound)
    return proof


def _ceiling(operator: SparseOperator, choices: Choices, enough: float) -> tuple[float, Choices]:
    """A proven bound on the largest optimal value, and a policy that comes near it."""
    rewards = operator.csr.rewards
    largest = float(rewards.max(initial=0))
    if largest == 0:
        return 0.0, choices
    if operator.discount < 1:
        guess, choices = best_policy(operator, choices)
        slack = max(operator.backup(guess, with_values=False).high, 0) / (1 - operator.discount)
        bound = max(float(guess.max()), 0) + slack
        return bound if bound < inf else inf, choices

    def verified(guess: Floats) -> float:
        return float(guess.max()) if operator.backup(guess, with_values=False).high <= 0 else inf

    # If only the rows that may end can gain, a constant will do, however long the others take.
    bound, gaining = inf, rewards > 0
    if np.all(operator.exit_chances[gaining] > 0):
        bound = verified(
            operator.pinned(2 * np.max(rewards[gaining] / operator.exit_chances[gaining]))
        )
    for share in _BONUSES:
        if bound <= min(enough, ANY_BOUND):
            break
        # A bonus on every step leaves room for the solver's own error.
        bonus = share * largest
        try:
            guess, found = best_policy(operator.with_rewards(rewards + bonus), choices, bonus / 2)
        except EndlessLoopError:  # the bonus outweighs the cost of some loop
            continue
        if (ceiling := verified(guess)) < bound:
            bound, choices = ceiling, found
    return bound, choices
