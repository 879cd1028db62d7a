"""The log-sum-exp of each state's pairs, and its rounding. `docs/bound.md` derives that."""

from math import exp, log1p
from typing import NamedTuple

import numpy as np

from .arrays import EPS, Choices, Floats, Ints, unsigned
from .jit import inlined, kernel
from .rounding import NOISE, UNDERFLOW, rounding_error

# A pair that is so many temperatures below the best has a weight under EPS / 50.
_NEGLIGIBLE = 40.0
# Under this size, no difference between values overflows.
_LARGEST = 1e300


class SoftMaxima(NamedTuple):
    """The exact soft maximum, and what `probabilities` earn with their entropy, are both within
    `errors` of `maxima`."""

    maxima: Floats  # one a state
    errors: Floats  # one a state
    choices: Choices  # each state's likeliest
    probabilities: Floats  # one a pair
    log_probabilities: Floats


@inlined()
def soften(
    state: int, starts: Ints, worth: Floats, errors: Floats, temperature: float, out: SoftMaxima
) -> None:
    """Fill in a state that acts, given its pairs' `worth` and the most by which each is off."""
    begin, end = unsigned(starts[state]), unsigned(starts[state + 1])
    likeliest = begin
    for pair in range(begin, end):
        likeliest = unsigned(pair) if worth[pair] > worth[likeliest] else likeliest
    best, others, error = worth[likeliest], 0.0, 0.0
    for pair in range(begin, end):
        gap = worth[pair] - best
        out.log_probabilities[pair] = gap / temperature
        out.probabilities[pair] = 1.0 if pair == likeliest else exp(gap / temperature)
        others += 0.0 if pair == likeliest else out.probabilities[pair]
        if gap + 2 * errors[pair] >= -_NEGLIGIBLE * temperature:
            error = max(error, errors[pair])
    # The best pair's 1 is kept apart, so that its log-probability is accurate however near 0.
    log_total = log1p(others)
    for pair in range(begin, end):
        out.probabilities[pair] /= 1 + others
        out.log_probabilities[pair] -= log_total
    out.maxima[state], out.choices[state] = best + temperature * log_total, likeliest - begin
    own = rounding_error(end - begin, temperature * (1 + log_total)) + 2 * EPS * abs(best)
    out.errors[state] = error + own + UNDERFLOW


@inlined()
def excess_of(state: int, values: Floats, out: SoftMaxima) -> float:
    """The part of a state's residual that rounding does not explain."""
    return float(abs(out.maxima[state]) - 2 * out.errors[state] - NOISE * abs(values[state]))


@kernel()
def soften_states(
    first: int,
    stop: int,
    starts: Ints,
    worth: Floats,
    errors: Floats,
    temperature: float,
    values: Floats,
    terminal_values: Floats,
    out: SoftMaxima,
) -> tuple[float, float]:
    """Where `worth` is the advantages of `values`, this returns the largest residual with its
    error, and without what rounding explains. Both are infinite after an overflow."""
    residual, excess = 0.0, 0.0
    for state in range(first, stop):
        if starts[state] < starts[state + 1]:
            soften(state, starts, worth, errors, temperature, out)
        else:
            out.maxima[state], out.errors[state] = terminal_values[state] - values[state], 0.0
            out.choices[state] = -1
        size = abs(out.maxima[state]) + out.errors[state]
        residual, excess = max(residual, size), max(excess, excess_of(state, values, out))
        if not size + abs(values[state]) < _LARGEST:
            residual, excess = np.inf, np.inf
    return residual, excess
