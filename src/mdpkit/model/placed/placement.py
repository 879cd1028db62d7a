"""Where the states of any model lie, as `Model.on_grid` was told."""

import operator
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...kernels.arrays import Ints, Mask, frozen
from ...kernels.grid.moves import MOVES, Move
from ..by_variable import LabelVariable
from ..errors import ModelError, suggestion
from ..inputs import takes
from ..labels import Labels
from ..memory import ensure_grid_fits
from ..state_functions import called_on

_BY_NAME = {name: move for move in MOVES for name in (move.name, move.arrow)}
BY_STEP = {(move.down, move.right): move for move in MOVES}


@dataclass(frozen=True, eq=False)
class Placement:
    shape: tuple[int, int]
    cells: Ints  # each state's, or -1
    moves: list[Move | None] | None = None  # None if the transitions are to tell
    variables: list[LabelVariable] | None = None  # None if the labels tell
    barriers: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    names: Mapping[int, str] = field(default_factory=dict)
    action_names: Mapping[int, str] = field(default_factory=dict)
    selected: Mask | None = None  # the states that `where` picks


def read_shape(shape: Any) -> tuple[int, int]:
    pair = _pair(shape)
    if pair is None or min(pair) < 1:
        raise ModelError(f"shape must be (rows, columns), not {reprlib.repr(shape)}.")
    ensure_grid_fits(pair[0] * pair[1])
    return pair


def read_cells(
    states: Labels, terminal: Mask, shape: tuple[int, int], cell: Callable[[Any], Any] | None
) -> Ints:
    """A terminal state, such as "done", need not be one that `cell` can place."""
    height, width = shape
    if cell is None and states.plain and len(states) == height * width:
        return frozen(np.arange(len(states)))
    if not (cell is None or callable(cell)):
        raise ModelError("cell must be a function from a state to its (row, column).")
    if cell is not None and not takes(cell, 1):
        cell = dict(zip(states, called_on("cell", cell, states, states), strict=True)).get
    cells = np.full(len(states), -1)
    for state, (label, ends) in enumerate(zip(states, terminal.tolist(), strict=True)):
        try:
            given = cell(label) if cell else label[:2] if isinstance(label, tuple) else label
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            if not ends:
                raise _unplaced(label, f"asking for it fails ({error})") from error
            continue
        pair = _pair(given)
        if pair and 0 <= pair[0] < height and 0 <= pair[1] < width:
            cells[state] = pair[0] * width + pair[1]
        elif given is not None and not ends:
            raise _unplaced(
                label, f"{given!r} is not a cell from (0, 0) to ({height - 1}, {width - 1})"
            )
    if (cells < 0).all():
        raise ModelError("cell puts no state on the map. It must return a (row, column).")
    return frozen(cells)


def read_moves(actions: Labels, given: Any) -> list[Move | None] | None:
    if given is None:
        return None
    if isinstance(given, list | tuple) and len(given) == len(actions):
        given = dict(zip(actions, given, strict=True))
    if not isinstance(given, Mapping):
        raise ModelError('moves must be a dict of actions and steps, such as {"N": (-1, 0)}.')
    moves: list[Move | None] = [None] * len(actions)
    for label, step in given.items():
        moves[actions.number(label)] = _move(label, step)
    return moves


def _move(label: object, step: Any) -> Move | None:
    if isinstance(step, str):
        if step not in _BY_NAME:
            raise ModelError(f"There is no move {step!r}. {suggestion(step, _BY_NAME)}")
        return _BY_NAME[step]
    pair = (0, 0) if step is None else _pair(step)
    if pair is None:
        raise ModelError(f"The move of {label!r} must be (rows down, columns right), not {step!r}.")
    down, right = np.sign(pair).tolist()
    return BY_STEP.get((down, right))


def _pair(given: Any) -> tuple[int, int] | None:
    try:
        first, second = (
            int(it) if isinstance(it, float) and it.is_integer() else operator.index(it)
            for it in given
        )
    except (TypeError, ValueError):
        return None
    return first, second


def _unplaced(label: object, fault: str) -> ModelError:
    return ModelError(
        f"State {label!r} has no cell: {fault}. Give cell=, a function from a state to its "
        "(row, column), or to None if it is not on the map."
    )
