"""Read the values that users pass."""

import math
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


def read_q_values(model: Model, given: Any) -> Floats:
    """From a table, or a dict by (state, action), or by state with a row or a dict of actions.

    What a dict leaves out is 0, and an unavailable action gets the worst infinity.
    """
    shape = len(model.states), len(model.actions)
    table = _q_table(model, given) if isinstance(given, Mapping) else held("Q", given)
    on_map = model.layout.shape if model.layout else getattr(model, "shape", ())
    if table.size != math.prod(shape) or table.shape not in (shape, (*on_map, shape[1])):
        raise ModelError(f"Q has shape {table.shape}, but must have {shape}: states by actions.")
    return np.where(model.pairs.available(), table.reshape(shape), -model.sign * np.inf)


def _q_table(model: Model, given: Mapping[Any, Any]) -> Floats:
    table = np.zeros((len(model.states), len(model.actions)))
    for key, entry in given.items():
        if np.ndim(entry):
            if np.shape(entry) != table.shape[1:]:
                raise ModelError(f"Q[{key!r}] must have a number for each of the actions.")
            table[model.states.number(key)] = held("Q", entry)
            continue
        if not isinstance(entry, Mapping):
            if not isinstance(key, tuple) or len(key) != 2:
                raise ModelError(f"Q[{key!r}] is one number, so its key must be (state, action).")
            key, entry = key[0], {key[1]: entry}
        for label, worth in entry.items():
            if not 0 <= (action := model.action_number(label)) < len(model.actions):
                raise ModelError(f"There is no action {label!r}. {model.actions.hint(label)}")
            table[model.states.number(key), action] = held("Q", worth)
    return table
