"""Tell when a method is getting nowhere."""

from math import inf

from .method import Trial
from .operators import Operator
from .tuning import FAILED_CHECK_LIMIT, STALL_SHARE, STALL_STEPS


class StallWatch:
    """`idle_limit` is the most steps in a row that may bring no smaller delta."""

    def __init__(self, operator: Operator, step_limit: int) -> None:
        self.idle_limit = inf
        self._operator, self._steps_left, self._failures = operator, step_limit, 0
        self._smallest, self._idle = inf, 0

    def has_stalled(self, trial: Trial, *, failed: bool = False) -> bool:
        """Call this once for each trial. `failed` says that it did not pass a check."""
        self._steps_left -= 1
        self._failures += failed
        self._idle = 0 if trial.delta < self._smallest else self._idle + 1
        self._smallest = min(self._smallest, trial.delta)
        if self._steps_left < 0 or self._failures > FAILED_CHECK_LIMIT or not trial.delta < inf:
            return True
        if self._idle and self._idle % STALL_STEPS == 0:
            nearly = self._smallest <= STALL_SHARE * self._operator.magnitude(trial.values)
            return nearly or self._idle > self.idle_limit
        return False
