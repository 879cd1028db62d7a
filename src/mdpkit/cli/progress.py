"""Turn the steps of a solve into the progress that a bar shows."""

import math
import sys
import time
from collections.abc import Callable

from ..solvers import Step
from ..solvers.tolerance import bound_text
from ..views.progress import QUIET_SECONDS

_REFRESH_SECONDS = 0.25
# Reading a step's bound costs a backup or more, which may take this share of the time.
_WATCHING_SHARE = 0.05


class BoundTracker:
    """Takes a method's steps, and reports how far the bound has fallen towards `goal`."""

    def __init__(self, goal: float, report: Callable[[str, float | None], None]) -> None:
        self._goal, self._report = goal, report
        self._worst = goal
        self._due = time.perf_counter() + QUIET_SECONDS if sys.stderr.isatty() else math.inf

    def __call__(self, step: Step) -> None:
        began = time.perf_counter()
        if began < self._due:
            return
        reached = step.error_bound
        now = time.perf_counter()
        self._due = now + max(_REFRESH_SECONDS, (now - began) / _WATCHING_SHARE)
        self._report(f"error bound {bound_text(reached)}", self._share(reached))

    def _share(self, reached: float) -> float | None:
        """Bounds fall geometrically, so the bar counts digits."""
        if reached == math.inf:
            return None
        if reached <= self._goal:
            return 1.0
        self._worst = max(self._worst, reached)
        return math.log(self._worst / reached) / math.log(self._worst / self._goal)


class HorizonTracker:
    """Takes the steps of backward induction, and reports how many of all `steps` are planned."""

    def __init__(self, steps: int, report: Callable[[str, float | None], None]) -> None:
        self._steps, self._report, self._due = steps, report, 0.0

    def __call__(self, step: Step) -> None:
        if (now := time.perf_counter()) >= self._due:
            self._due = now + _REFRESH_SECONDS
            self._report(
                f"{step.iteration:,} of {self._steps:,} steps", step.iteration / self._steps
            )
