"""Searches over the graph of a model. `usable` says which rows count."""

from typing import NamedTuple

import numpy as np

from ..arrays import Choices, Indices, Ints, Mask, signed, unsigned
from ..jit import inlined, kernel
from ..machine import prefetch
from ..sparse.rows import AHEAD, Csr, entries_of


class Predecessors(NamedTuple):
    """For each state, the rows of other states that can lead to it."""

    starts: Ints
    rows: Indices
    owners: Indices  # the state of each row


@kernel()
def list_predecessors(csr: Csr, starts: Ints, rows: Indices, owners: Indices) -> None:
    """Fill a `Predecessors`, given zeros in `starts`, which has two entries more than states."""
    for counting in (True, False):
        for state in range(len(csr.state_starts) - 1):
            for row in range(csr.state_starts[state], csr.state_starts[state + 1]):
                owners[row] = state
                for entry in entries_of(csr, row):
                    target = signed(csr.targets[entry])
                    if target != state and csr.probabilities[entry] > 0:
                        if not counting:
                            rows[starts[target + 1]] = row
                        starts[target + 1 + counting] += 1
        for state in range(2, len(starts) * counting):
            starts[state] += starts[state - 1]


@kernel()
def walk_back(into: Predecessors, usable: Mask, goals: Mask, steps: Ints, queue: Ints) -> int:
    """Each state's fewest steps to a goal, or -1. Returns how many states `queue` then lists."""
    filled = 0
    for state in range(len(goals)):
        steps[state] = 0 if goals[state] else -1
        if goals[state]:
            queue[filled] = state
            filled += 1
    taken = 0
    while taken < filled:
        if taken + 2 * AHEAD < filled:
            prefetch(into.starts, queue[taken + 2 * AHEAD])
            prefetch(into.rows, into.starts[queue[taken + AHEAD]])
            prefetch(into.rows, into.starts[queue[taken + AHEAD] + 1] - 1)
        state = queue[taken]
        taken += 1
        for at in range(into.starts[state], into.starts[state + 1]):
            row = into.rows[unsigned(at)]
            owner = into.owners[row]
            if steps[owner] < 0 and usable[row]:
                steps[owner], queue[filled] = steps[state] + 1, owner
                filled += 1
    return filled


@kernel()
def head_for_goals(csr: Csr, usable: Mask, steps: Ints, choices: Choices) -> None:
    """Among the rows that can bring a state nearer to a goal, take the nearest on average."""
    for state in range(len(steps)):
        nearest = np.inf
        for row in range(csr.state_starts[state], csr.state_starts[state + 1]):
            mean, advances = 0.0, False
            for entry in entries_of(csr, row):
                there = steps[csr.targets[entry]]
                mean += csr.probabilities[entry] * (there if there >= 0 else len(steps))
                advances |= csr.probabilities[entry] > 0 and 0 <= there < steps[state]
            if advances and usable[row] and mean < nearest - 1e-9:
                nearest, choices[state] = mean, row - csr.state_starts[state]


@inlined()
def _moves_on(csr: Csr, row: int, state: int) -> bool:
    elsewhere = False
    for entry in entries_of(csr, row):
        elsewhere |= csr.probabilities[entry] > 0 and signed(csr.targets[entry]) != state
    return elsewhere


@kernel()
def shun_dead_ends(csr: Csr, into: Predecessors, spared: Mask, usable: Mask) -> None:
    """Drop each row that risks a state which no usable row leaves, unless that state is spared."""
    count = len(spared)
    ways_out, stack, height = np.zeros(count, np.int64), np.empty(count, np.int64), 0
    for state in range(count):
        for row in range(csr.state_starts[state], csr.state_starts[state + 1]):
            ways_out[state] += usable[row] and _moves_on(csr, row, state)
        if ways_out[state] == 0 and not spared[state]:
            stack[height] = state
            height += 1
    while height:
        height -= 1
        state = stack[height]
        for row in into.rows[into.starts[state] : into.starts[state + 1]]:
            if usable[row]:
                usable[row], owner = False, into.owners[row]
                ways_out[owner] -= 1
                if ways_out[owner] == 0 and not spared[owner]:
                    stack[height] = owner
                    height += 1


@kernel()
def keep_rows_within(csr: Csr, groups: Ints, usable: Mask) -> int:
    """Drop each row that can leave its state's group. Returns how many that is."""
    dropped = 0
    for state in range(len(groups)):
        for row in range(csr.state_starts[state], csr.state_starts[state + 1]):
            for entry in entries_of(csr, row):
                if usable[row] and csr.probabilities[entry] > 0:
                    usable[row] = groups[csr.targets[entry]] == groups[state]
                    dropped += not usable[row]
    return dropped


@kernel()
def strong_components(csr: Csr, usable: Mask, components: Ints) -> int:
    """Tarjan's algorithm. Components are numbered so that none leads to a higher one."""
    count = len(components)
    found, lowest = np.zeros(count, np.int64), np.empty(count, np.int64)
    waiting = np.empty(count, np.int64)
    path = np.empty((count, 3), np.int64)  # a state, and the row and entry to resume from
    components[:] = -1
    clock, waiters, total = 0, 0, 0
    for root in range(count):
        depth, state = -1, root if found[root] == 0 else -1
        while state >= 0 or depth >= 0:
            if state >= 0:
                clock, depth, row = clock + 1, depth + 1, csr.state_starts[state]
                found[state], lowest[state], waiting[waiters] = clock, clock, state
                waiters += 1
                entry = signed(csr.row_starts[row])
            else:
                state, row, entry = path[depth, 0], path[depth, 1], path[depth, 2]
            deeper = -1
            while deeper < 0 and row < csr.state_starts[state + 1]:
                if not usable[row] or entry == signed(csr.row_starts[row + 1]):
                    row += 1
                    entry = signed(csr.row_starts[row])
                    continue
                target = signed(csr.targets[entry])
                if csr.probabilities[entry] > 0:
                    if found[target] == 0:
                        deeper = target
                    elif components[target] < 0:
                        lowest[state] = min(lowest[state], found[target])
                entry += 1
            if deeper >= 0:
                path[depth, 0], path[depth, 1], path[depth, 2] = state, row, entry
            else:
                if lowest[state] == found[state]:
                    while components[state] < 0:
                        waiters -= 1
                        components[waiting[waiters]] = total
                    total += 1
                depth -= 1
                if depth >= 0:
                    lowest[path[depth, 0]] = min(lowest[path[depth, 0]], lowest[state])
            state = deeper
    return total
