"""Read the sets of states that users pass."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...kernels.arrays import Mask
from ..base import Model
from ..errors import ModelError
from ..state_functions import called_on


def read_states(model: Model, given: Any, name: str = "states") -> Mask:
    """A mask, from a label, a collection of labels, a mask or a function of a state."""
    count = len(model.states)
    if callable(given):
        return np.fromiter(called_on(name, given, model.states, model.states), bool, count)
    is_one = isinstance(given, str | bytes | dict) or not isinstance(given, Iterable)
    if is_one or (isinstance(given, tuple) and (given in model.states or _is_cell(model, given))):
        given = [given]
    entries = np.asarray(given) if hasattr(given, "dtype") else list(given)
    if _is_mask(entries):
        if np.shape(entries) not in ((count,), getattr(model, "shape", None)):
            raise ModelError(
                f"{name} is a mask of shape {np.shape(entries)}, but the model has {count} states."
            )
        return np.array(entries).ravel()
    mask = np.zeros(count, bool)
    labels = entries if isinstance(entries, list) else np.atleast_1d(entries).tolist()
    numbers = [model.states.number(tuple(it) if isinstance(it, list) else it) for it in labels]
    if len(numbers) == count > 2 and set(labels if model.states.plain else ()) == {0, 1}:
        raise ModelError(
            f"{name} may be a mask of 0s and 1s, or list states 0 and 1. For a mask, use booleans."
        )
    mask[numbers] = True
    return mask


def _is_cell(model: Model, given: tuple[Any, ...]) -> bool:
    """A tuple of plain values is meant as one label where labels are tuples."""
    return bool(given) and isinstance(model.states[0], tuple) and not isinstance(given[0], tuple)


def _is_mask(entries: Any) -> bool:
    if isinstance(entries, np.ndarray):
        return bool(entries.dtype == bool)
    cells = [it for line in entries for it in (line if isinstance(line, list) else [line])]
    return bool(cells) and all(isinstance(cell, bool | np.bool_) for cell in cells)
