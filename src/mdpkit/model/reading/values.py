"""Read the values that users pass."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Floats
from ..arrows import pointing
from ..base import Model
from ..errors import ModelError
from ..inputs import held


def by_state(model: Model, array: NDArray[Any]) -> NDArray[Any]:
    """An array in the shape of the model's map, put in the order of its states. Others stay."""
    own = (len(model.states), len(model.actions)), getattr(model, "shape", None)
    if array.ndim < 2 or array.shape[:2] in own or (layout := model.layout) is None:
        return array
    if array.shape[:2] != layout.shape or layout.fixed:
        return array
    cells = layout.places(np.arange(len(model.states)))
    ordered = array.reshape(-1, *array.shape[2:])[cells]
    ordered[cells < 0] = 0
    return ordered


def read_values(model: Model, given: Any, name: str = "values") -> Floats:
    """One number a state, from a solution, an array, a single number or a dict by label."""
    count = len(model.states)
    if isinstance(given, Mapping):
        values = np.zeros(count)
        values[[model.states.number(state) for state in given]] = held(name, [*given.values()])
    else:
        inner = getattr(given, "values", given)
        values = held(name, given if callable(inner) else inner)
        values = np.full(count, values) if values.ndim == 0 else by_state(model, values).ravel()
    if len(values) != count:
        raise ModelError(f"{name} has {len(values)} entries, but the model has {count} states.")
    if not np.count_nonzero(np.isnan(values)):
        return values
    if layout := model.layout:
        values = values.copy()
        values[layout.wall_states] = 0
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
    table = by_state(model, table)
    if table.shape not in (shape, (*getattr(model, "shape", shape[:1]), shape[1])):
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
            if isinstance(label, str) and label not in model.actions and model.layout:
                meant = pointing(model.layout, model.actions, label)
                label = meant[0] if len(meant) == 1 else label
            if not 0 <= (action := model.action_number(label)) < len(model.actions):
                raise ModelError(f"There is no action {label!r}. {model.actions.hint(label)}")
            table[model.states.number(key), action] = held("Q", worth)
    return table
