"""Limits on a model's measures."""

from collections.abc import Mapping
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ..base import Model
from ..errors import ModelError
from ..inputs import number


class Limit(NamedTuple):
    """A side that is open is infinite."""

    low: float
    high: float

    def text(self, name: str) -> str:
        if self.low == self.high:
            return f"{name} = {self.low:g}"
        if self.high == inf:
            return f"{name} >= {self.low:g}"
        above = f"{self.low:g} <= " if self.low > -inf else ""
        return f"{above}{name} <= {self.high:g}"


def read_limits(model: Model, given: Any) -> dict[str, Limit]:
    """From a dict of the measures' names and pairs (low, high), where None is an open side."""
    if not isinstance(given, Mapping):
        raise ModelError(f'Give the limits as a dict like {{"cost": (None, 5)}}, not {given!r}.')
    for name in given:
        model.measure(name)
    return {name: read_limit(name, sides) for name, sides in given.items()}


def read_limit(name: str, sides: Any) -> Limit:
    is_list = isinstance(sides, tuple | list) or (isinstance(sides, np.ndarray) and sides.ndim == 1)
    if not is_list or len(sides) != 2:
        shown = 5 if is_list else sides
        raise ModelError(
            f"The limit on {name!r} must be a pair (low, high), not {sides!r}. Write "
            f"(None, {shown}) for at most {shown}, or ({shown}, None) for at least."
        )
    low, high = (
        far if side is None or side == far else number(f"The {word} limit on {name!r}", side)
        for side, far, word in zip(sides, (-inf, inf), ("lower", "upper"), strict=True)
    )
    if low > high:
        raise ModelError(f"The lower limit on {name!r}, {low:g}, is above the upper, {high:g}.")
    return Limit(low, high)
