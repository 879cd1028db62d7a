"""Prepare a model for discount 1, by deciding what its loops are worth.

A loop that pays nothing becomes one state, which may stay for 0. A state that cannot avoid
endless cost is left out. A loop that gains is an error. In what remains, every policy that never
ends loses without limit, which is what the methods and the bound rely on.
"""

from dataclasses import dataclass

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats, Ints, Mask, frozen, owners_of, starts_of
from ...kernels.sparse.rows import Csr
from ...model.labels import Labels
from ..errors import EndlessLoopError, UnboundedError
from ..operators.sparse import SparseOperator
from .corrections import Guesser, best_guess

# A loop's gain counts as 0 if it is within this share of the size of its rewards.
_ROUNDING = 2.0**-44
STAY = -1


@dataclass(frozen=True)
class Quotient:
    """A model in which groups of states are merged into nodes. The last node is terminal."""

    original: SparseOperator
    operator: SparseOperator
    nodes: Ints  # each state's node, or -1 if it is left out
    origins: Ints  # the original of each row, or STAY
    inside: Mask  # the original rows that stay within their group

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

    def lift(self, values: Floats) -> Floats:
        return np.append(values, -np.inf)[self.nodes]

    def lift_choices(self, choices: Choices) -> Choices:
        """Within a group, every state heads for the one whose row the node chose."""
        starts, size = self.original.csr.state_starts, self.original.size
        available = self.original.first_choices(np.isfinite(self.original.csr.rewards))
        lifted = self.original.first_choices(self.inside)
        lifted = np.where(lifted < 0, available, lifted)
        rows = self.origins[self.operator.chosen_pairs(choices)]
        rows = rows[rows != STAY]
        leaving = starts.searchsorted(rows, side="right") - 1
        lifted[leaving] = rows - starts[leaving]
        self.original.graph.route(np.bincount(leaving, minlength=size) > 0, self.inside, lifted)
        return lifted

    def never_leaving(self, choices: Choices) -> Mask:
        """The original states whose node stays, or that are left out."""
        stays = np.zeros(self.operator.size + 1, bool)
        stays[:-1][~self.operator.terminal] = (
            self.origins[self.operator.chosen_pairs(choices)] == STAY
        )
        stays[-1] = True
        return stays[self.nodes]


def merge(
    operator: SparseOperator, groups: Ints, inside: Mask, states: Mask, rows: Mask, stay: Floats
) -> Quotient:
    """Keep these `states` and `rows`, and merge each group (numbered from 0; -1 for none).

    A node loses the rows that are `inside` it. It gains one that ends the episode, paying its
    states' entry in `stay`, unless that is -inf.
    """
    csr, size = operator.csr, operator.size
    leaders = np.arange(size)
    members = np.flatnonzero(groups >= 0)
    first = np.zeros(size, np.int64)
    first[groups[members[::-1]]] = members[::-1]
    leaders[members] = first[groups[members]]
    leads = states & (leaders == np.arange(size))
    nodes = np.where(states, np.cumsum(leads)[leaders] - 1, -1)
    end = int(leads.sum())

    kept, stays = np.flatnonzero(rows & ~inside), np.flatnonzero(stay[leads] > -np.inf)
    moving = operator.select(kept, np.array([0, len(kept)])).csr
    targets = np.where(nodes < 0, end, nodes).astype(moving.targets.dtype)[moving.targets]
    last = moving.row_starts[-1]
    unsorted = Csr(
        moving.state_starts,
        frozen(np.append(moving.row_starts, last + np.arange(1, len(stays) + 1, dtype=last.dtype))),
        frozen(np.append(targets, np.full(len(stays), end, targets.dtype))),
        frozen(np.append(moving.probabilities, np.ones(len(stays)))),
        frozen(np.append(moving.rewards, stay[leads][stays])),
        frozen(np.append(csr.terminal_values[leads], 0.0)),
        csr.discount,
    )
    # Staying comes last in each node, so that it loses a tie with a way out.
    owners = np.append(nodes[owners_of(csr.state_starts)[kept]], stays)
    order = np.argsort(owners, kind="stable")
    starts = starts_of(np.bincount(owners, minlength=end + 1))
    merged = SparseOperator(unsorted, operator.reward_error).select(order, starts)
    origins = np.append(kept, np.full(len(stays), STAY))[order]
    return Quotient(operator, merged, nodes, origins, inside)


def without_loops(
    operator: SparseOperator, states: Labels, guess: Guesser, exactly: bool
) -> Quotient | None:
    """The reduced model, or None if it is ready as it is. Raises `UnboundedError`.

    Unless `exactly`, a reward that is 0 but for rounding in its outcomes counts as 0 in a loop.
    """
    graph, rewards = operator.graph, operator.rewards
    available = np.isfinite(rewards)
    unpaid = available & (np.abs(rewards) <= (0 if exactly else 2 * EPS * operator.reward_sizes))
    groups, inside = graph.end_components(unpaid)
    free, paying = groups >= 0, (rewards > 0) & ~unpaid & (operator.exit_probabilities == 0)
    if paying.any():
        loop = _gaining_loop(operator, groups, inside, paying, unpaid, guess)
        if loop is not None:
            raise _unbounded(states, loop)
    finite, safe = graph.surely_reaching(operator.terminal | free, available)
    if finite.all() and not free.any():
        return None
    return merge(operator, groups, inside, finite, safe, np.where(free, 0.0, -np.inf))


def _gaining_loop(
    operator: SparseOperator, groups: Ints, inside: Mask, paying: Mask, unpaid: Mask, guess: Guesser
) -> Mask | None:
    """The states of a loop whose rewards are not all 0 and whose gain is not below 0."""
    graph, rewards = operator.graph, operator.csr.rewards
    components, looping = graph.end_components(unpaid | paying)
    if (looping & paying).any():
        return components == components[graph.owning(looping & paying)][0]  # type: ignore[no-any-return]
    components, looping = graph.end_components(np.isfinite(rewards))
    if not (looping & paying).any():
        return None
    # Let every state stop for 0. Only a loop that gains is then better than stopping.
    suspects = np.isin(components, components[graph.owning(looping & paying)])
    looping &= suspects[owners_of(operator.csr.state_starts)]
    quotient = merge(operator, groups, inside, suspects, looping, np.zeros(operator.size))
    rewards = quotient.operator.csr.rewards
    stopping = quotient.operator.with_rewards(rewards + _ROUNDING * np.abs(rewards))
    try:
        best_guess(guess, stopping, (np.diff(stopping.csr.state_starts) - 1).astype(np.int32))
    except EndlessLoopError as error:
        loops, _ = stopping.graph.end_components(stopping.chosen_mask(error.choices))
        return suspects & (loops == loops.max())[quotient.nodes]  # type: ignore[no-any-return]
    return None


def _unbounded(labels: Labels, loop: Mask) -> UnboundedError:
    states = [labels[state] for state in np.flatnonzero(loop).tolist()]
    named = ", ".join(map(repr, states[:8]))
    more = f" and {len(states) - 8:,} more" if len(states) > 8 else ""
    return UnboundedError(
        f"At discount 1 the total has no limit: a policy can loop for ever through {named}{more}, "
        "and its total then improves without end or never settles. Use a discount under 1, a "
        "horizon, or average reward.",
        states,
    )
