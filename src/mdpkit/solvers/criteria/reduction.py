"""At discount 1, when to reduce the model: at once, or after a textbook method has run."""

from math import inf

import numpy as np

from ...kernels.arrays import Choices, Floats
from ..criterion import Check
from ..method import Claim, Method, Trial
from ..methods.improvement import guess
from ..methods.isolation import isolated
from ..methods.reduction import AfterReduction
from ..operators import Backup, Operator
from ..proof.bound import ANY_BOUND, ROUND_UP, Proof
from ..proof.problem import Problem, distance, reduce
from ..tolerance import Tolerance
from ..tuning import STALL_STEPS
from .total import Total, allowed_residual


def first_attempt(
    problem: Problem,
    method: Method,
    tolerance: Tolerance,
    values: Floats | None,
    choices: Choices | None,
    kind: type[Total],
) -> Total:
    """The first attempt at a problem as it was stated. `values` and `choices` are the user's."""
    method = isolated(method)
    reduced = reduce(problem, guess, must_end=problem.model.must_end)
    if not (reduced.is_reduced and method.is_textbook):
        return kind.from_users(reduced, method, tolerance, values, choices)
    if method.evaluates_policies and not _can_always_end(problem.operator):
        return kind.from_users(reduced, AfterReduction(method), tolerance, values, choices)
    stated = _AsStated.from_users(problem, method, tolerance, values, choices)
    stated.reduce_to(reduced, kind)
    return stated


def _can_always_end(operator: Operator) -> bool:
    return not operator.never_ending(operator.made_to_end(operator.myopic()[1])).any()


class _AsStated(Total):
    """A textbook method at discount 1, on a model whose loops are not yet dealt with.

    Its values are proven on the reduced model. If that fails, the reduction is a step of its own.
    """

    def reduce_to(self, reduced: Problem, kind: type[Total]) -> None:
        self._reduced, self._kind = reduced, kind
        self._finite = np.isfinite(reduced.user_values(reduced.operator.pinned(0.0)))
        self._before: Floats | None = None
        self._watch.idle_limit = STALL_STEPS + self.problem.operator.size
        self.search.allowed = allowed_residual(reduced.operator, self._tolerance.goal)

    def check(self, trial: Trial) -> Check[Proof]:
        if self._finite.all() and self._kind is Total:
            check = super().check(trial)
            return check._replace(stalled=check.stalled or check.proof is not None)
        # States that cannot end never settle, so the method cannot tell when the others have.
        before, self._before = self._before, trial.values
        settled = trial.claim is not Claim.NOTHING
        if not settled and before is not None and before is not trial.values:
            changes = np.abs(trial.values - before)[: len(self._finite)]
            settled = bool(changes.max(where=self._finite, initial=0) <= self.search.allowed / 2)
        return Check(stalled=settled or self._watch.has_stalled(trial))

    def prove(self, trial: Trial) -> Proof:
        operator = self.problem.operator
        choices = trial.choices
        if choices is None:
            choices = operator.backup(trial.values, with_values=False).choices
        return Proof(inf, choices)

    def successor(self, trial: Trial) -> Total:
        if self._resolving:
            return self._resolving
        values = self.problem.user_values(trial.values)
        method = AfterReduction(self.method)
        return self._kind.from_users(self._reduced, method, self._tolerance, values, None)

    def _as_proven(self, trial: Trial, proof: Proof) -> tuple[Problem, Floats, Proof]:
        return self._latest

    def _prove(self, trial: Trial, backup: Backup, enough: float) -> Proof:
        reduced, shown = self._reduced, self.problem.user_values(trial.values)
        values = reduced.inner_values(shown)
        window = 0.0 if trial.settled else self.search.allowed / 2
        backup = reduced.operator.backup(values, window, with_values=False)
        bound, choices, _ = reduced.prove(values, backup, guess, min(enough, ANY_BOUND), False)
        self._latest = reduced, values, Proof(bound, choices)
        policy = self.problem.model.pairs.to_choices(reduced.user_policy(choices))
        bound = (bound + distance(shown, reduced.user_values(values))) * ROUND_UP
        return Proof(bound, self.problem.inner_choices(policy))
