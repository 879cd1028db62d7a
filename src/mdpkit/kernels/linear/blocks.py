"""Back-substitution over the strongly connected components of a policy's chain."""

import numpy as np

from ..arrays import Floats, Ints, signed
from ..jit import kernel
from .elimination import factor, substitute
from .links import Links


@kernel()
def solve_blocks(
    links: Links, order: Ints, places: Ints, starts: Ints, first: int, largest: int, x: Floats
) -> int:
    """Solve blocks from `first` on, in place, up to one that is larger than `largest`. Returns
    which that is. `starts` are places in `order`, and no block leads to a later one."""
    room = np.empty((largest + 2, largest))
    for block in range(first, len(starts) - 1):
        begin, size = starts[block], starts[block + 1] - starts[block]
        if size > largest:
            return block
        weights = room[:largest].reshape(-1)[: size * size].reshape(size, size)
        leaks, sums = room[largest, :size], room[largest + 1, :size]
        for row in range(size):
            state = order[begin + row]
            leaks[row], sums[row] = links.leaks[state], x[state]
            for column in range(size):
                weights[row, column] = 0.0
            for entry in range(links.starts[state], links.starts[state + 1]):
                other, weight = links.columns[entry], links.weights[entry]
                if places[other] >= begin:
                    weights[row, places[other] - begin] += weight
                else:
                    leaks[row] += weight
                    sums[row] += weight * x[other]
        factor(weights, leaks)
        substitute(weights, leaks, sums)
        for row in range(size):
            x[order[begin + row]] = sums[row]
    return len(starts) - 1


@kernel()
def extract_block(
    links: Links, states: Ints, places: Ints, x: Floats, block: Links, b: Floats
) -> None:
    """One block's own equations, given the solution in `x` for the blocks before it."""
    begin, filled = places[states[0]], 0
    for row in range(len(states)):
        state = states[row]
        leak, b[row] = links.leaks[state], x[state]
        for entry in range(links.starts[state], links.starts[state + 1]):
            other, weight = signed(links.columns[entry]), links.weights[entry]
            if places[other] >= begin:
                block.columns[filled], block.weights[filled] = places[other] - begin, weight
                filled += 1
            else:
                leak += weight
                b[row] += weight * x[other]
        block.starts[row + 1], block.leaks[row] = filled, leak
        block.scales[row] = links.scales[state]
