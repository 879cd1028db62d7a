"""The history of a solve: each step's values, and those that it read to get them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, nan

import numpy as np

from ..kernels.arrays import Choices, Floats
from ..learning.losses import Scorer
from ..model import Model
from ..model.policy import Policy
from ..solvers import Method, PolicyIteration, Solution, Step, iterate
from . import pictures, sums
from .history import MOST_FRAMES, Frame, History, Message

_BYTES_PER_STATE = 20  # a value, the one before it, and an action


@dataclass(frozen=True)
class Iterate:
    iteration: int
    solution: Solution
    loss: float = nan
    before: Floats | None = None  # the values of the step before, which need not have been kept
    phase_before: str = "start"
    changed: Choices | None = None  # the states in which an improvement chose another action

    @cached_property
    def delta(self) -> float:
        """The largest change in a value. A `Step`'s own may be that of a backup yet to come."""
        values = self.solution.values
        if self.before is None:
            return nan
        moved = values != self.before
        return float(np.abs(values[moved] - self.before[moved]).max(initial=0))


class Solving(History[Iterate]):
    def __init__(
        self,
        model: Model,
        method: Method | None,
        most_frames: int = MOST_FRAMES,
        scorer: Scorer | None = None,
    ) -> None:
        self._scorer = scorer
        self.method, values = method, model.terminal_values()
        undecided = Policy(model, np.full(len(values), -1, np.int32))
        first = Iterate(0, Solution(model, values, inf, undecided))
        self._first = None if method and method.random_start is not None else first
        super().__init__(model, self._first, _BYTES_PER_STATE * len(values), most_frames)

    def _steps(self) -> Iterator[tuple[str, Callable[[], Iterate]]]:
        previous = None
        for step in iterate(self.model, self.method):
            yield step.phase, partial(self._shot, step, previous)
            previous = step

    def _shot(self, step: Step, previous: Step | None) -> Iterate:
        own = step.iteration, step.solution, self._scorer.loss(step.policy) if self._scorer else nan
        if previous is None:
            before = self._first.solution.values if self._first else None
            return Iterate(*own, before)
        changed = None
        if (previous.phase, step.phase) == ("evaluation", "improvement"):
            changed = np.flatnonzero(step.policy != previous.policy).astype(np.int32)
        return Iterate(*own, previous.values, previous.phase, changed)

    def picture(self, frame: Frame[Iterate]) -> Message:
        shot, last = frame.shot, self.is_last(frame)
        solution = shot.solution
        picture = pictures.common(frame, self.model, solution.values, solution.policy) | {
            "iteration": shot.iteration,
            "delta": shot.delta,
            "loss": shot.loss if self._scorer else None,
            "bound": solution.error_bound,
            "rule": sums.rule(self.method, frame.phase),
            # At the last, a tie may have gone to another action, which is no improvement.
            "changed": None if last else shot.changed,
            "stop": self._stop(frame) if last else None,
        }
        # Any other step's bound may be so loose that all actions would tie within it.
        proven = last and not (self.method and self.method.has_own_stop)
        if pictures.shows_ties(self.model) and (proven or frame.phase == "sweep"):
            picture["ties"] = pictures.bits(replace(solution).ties(None if proven else 0.0))
        return picture

    def curves(self, frames: list[Frame[Iterate]]) -> dict[str, Floats]:
        deltas = [nan if it.phase == "improvement" else it.shot.delta for it in frames]
        bounds = [frame.shot.solution.error_bound for frame in frames]
        losses = {"loss": np.array([frame.shot.loss for frame in frames])} if self._scorer else {}
        return {"delta": np.array(deltas), "bound": np.array(bounds)} | losses

    def policy(self, frame: Frame[Iterate]) -> Choices:
        return frame.shot.solution.policy

    def q_values(self, frame: Frame[Iterate]) -> Floats:
        # A copy, because a solution keeps its Q-values, and the history has no room for them.
        return replace(frame.shot.solution).q_values

    def read(self, frame: Frame[Iterate]) -> Floats | None:
        """The values that the step's last sweep began with."""
        shot = frame.shot
        if shot.before is None or frame.phase != "evaluation":
            return shot.before
        return sums.before_last_sweep(self.method, shot.solution, shot.before, shot.phase_before)

    def answer(self) -> Message | None:
        """The last step's value at the start and its bound, if the solve succeeded."""
        if not self.is_last(frame := self.frames[-1]):
            return None
        solution = frame.shot.solution
        return {"startValue": solution.start_value, "bound": solution.error_bound}

    def values(self) -> Floats | None:
        """The last step's, if the solve succeeded."""
        return self.frames[-1].shot.solution.values if self.is_last(self.frames[-1]) else None

    def _stop(self, frame: Frame[Iterate]) -> str:
        """Why the method stopped."""
        if frame.phase == "sweep" and frame.shot.delta < (getattr(self.method, "theta", 0) or 0):
            return "theta"
        stable = frame.phase == "improvement" and isinstance(self.method, PolicyIteration)
        return "stable" if stable else "proven"
