"""Write out a grid's transitions."""

from ..arrays import Choices, Floats, Indices, Ints, signed
from ..jit import kernel
from .moves import TELEPORT, Board, Terrain, outcome, terrain_outcome


@kernel()
def list_outcomes(
    first: int,
    stop: int,
    board: Board,
    origin: int,
    state_starts: Ints,
    choices: Choices,
    branches: Ints,
    targets: Indices,
    probabilities: Floats,
    paid: Floats,
) -> None:
    """Each action's outcomes on the given branches, or only the chosen action's if there are
    `choices`. States are counted from `origin`."""
    for state in range(first, stop):
        cell, entry = origin + state, state_starts[state] * len(branches)
        for row in range(state_starts[state + 1] - state_starts[state]):
            action = choices[cell] if len(choices) else row
            for branch in branches:
                probability, targets[entry], paid[entry] = outcome(board, cell, action, branch)
                probabilities[entry] = probability
                entry += 1
            if board.kinds[cell] == TELEPORT:  # certain, even if `branches` omits the first
                probabilities[entry - len(branches)] = 1.0


@kernel()
def list_terrain_outcomes(
    first: int,
    stop: int,
    board: Board,
    terrain: Terrain,
    origin: int,
    state_starts: Ints,
    row_starts: Indices,
    targets: Indices,
    probabilities: Floats,
    paid: Floats,
) -> None:
    """Each action's outcomes that can happen. States are counted from `origin`."""
    for state in range(first, stop):
        cell, entry = origin + state, signed(row_starts[state_starts[state]])
        shares = terrain.probabilities[min(cell, len(terrain.probabilities) - 1)]
        is_teleport = board.kinds[cell] == TELEPORT
        for action in range(state_starts[state + 1] - state_starts[state]):
            for branch in range(len(shares)):
                if branch == 0 if is_teleport else shares[branch] > 0:
                    probabilities[entry], targets[entry], paid[entry] = terrain_outcome(
                        board, terrain, cell, action, branch
                    )
                    entry += 1
