"""One version of a world, and the one or two methods that a page is showing on it."""

import threading
from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np

from ..learning import LEARNERS
from ..model import Model, ModelError
from ..solvers import ConvergenceError, UnboundedError
from . import pictures, walks
from .history import History, Message
from .methods import QUICK_STATES, history_for
from .solving import Solving

MOST_STATES_IN_VIEWS = 100_000

# Seconds of recording before the first reply, which a moving slider waits for, and between others.
_FIRST_SLICE, _LATER_SLICES = 0.015, 0.08


class StaleError(Exception):
    """A newer edit has made this work pointless."""


class Lane:
    """A method's history, and the proven optimum, which stands in for its end until it has one."""

    def __init__(self, model: Model, asked: Message, *, scored: bool) -> None:
        self.model = model.replace(discount=asked["discount"])
        self.optimum = Solving(self.model, None, most_frames=0)
        self.history: History[Any] = self.optimum  # and so it stays, if there is no optimum
        self._chosen = partial(history_for, self.model, asked, scored=scored)

    def begin(self, seconds: float, wanted: Callable[[], bool]) -> None:
        self.optimum.advance(inf, wanted)
        if isinstance(self.optimum.error, UnboundedError) or not wanted():
            return
        try:
            self.history = self._chosen()
        except ConvergenceError:  # a loss needs the optimum
            return
        self.history.pinned = self.optimum.pinned
        if len(self.model.states) <= QUICK_STATES:
            self.history.advance(seconds, wanted)

    def picture(self, number: float, view: str = "values") -> Message:
        history = self._showing(number)
        frame = history.at(number)
        picture = history.picture(frame) | {"standIn": history is not self.history}
        if len(self.model.states) <= MOST_STATES_IN_VIEWS:
            picture |= pictures.view(history, frame, view)
        return picture

    def read(self, number: float) -> Message:
        history = self.history
        return {"read": history.read(history.at(number)) if isinstance(history, Solving) else None}

    def optimal_value(self, state: int) -> float:
        values = self.optimum.values()
        return nan if values is None else float(values[state])

    def walk(self, number: float, state: int | None) -> Message:
        history = self._showing(number)
        policy = history.policy(history.at(number))
        return walks.walk(self.model, policy, np.random.default_rng(), state)

    def report(self, *, with_end: bool) -> Message:
        report = pictures.progress(self.history) | {
            "problem": pictures.problem(self._showing(inf)),
            "optimum": self.optimum.answer(),
        }
        return report | {"end": self.picture(inf)} if with_end else report

    def _showing(self, number: float) -> History[Any]:
        """The history that has step `number`, where infinity is the end."""
        return self.optimum if number == inf and not self.history.finished else self.history


class Run:
    def __init__(self, ticket: int, model: Model, lanes: list[Message]) -> None:
        if len(lanes) not in (1, 2):
            raise ModelError(f"The explorer shows one solve or races two, not {len(lanes)}.")
        self.ticket, self.model = ticket, model
        learning = any(asked["method"] in LEARNERS for asked in lanes)
        self.lanes = [Lane(model, asked, scored=learning) for asked in lanes]
        self.wanted = True
        self._stepping = threading.Lock()

    def pin(self, number: float) -> None:
        """Keep this step, however the histories are thinned."""
        for lane in self.lanes:
            lane.history.pinned = float(number)

    def begin(self) -> Message:
        with self._stepping:
            for lane in self.lanes:
                lane.begin(_FIRST_SLICE / len(self.lanes), lambda: self.wanted)
            return self._report(self.lanes) | {"endless": walks.why_endless(self.model)}

    def advance(self) -> Message:
        with self._stepping:
            running = [lane for lane in self.lanes if not lane.history.finished]
            for lane in running:
                lane.history.advance(_LATER_SLICES / len(running), lambda: self.wanted)
            return self._report([lane for lane in running if lane.history.finished])

    def _report(self, with_new_end: list[Lane]) -> Message:
        if not self.wanted:
            raise StaleError
        return {"lanes": [lane.report(with_end=lane in with_new_end) for lane in self.lanes]}
