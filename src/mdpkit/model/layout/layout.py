"""Where a model's states lie on a map. Text, plots and frames draw any model that has a layout."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Floats, Ints, Mask
from ...kernels.grid.moves import Move
from .frame import Frame
from .signs import Signs


class Layout:
    """A rectangle of cells, numbered row by row, each of which shows at most one state.

    A model with several states to a cell has a layout for each slice of them.

    Args:
        walls, exits: Masks of the map's shape. A cell that shows no state is a wall.
        moves: For each action the way that it points, or None if it is not a move.
        states: The state in each cell, or -1. None if a state's number is its cell's.
    """

    frame: Frame | None = None  # for a map in metres
    barriers: Ints = np.empty((0, 2), np.int64)  # left and right cells with a thin wall between
    names: Mapping[int, str] = {}  # of landmarks, by cell
    action_names: Mapping[int, str] = {}  # for actions whose labels are only numbers

    def __init__(
        self, walls: Mask, exits: Mask, moves: Sequence[Move | None], states: Ints | None = None
    ) -> None:
        self.walls, self.exits, self.moves, self._states = walls, exits, moves, states
        self.shape: tuple[int, int] = walls.shape

    @property
    def floor(self) -> Mask:
        """The cells that are neither walls nor exits."""
        return ~(self.walls | self.exits)

    @property
    def wall_states(self) -> Ints:
        """The states that are there only to keep the numbering, and whose values mean nothing."""
        states = self.states_in(np.flatnonzero(self.walls))
        return states[states >= 0]

    @property
    def rewards(self) -> Floats | None:
        """What each cell pays, or None if rewards do not belong to cells."""
        return None

    @property
    def step_reward(self) -> float:
        """What the floor pays, apart from `special_floor`."""
        return 0.0

    @property
    def special_floor(self) -> Mask:
        """The floor cells that have a reward of their own."""
        return np.zeros(self.shape, bool)

    @property
    def teleports(self) -> Ints:
        """A row for each teleport: its cell, and the cell that it leads to."""
        return np.empty((0, 2), np.int64)

    @property
    def portals(self) -> Ints:
        """Likewise for each portal, which sends a step on as soon as it enters."""
        return np.empty((0, 2), np.int64)

    @property
    def signs(self) -> Signs | None:
        """For ice, wind and one-way cells, if there may be any."""
        return None

    @property
    def vacant(self) -> Mask:
        """The floor cells that send the agent elsewhere, whatever it does."""
        vacant = np.zeros(self.shape, bool)
        vacant.flat[self.teleports[:, 0]] = True
        return vacant

    @property
    def idle_states(self) -> Ints:
        """Those in exits and vacant cells, of every slice. No action of theirs matters."""
        return self.states_in(np.flatnonzero(self.exits | self.vacant))

    @property
    def closed(self) -> Mask:
        """The walls that are not solid: the cells of other slices, or too near a real wall."""
        return np.zeros(self.shape, bool)

    @property
    def fixed(self) -> dict[str, Any]:
        """The variables that make this slice, and their values."""
        return {}

    @property
    def slice_count(self) -> int:
        return 1

    def slices(self) -> Iterator["Layout"]:
        """All those that the model is to show, this one included."""
        yield self

    def slice_with(self, state: int) -> "Layout":
        return self

    def merged(self) -> "Layout":
        """A layout with a state in every cell that has one in any slice."""
        return self

    def places(self, states: Ints) -> Ints:
        """The cell of each of these states in its own slice, or -1."""
        return self.cells_of(states)

    @property
    def axis_names(self) -> tuple[str, str]:
        """The variables of the states that the rows and the columns stand for, if they have any."""
        return "", ""

    def exit_signs(self, sign: float) -> NDArray[np.int8]:
        """By cell, 1 for a good exit, -1 for a bad one and 0 for any other, given the model's sign.

        The best exits are goals even if they pay nothing, or cost what any other step does.
        """
        signs = np.zeros(self.shape, np.int8)
        if (rewards := self.rewards) is not None:
            paid = sign * rewards[self.exits]
            is_goal = (paid == paid.max(initial=-np.inf)) & (
                paid >= min(sign * self.step_reward, 0)
            )
            signs[self.exits] = np.where(is_goal, 1, np.sign(paid))
        return signs

    def ticks(self, *, xy: bool = False) -> tuple[Sequence[Any], Sequence[Any]]:
        """The names of the rows and of the columns. `xy` counts from 1 at the bottom left."""
        height, width = self.shape
        return (range(height, 0, -1), range(1, width + 1)) if xy else (range(height), range(width))

    def states_in(self, cells: Ints) -> Ints:
        """The state that each of these cells shows, or -1."""
        return cells if self._states is None else self._states.take(cells)

    def cells_of(self, states: Ints) -> Ints:
        """The cell of each of these states, or -1 for one that the map does not show."""
        return states if self._states is None else self._cells.take(states, mode="clip")

    def shown(self, states: Ints) -> Ints:
        """The cells of those of these states that the map shows."""
        cells = self.cells_of(states)
        return cells[cells >= 0]

    def by_cell(self, by_state: NDArray[Any]) -> NDArray[Any]:
        """An array by state, rearranged in the map's shape. What a wall gets means nothing."""
        picked = by_state if self._states is None else by_state[self._states.ravel()]
        return picked.reshape(*self.shape, *by_state.shape[1:])

    @cached_property
    def _cells(self) -> Ints:
        assert self._states is not None
        occupied = np.flatnonzero(self._states >= 0)
        cells = np.full(self._states.max() + 2, -1)  # the last stands for all later states
        cells[self._states.take(occupied)] = occupied
        return cells
