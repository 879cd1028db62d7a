"""Run a method, decide when it is done, and have the job finished if it gets nowhere."""

import time
from collections.abc import Generator, Iterator
from math import inf

import numpy as np

from ..kernels.arrays import Choices, Floats
from .errors import ConvergenceError
from .method import Claim, Method, Search, Trial
from .methods.automatic.method import Automatic
from .methods.refinement import refine
from .operators.base import Backup, magnitude
from .operators.sparse import SparseOperator
from .problem import GridProblem, Problem, SparseProblem
from .proof.bound import ANY_BOUND, Proof, prove
from .step import Record, Step
from .tolerance import LOOSEST, bound_text, default_tolerance

# A method is relieved after this many steps, or ten times as many if the user set its stop.
_MOST_STEPS = 30_000
# So is one that has got within this share of the values' size, and then no nearer for a while.
_NEARLY, _PATIENCE = 1e-9, 100
# And one whose values have failed this many checks.
_MOST_FAILURES = 8
_SMALL = 20_000  # transitions


class Referee:
    def __init__(
        self,
        problem: Problem,
        method: Method,
        tol: float | None,
        values: Floats | None,
        choices: Choices | None,
        began: float,
    ) -> None:
        self._problem, self._method, self._began = problem, method, began
        self._tol, self._may_loosen = tol or default_tolerance(problem.model), tol is None
        self._search = self._new_search(values, choices)
        self._relieved = ""  # the method that was asked for, once another has taken over
        self._iterations = 0  # by the methods before this one
        self._best: Step | None = None

    def steps(self) -> Iterator[Step]:
        """Every step, the last of which keeps the promise. Or else raises `ConvergenceError`."""
        while last := (yield from self._follow()):
            trial, step = last
            self._iterations = step.iteration
            if not self._relieve(trial.values, step):
                yield from self._refine(trial.values, step)
                return

    def _follow(self) -> Generator[Step, None, tuple[Trial, Step] | None]:
        """The method's steps. Returns the last one unless that is the answer."""
        smallest, idle, failures, operator = inf, 0, 0, self._problem.operator
        for taken, trial in enumerate(self._method.run(self._search), 1):
            done = stuck = False
            if self._worth_checking(trial):
                step, done, stuck = self._check(trial)
                failures += 1
            else:
                step = self._step(trial, None)
            yield step
            if done:
                return None
            idle, smallest = (0, trial.delta) if trial.delta < smallest else (idle + 1, smallest)
            if idle and idle % _PATIENCE == 0:
                stuck |= smallest <= _NEARLY * magnitude(operator, trial.values)
            spent = failures > _MOST_FAILURES or taken > self._most_steps()
            if stuck or spent or not trial.delta < inf:
                break
        return trial, step

    def _worth_checking(self, trial: Trial) -> bool:
        if trial.claim is Claim.STOP and not self._may_loosen:  # a given tolerance must hold too
            return trial.delta <= self._search.allowed / 2
        return trial.claim is not Claim.NOTHING

    def _check(self, trial: Trial) -> tuple[Step, bool, bool]:
        """Prove what can be proven. Is that the answer, and if not, is going on hopeless?"""
        operator, search, backup = self._problem.operator, self._search, self._backup(trial)
        users_stop = trial.claim is Claim.STOP and self._may_loosen
        has_quick_proof = operator.discount < 1 or operator.step_cost is not None
        enough = ANY_BOUND if users_stop else inf if has_quick_proof else self._tol
        proof = prove(operator, trial.values, backup, enough=enough)
        step = self._step(trial, proof)
        beyond_ties = trial.settled or backup.residual > search.allowed
        rounded = beyond_ties and backup.excess <= min(backup.residual / 16, search.allowed / 2)
        # Refinement may still meet the tolerance, and costs a small model nothing.
        final = rounded and (operator.work > _SMALL or not isinstance(operator, SparseOperator))
        if users_stop or proof.bound <= self._tol or (final and self._excused(trial, proof)):
            return step, True, False
        # The residual counted for more than was thought, so ask for less of it.
        wanted = backup.residual * self._tol / proof.bound / 2 if proof.bound < inf else 0.0
        search.allowed = min(search.allowed / 2, max(wanted, search.allowed / 1e4))
        return step, False, rounded or trial.settled

    def _relieve(self, values: Floats, step: Step) -> bool:
        """Go on with a stronger method from these values, if there is one."""
        finite = magnitude(self._problem.operator, values) < inf
        if isinstance(self._method, Automatic):
            if not isinstance(self._problem, GridProblem):
                return False
            self._problem = SparseProblem(self._problem.model)
            values = self._problem.inner_values(step.values)
        self._relieved = self._relieved or self._choice()[0]
        self._method, self._search = Automatic(), self._new_search(values if finite else None, None)
        return True

    def _refine(self, values: Floats, last: Step) -> Iterator[Step]:
        operator = self._problem.operator
        if isinstance(operator, SparseOperator) and np.isfinite(values).all():
            for trial in refine(operator, values):
                proof = prove(operator, trial.values, self._backup(trial), enough=self._tol)
                yield self._step(trial, proof)
                if proof.bound <= self._tol or self._excused(trial, proof):
                    return
        raise _failure(self._best or last, self._tol)

    def _excused(self, trial: Trial, proof: Proof) -> bool:
        """Whether the default tolerance may loosen to this bound, which rounding has forced."""
        largest = magnitude(self._problem.operator, trial.values)
        return self._may_loosen and proof.bound <= LOOSEST * largest < inf

    def _new_search(self, values: Floats | None, choices: Choices | None) -> Search:
        allowed = 0.999 * self._tol / self._problem.likely_steps()
        return Search(self._problem.operator, values, choices, allowed)

    def _most_steps(self) -> int:
        if not isinstance(self._problem, SparseProblem | GridProblem):
            return 1000 * _MOST_STEPS  # nothing faster could take over
        return _MOST_STEPS * (10 if self._method.has_own_stop else 1)

    def _backup(self, trial: Trial) -> Backup:
        # Settled values are so accurate that only rounding can hide a tie.
        window = 0.0 if trial.settled else self._search.allowed / 2
        known = self._search.known_backup(trial.values)
        return known or self._problem.operator.backup(trial.values, window, with_values=False)

    def _choice(self) -> tuple[str, str]:
        """The method at work, and why."""
        method, reason = self._search.choice or (self._method.name, "it was asked for")
        if self._relieved:
            return f"{self._relieved}, then {method}", "the first alone would take too long"
        return method, reason

    def _step(self, trial: Trial, proof: Proof | None) -> Step:
        progress = self._iterations + trial.iteration, time.perf_counter() - self._began
        step = Step(self._problem, self._search, trial, Record(*self._choice(), *progress), proof)
        if proof and (self._best is None or proof.bound <= self._best.error_bound):
            self._best = step
        return step


def _failure(best: Step, tol: float) -> ConvergenceError:
    solution = best.solution
    if solution.error_bound < inf:
        cure = (
            f"the best bound is {bound_text(solution.error_bound)}. Ask for a tolerance above that"
        )
    elif solution.model.largest_reward > 1e250:
        cure = "the values overflow. Scale the rewards down"
    else:
        cure = "some policy takes so long to end that no bound was found. Use a lower discount"
    return ConvergenceError(
        f"A tolerance of {tol:.2g} cannot be proven in float64 at discount "
        f"{solution.model.discount}: {cure}.",
        solution,
    )
