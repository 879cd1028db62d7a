"""The Bellman operator over a grid's stencil, which needs no matrix."""

from functools import cached_property

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask, frozen, index_type, starts_of
from ...kernels.grid import stencil as kernels
from ...kernels.grid.moves import EXIT, WALL, Board, branch_count, diagonals_of
from ...kernels.sparse.rows import Csr
from ...kernels.threads import even_cuts, spread
from ...model.grid.rows import board_rows, exit_values
from ..graph import cells
from ..linear.tiles import pace_of
from .backup import NO_CHOICES, NO_VALUES, Backup, combine
from .base import Follower, Operator, StepCost, mixed_rewards
from .sparse import SparseOperator


class GridOperator(Operator):
    """`depth` is the most steps that any cell is from an exit, once that is known."""

    board: Board
    can_sweep = can_tabulate = True

    def __init__(self, board: Board, discount: float, depth: int = 0) -> None:
        self.board, self.discount, self.depth = board, discount, depth
        self.size = len(board.kinds)
        self.work, self.terms = self.size * board.moves, branch_count(board)

    @property
    def exits(self) -> Mask:
        return frozen(self.board.kinds == EXIT)

    @cached_property
    def terminal(self) -> Mask:
        return frozen((self.board.kinds == WALL) | self.exits)

    @cached_property
    def can_end(self) -> bool:
        return bool(self.exits.any())

    @cached_property
    def state_starts(self) -> Ints:  # type: ignore[override]
        return frozen(starts_of(~self.terminal) * self.board.moves)

    @cached_property
    def terminal_values(self) -> Floats:  # type: ignore[override]
        return exit_values(self.board)

    @cached_property
    def rewards(self) -> Floats:  # type: ignore[override]
        return np.column_stack([self._always(move).rewards for move in self._moves]).ravel()

    @cached_property
    def reward_sizes(self) -> Floats:
        return np.column_stack([self._always(move).reward_sizes for move in self._moves]).ravel()

    @cached_property
    def step_cost(self) -> StepCost | None:
        rewards = self.board.rewards
        least = -float(np.where(self.terminal, -np.inf, rewards).max()) - max(self.board.bump, 0)
        if not 0 < least < np.inf:
            return None
        best_exit = float(rewards[self.exits].max(initial=-np.inf))
        return StepCost(least, best_exit + least * self.board.on_enter)

    @property
    def likely_steps(self) -> float:
        return 3.0 * self.depth * pace_of(self.board) + 10 if self.depth else super().likely_steps

    def pinned(self, values: Floats | float, *, in_place: bool = False) -> Floats:
        result = np.asarray(values) if in_place else np.full(self.size, values, float)
        kernels.pin(self.board, result)
        return result

    def expectation(self, values: Floats) -> Floats:
        means = np.empty(self.state_starts[-1])
        inputs = (self.board, self.state_starts, frozen(values))
        spread(kernels.list_expectations, self._cuts, *inputs, means)
        return means

    def advantages(self, values: Floats) -> tuple[Floats, Floats]:
        advantages, errors = np.empty((2, self.state_starts[-1]))
        inputs = (self.board, self.discount, self.state_starts, frozen(values))
        spread(kernels.list_advantages, self._cuts, *inputs, advantages, errors)
        return advantages, errors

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
        world = self.board, diagonals_of(self.board), self.discount
        inputs = (*world, frozen(values), window, frozen(incumbent))
        parts = spread(kernels.back_up, self._cuts, *inputs, out, choices)
        return combine(out, incumbent if held else choices, parts)

    def follower(self, choices: Choices) -> Follower:
        def follow(values: Floats) -> tuple[Floats, float, float]:
            backup = self.backup(values, np.inf, choices)
            return backup.values, backup.least, backup.most

        return follow

    def sweep(
        self, values: Floats, choices: Choices = NO_CHOICES, backwards: bool = False
    ) -> float:
        inputs = (self.board, self.discount, frozen(choices))
        return float(kernels.sweep_in_place(*inputs, values, backwards))

    def chain(self, choices: Choices) -> SparseOperator:
        chain = SparseOperator.of(board_rows(self.board, 0, self.size, choices), self.discount, 1.0)
        chain.portfolio = self.portfolio
        return chain

    def mixed(self, probabilities: Floats) -> SparseOperator:
        """The moves' chains are added one by one, so that a row keeps one entry a neighbour."""
        from scipy.sparse import csr_array

        shares = probabilities.reshape(-1, self.board.moves)
        total = csr_array((len(shares), self.size))
        for move in self._moves:
            csr = self._always(move).csr
            weights = np.repeat(shares[:, move], np.diff(csr.row_starts)) * csr.probabilities
            total = total + csr_array((weights, csr.targets, csr.row_starts), total.shape)
        rewards, sizes, error = mixed_rewards(self, probabilities)
        row_starts = total.indptr.astype(index_type(total.nnz))
        arrays = starts_of(~self.terminal), row_starts, total.indices.astype(np.uint32), total.data
        csr = Csr._make((*map(frozen, arrays), rewards, self.terminal_values, self.discount))
        mixture = SparseOperator(csr, error)
        mixture.reward_sizes = sizes
        return mixture

    def route(self, goals: Mask, choices: Choices) -> None:
        cells.route(self.board, goals, choices)

    def without_dead_ends(self) -> tuple["GridOperator", Ints] | None:
        """Cells that cannot reach an exit are walled up."""
        board = self.board
        if self.step_cost is None:
            return None
        reached, queue = np.empty(self.size, np.uint8), np.empty(self.size + 1, int)
        depth = kernels.flood(board, np.argsort(board.arrivals), queue, reached)
        if not reached[board.teleports].all():  # then cells that reach an exit may risk them
            return None
        dead_ends = np.flatnonzero((reached == 0) & ~self.terminal)
        if not len(dead_ends):
            self.depth = depth
            return self, dead_ends
        kinds = board.kinds.copy()
        kinds[dead_ends] = WALL
        walled = GridOperator(board._replace(kinds=frozen(kinds)), 1.0, depth)
        return None if walled.step_cost is None else (walled, dead_ends)

    def tabulated(self) -> SparseOperator:
        return SparseOperator.of(board_rows(self.board, 0, self.size), self.discount, 1.0)

    @property
    def _cuts(self) -> list[int]:
        return even_cuts(self.size, self.work)

    @property
    def _moves(self) -> range:
        return range(self.board.moves)

    def _always(self, move: int) -> SparseOperator:
        return self.chain(np.full(self.size, move, np.int32))


def grid_form(operator: Operator) -> GridOperator:
    """An operator that offers a `board`, with all that goes with one."""
    assert isinstance(operator, GridOperator)
    return operator
