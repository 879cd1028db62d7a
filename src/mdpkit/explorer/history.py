"""Record the steps of a method, a little at a time and in bounded memory."""

import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from math import inf
from typing import Any, Generic, NamedTuple, TypeVar

from ..kernels.arrays import Choices, Floats
from ..model import Model
from ..solvers import ConvergenceError, UnboundedError

MEMORY, MOST_FRAMES = 96 << 20, 2000
_FEWEST_FRAMES = 8
# The other half of a round is the step after an evaluation, or before an improvement.
_PARTNER = {"evaluation": 1, "improvement": -1}

Message = dict[str, Any]
Shot = TypeVar("Shot")


class Frame(NamedTuple, Generic[Shot]):
    number: int  # 0 before the first step
    phase: str
    shot: Shot


class History(ABC, Generic[Shot]):
    """If the steps outgrow `most_frames` or `MEMORY`, it keeps the first few, the last, the
    `pinned` one and every `stride`th, each with the other half of its round.

    Strides are powers of two, so two histories always have steps in common.
    """

    def __init__(
        self, model: Model, first: Shot | None, frame_bytes: int, most_frames: int
    ) -> None:
        self.model = model
        self.capacity = max(min(MEMORY // frame_bytes, most_frames), _FEWEST_FRAMES)
        self.frames = [] if first is None else [Frame(0, "start", first)]
        self.stride, self.taken = 1, 0
        self.pinned: float = inf  # the step that a page is showing
        self.finished = False
        self.error: ConvergenceError | UnboundedError | None = None
        self._recording = self._record()

    @abstractmethod
    def _steps(self) -> Iterator[tuple[str, Callable[[], Shot]]]:
        """Each step's phase, and a way to take its shot, which holds until the next step."""

    @abstractmethod
    def picture(self, frame: Frame[Shot]) -> Message:
        """What a board and its figures show."""

    @abstractmethod
    def curves(self, frames: list[Frame[Shot]]) -> dict[str, Floats]:
        """What the chart shows, by name."""

    @abstractmethod
    def policy(self, frame: Frame[Shot]) -> Choices: ...

    @abstractmethod
    def q_values(self, frame: Frame[Shot]) -> Floats: ...

    def advance(self, seconds: float = inf, wanted: Callable[[], bool] = lambda: True) -> None:
        """Take steps until the method ends, the time is up or it is no longer `wanted`."""
        deadline = time.perf_counter() + seconds
        while not self.finished and wanted() and time.perf_counter() < deadline:
            next(self._recording, None)

    def at(self, number: float) -> Frame[Shot]:
        """The latest step that was kept as far as `number`."""
        frames = self.frames
        return frames[max(bisect_right(frames, number, key=lambda frame: frame.number) - 1, 0)]

    def is_last(self, frame: Frame[Shot]) -> bool:
        return self.finished and self.error is None and frame is self.frames[-1]

    def _record(self) -> Iterator[None]:
        shoot = None
        try:
            for phase, shoot in self._steps():
                self.taken += 1
                if self._keeps(self.taken, phase):
                    self.frames.append(Frame(self.taken, phase, shoot()))
                while len(self.frames) > self.capacity:
                    self.stride *= 2
                    self.frames = [it for it in self.frames if self._keeps(it.number, it.phase)]
                yield
        except (ConvergenceError, UnboundedError) as error:
            self.error = error
        if shoot is not None and self.frames[-1].number != self.taken:
            self.frames.append(Frame(self.taken, phase, shoot()))
        self.finished = True

    def _keeps(self, number: int, phase: str) -> bool:
        return phase == "reduction" or any(
            each <= self.capacity // 8 or each % self.stride == 0 or each == self.pinned
            for each in (number, number + _PARTNER.get(phase, 0))
        )
