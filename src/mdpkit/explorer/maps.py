"""Any other model as the front end draws it: by its layout, as a table of two of its variables,
or else in state order."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..kernels.arrays import Ints
from ..kernels.grid.moves import MOVES
from ..model import Model
from ..model.by_variable import as_one_variable, make_a_table, variables_of
from ..model.layout import Layout
from .history import Message
from .worlds import EXIT, PAYING, PLAIN, WALL

_MOST_LABELS = 20_000
_MOST_CELLS, _MOST_SLICES = 4_000_000, 1000  # the cells of all the slices together


def describe_model(model: Model) -> Message:
    states = model.states
    labelled = not states.plain and len(states) <= _MOST_LABELS
    described = {
        "size": len(states),
        "settings": {"discount": model.discount, "minimize": model.minimize},
        "actions": [*map(_text, model.actions)],
        "actionName": as_one_variable(model.actions).name,
        "labels": [*map(_text, states)] if labelled else None,
    }
    if (layout := model.layout) is not None:
        return described | _map(model, layout)
    return described | _table(model)


def _map(model: Model, layout: Layout) -> Message:
    actions = [
        f"{label}, {move.name}" if move and model.actions.plain else _text(label)
        for label, move in zip(model.actions, layout.moves, strict=True)
    ]
    most = min(_MOST_SLICES, _MOST_CELLS // layout.walls.size)
    others = islice((each for each in layout.slices() if each is not layout), most)
    slices = [_slice(each, each.fixed) for each in (layout, *others)]
    return _board(model, layout, layout.places(np.arange(len(model.states))), slices) | {
        "actions": actions,
        "axes": [*map(_axis, layout.axis_names, layout.ticks())]
        if all(layout.axis_names)
        else None,
        "barriers": layout.barriers.tolist(),
        "names": [(int(cell), name) for cell, name in layout.names.items()],
    }


def _table(model: Model) -> Message:
    """The two variables with the most values make the table, and the others its slices."""
    variables = variables_of(model.states)
    variables.sort(key=lambda variable: -len(variable.values))
    # A screen is wide, so the longer one runs along it.
    axes, others = sorted(variables[:2], key=lambda it: len(it.values)), variables[2:]
    if len(axes) < 2 or not make_a_table(*axes):
        return {}
    shape = len(axes[0].values), len(axes[1].values)
    count = math.prod(len(it.values) for it in others)
    if count > _MOST_SLICES or count * math.prod(shape) > _MOST_CELLS:
        return {}
    places = axes[0].positions * shape[1] + axes[1].positions
    numbers = np.zeros(len(places), np.int64)
    for other in others:
        numbers = numbers * len(other.values) + other.positions
    slices = []
    for number in np.unique(numbers):
        members, states = np.flatnonzero(numbers == number), np.full(shape, -1)
        states.flat[places[members]] = members
        exits = (states >= 0) & model.terminal[states]
        layout = Layout(states < 0, exits, [None] * len(model.actions), states)
        slices.append(
            _slice(layout, {it.name: it.values[it.positions[members[0]]] for it in others})
        )
    return _board(model, layout, places, slices) | {
        "axes": [_axis(it.name, it.values) for it in axes]
    }


def _board(model: Model, layout: Layout, places: Ints, slices: list[Message]) -> Message:
    start = model.start_distribution
    starts = [] if start is None else [*zip(*(it.tolist() for it in start), strict=True)]
    return {
        "size": layout.walls.size,
        "height": layout.shape[0],
        "width": layout.shape[1],
        "directions": [-1 if move is None else MOVES.index(move) for move in layout.moves],
        "places": places.astype(np.int32),
        "slices": slices,
        "starts": starts,
    }


def _slice(layout: Layout, fixed: Mapping[str, Any]) -> Message:
    kinds = np.select(
        [layout.walls, layout.exits, layout.special_floor], [WALL, EXIT, PAYING], PLAIN
    )
    return {
        "name": ", ".join(f"{name} = {_text(value)}" for name, value in fixed.items()),
        "states": layout.states_in(np.arange(kinds.size)).astype(np.int32),
        "kinds": kinds.astype(np.uint8),
        "rewards": None if layout.rewards is None else layout.rewards.astype(float),
        "vacant": layout.vacant.astype(np.uint8),
    }


def _axis(name: str, values: Iterable[Any]) -> Message:
    return {"name": name, "ticks": [*map(_text, values)]}


def _text(label: Any) -> str:
    """Without a named tuple's class and field names, or a float's noise."""
    if isinstance(label, tuple):
        return f"({', '.join(map(_text, label))})"
    return f"{label:.12g}" if isinstance(label, float) else str(label)
