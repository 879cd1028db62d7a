"""Navigation maps: walls, free cells and a goal. Each move costs its length."""

from typing import Any

import numpy as np

from ..kernels.arrays import Mask, frozen
from ..model import GridWorld, ModelError
from ..model.inputs import number
from ..model.labels import XY, Cells
from .settings import FOR_NAVIGATION, Settings, accept

MAX_CELLS = 150_000_000


def check_cells(height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise ModelError(
            f"The map has {height:,} x {width:,} cells, past the limit of {MAX_CELLS:,}. "
            "Crop it, or make its cells larger."
        )


def navigation_world(walls: Mask, settings: Settings, moves: int = 4) -> GridWorld:
    accept(settings, FOR_NAVIGATION, "a navigation map")
    chosen = {"discount": 1.0, "reward_on": "leave", "moves": moves, **settings}
    step_reward = chosen.pop("step_reward", 1.0 if chosen.get("minimize") else -1.0)
    goals = _goals(walls, chosen.pop("goal", ()))
    rewards = np.where(walls | goals, 0.0, number("step_reward", step_reward))
    world = GridWorld(rewards, walls=walls, terminals=goals, **chosen)
    world._set(plain=frozen(~(walls | goals)))  # spares a sort of every cell's reward
    return world


def _goals(walls: Mask, given: Any) -> Mask:
    if walls.all():
        raise ModelError("The map has no free cell.")
    cells, goals = Cells(*walls.shape), np.zeros(walls.shape, bool)
    listed = given.tolist() if isinstance(given, np.ndarray) else given
    several = isinstance(listed, list | tuple | set) and all(
        isinstance(cell, list | tuple | np.ndarray | XY) for cell in listed
    )
    for cell in listed if several else [listed]:
        state = cells.find(cell)
        if state is None:
            raise ModelError(f"The goal {cell!r} is not on the map. {cells.hint(cell)}")
        if walls.flat[state]:
            free = cells.number(_nearest_free(walls, *cells[state]))
            raise ModelError(
                f"The goal {cells.named_like(cell, state)} is a wall, and the nearest free one is "
                f"{cells.named_like(cell, free)}. {cells.hint(cell)}"
            )
        goals.flat[state] = True
    if not goals.any():
        row, column = _nearest_free(walls, cells.height // 2, cells.width // 2)
        raise ModelError(
            "A navigation map needs a goal. Give a free cell as ROW,COL, such as "
            f"--goal {row},{column} or, in Python, goal=({row}, {column})."
        )
    return goals


def _nearest_free(walls: Mask, row: int, column: int) -> tuple[int, int]:
    rows, columns = np.nonzero(~walls)
    nearest = np.argmin(np.abs(rows - row) + np.abs(columns - column))
    return int(rows[nearest]), int(columns[nearest])
