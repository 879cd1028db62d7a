"""Run a method, decide when it is done, and finish the job if it stalls."""

import time
from collections.abc import Iterator
from functools import cached_property
from math import inf

import numpy as np

from ..kernels.arrays import Choices, Floats
from ..kernels.rounding import NOISE
from .automatic import Automatic
from .bound import Proof, prove
from .errors import ConvergenceError
from .improvement import EndlessLoopError, best_policy
from .method import Claim, Method, Search, Trial
from .operator import Backup, magnitude
from .problem import GridProblem, Problem, SparseProblem
from .solution import Solution
from .sparse import SparseOperator
from .tolerance import LOOSEST, default_tolerance

# A method that has not proven the tolerance in this many steps hands over to the automatic one.
_MOST_STEPS = 30_000
# So does one that has got within this share of the values' size, and then no nearer for a while.
_NEARLY, _PATIENCE = 1e-9, 100
_MOST_FAILED_CHECKS = 8
_REFINEMENTS = 3
# Up to this many transitions, even a passing step gets the tightest proof.
_CHEAP = 100_000


class Step:
    """One step of a method. Its arrays are made when first read, and are then safe to keep."""

    def __init__(self, referee: "Referee", trial: Trial, iteration: int) -> None:
        self.phase = trial.phase
        self.delta = float(trial.delta)
        self.iteration = iteration
        self._trial, self._problem, self._search = trial, referee.problem, referee.search
        self._method, self._reason = referee.describe()
        self._seconds = time.perf_counter() - referee.began

    @cached_property
    def values(self) -> Floats:
        values = self._problem.user_values(self._trial.values).view()
        values.setflags(write=False)
        return values

    @cached_property
    def policy(self) -> Choices:
        choices = self._trial.choices
        return self._problem.user_policy(self._proof.choices if choices is None else choices).copy()

    @property
    def error_bound(self) -> float:
        """The promise holds for this step's `values` and `policy`, with this bound."""
        return self._proof.bound

    @cached_property
    def solution(self) -> Solution:
        """This step as a `Solution`, for its labels, Q-values and ties."""
        return Solution(
            *(self._problem.model, self.values, self.error_bound),
            policy=self.policy,
            method=self._method,
            reason=self._reason,
            iterations=self.iteration,
            seconds=self._seconds,
        )

    @cached_property
    def _proof(self) -> Proof:
        operator, values, choices = self._problem.operator, self._trial.values, self._trial.choices
        if choices is None:
            backup = self._search.known_backup(values) or operator.backup(values, with_values=False)
        else:
            backup = operator.backup(values, inf, choices, with_values=False)
        tight = operator.discount == 1 and operator.work < _CHEAP
        enough = 100 * backup.residual if tight else inf
        return prove(operator, values, backup, enough=enough, keep_choices=choices is not None)

    def __repr__(self) -> str:
        return f"<Step: {self.phase} {self.iteration}, delta {self.delta:.3g}>"


class Referee:
    def __init__(
        self,
        problem: Problem,
        method: Method,
        tol: float | None,
        values: Floats | None = None,
        choices: Choices | None = None,
        began: float | None = None,
    ) -> None:
        self.problem, self.method, self.given_tol = problem, method, tol
        self.began = time.perf_counter() if began is None else began
        self.tol = tol or default_tolerance(problem.model)
        self.search = self._new_search(values, choices)
        self._asked, self._handed_over = method, ""
        self._best: Step | None = None
        self._earlier_iterations, self._failed_checks = 0, 0

    def describe(self) -> tuple[str, str]:
        """The method at work, and why."""
        method, reason = self.search.choice or (self.method.name, "it was asked for")
        if self._handed_over:
            return f"{self._handed_over}, then {method}", "the first alone would take too long"
        return method, reason

    def steps(self) -> Iterator[Step]:
        """Every step, the last of which keeps the promise. Or else raises `ConvergenceError`."""
        while True:
            for step, done in self._follow():
                yield step
                if done:
                    return
            if not self._hand_over(step):
                break
        for step in self._refine(step):  # noqa: B020
            yield step
            if self._acceptable(step):
                return
        raise self._failure(self._best or step)

    def _new_search(self, values: Floats | None, choices: Choices | None) -> Search:
        operator = self.problem.operator
        # A residual is paid again at every step. At discount 1, guess how many there are.
        steps = (
            1 / (1 - operator.discount) if operator.discount < 1 else self.problem.likely_steps()
        )
        return Search(operator, values, choices, 0.999 * self.tol / steps)

    def _follow(self) -> Iterator[tuple[Step, bool]]:
        """The method's steps, and whether each is the answer, until the method gets nowhere."""
        smallest, idle, stops = inf, 0, 0
        for taken, trial in enumerate(self.method.run(self.search), 1):
            step = Step(self, trial, self._earlier_iterations + trial.iteration)
            if trial.claim is Claim.NOTHING:
                yield step, False
            else:
                done, hopeless = self._judge(step, trial)
                yield step, done
                stops += trial.claim is Claim.STOP
                if hopeless or stops > _MOST_FAILED_CHECKS:
                    return
            idle, smallest = (0, trial.delta) if trial.delta < smallest else (idle + 1, smallest)
            stalled = idle and idle % _PATIENCE == 0
            if stalled and smallest <= _NEARLY * magnitude(self.problem.operator, trial.values):
                return
            if not trial.delta < inf or taken > self._most_steps():
                return

    def _most_steps(self) -> float:
        if not isinstance(self.problem, SparseProblem | GridProblem):
            return 1000 * _MOST_STEPS  # there is nothing faster to hand over to
        return _MOST_STEPS * (10 if self.method.has_own_stop else 1)

    def _judge(self, step: Step, trial: Trial) -> tuple[bool, bool]:
        """Prove what can be proven. Is that the answer, and if not, is going on hopeless?"""
        operator, search = self.problem.operator, self.search
        backup = search.known_backup(trial.values) or self._final_backup(trial)
        rounded = backup.excess <= min(backup.residual / 16, search.allowed / 2)
        # The slow proofs are for when the quick ones cannot succeed.
        quick = operator.discount < 1 or operator.step_cost is not None
        proof = prove(operator, trial.values, backup, enough=inf if quick else self.tol)
        self._record(step, proof)
        if trial.claim is Claim.STOP and self.given_tol is None:
            return True, False
        if proof.bound <= self.tol or (rounded and quick and self._acceptable(step)):
            return True, False
        self._failed_checks += 1
        if operator.discount == 1:
            amplified = proof.bound / backup.residual if 0 < proof.bound < inf else inf
            search.allowed = min(
                search.allowed / 2, max(self.tol / amplified / 2, search.allowed / 1e4)
            )
        else:
            search.allowed /= 2
        return False, rounded or trial.settled or self._failed_checks > _MOST_FAILED_CHECKS

    def _final_backup(self, trial: Trial) -> Backup:
        # Settled values are so accurate that only rounding can hide a tie.
        window = 0.0 if trial.settled else self.search.allowed / 2
        return self.problem.operator.backup(trial.values, window, with_values=False)

    def _record(self, step: Step, proof: Proof) -> None:
        step._proof, step._seconds = proof, time.perf_counter() - self.began
        if self._best is None or proof.bound <= self._best.error_bound:
            self._best = step

    def _acceptable(self, step: Step) -> bool:
        """Whether a step that only rounding keeps from being better is good enough."""
        if step.error_bound <= self.tol or self.given_tol is not None:
            return step.error_bound <= self.tol
        largest = magnitude(self.problem.operator, step._trial.values)
        return step.error_bound <= LOOSEST * largest < inf

    def _hand_over(self, step: Step) -> bool:
        """Go on with a stronger method from where this one stopped, if there is one."""
        values: Floats | None = step._trial.values
        if isinstance(self.method, Automatic):
            if not isinstance(self.problem, GridProblem):
                return False
            outer, self.problem = step.values, SparseProblem(self.problem.model)
            values = self.problem.inner_values(outer)
        self._handed_over = self._handed_over or self.describe()[0]
        if (
            not magnitude(self.problem.operator, step._trial.values if values is None else values)
            < inf
        ):
            values = None
        self.method, self.search = Automatic(), self._new_search(values, None)
        self._earlier_iterations, self._failed_checks = step.iteration, 0
        return True

    def _refine(self, step: Step) -> Iterator[Step]:
        """Solve for the error that is left, which rounding then hides no longer."""
        operator, values = self.problem.operator, step._trial.values
        if not isinstance(operator, SparseOperator) or not np.isfinite(values).all():
            return
        for _ in range(_REFINEMENTS):
            gains, _errors = operator.advantages(values)
            try:
                choices = operator.backup(values, with_values=False).choices
                change, _choices = best_policy(operator.with_rewards(gains), choices)
            except EndlessLoopError:
                change = np.zeros(operator.size)
            values = values + change
            trial = Trial(values, "refinement", 0, magnitude(operator, change), settled=True)
            step = Step(self, trial, step.iteration + 1)
            self._record(step, prove(operator, values, self._final_backup(trial), enough=self.tol))
            yield step
            if not trial.delta > NOISE * magnitude(operator, values):
                return

    def _failure(self, best: Step) -> ConvergenceError:
        largest = float(np.abs(best.values[~np.isinf(best.values)]).max(initial=0))
        if best.error_bound < inf:
            cure = f"the best bound is {best.error_bound:.2g}. Ask for a tolerance above that"
        elif largest < 1e300:
            cure = (
                "some policy takes so long to end that no bound was found. Use a discount under 1"
            )
        else:
            cure = "they overflow. Scale the rewards down"
        return ConvergenceError(
            f"A tolerance of {self.tol:.2g} cannot be proven in float64 for values of size "
            f"{largest:.2g} at discount {self.problem.model.discount}: {cure}.",
            best.solution,
        )
