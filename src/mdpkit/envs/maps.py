"""The map of a Gymnasium environment, from its `desc` or its `shape`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Ints, Mask, frozen, owners_of
from ..model import MDP
from ..model.by_variable import LabelVariable
from ..model.labels import Labels
from ..model.placed.placement import Placement

_WALLS = ["#", "W", "X"]
_TAXI_VARIABLES = ("row", "column", "passenger", "destination")


def on_its_map(model: MDP, env: Any) -> MDP:
    """The model as it is, if the environment does not say where its states lie."""
    count, letters = len(model.states), _letters(getattr(env, "desc", None))
    if not model.states.plain:
        return model
    if _has_cells(model, letters.size):
        cells = _in_order(count, letters.size)
        if len(walls := np.flatnonzero(np.isin(letters, _WALLS))):
            cells[walls[~_entered(model)[walls]]] = -1
        height, width = letters.shape
        return model.placed(Placement((height, width), frozen(cells)))
    shape = getattr(env, "shape", None)
    match shape.tolist() if isinstance(shape, np.ndarray) else shape:
        case [int() | np.integer() as height, int() | np.integer() as width]:
            if height > 0 and _has_cells(model, height * width):
                cells = _in_order(count, height * width)
                return model.placed(Placement((int(height), int(width)), frozen(cells)))
    if letters.size and hasattr(env, "locs") and hasattr(env, "decode"):
        return model.placed(_taxi(env, letters, count))
    return model


def _has_cells(model: MDP, cells: int) -> bool:
    """Whether each state has one, except perhaps a last state for episodes that are over."""
    last = len(model.states) - 1
    if cells != last or cells == 0:
        return cells == last + 1
    outcomes = (each for action in model.actions_of(last) for each in model.outcomes(last, action))
    return all(each.target == last for each in outcomes)


def _in_order(states: int, cells: int) -> Ints:
    return np.append(np.arange(cells), np.full(states - cells, -1))


def _letters(desc: Any) -> NDArray[np.str_]:
    """Empty unless it is a rectangle."""
    try:
        letters = np.array([[*row] for row in desc]).astype(str)
    except (TypeError, ValueError):
        return np.empty((0, 0), str)
    return letters if letters.ndim == 2 else np.empty((0, 0), str)


def _entered(model: MDP) -> Mask:
    rows = model.rows
    sources = rows.owners()[owners_of(rows.row_starts.astype(np.int64))]
    targets = rows.targets.astype(np.int64)
    return np.bincount(targets[targets != sources], minlength=len(model.states)) > 0


def _taxi(env: Any, letters: NDArray[np.str_], count: int) -> Placement | None:
    """Its `desc` has a border, and a `|` or a `:` between each two cells."""
    between, inside = letters[1:-1, 2:-1:2], letters[1:-1, 1::2]
    decoded = [[*env.decode(state)] for state in range(count)]
    if any(len(parts) != len(_TAXI_VARIABLES) for parts in decoded):
        return None
    parts, (height, width) = np.array(decoded).T, inside.shape
    if parts[0].max() >= height or parts[1].max() >= width:
        return None
    rows, columns = np.nonzero(between == "|")
    left = rows * width + columns
    return Placement(
        (height, width),
        frozen(parts[0] * width + parts[1]),
        variables=[
            LabelVariable(name, Labels(name, range(values.max() + 1)), values)
            for name, values in zip(_TAXI_VARIABLES, parts, strict=True)
        ],
        barriers=np.stack([left, left + 1], axis=1),
        names={cell: str(name) for cell, name in enumerate(inside.flat) if name.strip()},
        action_names={4: "pickup", 5: "dropoff"},
    )
