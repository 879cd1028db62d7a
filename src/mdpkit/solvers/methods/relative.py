"""Bring each value within a share of its own size, however small it is."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...kernels.arrays import Floats, Mask
from ...model import ModelError
from ..method import Claim, Method, Search, Trial
from ..operators import Operator
from ..operators.sparse import sparse_form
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
        if not tolerance.absolute and (zero := _worth_nothing(operator)).any():
            operator = operator.ending_at(zero, operator.terminal_values)
            values = operator.pinned(values)
        for round_, share in enumerate(_SHARES, 1):

            def allowed(values: Floats, share: float = share) -> Floats:
                return share / whole.likely_steps * tolerance.allowed(values)

            before, values = values, correct(operator, values, allowed, approximate)
            choices = whole.backup(values, with_values=False).choices
            bounds = guess_bounds(whole, values, choices, tolerance, approximate)
            delta = whole.magnitude(values - before)
            yield Trial(
                values, "refinement", round_, delta, Claim.CHECK, choices, not share, bounds
            )


def _worth_nothing(operator: Operator) -> Mask:
    """The states that can avoid every loss and reach no gain. Iterating would only come near 0."""
    if (operator.rewards == 0).any():
        with suppress(ModelError):  # too large for rows
            rows = sparse_form(operator)
            graph, ends = rows.graph, rows.terminal_values
            gains = graph.owning(rows.rewards > 0) | (ends > 0)
            hopeless = graph.steps_to(gains, graph.available) < 0
            unpaid = graph.rows_of(hopeless) & (rows.rewards == 0)
            return graph.owning(graph.confined(rows.terminal & (ends == 0), unpaid))
    return np.zeros(operator.size, bool)
