"""Prepare a model for discount 1, by deciding what its loops are worth.

A loop that pays nothing becomes one state, which may stay for 0. A state that cannot avoid
endless cost is left out. A loop that gains is an error. In what remains, every policy that never
ends loses without limit, which is what the methods and the bound rely on. Merging end components
is due to de Alfaro (1997).
"""

import numpy as np

from ...kernels.arrays import EPS, Choices, Ints, Mask
from ...model.labels import Labels
from ..errors import EndlessLoopError, UnboundedError
from ..operators.sparse import SparseOperator
from .corrections import ANY_BOUND, Guesser, best_guess, most_total
from .quotient import Quotient, Settled, merge
from .settling import settle

# A loop's gain counts as 0 if it is within this share of the size of its rewards.
_ROUNDING = 2.0**-44


def without_loops(
    operator: SparseOperator, states: Labels, guess: Guesser, *, exactly: bool, must_end: bool
) -> Quotient | None:
    """The reduced model, or None if it is ready as it is. Raises `UnboundedError`.

    Unless `exactly`, a reward that is 0 but for rounding in its outcomes counts as 0 in a loop.
    If `must_end`, no state may stay, so one that cannot be sure to end is left out.
    """
    if not must_end and (settled := settle(operator)):
        return _without_settled(operator, settled)
    graph, terminal = operator.graph, operator.terminal
    kept, usable = np.ones(operator.size, bool), graph.available
    if must_end and not graph.all_reach(terminal):
        steps, usable = graph.surely_reaching(terminal, usable)
        kept = steps >= 0
    groups, inside = _free_loops(operator, usable, states, guess, exactly)
    free = groups >= 0
    if not (must_end or graph.all_reach(terminal | free)):
        steps, usable = graph.surely_reaching(terminal | free, usable)
        kept = steps >= 0
    if kept.all() and not free.any():
        return None
    stay = np.where(free & (not must_end), 0.0, -np.inf)
    quotient = merge(operator, groups, inside, kept, usable, stay)
    quotient.operator.reward_error += _most_gathered(operator, inside, guess)
    return quotient


def _most_gathered(operator: SparseOperator, inside: Mask, guess: Guesser) -> float:
    """The most that a policy can gather, in one visit to a loop, of the rewards taken for 0.

    If that has no limit, the loop is a fair game but for rounding, and counts as one.
    """
    if not (operator.may_cancel and operator.rewards.max(where=inside, initial=0) > 0):
        return 0.0
    graph = operator.graph
    groups, free = graph.end_components(inside & (operator.rewards == 0))
    stopping = merge(operator, groups, free, graph.owning(inside), inside, np.zeros(operator.size))
    most, _ = most_total(stopping.operator, _last_choices(stopping.operator), guess, ANY_BOUND)
    return most if most < np.inf else 0.0


def _last_choices(operator: SparseOperator) -> Choices:
    """In a merged model, those that stay."""
    return (np.diff(operator.state_starts) - 1).astype(np.int32)


def _without_settled(operator: SparseOperator, settled: Settled) -> Quotient | None:
    """A loop pays nothing here, and among losses it is already settled at 0."""
    graph, kept = operator.graph, ~(settled.zero | settled.extreme)
    may_loop = graph.rows_of(kept & (settled.level > 0)) & graph.available
    groups, inside = graph.end_components(may_loop)
    if kept.all() and not inside.any():
        return None
    stay = np.full(operator.size, -np.inf)  # a way out is always worth more
    return merge(operator, groups, inside, kept, graph.available, stay, settled)


def _free_loops(
    operator: SparseOperator, usable: Mask, states: Labels, guess: Guesser, exactly: bool
) -> tuple[Ints, Mask]:
    """The end components that pay nothing, once it is clear that all other loops lose."""
    graph, rewards = operator.graph, operator.rewards
    negligible = 0.0 if exactly or not operator.may_cancel else 2 * EPS * operator.reward_sizes
    harmless, paying = usable & (rewards >= -negligible), usable & (rewards > negligible)
    groups, inside = graph.end_components(harmless)
    if (inside & paying).any():
        raise _unbounded(states, groups == groups[graph.owning(inside & paying)][0])
    if paying.any() and (usable & ~harmless).any():
        paying &= operator.exit_probabilities == 0
        loop = _gaining_loop(operator, usable, groups, inside, paying, guess)
        if loop is not None:
            raise _unbounded(states, loop)
    return groups, inside


def _gaining_loop(
    operator: SparseOperator, usable: Mask, groups: Ints, inside: Mask, paying: Mask, guess: Guesser
) -> Mask | None:
    """The states of a loop that both pays and costs, and whose gain is not below 0."""
    if not paying.any():
        return None
    graph = operator.graph
    components, looping = graph.end_components(usable)
    if not (looping & paying).any():
        return None
    # Let every state stop for 0. Only a loop that gains is then better than stopping.
    suspects = np.isin(components, components[graph.owning(looping & paying)])
    looping &= graph.rows_of(suspects)
    quotient = merge(operator, groups, inside, suspects, looping, np.zeros(operator.size))
    rewards = quotient.operator.csr.rewards
    stopping = quotient.operator.with_rewards(rewards + _ROUNDING * np.abs(rewards))
    try:
        best_guess(guess, stopping, _last_choices(stopping))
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
