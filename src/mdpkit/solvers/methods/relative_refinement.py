"""Bring each value within a share of its own size, however small it is."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...kernels.arrays import Floats, Mask
from ...kernels.rounding import UNDERFLOW
from ...model import ModelError
from ..method import Claim, Method, Search, Trial
from ..operators import Operator
from ..operators.sparse import sparse_form
from ..resolution import resolver_for
from ..tuning import SMALL_STATES
from .automatic import approximate
from .automatic.scales import correct, guess_bounds

# Residuals to try, as shares of what would do if no episode were longer than is likely.
_SHARES = (1e-2, 1e-5, 0.0)


class RelativeRefinement(Method):
    """Iterative refinement, from the largest values down to the smallest."""

    name = "relative refinement"
    is_textbook = False

    def run(self, search: Search) -> Iterator[Trial]:
        whole, values, tolerance = search.operator, search.first_values(), search.tolerance
        operator = whole if whole.board is None else whole.tabulated()
        if whole.discount < 1 and whole.can_sweep and whole.size > SMALL_STATES:
            # Sweeps that spread outward from the rewards reach every size in one go.
            error = whole.backup(values, with_values=False).residual * whole.likely_steps
            resolved, finished = resolver_for(operator).resolved(values, error, UNDERFLOW)
            if finished:
                yield _trial(search, values, resolved, 1, settled=False)
                values = resolved
        if not tolerance.absolute and (zero := _worth_nothing(operator)).any():
            operator = operator.ending_at(zero, operator.terminal_values)
            values = operator.pinned(values)
        for round_, share in enumerate(_SHARES, 1):

            def allowed(values: Floats, share: float = share) -> Floats:
                return share / whole.likely_steps * tolerance.allowed(values)

            before, values = values, correct(operator, values, allowed, approximate)
            yield _trial(search, before, values, round_, settled=not share)


def _trial(search: Search, before: Floats, values: Floats, round_: int, *, settled: bool) -> Trial:
    operator = search.operator
    choices = operator.backup(values, with_values=False).choices
    bounds = guess_bounds(operator, values, choices, search.tolerance, approximate)
    delta = operator.magnitude(values - before)
    return Trial(values, "refinement", round_, delta, Claim.CHECK, choices, settled, bounds)


def _worth_nothing(operator: Operator) -> Mask:
    """The states that can avoid every cost and reach no reward. Iterating would only near 0."""
    if (operator.rewards == 0).any():
        with suppress(ModelError):  # too large for rows
            rows = sparse_form(operator)
            graph, ends = rows.graph, rows.terminal_values
            paying = graph.owning(rows.rewards > 0) | (ends > 0)
            cut_off = graph.steps_to(paying, graph.available) < 0
            unpaid = graph.rows_of(cut_off) & (rows.rewards == 0)
            return graph.owning(graph.confined(rows.terminal & (ends == 0), unpaid))
    return np.zeros(operator.size, bool)
