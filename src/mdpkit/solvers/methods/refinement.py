"""The last resort: solve for the error that is left, which rounding then hides no longer."""

from collections.abc import Iterator

import numpy as np

from ...kernels.rounding import NOISE
from ..errors import EndlessLoopError
from ..method import Claim, Method, Search, Trial
from ..proof.corrections import best_guess
from ..tuning import REFINEMENT_ROUNDS
from .improvement import guess


class Refinement(Method):
    """Iterative refinement (Wilkinson, 1963), with the advantages as the residual."""

    name = "iterative refinement"
    is_textbook = False

    def run(self, search: Search) -> Iterator[Trial]:
        operator, values = search.operator, search.first_values()
        for round_ in range(1, REFINEMENT_ROUNDS + 1):
            advantages, _ = operator.advantages(values)
            choices = operator.backup(values, with_values=False).choices
            try:
                change, _ = best_guess(guess, operator.with_rewards(advantages), choices)
            except EndlessLoopError:  # rounding made a cheap loop look like one that pays
                change = np.zeros(operator.size)
            values, delta = values + change, operator.magnitude(change)
            yield Trial(values, "refinement", round_, delta, Claim.CHECK, settled=True)
            if not delta > NOISE * operator.magnitude(values):
                return
