"""The linear equations of one policy."""

from typing import NamedTuple

import numpy as np

from ..arrays import Choices, Floats, Indices, index_type, signed
from ..jit import kernel
from ..sparse.rows import Csr, entries_of


class Links(NamedTuple):
    """The equations `x[i] / scales[i] - sum(weights * x[columns]) = b[i]`.

    Weights are positive and lead to other states. `1 / scales` is a row's weights plus its leak.
    """

    starts: Indices
    columns: Indices
    weights: Floats
    leaks: Floats
    scales: Floats


def blank_links(size: int, room: int) -> Links:
    kind = index_type(max(size, room))
    return Links(
        np.zeros(size + 1, kind), np.empty(room, kind), np.empty(room), *np.empty((2, size))
    )


@kernel()
def link_policy(csr: Csr, choices: Choices, links: Links) -> None:
    """The equations for a change in a policy's values, in which terminal states stay at 0."""
    filled = 0
    for state in range(len(choices)):
        leak, total = 1.0, 0.0
        if choices[state] >= 0:
            leak = 1 - csr.discount
            for entry in entries_of(csr, csr.state_starts[state] + choices[state]):
                target, weight = csr.targets[entry], csr.discount * csr.probabilities[entry]
                if choices[target] < 0:
                    leak += weight
                elif signed(target) != state and weight > 0:
                    links.columns[filled], links.weights[filled] = target, weight
                    total += weight
                    filled += 1
        links.starts[state + 1], links.leaks[state] = filled, leak
        links.scales[state] = 1 / (leak + total)


@kernel()
def list_residuals(links: Links, b: Floats, x: Floats, residuals: Floats) -> None:
    """By differences, so that a large constant in `x` does no harm."""
    for state in range(len(x)):
        residual = b[state] - links.leaks[state] * x[state]
        for entry in range(links.starts[state], links.starts[state + 1]):
            residual += links.weights[entry] * (x[links.columns[entry]] - x[state])
        residuals[state] = residual
