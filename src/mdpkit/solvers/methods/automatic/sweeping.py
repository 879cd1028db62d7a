"""Modified policy iteration that evaluates each policy for just as long as that pays."""

from collections.abc import Generator
from itertools import count
from math import inf

import numpy as np

from ....kernels.arrays import Choices, Floats, frozen
from ....kernels.sparse.greedy import choose_greedily
from ....kernels.threads import spread
from ...method import Search, Trial
from ...operators.sparse import SparseOperator
from .local_search import climb, has_many_actions

_SWEEPS_A_ROUND = 24
# A policy is evaluated until its residual has shrunk by this factor, or by more near the end.
_FORCING = 0.05
# The rate of convergence is judged over so many sweeps, after as many to let it settle.
_SPAN = 4
# Every so many rounds the backup is a full one, in case rounding is all that is left, and the
# residual must have shrunk by this factor, or news is creeping one state a round.
_REVIEW, _PROGRESS = 10, 0.3
_LONG_ROW = 50
_CLIMBS = 4


def sweep_adaptively(
    search: Search, most_sweeps: float, start: Floats | None
) -> Generator[Trial, None, Floats]:
    """Gives up, and returns its values, once the rate shows that `most_sweeps` will not do."""
    operator, choices = search.operator, search.given_choices
    sparse = operator if isinstance(operator, SparseOperator) else None
    values = operator.pinned(0.0) if start is None else start
    span = before = reviewed = inf
    if sparse and start is None:
        values, myopic = sparse.myopic()
        choices = myopic if choices is None else choices
        span = _span(search, *sparse.extremes(values))
    for round_ in count(1):
        left, review = 0.0, round_ % _REVIEW == 0  # `left` is the residual after evaluation
        if choices is not None and sparse and has_many_actions(sparse) and round_ <= _CLIMBS:
            values = climb(search, sparse, values, choices)
        elif choices is not None:
            forcing = min(_FORCING, min(span / before, 1) ** 1.5) if 0 < before < inf else _FORCING
            goal, before = max(span * forcing, search.allowed / 4), span
            values, spans = _evaluate(search, values, choices, goal, most_sweeps)
            left = spans[-1]
            if _too_slow(search, spans, most_sweeps):
                break
        far = left > search.allowed / 2
        if sparse and choices is not None and not review and (far or _has_long_rows(sparse)):
            old, (values, choices, least, most) = values, _greedy(sparse, values, choices)
            delta = max(most, -least)
            yield Trial(old, "improvement", round_, delta, search.claim(delta))
        else:
            backup = search.backup(values)
            yield Trial(values, "improvement", round_, backup.delta, search.claim(backup.excess))
            values, choices, least, most = backup.values, backup.choices, backup.least, backup.most
        span = _span(search, least, most)
        if review and most_sweeps < inf:
            if span > _PROGRESS * reviewed:
                break
            reviewed = span
    return values


def _has_long_rows(operator: SparseOperator) -> bool:
    return len(operator.csr.targets) > _LONG_ROW * len(operator.csr.rewards)


def _greedy(
    operator: SparseOperator, values: Floats, choices: Choices
) -> tuple[Floats, Choices, float, float]:
    csr, hope = operator.csr, inf
    if _has_long_rows(operator):
        # Long rows average the values out, so no row is likely to lead much higher than the chosen.
        onward = values[~operator.terminal] - csr.rewards[operator.chosen_rows(choices)]
        hope = float(onward.max())
    out, choices = np.empty(operator.size), choices.copy()
    parts = spread(choose_greedily, operator.cuts, csr, frozen(values), hope, out, choices)
    return out, choices, min(part[0] for part in parts), max(part[1] for part in parts)


def _evaluate(
    search: Search, values: Floats, choices: Choices, goal: float, most_sweeps: float
) -> tuple[Floats, list[float]]:
    follow, spans = search.operator.follower(choices), [inf]
    while len(spans) <= _SWEEPS_A_ROUND and not _too_slow(search, spans, most_sweeps):
        if len(spans) > 1 and spans[-1] <= goal and not _nearly_there(search, spans):
            break
        values, least, most = follow(values)
        spans.append(_span(search, least, most))
    return search.centred(values, least, most), spans


def _span(search: Search, least: float, most: float) -> float:
    """The residual that will be left, given that a change common to all states can be summed."""
    return max(most, -least) if search.operator.can_end else (most - least) / 2


def _nearly_there(search: Search, spans: list[float]) -> bool:
    """Whether a few more sweeps would finish the job, and so may save a whole round."""
    goal, rate = search.allowed / 4, min(spans[-1] / (spans[-2] or inf), 1)
    return len(spans) > 2 and goal < spans[-1] and spans[-1] * rate**_SPAN <= goal


def _too_slow(search: Search, spans: list[float], most_sweeps: float) -> bool:
    if len(spans) <= 2 * _SPAN or most_sweeps == inf:
        return False
    rate = min(spans[-1] / (spans[-1 - _SPAN] or inf), 1) ** (1 / _SPAN)
    return bool(spans[-1] * rate**most_sweeps > search.allowed)
