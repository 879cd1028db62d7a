"""One step of a solve, as the user sees it."""

from functools import cached_property
from typing import Any

from ..kernels.arrays import Choices, Floats, frozen
from .criterion import Criterion, Record, Snapshot
from .method import Trial


class Step:
    """One step of a method. Its arrays are made when first read, and are then safe to keep.

    Attributes:
        phase: What the step did, such as "sweep", "evaluation" or "improvement".
        iteration: The sweep or round that it belongs to, from 1.
        delta: The largest change in a value, or for an improvement, in a backup of the values.
    """

    def __init__(self, criterion: Criterion[Any], trial: Trial, record: Record, proof: Any) -> None:
        self.phase, self.iteration, self.delta = trial.phase, record.iterations, float(trial.delta)
        self._criterion, self._trial, self._record, self._proof = criterion, trial, record, proof

    @cached_property
    def values(self) -> Floats:
        """Shape (states,)."""
        return frozen(self._criterion.values(self._trial, self._prove))

    @cached_property
    def policy(self) -> Choices:
        """An action for each state. With a horizon, it is the one to take first."""
        with self._criterion.problem.model.watched():
            return frozen(self._criterion.policy(self._trial, self._prove))

    @property
    def error_bound(self) -> float:
        """The promise holds for this step's `values` and `policy`, with this bound."""
        return float(self._prove().bound)

    @cached_property
    def solution(self) -> Any:
        """This step as its criterion's kind of `Optimum`, for its labels, Q-values and ties."""
        proof = self._prove()
        return self._criterion.result(self.values, self.policy, self._trial, proof, self._record)

    @property
    def inner_values(self) -> Floats:
        """The values as the method holds them, before they are put in the user's terms."""
        return self._trial.values

    def snapshot(self) -> Snapshot:
        """What a checkpoint needs to go on from here."""
        return self._criterion.snapshot(self._trial, self._proof)

    def _prove(self) -> Any:
        if self._proof is None:
            with self._criterion.problem.model.watched():
                proof = self._criterion.prove(self._trial)
            self._proof = proof
        return self._proof

    def __repr__(self) -> str:
        return f"<Step: {self.phase} {self.iteration}, delta {self.delta:.3g}>"
