"""One step of a solve, as the user sees it."""

from functools import cached_property
from math import inf
from typing import NamedTuple

from ..kernels.arrays import Choices, Floats, frozen
from .method import Search, Trial
from .problem import Problem
from .proof.bound import ANY_BOUND, Proof, prove
from .solution import Solution

# Up to this many transitions, a step is worth a slow proof where the quick ones find no bound.
_CHEAP = 100_000


class Record(NamedTuple):
    """How a step came about."""

    method: str
    reason: str
    iterations: int
    seconds: float


class Step:
    """One step of a method. Its arrays are made when first read, and are then safe to keep.

    Attributes:
        phase: What the step did, such as "sweep", "evaluation" or "improvement".
        iteration: The sweep or round that it belongs to, from 1.
        delta: The largest change in a value, or for an improvement, in a backup of the values.
    """

    def __init__(
        self, problem: Problem, search: Search, trial: Trial, record: Record, proof: Proof | None
    ) -> None:
        self.phase, self.iteration, self.delta = trial.phase, record.iterations, float(trial.delta)
        self._problem, self._search, self._trial = problem, search, trial
        self._record, self._proof = record, proof

    @cached_property
    def values(self) -> Floats:
        return frozen(self._problem.user_values(self._trial.values))

    @cached_property
    def policy(self) -> Choices:
        choices = self._trial.choices if self._proof is None else self._proof.choices
        return frozen(
            self._problem.user_policy(self._prove().choices if choices is None else choices)
        )

    @property
    def error_bound(self) -> float:
        """The promise holds for this step's `values` and `policy`, with this bound."""
        return self._prove().bound

    @cached_property
    def solution(self) -> Solution:
        """This step as a `Solution`, for its labels, Q-values and ties."""
        model = self._problem.model
        return Solution(model, self.values, self.error_bound, *self._record, policy=self.policy)

    def _prove(self) -> Proof:
        if self._proof is None:
            operator = self._problem.operator
            values, choices = self._trial.values, self._trial.choices
            if choices is None:
                known = self._search.known_backup(values)
                backup = known or operator.backup(values, with_values=False)
            else:
                backup = operator.backup(values, inf, choices, with_values=False)
            enough = ANY_BOUND if operator.work < _CHEAP else inf
            self._proof = prove(
                operator, values, backup, enough=enough, keep_choices=choices is not None
            )
        return self._proof

    def __repr__(self) -> str:
        return f"<Step: {self.phase} {self.iteration}, delta {self.delta:.3g}>"
