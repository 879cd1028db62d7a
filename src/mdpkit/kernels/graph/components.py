"""Strongly connected components, and which of them wait for which."""

from typing import NamedTuple

import numpy as np

from ..arrays import Indices, Ints, Mask, signed, unsigned
from ..jit import kernel
from ..sparse.rows import ONE, Csr, entries_of, rows_of


class Edges(NamedTuple):
    """The states that each state can lead to, whatever the row."""

    starts: Indices
    targets: Indices


@kernel()
def list_edges(csr: Csr, usable: Mask, starts: Indices, targets: Indices) -> None:
    """Fill an `Edges` from the usable rows, leaving out each state's steps to itself."""
    filled = unsigned(0)
    for state in range(len(starts) - 1):
        starts[state] = filled
        begin, end = rows_of(csr, state)
        for row in range(begin, end):
            if usable[row]:
                for entry in entries_of(csr, row):
                    target = targets[filled] = csr.targets[entry]
                    filled += unsigned((csr.probabilities[entry] > 0) & (signed(target) != state))
    starts[-1] = filled


@kernel()
def strong_components(
    edges: Edges, descending: bool, labels: Indices, order: Indices, spans: Ints, closed: Ints
) -> tuple[int, int]:
    """Tarjan's search (1972), with one number for each state, as in Pearce (2016).

    `order` lists the states so that no component leads to a later one, each component in the
    order in which the search left its states. `labels`, given as zeros, gets the place in `order`
    at which each state's component starts. `spans` gets the first place and the stop of every
    component of several states, and `closed` the label of every component with no way out.
    Returns how many of each there are.
    """
    size = len(labels)
    done = unsigned(size + 1)  # a label from here up marks a finished component
    path = np.empty((size + 1, 4), edges.starts.dtype)
    waiting = np.empty(size, labels.dtype)
    clock, placed, held, loops, sinks = unsigned(0), unsigned(0), unsigned(0), 0, 0
    for turn in range(size):
        state = unsigned(size - 1 - turn if descending else turn)
        if labels[state]:
            continue
        depth, clock = 0, clock + ONE
        edge, found, lowest, leaves = unsigned(edges.starts[state]), clock, clock, False
        labels[state] = clock
        while True:
            stop = unsigned(edges.starts[state + ONE])
            while edge < stop:
                label = unsigned(labels[edges.targets[edge]])
                if label == 0:
                    break
                lowest, leaves, edge = min(lowest, label), leaves | (label >= done), edge + ONE
            if edge < stop:
                labels[state] = lowest
                path[depth, 0], path[depth, 1] = state, edge
                path[depth, 2], path[depth, 3] = found, leaves
                state, depth, clock = unsigned(edges.targets[edge]), depth + 1, clock + ONE
                edge, found, lowest, leaves = unsigned(edges.starts[state]), clock, clock, False
                labels[state] = clock
                continue
            if lowest < found:
                labels[state], waiting[held], held = lowest, state, held + ONE
            else:
                first, label = held, done + placed
                while first and labels[waiting[first - ONE]] >= found:
                    first -= ONE
                if first < held:
                    spans[loops, 0], spans[loops, 1] = placed, placed + held - first + ONE
                    loops += 1
                if not leaves:
                    closed[sinks] = placed
                    sinks += 1
                for at in range(first, held):
                    order[placed], labels[waiting[at]], placed = waiting[at], label, placed + ONE
                order[placed], labels[state], placed, held = state, label, placed + ONE, first
            if depth == 0:
                break
            depth -= 1
            state, edge = unsigned(path[depth, 0]), unsigned(path[depth, 1])
            found, lowest = unsigned(path[depth, 2]), unsigned(labels[state])
            leaves |= path[depth, 3] > 0
    for state in range(size):
        labels[state] -= done
    return loops, sinks


@kernel()
def rank_components(edges: Edges, labels: Indices, order: Indices, ranks: Ints) -> None:
    """Rank the components, by label, so that those of one odd rank are independent of each other.

    Components of several states get odd ranks, and single states even ones. None leads to a higher
    rank. `ranks` is given as zeros.
    """
    for place in range(len(order)):
        state = order[place]
        label, rank = labels[state], 0
        for edge in range(edges.starts[state], edges.starts[state + ONE]):
            other = labels[edges.targets[edge]]
            if other != label:
                rank = max(rank, (ranks[other] + 1) & ~1)
        ranks[label] = max(ranks[label], rank) | (signed(label) != place)
