"""Record the steps of a solve, a little at a time and in bounded memory."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from math import inf, nan
from typing import NamedTuple

import numpy as np

from ..model import Model
from ..model.policy import Policy
from ..solvers import ConvergenceError, Method, Solution, Step, UnboundedError, iterate

MEMORY = 96 << 20
_BYTES_PER_STATE = 12  # a value and an action
_FEWEST_FRAMES = 8


class Frame(NamedTuple):
    number: int  # 0 before the first step
    phase: str
    iteration: int
    delta: float
    solution: Solution

    @classmethod
    def of(cls, number: int, step: Step) -> "Frame":
        return cls(number, step.phase, step.iteration, step.delta, step.solution)


class History:
    """A solve's steps. If they outgrow `most_frames` or `MEMORY`, it keeps the first few, the
    last, a reduction and every `stride`th iteration. An evaluation stays with its improvement."""

    def __init__(self, model: Model, method: Method | None, most_frames: int = 2000) -> None:
        self.model, self.method = model, method
        fitting = MEMORY // (_BYTES_PER_STATE * len(model.states))
        self.capacity = max(min(fitting, most_frames), _FEWEST_FRAMES)
        self.frames = [] if method and method.random_start is not None else [_first_frame(model)]
        self.stride, self.taken = 1, 0
        self.finished = False
        self.error: ConvergenceError | UnboundedError | None = None
        self._recording = self._record()

    def advance(self, seconds: float = inf, wanted: Callable[[], bool] = lambda: True) -> None:
        """Take steps until the solve ends, the time is up or it is no longer `wanted`."""
        deadline = time.perf_counter() + seconds
        while not self.finished and wanted() and time.perf_counter() < deadline:
            next(self._recording, None)

    def up_to(self, number: float) -> list[Frame]:
        """The frames that were kept as far as step `number`."""
        frames = self.frames
        return frames[: max(bisect_right(frames, number, key=lambda frame: frame.number), 1)]

    def _record(self) -> Iterator[None]:
        step = None
        try:
            for step in iterate(self.model, self.method):
                self.taken += 1
                if self._keeps(step):
                    self.frames.append(Frame.of(self.taken, step))
                while len(self.frames) >= self.capacity:
                    self.stride *= 2
                    self.frames = [each for each in self.frames if self._keeps(each)]
                yield
        except (ConvergenceError, UnboundedError) as error:
            self.error = error
        if step is not None and self.frames[-1].number != self.taken:
            self.frames.append(Frame.of(self.taken, step))
        self.finished = True

    def _keeps(self, step: Step | Frame) -> bool:
        is_early = step.iteration <= self.capacity // 8
        return is_early or step.iteration % self.stride == 0 or step.phase == "reduction"


def _first_frame(model: Model) -> Frame:
    values = model.terminal_values()
    undecided = np.full(len(values), -1, np.int32)
    return Frame(0, "start", 0, nan, Solution(model, values, inf, Policy(model, undecided)))
