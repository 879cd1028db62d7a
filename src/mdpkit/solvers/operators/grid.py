"""The Bellman operator over a grid's stencil."""

from functools import cached_property

import numpy as np

from ...kernels.arrays import Choices, Floats, Mask, frozen
from ...kernels.grid import stencil as kernels
from ...kernels.grid.moves import EXIT, WALL, Board
from ...kernels.threads import even_cuts, spread
from .base import NO_CHOICES, NO_VALUES, Backup, Follower, StepCost, combine


class GridOperator:
    def __init__(self, board: Board, discount: float, depth: int = 0) -> None:
        self.board = board
        self.discount = discount
        self.depth = depth  # at discount 1, the most steps that any cell is from an exit
        self.size = len(board.kinds)
        self.work = self.size * board.moves

    @cached_property
    def exits(self) -> Mask:
        return frozen(self.board.kinds == EXIT)

    @cached_property
    def acting(self) -> Mask:
        return frozen((self.board.kinds != WALL) & ~self.exits)

    @cached_property
    def can_end(self) -> bool:
        return bool(self.exits.any())

    @cached_property
    def step_cost(self) -> StepCost | None:
        rewards = self.board.rewards
        least = -float(np.where(self.acting, rewards, -np.inf).max()) - max(self.board.bump, 0)
        if not 0 < least < np.inf:
            return None
        best_exit = float(rewards[self.exits].max(initial=-np.inf))
        return StepCost(least, best_exit + least * self.board.on_enter)

    def pinned(self, values: Floats | float, *, in_place: bool = False) -> Floats:
        result = np.asarray(values) if in_place else np.full(self.size, values, float)
        kernels.pin(self.board, result)
        return result

    def extremes(self, values: Floats) -> tuple[float, float]:
        return float(values.min()), float(values.max())

    def backup(
        self,
        values: Floats,
        window: float = 0.0,
        incumbent: Choices = NO_CHOICES,
        *,
        with_values: bool = True,
    ) -> Backup:
        out = np.empty(self.size) if with_values else NO_VALUES
        held = window == np.inf  # then the incumbent always stays, and need not be copied
        choices = np.empty(0 if held else self.size, np.int32)
        inputs = (self.board, self.discount, frozen(values), window, frozen(incumbent))
        parts = spread(kernels.back_up, even_cuts(self.size, self.work), *inputs, out, choices)
        return combine(out, incumbent if held else choices, parts)

    def follower(self, choices: Choices) -> Follower:
        def follow(values: Floats) -> tuple[Floats, float, float]:
            backup = self.backup(values, np.inf, choices)
            return backup.values, backup.least, backup.most

        return follow

    def sweep(self, values: Floats, choices: Choices = NO_CHOICES) -> float:
        return float(kernels.sweep_in_place(self.board, self.discount, frozen(choices), values))
