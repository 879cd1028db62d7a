"""Modified policy iteration that evaluates each policy for just as long as that pays."""

from collections.abc import Generator
from itertools import count
from math import inf

from ..kernels.arrays import Choices, Floats
from .climbing import climb, has_many_actions
from .method import Search, Trial
from .sparse import SparseOperator

_SWEEPS_A_ROUND = 24
# A policy is evaluated until its residual has shrunk by this factor, or by more near the end.
_FORCING = 0.05
# The rate of convergence is judged over so many sweeps, after as many to let it settle.
_SPAN = 4
_CLIMBS = 4


def sweep_adaptively(
    search: Search, most_sweeps: float, start: Floats | None
) -> Generator[Trial, None, Floats]:
    """Gives up, and returns its values, once the rate shows that `most_sweeps` will not do."""
    operator, choices = search.operator, None
    values = operator.pinned(0.0) if start is None else start
    if isinstance(operator, SparseOperator) and start is None:
        values, choices = operator.myopic()
        choices = choices if search.given_choices is None else search.given_choices
    before = inf
    for round_ in count(0 if choices is not None else 1):
        if round_:
            greedy = search.backup(values)
            yield Trial(values, "improvement", round_, greedy.delta, search.claim(greedy.excess))
            values, choices = greedy.values, greedy.choices
            span = _span(search, greedy.least, greedy.most)
        else:
            span = _span(search, *operator.extremes(values))
        assert choices is not None
        if round_ < _CLIMBS and isinstance(operator, SparseOperator) and has_many_actions(operator):
            values = climb(search, operator, values, choices)
            continue
        forcing = min(_FORCING, (span / before) ** 1.5) if 0 < before < inf else _FORCING
        goal, before = max(span * forcing, search.allowed / 4), span
        values, spans = _evaluate(search, values, choices, goal, most_sweeps)
        if _too_slow(search, spans, most_sweeps):
            break
    return values


def _evaluate(
    search: Search, values: Floats, choices: Choices, goal: float, most_sweeps: float
) -> tuple[Floats, list[float]]:
    follow, spans = search.operator.follower(choices), [inf]
    while (
        spans[-1] > goal
        and len(spans) <= _SWEEPS_A_ROUND
        and not _too_slow(search, spans, most_sweeps)
    ):
        values, least, most = follow(values)
        spans.append(_span(search, least, most))
    return search.centred(values, least, most), spans


def _span(search: Search, least: float, most: float) -> float:
    """The residual that will be left, given that a change common to all states can be summed."""
    return max(most, -least) if search.operator.can_end else (most - least) / 2


def _too_slow(search: Search, spans: list[float], most_sweeps: float) -> bool:
    if len(spans) <= 2 * _SPAN or most_sweeps == inf:
        return False
    rate = min(spans[-1] / spans[-1 - _SPAN], 1) ** (1 / _SPAN)
    return bool(spans[-1] * rate**most_sweeps > search.allowed)
