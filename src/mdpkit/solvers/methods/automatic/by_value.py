"""Where moves are certain or nearly, settle states in order of value, as Dijkstra (1959) does."""

from collections.abc import Generator

import numpy as np

from ....kernels.arrays import Floats, frozen, index_type
from ....kernels.graph.routes import order_by_value
from ....kernels.linear.wavefront import find_sinks
from ...graph.thresholds import BY_VALUE_DISCOUNT, NEARLY_CERTAIN
from ...linear.wavefront import Wavefront
from ...method import Claim, Search, Trial
from ...operators import Operator
from ...operators.sparse import sparse_form
from ...tuning import WAVEFRONT_PADDING
from .components import NO_SPANS, OrderedSolver
from .wavefront import wavefront_trials

_SAMPLE = 101


def is_nearly_certain(operator: Operator) -> bool:
    """Whether steps cost, and lead where they are meant to. If most cannot be undone, always."""
    rows = sparse_form(operator)
    costs = rows.rewards[:: len(rows.rewards) // _SAMPLE + 1] <= 0
    if operator.discount < BY_VALUE_DISCOUNT or np.count_nonzero(costs) < 0.98 * len(costs):
        return False
    certainty = rows.graph.sample.certainty
    return certainty == 1 or (certainty >= NEARLY_CERTAIN and rows.graph.sample.one_way < 0.6)


def settle_by_value(search: Search, start: Floats | None) -> Generator[Trial, None, Floats | None]:
    operator = sparse_form(search.operator)
    csr, graph, size = operator.csr, operator.graph, operator.size
    sinks, values = np.empty(size, bool), operator.terminal_values.copy()
    find_sinks(csr, sinks)
    if not sinks.any() or (graph.has_order and not len(graph.order.spans)):
        return start
    if (absorbing := sinks & ~operator.terminal).any():
        values[absorbing] = operator.myopic()[0][absorbing] / (1 - operator.discount)
    order = np.empty(size, index_type(2 * size + 2))
    if (
        order_by_value(csr, graph.predecessors, frozen(sinks), graph.is_certain, values, order)
        < size
    ):
        return start
    if graph.sample.certainty == 1:
        solver = OrderedSolver(operator, search.tolerance, values, solving=False)
        solver.settle(0, size, order, NO_SPANS)
        _, bounds, choices = solver.answer
        yield Trial(values, "order of value", 1, 0.0, Claim.CHECK, choices, bounds=bounds)
    if operator.terms * len(csr.rewards) > WAVEFRONT_PADDING * operator.work:
        return values
    # The band takes terminal states first, and then the others that lead nowhere.
    kinds = (2 - sinks.astype(np.int8) - operator.terminal)[order]
    order = order[np.argsort(kinds, kind="stable")].astype(np.int64)
    wavefront = Wavefront(csr, order, int(sinks.sum()), operator.terms, 0)
    return (yield from wavefront_trials(search, wavefront, values, values))
