"""Copy a model with groups of its states merged, and carry a policy back."""

import numpy as np

from ..arrays import Choices, Floats, Ints, Mask, signed, unsigned
from ..jit import kernel
from ..sparse.rows import ONE, Csr, entries_of, rows_of

STAY = -1


@kernel()
def copy_merged(
    csr: Csr, members: Ints, nodes: Ints, rows: Mask, stay: Floats, merged: Csr, origins: Ints
) -> tuple[int, int]:
    """Fill `merged` with these rows of the `members`, which are listed node by node.

    A target whose node is -1 becomes the last node. So does that of the row that a node gains for
    its `stay`, which comes last, so that it loses a tie. Returns how many rows and entries it took.
    """
    last, node = len(merged.terminal_values) - 1, -1
    count, filled = unsigned(0), unsigned(0)
    for at in range(len(members)):
        state = members[at]
        if nodes[state] != node:
            node = nodes[state]
            merged.state_starts[node] = count
            merged.terminal_values[node] = csr.terminal_values[state]
        begin, end = rows_of(csr, state)
        for row in range(begin, end):
            if rows[row]:
                merged.row_starts[count], merged.rewards[count] = filled, csr.rewards[row]
                origins[count], count = row, count + ONE
                for entry in entries_of(csr, row):
                    target = nodes[csr.targets[entry]]
                    merged.targets[filled] = target if target >= 0 else last
                    merged.probabilities[filled], filled = csr.probabilities[entry], filled + ONE
        if stay[state] > -np.inf and (at + 1 == len(members) or nodes[members[at + 1]] != node):
            merged.row_starts[count], merged.rewards[count] = filled, stay[state]
            merged.targets[filled], merged.probabilities[filled] = last, 1.0
            origins[count], count, filled = STAY, count + ONE, filled + ONE
    for other in range(node + 1, last + 2):
        merged.state_starts[other] = count
    merged.row_starts[count] = filled
    return signed(count), signed(filled)


@kernel()
def lift_choices(
    starts: Ints, nodes: Ints, node_starts: Ints, origins: Ints, choices: Choices, lifted: Choices
) -> None:
    """Let each state take the row that its node has chosen, if that row is its own."""
    for state in range(len(nodes)):
        node = nodes[state]
        if node >= 0 and choices[node] >= 0:
            row = origins[node_starts[node] + choices[node]]
            if starts[state] <= row < starts[state + 1]:
                lifted[state] = row - starts[state]
