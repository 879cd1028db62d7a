"""Policy iteration as a tool for other solvers, with no history and no promise of its own."""

from collections.abc import Iterator

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask
from ..linear.evaluator import SMALL, Evaluator
from ..operators.base import Backup
from ..operators.sparse import SparseOperator

_MOST_ROUNDS = 300
# Far from the answer, a round need only shrink the residual by this factor.
_FORCING = 0.1


class EndlessLoopError(Exception):
    """At discount 1, improving a policy made it loop for ever, so the loop gains on average."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices


def marked_rows(operator: SparseOperator, choices: Choices) -> Mask:
    rows = np.zeros(len(operator.csr.rewards), bool)
    rows[operator.chosen_rows(choices)] = True
    return rows


def never_ending(operator: SparseOperator, choices: Choices) -> Mask:
    """The states from which a policy cannot reach a terminal one."""
    return operator.graph.steps_to(operator.terminal, marked_rows(operator, choices)) < 0


def made_to_end(operator: SparseOperator, choices: Choices) -> Choices:
    """At discount 1, the policy with its endless parts turned towards an exit."""
    if operator.discount == 1 and (stuck := never_ending(operator, choices)).any():
        choices = choices.copy()
        operator.graph.route(~stuck, np.isfinite(operator.csr.rewards), choices)
    return choices


def improve(
    operator: SparseOperator, values: Floats, choices: Choices, residual: float, *, exact: bool
) -> Iterator[tuple[Floats, Backup]]:
    """Rounds of policy iteration, until the residual is at most `residual` or nothing improves.

    If `exact`, a policy that never ends raises `EndlessLoopError`. Otherwise policies are only
    evaluated roughly while they still change, and such a policy is mended.
    """
    evaluator, accuracy, idle, best = Evaluator(operator), residual / 2, 0, np.inf
    choices = made_to_end(operator, choices)
    loosest = 0.0 if exact else _loosest_residual(operator)
    if loosest:
        accuracy = max(
            accuracy, min(_FORCING * operator.backup(values, with_values=False).excess, loosest)
        )
    for _ in range(_MOST_ROUNDS + operator.size):
        values = evaluator.values(choices, values, accuracy)
        backup = operator.backup(values, residual / 2, choices, with_values=False)
        yield values, backup
        idle = 0 if backup.excess < best / 2 else idle + 1
        best = min(best, backup.excess)
        if not residual < backup.excess < np.inf or idle > (_MOST_ROUNDS if backup.changed else 2):
            return
        if operator.size > SMALL and backup.changed:
            # A round carries news one step; a sweep carries it along a whole chain of states.
            values = values.copy()
            operator.sweep(values)
            operator.sweep(values, backwards=True)
            backup = operator.backup(values, residual / 2, backup.choices, with_values=False)
        choices = made_to_end(operator, backup.choices)
        if exact and choices is not backup.choices:
            raise EndlessLoopError(backup.choices)
        accuracy = max(residual / 2, min(_FORCING * backup.excess, loosest))


def _loosest_residual(operator: SparseOperator) -> float:
    """At discount 1, a residual as large as a step's cost can hide any error at all."""
    if operator.discount < 1:
        return np.inf
    return 0.0 if operator.step_cost is None else operator.step_cost.least / 4


def best_policy(
    operator: SparseOperator, choices: Choices, residual: float = 0.0
) -> tuple[Floats, Choices]:
    """Exact policy iteration from `choices`, run to its end."""
    for values, backup in improve(operator, operator.pinned(0.0), choices, residual, exact=True):
        result = values, backup.choices
    return result
