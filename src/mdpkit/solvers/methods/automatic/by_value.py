"""Where moves are certain or nearly, settle states in order of value, as Dijkstra (1959) does."""

from collections.abc import Generator

import numpy as np

from ....kernels.arrays import EPS, Floats, Indices, Mask, frozen, index_type
from ....kernels.graph.routes import order_by_value
from ....kernels.linear.wavefront import find_sinks
from ....kernels.rounding import UNDERFLOW, rounding_error
from ...linear.wavefront import Wavefront
from ...method import Claim, Search, Trial
from ...operators import Operator
from ...operators.sparse import sparse_form
from ...tuning import BY_VALUE_DISCOUNT, NEARLY_CERTAIN, WAVEFRONT_PADDING
from .components import NO_SPANS, OrderedSolver, falls_apart
from .wavefront import wavefront_trials

_SAMPLE = 101


def is_nearly_certain(operator: Operator) -> bool:
    """Whether steps cost, and lead where they are meant to. If most cannot be undone, always."""
    rows = sparse_form(operator)
    costs = rows.rewards[:: len(rows.rewards) // _SAMPLE + 1] <= 0
    if operator.discount < BY_VALUE_DISCOUNT or np.count_nonzero(costs) < 0.98 * len(costs):
        return False
    if rows.graph.has_order and falls_apart(rows):
        return False
    certainty = rows.graph.sample.certainty
    return certainty == 1 or (certainty >= NEARLY_CERTAIN and rows.graph.sample.one_way < 0.6)


def settle_by_value(search: Search, start: Floats | None) -> Generator[Trial, None, Floats | None]:
    operator = sparse_form(search.operator)
    csr, graph, size = operator.csr, operator.graph, operator.size
    sinks, values = np.empty(size, bool), operator.terminal_values.copy()
    find_sinks(csr, sinks)
    if not sinks.any():
        return start
    into = graph.predecessors
    if (absorbing := sinks & ~operator.terminal).any():
        values[absorbing] = operator.myopic()[0][absorbing] / (1 - operator.discount)
    order, rows = np.empty(size, index_type(2 * size + 2)), np.empty(size, into.rows.dtype)
    if order_by_value(csr, into, frozen(sinks), graph.is_certain, values, order, rows) < size:
        return start
    if graph.is_certain and operator.discount == 1:
        choices = np.where(sinks, -1, rows - csr.state_starts[:-1]).astype(np.int32)
        bounds = _rising_bounds(values, order, sinks)
        if np.all(bounds <= search.tolerance.allowed(values)):
            yield Trial(values, "order of value", 1, 0.0, Claim.CHECK, choices, bounds=bounds)
    if graph.sample.certainty == 1:
        solver = OrderedSolver(operator, search.tolerance, values, solving=False)
        solver.settle(0, size, order, NO_SPANS)
        _, bounds, choices = solver.answer
        yield Trial(values, "order of value", 1, 0.0, Claim.CHECK, choices, bounds=bounds)
    else:
        yield Trial(values, "order of value", 1, search.backup(values).delta)
    if operator.terms * len(csr.rewards) > WAVEFRONT_PADDING * operator.work:
        return values
    # The band takes terminal states first, and then the others that lead nowhere.
    kinds = (2 - sinks.astype(np.int8) - operator.terminal)[order]
    order = order[np.argsort(kinds, kind="stable")].astype(np.int64)
    wavefront = Wavefront(csr, order, int(sinks.sum()), operator.terms, 0)
    return (yield from wavefront_trials(search, wavefront, values, values))


def _rising_bounds(values: Floats, order: Indices, sinks: Mask) -> Floats:
    """Bounds that rise in the order of settling, by more than any one step can round.

    They are looser than those along each route, but need no pass over the rows.
    """
    bounds = np.empty(len(values))
    bounds[order] = np.cumsum(EPS * np.abs(values[order]) + 2 * UNDERFLOW)
    bounds += rounding_error(4, 2.0) * (values.max() - values)
    return np.where(sinks, 0.0, bounds)
