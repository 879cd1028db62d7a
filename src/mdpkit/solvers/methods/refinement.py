"""The last resort: solve for the error that is left, which rounding then hides no longer."""

from collections.abc import Iterator

import numpy as np

from ...kernels.arrays import Floats
from ...kernels.rounding import NOISE
from ..method import Claim, Trial
from ..operators.base import magnitude
from ..operators.sparse import SparseOperator
from .improvement import EndlessLoopError, best_policy

_MOST_ROUNDS = 3


def refine(operator: SparseOperator, values: Floats) -> Iterator[Trial]:
    for round_ in range(1, _MOST_ROUNDS + 1):
        gains, _ = operator.advantages(values)
        choices = operator.backup(values, with_values=False).choices
        try:
            change, _ = best_policy(operator.with_rewards(gains), choices)
        except EndlessLoopError:  # rounding made a cheap loop look like a gain
            change = np.zeros(operator.size)
        values, delta = values + change, magnitude(operator, change)
        yield Trial(values, "refinement", round_, delta, Claim.CHECK, settled=True)
        if not delta > NOISE * magnitude(operator, values):
            return
