"""A grid world's layout."""

from typing import Protocol

import numpy as np

from ...kernels.arrays import Floats, Ints, Mask
from ...kernels.grid.moves import MOVES, Board
from ..frame import Frame
from ..layout import Layout


class World(Protocol):
    walls: Mask
    terminals: Mask
    rewards: Floats
    board: Board
    frame: Frame | None
    margin: Mask | None

    @property
    def plain(self) -> Mask: ...

    @property
    def step_reward(self) -> float: ...


class GridLayout(Layout):
    """It shares the world's arrays, and so costs nothing to make."""

    def __init__(self, world: World) -> None:
        super().__init__(world.walls, world.terminals, MOVES[: world.board.moves])
        self._world, self.frame = world, world.frame

    @property
    def closed(self) -> Mask:
        return super().closed if self._world.margin is None else self._world.margin & self.walls

    @property
    def rewards(self) -> Floats:
        return self._world.rewards

    @property
    def step_reward(self) -> float:
        return self._world.step_reward

    @property
    def special_floor(self) -> Mask:
        return self.floor & ~self._world.plain

    @property
    def teleports(self) -> Ints:
        board = self._world.board
        return np.stack([board.teleports, board.arrivals], axis=1)
