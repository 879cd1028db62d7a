"""Policy iteration with linear solves, for models that are small or mix slowly."""

from collections import deque
from collections.abc import Generator
from itertools import count
from math import inf

import numpy as np

from ....kernels.arrays import Choices, Floats
from ....kernels.linear.elimination import solve_small
from ...linear.evaluator import Evaluator
from ...method import Claim, Search, Trial
from ...operators import NO_CHOICES, Operator
from ...tuning import NEARLY_UNDISCOUNTED, POLICY_FORCING, SLOW_PROOF_SHARE, SMALL_STATES
from ..improvement import improve


def eliminate(search: Search, _: Floats | None) -> Generator[Trial, None, Floats]:
    operator, choices = search.operator, search.given_choices
    assert operator.csr is not None
    if operator.discount == 1:
        choices = operator.made_to_end(operator.myopic()[1] if choices is None else choices)
    values, choices = np.empty(operator.size), (NO_CHOICES if choices is None else choices).copy()
    rounds = solve_small(operator.csr, choices, values, 10 * SMALL_STATES)
    yield Trial(values, "improvement", rounds, 0.0, Claim.CHECK, settled=True)
    return values


def solve_linear(search: Search, start: Floats | None) -> Generator[Trial, None, Floats]:
    operator, values = search.operator, search.first_values() if start is None else start
    choices, rounds, allowed = search.backup(values).choices, count(1), inf
    cost = operator.step_cost if operator.discount == 1 else None
    if cost and not search.backup(values).residual < cost.least:
        # The greedy policy may then take 1e30 steps to end, and be past evaluating.
        choices, values = choices.copy(), operator.pinned(0.0)
        operator.route(operator.terminal, choices)
        values, choices = _evaluable(operator, values, choices, cost.least)
    # With no quick proof, more rounds cost less than a slow proof that fails.
    share = 0.5 if operator.discount < 1 or cost else SLOW_PROOF_SHARE
    may_restart = operator.discount == 1 and not cost
    while search.allowed < allowed:  # a failed check asks for more
        allowed = search.allowed
        improving = improve(operator, values, choices, share * allowed, exact=False)
        for values, backup in improving:
            choices, claim = backup.choices, search.claim(backup.excess / share / 2)
            # Where steps are free, the lowest of tied actions may make a policy that never ends.
            kept = choices if claim is Claim.CHECK and share == SLOW_PROOF_SHARE else None
            yield Trial(values, "improvement", next(rounds), backup.delta, claim, kept)
        if may_restart and not backup.excess <= allowed:  # some policy was past evaluating
            values, choices = _nearly_undiscounted(operator, operator.pinned(0.0), choices, allowed)
            may_restart, allowed = False, inf
    return values


def _evaluable(
    operator: Operator, guess: Floats, choices: Choices, cost: float
) -> tuple[Floats, Choices]:
    """Rough values of this policy at discount 1, or if it takes too long to end, of a better one.

    The shortest way may run along a cliff that sends it back at every slip. A discount keeps
    the values of such a policy within float64 while it is improved.
    """
    values = Evaluator(operator).values(choices, guess, POLICY_FORCING * cost)
    is_solved = operator.backup(values, inf, choices, with_values=False).low > -cost / 2
    if is_solved and operator.magnitude(values) * (1 - NEARLY_UNDISCOUNTED) < cost:
        return values, choices
    return _nearly_undiscounted(operator, guess, choices, cost / 4)


def _nearly_undiscounted(
    operator: Operator, guess: Floats, choices: Choices, residual: float
) -> tuple[Floats, Choices]:
    nearly = operator.with_rewards(operator.rewards, NEARLY_UNDISCOUNTED, operator.terminal_values)
    ((values, backup),) = deque(improve(nearly, guess, choices, residual, exact=False), maxlen=1)
    return values, backup.choices
