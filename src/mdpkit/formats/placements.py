"""The map that `on_grid` gave a model, as JSON."""

import json
from typing import Any

import numpy as np

from ..kernels.arrays import Ints, frozen
from ..kernels.grid.moves import MOVES
from ..model import MDP, Model, ModelError
from ..model.by_variable import LabelVariable
from ..model.placed.placement import Placement, read_shape
from ..model.tabular.columns import Columns
from ..model.tabular.header import MAP_COLUMN
from . import names

_MOVES = {None: None} | {move.name: move for move in MOVES}


def pack(model: Model) -> dict[str, Any] | None:
    """What need not be said is left out, such as cells that are the states' own numbers."""
    if (placement := model.placement) is None:
        return None
    own_numbers = np.array_equal(placement.cells, np.arange(len(model.states)))
    packed = {
        "shape": placement.shape,
        "cells": None if own_numbers else placement.cells.tolist(),
        "moves": [move and move.name for move in placement.moves or ()],
        "variables": [
            [name, len(values), names.pack(values, exactly=True), positions.tolist()]
            for name, values, positions in placement.variables or ()
        ],
        "barriers": placement.barriers.tolist(),
        "names": [*placement.names.items()],
        "action_names": [*placement.action_names.items()],
    }
    return {key: each for key, each in packed.items() if each}


def unpack(stored: Any, states: int, actions: int) -> Placement:
    """The inverse of `pack`, for a model with so many states and actions."""
    try:
        height, width = shape = read_shape(stored["shape"])
        cells = stored.get("cells", range(states))
        moves = [_MOVES[name] for name in stored["moves"]] if "moves" in stored else None
        if moves is not None and len(moves) != actions:
            raise ValueError
        variables = [
            LabelVariable(name, names.unpack(name, values, count), _numbers(at, (states,), count))
            for name, count, values, at in stored.get("variables", ())
        ]
        return Placement(
            shape,
            _numbers(cells, (states,), height * width, -1),
            moves,
            variables or None,
            _numbers(stored.get("barriers", ()), (-1, 2), height * width),
            {int(cell): str(name) for cell, name in stored.get("names", ())},
            {int(action): str(name) for action, name in stored.get("action_names", ())},
        )
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise ModelError("The file is damaged: its map does not fit its states.") from None


def on_saved_map(model: MDP, cells: Columns) -> MDP:
    for role in (each for each in cells.header.spare if cells.header.name(each) == MAP_COLUMN):
        try:
            stored = json.loads(cells.first_text(role))
            return model.placed(unpack(stored, len(model.states), len(model.actions)))
        except (ValueError, RecursionError):
            raise ModelError(
                f"The map in the column {MAP_COLUMN} no longer fits the table. Remove the column."
            ) from None
    return model


def _numbers(listed: Any, shape: tuple[int, ...], stop: int, least: int = 0) -> Ints:
    numbers = np.array(listed, np.int64).reshape(shape)
    if not np.all((least <= numbers) & (numbers < stop)):
        raise ValueError
    return frozen(numbers)
