"""Mix the last few iterates so that their changes cancel (Anderson, 1965)."""

import numpy as np

from ..arrays import Floats
from ..jit import ANY_ORDER, inlined, kernel

_RIDGE = 1e-12  # the changes soon point almost the same way


@inlined(ANY_ORDER)
def _weigh(products: Floats, system: Floats, weights: Floats) -> float:
    """Weights that make the changes' sum shortest, given their products. Returns their total."""
    count, total = len(weights), 0.0
    for row in range(count):
        for column in range(count):
            system[row, column] = products[row, column]
        system[row, row] *= 1 + _RIDGE
        weights[row] = 1.0
    for pivot in range(count):  # it is positive definite, so no rows need swapping
        for row in range(pivot + 1, count):
            share = system[row, pivot] / system[pivot, pivot]
            weights[row] -= share * weights[pivot]
            for column in range(pivot, count):
                system[row, column] -= share * system[pivot, column]
    for row in range(count - 1, -1, -1):
        for column in range(row + 1, count):
            weights[row] -= system[row, column] * weights[column]
        weights[row] /= system[row, row]
        total += weights[row]
    return total


@kernel(ANY_ORDER)
def mix(
    slot: int, centred: bool, before: Floats, images: Floats, changes: Floats, products: Floats
) -> Floats:
    """Note the change from `before` to `images[slot]`, less its mean if `centred`.
    Returns the best mean of the images, or failing that the latest."""
    (count, size), common = images.shape, 0.0
    for at in range(size * centred):
        common += images[slot, at] - before[at]
    common /= size
    for at in range(size):
        changes[slot, at] = images[slot, at] - before[at] - common
    for other in range(count):
        product = 0.0
        for at in range(size):
            product += changes[slot, at] * changes[other, at]
        products[slot, other] = products[other, slot] = product
    weights, mixed = np.empty(count), np.zeros(size)
    total = _weigh(products, np.empty((count, count)), weights)
    for other in range(count):
        weight = weights[other] / total if 0 < abs(total) < np.inf else 1.0 * (other == slot)
        for at in range(size):
            mixed[at] += weight * images[other, at]
    return mixed
