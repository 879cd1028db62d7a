"""Whether a policy is sure to end."""

import numpy as np

from ...kernels.arrays import Choices, Mask
from .base import Operator


def may_never_end(operator: Operator, choices: Choices) -> Mask:
    """The states from which a policy may go on for ever. There are none if nothing ever ends."""
    nowhere = np.zeros(operator.size, bool)
    if not operator.can_end:
        return nowhere
    chain, heading = operator.chain(choices), np.full(operator.size, -1, np.int32)
    stuck = chain.never_ending(np.minimum(choices, 0))
    # A grid knows its exits. Rows may list a terminal state, such as a wall, that nothing leads to.
    if not stuck.any() or (operator.board is None and not operator.exit_probabilities.any()):
        return nowhere
    chain.route(stuck, heading)
    return stuck | (heading >= 0)
