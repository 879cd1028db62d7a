"""Read the values that users pass."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kernels.arrays import Floats
from .base import Model
from .errors import ModelError
from .inputs import held


def read_values(model: Model, given: Any, name: str = "values") -> Floats:
    """One number a state, from a solution, an array, a single number or a dict by label."""
    count = len(model.states)
    if isinstance(given, Mapping):
        values = np.zeros(count)
        values[[model.states.number(state) for state in given]] = held(name, [*given.values()])
    else:
        inner = getattr(given, "values", given)
        values = held(name, given if callable(inner) else inner)
        values = np.full(count, values) if values.ndim == 0 else values.ravel()
    if len(values) != count:
        raise ModelError(f"{name} has {len(values)} entries, but the model has {count} states.")
    if np.isnan(values).any():
        raise ModelError(
            f"{name} is NaN at state {model.states[int(np.isnan(values).argmax())]!r}."
        )
    return values
