"""The slow and tight proof: the errors are the values of a model whose rewards are advantages.

It is part of `bound.prove`. As there, any means may find a guess, and a backup then checks it.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import inf

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats
from ..methods.improvement import EndlessLoopError, best_policy, improve, made_to_end, never_ending
from ..operators.sparse import SparseOperator

# The bonuses to try in turn, as shares of the largest advantage.
_BONUSES = (1.0, 1e-4, 1e-9)
# No guess can pass its check once a policy takes this many steps.
_MOST_STEPS = 1e14
# Penalties on each step, as shares of the tolerance, that make a dawdling policy get on with it.
_PENALTIES = (1e-8, 1e-5)


def by_corrections(
    operator: SparseOperator, values: Floats, choices: Choices, enough: float, keep_choices: bool
) -> tuple[float, Choices]:
    """A bound, which is tightened while it is above `enough`, and the choices that it holds for."""
    gains, errors = operator.advantages(values)
    above, better = _error_above(operator, values, gains + errors, choices, enough)

    def candidates() -> Iterator[Choices]:
        yield choices if keep_choices else made_to_end(operator, choices)
        if not keep_choices:  # a tie that looks harmless may be taken very often
            yield better
            for share in _PENALTIES if operator.discount == 1 and enough < 1e300 else ():
                with suppress(EndlessLoopError):
                    yield best_policy(
                        operator.with_rewards(gains - share * enough), choices, share * enough
                    )[1]

    best = inf, choices
    for candidate in candidates() if above < inf else ():
        if operator.discount < 1 or not never_ending(operator, candidate).any():
            losses = (errors - gains)[operator.chosen_rows(candidate)]
            chain = operator.chain(candidate).with_rewards(losses)
            below, _ = _ceiling(chain, np.minimum(candidate, 0), enough)
            best = min(best, (max(above, below), candidate), key=lambda each: each[0])
        if best[0] <= max(enough, 2 * above):
            break
    return best


def _error_above(
    operator: SparseOperator, values: Floats, gains: Floats, choices: Choices, enough: float
) -> tuple[float, Choices]:
    """By how much the optimum can exceed `values`, whose advantages are at most `gains`.

    Where no policy can beat some constant, such as 1 for a probability, the states that are as
    good as there need no more proof. Policies can roam such a plateau for ages.
    """
    top = float(values.max(where=~operator.terminal, initial=-inf))
    margin = min(enough / 4, max(1e-13 * abs(top), 1e4 * float(gains.max(initial=0))))
    if (
        operator.discount < 1
        or not operator.backup(operator.pinned(top + margin), with_values=False).high <= 0
    ):
        return _ceiling(operator.with_rewards(gains), choices, enough)
    plateau = (values >= top - margin) & ~operator.terminal
    headroom = np.where(plateau, (top + margin - values) * (1 + 2 * EPS), 0.0)
    rest = operator.with_rewards(gains).ending_at(plateau, headroom)
    bound, better = _ceiling(rest, np.where(plateau, -1, choices).astype(np.int32), enough)
    return bound, made_to_end(operator, np.where(plateau, choices, better))


def _ceiling(operator: SparseOperator, choices: Choices, enough: float) -> tuple[float, Choices]:
    """A proven bound on the largest optimal value, and a policy that comes near it."""
    rewards, ends = operator.csr.rewards, operator.csr.terminal_values
    largest, floor = float(rewards.max(initial=0)), float(ends.max())
    if largest == 0:
        return floor, choices
    if operator.discount < 1:
        guess, choices = best_policy(operator, choices)
        slack = max(operator.backup(guess, with_values=False).high, 0) / (1 - operator.discount)
        bound = max(float(guess.max()), 0) + slack
        return bound if bound < inf else inf, choices

    def verified(guess: Floats) -> float:
        return float(guess.max()) if operator.backup(guess, with_values=False).high <= 0 else inf

    # If only the rows that may end can gain, a constant will do, however long the others take.
    bound, gaining = inf, rewards > 0
    if np.all(operator.exit_probabilities[gaining] > 0):
        needed = float(np.max(rewards[gaining] / operator.exit_probabilities[gaining]))
        bound = verified(operator.pinned(2 * (floor + needed)))
    for share in _BONUSES:
        if bound <= enough:
            break
        # A bonus on every step leaves room for the solver's own error.
        bonus = share * largest
        generous = operator.with_rewards(rewards + bonus, ends=ends)
        with suppress(EndlessLoopError):  # the bonus outweighs the cost of some loop
            for guess, backup in improve(
                generous, generous.pinned(0.0), choices, bonus / 2, exact=True
            ):
                if (ceiling := verified(guess)) < bound:
                    bound, choices = ceiling, backup.choices
                if guess.max() > floor + _MOST_STEPS * bonus:
                    break
    return bound, choices
