"""The default method, which picks its tools by the model's form and by how it converges."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import count
from math import inf, log

import numpy as np

from ..kernels.arrays import Floats
from ..kernels.elimination import solve_small
from .improvement import improve, made_to_end
from .linear import SMALL
from .method import Claim, Method, Search, Trial
from .sparse import SparseOperator
from .stencil import GridOperator

# Sweeps are given up when more than this many would still be needed.
_MOST_SWEEPS = 600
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
            yield from _sweep(search, inf)
        elif operator.size <= SMALL:
            search.choose("policy iteration", "a small model is quickest solved exactly")
            yield from _eliminate(search, operator)
        else:
            search.choose("modified policy iteration", "the model mixes fast")
            values = yield from _sweep(search, _MOST_SWEEPS)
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


def _sweep(search: Search, most_sweeps: float) -> Generator[Trial, None, Floats]:
    """Modified policy iteration that evaluates each policy for as long as that pays."""
    operator, values, sweeps = search.operator, search.first_values(), 1
    for round_ in count(1):
        greedy = search.backup(values)
        yield Trial(values, "improvement", round_, greedy.delta, search.claim(greedy.excess))
        follow = operator.follower(greedy.choices, sweeps)
        values, least, most = greedy.values, greedy.least, greedy.most
        spans = [greedy.delta if operator.can_end else (most - least) / 2]
        goal = max(spans[0] * 0.03, search.allowed / 8)
        while spans[-1] > goal and len(spans) <= 20:
            values, least, most = follow(values)
            spans.append((most - least) / (1 if operator.can_end else 2))
        values, sweeps = search.centred(values, least, most), len(spans)
        if sweeps > 20 and spans[-1] > goal:
            rate = log(spans[-1] / spans[-11]) / 10
            if most_sweeps < inf and rate * most_sweeps > log(
                max(search.allowed, 1e-300) / spans[-1]
            ):
                return values
    raise AssertionError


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
