"""Write out a grid's transitions."""

from ..arrays import Choices, Floats, Indices, Ints
from ..jit import kernel
from .moves import TELEPORT, Board, outcome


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
