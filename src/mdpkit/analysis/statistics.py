"""Small summaries that results, reports and plots share."""

import math

import numpy as np

from ..kernels.arrays import Floats, Ints

CONFIDENCE = 0.95


def confidence_margin(samples: Floats) -> Floats:
    """Half of Student's interval around the mean of two or more samples, along the first axis."""
    from scipy.special import stdtrit

    count, scale = len(samples), np.abs(samples).max() or 1.0  # so that squares cannot overflow
    error = scale * (samples / scale).std(axis=0, ddof=1) / math.sqrt(count)
    return np.asarray(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)


def largest_first(amounts: Floats) -> Ints:
    """The states whose amount is not 0. Equal ones stay in order."""
    states = np.flatnonzero(amounts)
    return states[np.argsort(-amounts[states], kind="stable")]
