"""The default method, which picks its tools by the model's form and by how it converges."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import count, islice
from math import inf

import numpy as np

from ....kernels.arrays import Floats
from ....kernels.linear.elimination import solve_small
from ...linear.evaluator import SMALL
from ...method import Claim, Method, Search, Trial
from ...operators.base import NO_CHOICES
from ...operators.grid import GridOperator
from ...operators.sparse import SparseOperator
from ..improvement import improve, made_to_end
from .sweeping import sweep_adaptively
from .tiled import relax_tiles
from .wavefront import Wavefront

# Sweeps are given up when more than this many would still be needed.
_MOST_SWEEPS = 600
_MOST_UNREFEREED_STEPS = 500
# Past this many transitions, only tools that copy nothing are used.
_HUGE = 2**28


@dataclass(frozen=True)
class Automatic(Method):
    name = "automatic"

    def run(self, search: Search) -> Iterator[Trial]:
        operator = search.operator
        if isinstance(operator, GridOperator):
            search.choose("tiled value iteration", "a grid needs no matrix")
            yield from relax_tiles(search, operator)
        elif not isinstance(operator, SparseOperator) or operator.work > _HUGE:
            search.choose("modified policy iteration", "it needs the least memory")
            yield from sweep_adaptively(search, inf, search.given_values)
        elif operator.size <= SMALL:
            search.choose("policy iteration", "a small model is quickest solved exactly")
            yield from _eliminate(search, operator)
        else:
            yield from _by_structure(search, operator)


def _by_structure(search: Search, operator: SparseOperator) -> Iterator[Trial]:
    """Each tool runs until it sees that it will not do, and passes its values to the next."""
    search.choose("modified policy iteration", "the model mixes fast")
    values = yield from sweep_adaptively(search, _MOST_SWEEPS, search.given_values)
    if wavefront := Wavefront.over(operator):
        search.choose("wavefront value iteration", "values spread from where episodes end")
        values = yield from wavefront.run(search)
    search.choose("policy iteration", "the model mixes slowly")
    values = yield from _solve_linear(search, operator, values)
    if operator.discount < 1:
        search.choose("modified policy iteration", "the linear solvers got no further")
        yield from sweep_adaptively(search, inf, values)


def approximate(operator: SparseOperator, residual: float) -> Floats:
    """Values with about this residual, or the best to be had. Nothing is proven of them."""
    search = Search(operator, None, None, 2 * residual)
    for trial in islice(Automatic().run(search), _MOST_UNREFEREED_STEPS):
        if trial.claim is Claim.CHECK or not trial.delta < inf:
            break
    return trial.values


def _eliminate(search: Search, operator: SparseOperator) -> Iterator[Trial]:
    values, choices = np.empty(operator.size), search.given_choices
    if operator.discount == 1:
        choices = made_to_end(operator, operator.myopic()[1] if choices is None else choices)
    choices = (NO_CHOICES if choices is None else choices).copy()
    rounds = solve_small(operator.csr, choices, values, 10 * SMALL)
    yield Trial(values, "improvement", rounds, 0.0, Claim.CHECK, settled=True)


def _solve_linear(
    search: Search, operator: SparseOperator, values: Floats
) -> Generator[Trial, None, Floats]:
    choices, rounds, allowed = search.backup(values).choices, count(1), inf
    cost = operator.step_cost if operator.discount == 1 else None
    if cost and not search.backup(values).residual < cost.least:
        # The greedy policy may then take 1e30 steps to end, and be past evaluating.
        choices, values = choices.copy(), operator.pinned(0.0)
        operator.graph.route(operator.terminal, np.isfinite(operator.csr.rewards), choices)
    while search.allowed < allowed:  # a failed check asks for more
        allowed = search.allowed
        improving = improve(operator, values, choices, allowed / 2, exact=False)
        for values, backup in improving:
            choices, claim = backup.choices, search.claim(backup.excess)
            yield Trial(values, "improvement", next(rounds), backup.delta, claim)
    return values
