"""The proof for soft values.

A soft backup is monotone and contracts by the discount, and so does that of a random policy which
is paid for its entropy. One backup bounds both. `docs/bound.md` has the details.
"""

from typing import NamedTuple

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats, frozen
from ...kernels.soft import SoftMaxima, soften_states
from ...kernels.threads import even_cuts, spread
from ..operators import Operator
from .bound import ROUND_UP
from .induction import Induction, worth_and_doubts

_WORK_A_PAIR = 8  # an exponential takes as long as so many transitions


class SoftProof(NamedTuple):
    """`bound` holds for the values, and for the probabilities in `backup`."""

    bound: float
    backup: SoftMaxima  # of the advantages, so that its maxima are the residuals
    excess: float  # the largest residual, less what rounding explains


def prove_softly(operator: Operator, values: Floats, temperature: float) -> SoftProof:
    """The discount must be under 1."""
    backup, residual, excess = _softened(
        operator, values, *operator.advantages(values), temperature
    )
    return SoftProof(residual / (1 - operator.discount) * ROUND_UP, backup, excess)


def lengthened_softly(
    temperature: float, operator: Operator, shorter: Induction, steps: int
) -> tuple[Induction, Choices, float]:
    """As `induction.lengthened`, but always by one step."""
    longer, backup = soft_step(temperature, operator, shorter)
    return longer, backup.choices, operator.magnitude(longer.values - shorter.values)


def soft_step(
    temperature: float, operator: Operator, shorter: Induction
) -> tuple[Induction, SoftMaxima]:
    """The values with one more step to go, and that step's probabilities."""
    left, values, errors = shorter
    with np.errstate(over="ignore", invalid="ignore"):
        if errors.ndim:
            pairs = worth_and_doubts(operator, shorter)
            backup, residual, _ = _softened(operator, values, *pairs, temperature)
            values, errors = backup.maxima, backup.errors
        else:
            pairs = operator.advantages(values)
            backup, residual, _ = _softened(operator, values, *pairs, temperature)
            values = values + backup.maxima
            errors = operator.discount * errors + (backup.errors + EPS * np.abs(values)).max()
        errors = np.where(residual < np.inf, errors * ROUND_UP, np.inf)
    return Induction(left + 1, operator.pinned(values), errors), backup


def _softened(
    operator: Operator, values: Floats, worth: Floats, errors: Floats, temperature: float
) -> tuple[SoftMaxima, float, float]:
    size, pairs = operator.size, len(worth)
    by_state = np.empty(size), np.empty(size), np.empty(size, np.int32)
    out = SoftMaxima(*by_state, np.empty(pairs), np.empty(pairs))
    cuts = even_cuts(size, _WORK_A_PAIR * pairs)
    inputs = frozen(operator.state_starts), worth, errors, temperature, frozen(values)
    parts = spread(soften_states, cuts, *inputs, frozen(operator.terminal_values), out)
    residuals, excesses = zip(*parts, strict=True)
    return out, max(residuals), max(excesses)
