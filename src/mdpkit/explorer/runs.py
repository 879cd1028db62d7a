"""One version of a world, and the one or two solves of it that a page is showing."""

import threading
from collections.abc import Callable
from math import inf
from typing import Any

from ..model import GridWorld, ModelError
from ..model.errors import suggestion
from ..solvers import Method, ModifiedPolicyIteration, PolicyIteration, ValueIteration
from . import pictures
from .history import History

METHODS: dict[str, Callable[[float], Method]] = {
    "value": lambda theta: ValueIteration(theta=theta),
    "value-in-place": lambda theta: ValueIteration(in_place=True, theta=theta),
    "policy": lambda theta: PolicyIteration(),
    "policy-by-sweeps": lambda theta: PolicyIteration(theta=theta),
    "modified": lambda theta: ModifiedPolicyIteration(),
}

# Seconds of recording before the first reply, which a moving slider waits for, and between others.
_FIRST_SLICE, _LATER_SLICES = 0.015, 0.08
# On a larger world, one step could outlast the first slice.
_QUICK_CELLS = 10_000


class StaleError(Exception):
    """A newer edit has made this work pointless."""


class Lane:
    """A method's history. Until that is complete, the quickest method's answer stands in."""

    def __init__(self, world: GridWorld, asked: dict[str, Any]) -> None:
        name = asked["method"]
        if name not in METHODS:
            raise ModelError(f"There is no method {name!r}. {suggestion(name, METHODS)}")
        if name == "policy-by-sweeps" and len(world.states) > _QUICK_CELLS:
            raise ModelError(
                f"Evaluating by sweeps can take minutes a step on more than {_QUICK_CELLS:,} "
                "cells. Choose another method, or make the world smaller."
            )
        self.world = world.replace(discount=asked["discount"])
        self.history = History(self.world, METHODS[name](asked["theta"]))
        self._quickest = History(self.world, None, most_frames=0)

    def begin(self, seconds: float, wanted: Callable[[], bool]) -> None:
        if len(self.world.states) <= _QUICK_CELLS:
            self.history.advance(seconds, wanted)
        if not self.history.finished:
            self._quickest.advance(inf, wanted)

    def showing(self, number: float) -> History:
        """The history that has step `number`, where infinity is the end."""
        waiting = number == inf and not self.history.finished
        return self._quickest if waiting else self.history

    def picture(self, number: float) -> dict[str, Any]:
        history = self.showing(number)
        return pictures.picture_at(history, number) | {"standIn": history is self._quickest}

    def report(self, *, with_end: bool) -> dict[str, Any]:
        report = pictures.progress(self.history)
        report["problem"] = pictures.problem(self.showing(inf))
        return report | {"end": self.picture(inf)} if with_end else report


class Run:
    def __init__(self, ticket: int, world: GridWorld, lanes: list[dict[str, Any]]) -> None:
        if len(lanes) not in (1, 2):
            raise ModelError(f"The explorer shows one solve or races two, not {len(lanes)}.")
        self.ticket, self.world = ticket, world
        self.lanes = [Lane(world, asked) for asked in lanes]
        self.wanted = True
        self._stepping = threading.Lock()

    def begin(self) -> dict[str, Any]:
        with self._stepping:
            for lane in self.lanes:
                lane.begin(_FIRST_SLICE / len(self.lanes), lambda: self.wanted)
            return self._report(self.lanes)

    def advance(self) -> dict[str, Any]:
        with self._stepping:
            running = [lane for lane in self.lanes if not lane.history.finished]
            for lane in running:
                lane.history.advance(_LATER_SLICES / len(running), lambda: self.wanted)
            return self._report([lane for lane in running if lane.history.finished])

    def _report(self, with_new_end: list[Lane]) -> dict[str, Any]:
        if not self.wanted:
            raise StaleError
        return {"lanes": [lane.report(with_end=lane in with_new_end) for lane in self.lanes]}
