"""Read any model one range of states at a time, and choose the ranges."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..base import Model
from ..rows import Rows
from .lazy import LazyModel, balanced_cuts, blocks_of


def cuts_for(model: Model, parts: int) -> list[int]:
    """Boundaries that split the states into ranges with about as many transitions each."""
    if isinstance(model, LazyModel):
        return model.cuts(parts)
    return balanced_cuts(model.transitions_before, len(model.states), parts)


def read_blocks(model: Model, first: int, stop: int) -> Iterator[tuple[int, Rows]]:
    """The blocks of states `first` to `stop`, each after the number of its first state.

    They hold only what solving needs: an outcome that says `done` leads one past the last state.
    """
    count = len(model.states)
    for begin, rows in blocks_of(model, first, stop):
        targets = rows.targets if rows.done is None else np.where(rows.done, count, rows.targets)
        yield begin, replace(rows, targets=targets, done=None, outcome_rewards=None)
