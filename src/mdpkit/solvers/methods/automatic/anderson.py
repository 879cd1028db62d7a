"""Modified policy iteration for an operator with no rows, with Anderson's (1965) acceleration.

Such a model mixes fast but for a few slow modes, such as a persistent price. The best mean of the
last few iterates cancels those.
"""

from collections.abc import Generator
from itertools import count
from math import inf

import numpy as np

from ....kernels.arrays import Floats
from ...method import Search, Trial
from ...operators.base import Follower
from ...tuning import (
    ANDERSON_FAILURES,
    ANDERSON_FORCING,
    ANDERSON_ITERATES,
    ANDERSON_STEPS,
    ANDERSON_SWEEPS,
    REVIEW_PROGRESS,
    REVIEW_ROUNDS,
)

_RIDGE = 1e-12  # the changes soon point almost the same way


def sweep_with_extrapolation(
    search: Search, start: Floats | None
) -> Generator[Trial, None, Floats]:
    """Gives up once policies keep proving slow to evaluate, or the rounds bring no progress."""
    operator, choices = search.operator, search.given_choices
    if start is None:
        values, myopic = operator.myopic()
        choices = myopic if choices is None else choices
        span = search.span(*operator.extremes(values))
    else:
        values, span = start, inf
    before, reviewed, failures = inf, inf, 0
    for round_ in count(1):
        if choices is not None:
            progress = min(span / before, 1) ** 1.5 if 0 < before < inf else 1
            goal, before = max(span * min(ANDERSON_FORCING, progress), search.allowed / 4), span
            values, left = _evaluate(search, operator.follower(choices), values, goal)
            failures = failures + 1 if not left <= max(goal, span * ANDERSON_FORCING) else 0
        backup = search.backup(values)
        yield Trial(values, "improvement", round_, backup.delta, search.claim(backup.excess))
        values, choices = backup.values, backup.choices
        span, review = search.span(backup.least, backup.most), round_ % REVIEW_ROUNDS == 0
        if failures == ANDERSON_FAILURES or (review and not span < REVIEW_PROGRESS * reviewed):
            break
        reviewed = span if review else reviewed
    return values


def _evaluate(
    search: Search, follow: Follower, values: Floats, goal: float
) -> tuple[Floats, float]:
    """The policy's values, and the residual that is left in them."""
    iterates, changes = np.empty((2, ANDERSON_ITERATES, len(values)))
    products = np.empty((ANDERSON_ITERATES, ANDERSON_ITERATES))
    for step in range(ANDERSON_STEPS):
        swept = values
        for _ in range(ANDERSON_SWEEPS):
            swept, least, most = follow(swept)
            if not goal < (left := search.span(least, most)) < inf:
                return search.centred(swept, least, most), left
        slot, kept = step % ANDERSON_ITERATES, min(step + 1, ANDERSON_ITERATES)
        iterates[slot] = swept
        change = np.subtract(swept, values, out=changes[slot])
        if not search.operator.can_end:  # centring removes what all states have in common
            change -= change.mean()
        # einsum keeps clear of BLAS, whose threads spin on a busy machine.
        products[slot, :kept] = products[:kept, slot] = np.einsum("ij,j", changes[:kept], change)
        values = np.einsum("i,ij", _weights(products[:kept, :kept], slot), iterates[:kept])
    return search.centred(swept, least, most), left


def _weights(products: Floats, latest: int) -> Floats:
    """Weights that sum to 1 and make the mean change shortest, given the changes' products."""
    sizes = np.sqrt(products.diagonal())
    identity = np.eye(len(sizes))
    with np.errstate(all="ignore"):
        scaled = np.nan_to_num(products / sizes / sizes[:, None]) + _RIDGE * identity
        weights = np.linalg.solve(scaled, 1 / sizes) / sizes
        weights /= weights.sum()
    usable: Floats = weights if np.isfinite(weights).all() else identity[latest]
    return usable
