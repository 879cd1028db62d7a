"""Read any model one range of states at a time, and choose the ranges."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..kernels import moves
from ..kernels.arrays import frozen, starts_of
from ..model import GridWorld, Model
from ..model.blocks import LazyModel, balanced_cuts, spans, states_a_block
from ..model.rows import Rows, mean_rewards

_BRANCHES = 3  # a grid's move goes as meant, or slips to either side


def transition_count(model: Model) -> int:
    if isinstance(model, LazyModel):
        return model.transition_count
    return _transitions_before(model, len(model.states))


def cuts_for(model: Model, parts: int) -> list[int]:
    """Boundaries that split the states into ranges with about as many transitions each."""
    if isinstance(model, LazyModel):
        return model.cuts(parts)
    return balanced_cuts(partial(_transitions_before, model), len(model.states), parts)


def read_blocks(model: Model, first: int, stop: int) -> Iterator[tuple[int, Rows]]:
    """The blocks of states `first` to `stop`, each after the number of its first state.

    They hold only what solving needs: an outcome that says `done` leads one past the last state.
    """
    count = len(model.states)
    if isinstance(model, LazyModel):
        length = model.block_states
    else:
        length = states_a_block(count, transition_count(model))
    for begin, end in spans(first, stop, length):
        if isinstance(model, LazyModel):
            rows = model.block(begin, end)
        elif isinstance(model, GridWorld):
            rows = _grid_block(model, begin, end)
        else:
            rows = _slice(model.rows, begin, end)
        targets = rows.targets if rows.done is None else np.where(rows.done, count, rows.targets)
        yield begin, replace(rows, targets=targets, done=None, outcome_rewards=None)


def _transitions_before(model: Model, state: int) -> int:
    if isinstance(model, GridWorld):
        acting = state - int(np.count_nonzero(model.terminal[:state]))
        return acting * model.moves * len(_branches(model))
    return int(model.rows.row_starts[model.rows.state_starts[state]])


def _slice(rows: Rows, first: int, stop: int) -> Rows:
    top, bottom = rows.state_starts[[first, stop]]
    begin, end = rows.row_starts[[top, bottom]]
    return Rows(
        rows.state_starts[first : stop + 1] - top,
        rows.row_starts[top : bottom + 1] - begin,
        *(rows.targets[begin:end], rows.chances[begin:end]),
        *(rows.rewards[top:bottom], rows.terminal_values[first:stop]),
        actions=None if rows.actions is None else rows.actions[top:bottom],
        done=None if rows.done is None else rows.done[begin:end],
        reward_error=rows.reward_error,
    )


def _branches(world: GridWorld) -> list[int]:
    return [each for each in range(_BRANCHES) if (world.slip > 0 if each else world.slip < 1)]


def _grid_block(world: GridWorld, first: int, stop: int) -> Rows:
    branches = np.array(_branches(world))
    # The kernel looks up starts by cell. The pages before `first` are never touched.
    starts = np.empty(stop + 1, np.int64)
    starts[first:] = starts_of(~world.terminal[first:stop]) * world.moves
    count = int(starts[-1]) * len(branches)
    targets, chances, paid = np.empty(count, np.uint32), np.empty(count), np.empty(count)
    moves.list_outcomes(first, stop, world.board, frozen(starts), branches, targets, chances, paid)
    row_starts = frozen(np.arange(0, count + 1, len(branches), dtype=np.uint32))
    exits = world.terminals.ravel()[first:stop] & (world.reward_on == "leave")
    return Rows(
        *(starts[first:], row_starts, targets, chances),
        mean_rewards(row_starts, frozen(chances), frozen(paid)),
        np.where(exits, world.board.rewards[first:stop], 0.0),
    )
