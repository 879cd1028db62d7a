"""What the driver needs of a criterion: to reduce a model, prove a trial and lift the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from numpy.typing import NDArray

from ..kernels.arrays import Choices, Floats
from .method import Method, Search, Trial
from .proof.problem import Problem
from .results import Optimum

# What a checkpoint holds. Every criterion's has "values", one for each of the model's states.
Snapshot = Mapping[str, NDArray[Any]]


class Bounded(Protocol):
    @property
    def bound(self) -> float: ...


P = TypeVar("P", bound=Bounded)


class Check(NamedTuple, Generic[P]):
    """What a criterion makes of a trial as it arrives."""

    proof: P | None = None  # None if the trial is not worth proving yet
    done: bool = False  # it is the answer
    stalled: bool = False  # this method will get no further


class Record(NamedTuple):
    """How a step came about."""

    method: str
    reason: str
    iterations: int
    seconds: float


class Criterion(ABC, Generic[P]):
    """A question about one model, and the method that is at work on it.

    `P` is its kind of proof.
    """

    problem: Problem
    method: Method
    search: Search

    @abstractmethod
    def check(self, trial: Trial) -> Check[P]:
        """Called once for each trial, in order."""

    @abstractmethod
    def prove(self, trial: Trial) -> P:
        """A quick proof for a trial that `check` left without one."""

    def values(self, trial: Trial, proof: Callable[[], P]) -> Floats:
        """The trial's values in the user's terms. Calling `proof` may cost a backup or more."""
        return self.problem.user_values(trial.values)

    @abstractmethod
    def policy(self, trial: Trial, proof: Callable[[], P]) -> Choices:
        """Likewise, an action for each state."""

    @abstractmethod
    def result(
        self, values: Floats, policy: Choices, trial: Trial, proof: P, record: Record
    ) -> Optimum:
        """The trial as a result, given what the two calls above returned."""

    def snapshot(self, trial: Trial, proof: P | None) -> Snapshot:
        """What another process needs to go on from this trial."""
        return {"values": self.problem.user_values(trial.values)}

    def successor(self, trial: Trial) -> "Criterion[P] | None":
        """A stronger attempt that goes on from the last trial, if there is one."""
        return None

    @abstractmethod
    def failure(self, best: Optimum) -> str:
        """Why the best result is not good enough, and the cure."""

    def choice(self) -> tuple[str, str]:
        """The method at work, and why."""
        return self.search.choice or (self.method.name, "it was asked for")
