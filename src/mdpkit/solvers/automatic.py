"""The default method, which picks its tools by the model's form and by how it converges."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import count
from math import inf

import numpy as np

from ..kernels.arrays import Floats
from ..kernels.elimination import solve_small
from .band import Band, find_sinks
from .climbing import climb, has_many_actions
from .improvement import improve, made_to_end
from .linear import SMALL
from .method import Claim, Method, Search, Trial
from .sparse import SparseOperator
from .stencil import GridOperator

# Sweeps are given up when more than this many would still be needed.
_MOST_SWEEPS = 600
_PROBE, _PROBE_WITH_SINKS, _SWEEPS_A_ROUND = 16, 6, 24
# A policy is evaluated until its residual has shrunk by this factor.
_FORCING = 0.03
# Past this many transitions no solver may copy the model.
_HUGE = 2**28


@dataclass(frozen=True)
class Automatic(Method):
    name = "automatic"

    def run(self, search: Search) -> Iterator[Trial]:
        operator = search.operator
        if isinstance(operator, GridOperator):
            from .tiled import relax_tiles

            search.choose("tiled value iteration", "a grid needs no matrix")
            yield from relax_tiles(search, operator)
        elif not isinstance(operator, SparseOperator) or operator.work > _HUGE:
            search.choose("modified policy iteration", "it needs the least memory")
            yield from _sweep(search, search.first_values(), inf)
        elif operator.size <= SMALL:
            search.choose("policy iteration", "a small model is quickest solved exactly")
            yield from _eliminate(search, operator)
        else:
            yield from _by_structure(search, operator)


def _by_structure(search: Search, operator: SparseOperator) -> Iterator[Trial]:
    """Each tool runs until it sees that it will not do, and passes its values to the next."""
    search.choose("modified policy iteration", "the model mixes fast")
    values = search.first_values()
    if has_many_actions(operator):
        values = climb(search, operator, values)
    sinks = find_sinks(operator)
    values = yield from _sweep(search, values, _PROBE_WITH_SINKS if sinks.any() else _PROBE)
    if sinks.any() and (band := Band.over(operator, sinks)):
        search.choose("value iteration in a moving band", "values spread from where episodes end")
        values = yield from band.run(search)
    search.choose("policy iteration by multigrid", "the model mixes slowly")
    yield from _solve_linear(search, operator, values)


def approximate(operator: SparseOperator, residual: float) -> Floats:
    """Values with about this residual, or the best to be had. Nothing is proven of them."""
    search = Search(operator, None, None, 2 * residual)
    for trial in Automatic().run(search):
        if trial.claim is Claim.CHECK or not trial.delta < inf:
            break
    return trial.values


def _eliminate(search: Search, operator: SparseOperator) -> Iterator[Trial]:
    values, choices = search.first_values(), search.given_choices
    if choices is None:
        choices = operator.backup(values, with_values=False).choices
    values, choices = np.empty(operator.size), made_to_end(operator, choices).copy()
    rounds = solve_small(operator.csr, choices, values, 10 * SMALL)
    yield Trial(values, "improvement", rounds, 0.0, Claim.CHECK, settled=True)


def _sweep(search: Search, values: Floats, probe: float) -> Generator[Trial, None, Floats]:
    """Modified policy iteration that evaluates each policy for as long as that pays.

    It gives up if, after `probe` sweeps in a row, their rate shows too many still to come.
    """
    operator, sweeps = search.operator, 1
    for round_ in count(1):
        greedy = search.backup(values)
        yield Trial(values, "improvement", round_, greedy.delta, search.claim(greedy.excess))
        follow = operator.follower(greedy.choices, sweeps)
        values, least, most = greedy.values, greedy.least, greedy.most
        spans = [greedy.delta if operator.can_end else (most - least) / 2]
        goal = max(spans[0] * _FORCING, search.allowed / 8)
        while spans[-1] > goal and len(spans) <= _SWEEPS_A_ROUND:
            values, least, most = follow(values)
            spans.append((most - least) / (1 if operator.can_end else 2))
            if len(spans) > probe and spans[-1] > goal:
                rate = min(spans[-1] / spans[-5], 1) ** (1 / 4)
                if spans[-1] * rate**_MOST_SWEEPS > search.allowed:
                    return search.centred(values, least, most)
        values, sweeps = search.centred(values, least, most), len(spans)
    return values


def _solve_linear(search: Search, operator: SparseOperator, values: Floats) -> Iterator[Trial]:
    choices, rounds = search.backup(values).choices, count(1)
    allowed = inf
    while search.allowed < allowed:
        allowed = search.allowed
        for values, backup in improve(operator, values, choices, allowed / 2, exact=False):  # noqa: B020
            choices = backup.choices
            yield Trial(
                values, "improvement", next(rounds), backup.delta, search.claim(backup.excess)
            )
