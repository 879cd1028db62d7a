"""Step sizes and rates of exploration, which may change as learning goes on."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..kernels.arrays import Floats, frozen
from ..model.errors import ModelError
from ..model.inputs import number, takes

# A number; a first and a last, with a straight line between; or a function of the episode.
Schedule: TypeAlias = float | Sequence[float] | Callable[[int], float]

_BY_VISITS = re.compile(r"1/n(?:(?:\^|\*\*)(\d*\.?\d+))?")


def by_episode(name: str, schedule: Any, episodes: int) -> Floats:
    """Its value in each episode, of which the first is 0."""
    if callable(schedule):
        if not takes(schedule, 1):
            raise ModelError(f"As a function, {name} takes just the episode's number.")
        try:
            values = [number(f"{name}({at})", schedule(at), 0, 1) for at in range(episodes)]
        except ZeroDivisionError:
            raise ModelError(f"{name} divides by zero. Episodes are counted from 0.") from None
        return frozen(np.array(values, float))
    if isinstance(schedule, list | tuple) and len(schedule) == 2:
        first, last = (number(name, each, 0, 1) for each in schedule)
        return frozen(np.linspace(first, last, episodes))
    if isinstance(schedule, str) or np.ndim(schedule):
        by_visits = ' It may also be "1/n" or "1/n^0.7".' if name == "alpha" else ""
        raise ModelError(
            f"{name} must be a number from 0 to 1, a pair such as (1, 0.1) to fall between, or a "
            f"function of the episode.{by_visits}"
        )
    return frozen(np.full(episodes, number(name, schedule, 0, 1)))


def step_sizes(alpha: Any, episodes: int) -> tuple[Floats, float]:
    """Each episode's, and the power of a pair's number of updates that divides it."""
    if isinstance(alpha, str) and (found := _BY_VISITS.fullmatch(alpha.replace(" ", ""))):
        return by_episode("alpha", 1, episodes), number("n's power", float(found[1] or 1), 0, 1)
    return by_episode("alpha", alpha, episodes), 0.0
