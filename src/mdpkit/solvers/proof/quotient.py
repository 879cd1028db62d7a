"""A model in which groups of states are merged, and the way back to the original."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import Choices, Floats, Ints, Mask, frozen, index_type, owners_of
from ...kernels.graph.quotient import STAY, copy_merged, lift_choices
from ...kernels.sparse.rows import Csr
from ..operators.sparse import SparseOperator


class Settled(NamedTuple):
    """States whose values are known from the graph alone."""

    zero: Mask
    extreme: Mask  # the states that are worth `level`
    level: float
    choices: Choices  # that earn those values, and -1 in all other states
    share: float  # of its own size, by which taking `level` as exact may put any value off


@dataclass(frozen=True)
class Quotient:
    """The last node is terminal, and worth 0."""

    original: SparseOperator
    operator: SparseOperator
    nodes: Ints  # each state's node, or -1 if it is left out
    origins: Ints  # the original of each row, or STAY
    inside: Mask  # the original rows that stay within their group
    is_merged: bool  # whether some group has several states
    settled: Settled | None

    def project(self, values: Floats) -> Floats:
        merged = np.zeros(self.operator.size)
        merged[self.nodes] = values
        return merged

    def project_choices(self, choices: Choices) -> Choices:
        """A node keeps a choice of one of its states if that survived, or else its first row."""
        starts = self.operator.csr.state_starts
        kept = np.flatnonzero(np.append(self.original.chosen_mask(choices), False)[self.origins])
        nodes = owners_of(starts)[kept]
        merged = np.where(self.operator.terminal, -1, 0).astype(np.int32)
        merged[nodes] = kept - starts[nodes]
        return merged

    def lift(self, values: Floats, left_out: float = -np.inf) -> Floats:
        return np.append(values, left_out)[self.nodes]

    def lift_choices(self, choices: Choices) -> Choices:
        """Within a group, every state heads for the one whose row the node chose."""
        original, graph = self.original, self.original.graph
        lifted = np.full(original.size, -1, np.int32)
        starts = original.state_starts, self.nodes, self.operator.state_starts
        lift_choices(*starts, self.origins, frozen(choices), lifted)
        if self.is_merged:
            graph.route(lifted >= 0, self.inside, lifted)
        if self.settled is not None:
            np.maximum(lifted, self.settled.choices, out=lifted)
        if not (idle := (lifted < 0) & ~original.terminal).any():
            return lifted
        return np.where(
            idle, graph.first_choices(self.inside, graph.first_choices(graph.available)), lifted
        )

    def never_leaving(self, choices: Choices) -> Mask:
        """The original states whose node stays, or that are left out."""
        stays = np.zeros(self.operator.size + 1, bool)
        stays[:-1][~self.operator.terminal] = (
            self.origins[self.operator.chosen_pairs(choices)] == STAY
        )
        stays[-1] = True
        return stays[self.nodes]


def merge(
    operator: SparseOperator,
    groups: Ints,
    inside: Mask,
    states: Mask,
    rows: Mask,
    stay: Floats,
    settled: Settled | None = None,
) -> Quotient:
    """Keep these `states` and `rows`, and merge each group (numbered from 0; -1 for none).

    A node loses the rows that are `inside` it. It gains one that ends the episode, paying its
    states' entry in `stay`, unless that is -inf. `settled` states, which must not be among those
    kept, become terminal nodes.
    """
    members, nodes = np.flatnonzero(states), np.full(operator.size, -1)
    grouped = np.flatnonzero(states & (groups >= 0))
    _, firsts, which = np.unique(groups[grouped], return_index=True, return_inverse=True)
    is_merged, count = len(firsts) < len(grouped), len(members) - len(grouped) + len(firsts)
    if is_merged:
        leads = states.copy()
        leads[grouped], leads[grouped[firsts]] = False, True
        nodes[leads] = np.arange(count)
        nodes[grouped] = nodes[grouped[firsts]][which]
        members = members[np.argsort(nodes[members], kind="stable")]
    else:
        nodes[members] = np.arange(count)
    ends = np.zeros(count + 1 + (settled is not None))
    if settled is not None:
        ends[count] = settled.level
        np.putmask(nodes, settled.extreme, count)
        np.putmask(nodes, settled.zero, count + 1)
    merged, origins = _copied(operator.csr, members, nodes, rows & ~inside, stay, ends)
    reduced = SparseOperator(merged, operator.reward_error)
    return Quotient(operator, reduced, nodes, origins, inside, is_merged, settled)


def _copied(
    csr: Csr, members: Ints, nodes: Ints, rows: Mask, stay: Floats, ends: Floats
) -> tuple[Csr, Ints]:
    """The arrays are made large enough for any outcome, as memory is only taken once it is used."""
    most_rows, most_entries = len(csr.rewards) + len(ends), len(csr.targets) + len(ends)
    starts, origins = np.empty(len(ends) + 1, np.int64), np.empty(most_rows, np.int64)
    row_starts, rewards = np.empty(most_rows + 1, index_type(most_entries)), np.empty(most_rows)
    targets, probabilities = np.empty(most_entries, index_type(len(ends))), np.empty(most_entries)
    room = Csr(starts, row_starts, targets, probabilities, rewards, ends, csr.discount)
    count, filled = copy_merged(csr, members, nodes, rows, frozen(stay), room, origins)
    arrays = starts, row_starts[: count + 1], targets[:filled], probabilities[:filled]
    merged = Csr._make((*map(frozen, arrays), frozen(rewards[:count]), frozen(ends), csr.discount))
    return merged, origins[:count]
