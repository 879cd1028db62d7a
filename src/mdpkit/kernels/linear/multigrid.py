"""The loops of aggregation multigrid, for the linear equations of one policy."""

import numpy as np

from ..arrays import Floats, Ints, signed, unsigned
from ..jit import FAST, inlined, kernel
from ..sparse.rows import ONE
from .elimination import factor, substitute
from .links import Links

# A link counts as strong if it has this share of the weight of its state's strongest.
_STRONG = 0.25


@inlined(FAST)
def _pull(links: Links, state: int, x: Floats) -> float:
    total = 0.0
    entry, end = unsigned(links.starts[state]), unsigned(links.starts[state + ONE])
    while entry < end:
        total += links.weights[entry] * x[links.columns[entry]]
        entry += ONE
    return total


@kernel()
def pair_up(links: Links, largest: int, groups: Ints) -> int:
    """Pair each state with a strong neighbour, or else let it join a group under the `largest`
    size. Returns how many groups there are."""
    count, sizes = 0, np.zeros(len(groups), np.int64)
    for state in range(len(groups)):
        if groups[state] < 0:
            strongest, friend, strongest_free, partner = 0.0, -1, 0.0, -1
            for entry in range(links.starts[state], links.starts[state + 1]):
                other, weight = signed(links.columns[entry]), links.weights[entry]
                if weight > strongest:
                    strongest, friend = weight, other
                if weight > strongest_free and groups[other] < 0:
                    strongest_free, partner = weight, other
            if friend < 0:
                continue  # a smoothing sweep solves a state with no links exactly
            if strongest_free >= _STRONG * strongest:
                groups[state] = groups[partner] = count
                sizes[count], count = 2, count + 1
            elif sizes[groups[friend]] < largest:
                groups[state] = groups[friend]
                sizes[groups[state]] += 1
            else:
                groups[state], sizes[count], count = count, 1, count + 1
    return count


@kernel()
def coarsen(fine: Links, groups: Ints, coarse: Links) -> None:
    """Add up the equations of each group, given zeros in `coarse`."""
    count = len(coarse.leaks)
    first, following = np.full(count, -1), np.empty(len(groups), np.int64)
    for state in range(len(groups) - 1, -1, -1):
        if groups[state] >= 0:
            following[state], first[groups[state]] = first[groups[state]], state
    slots, filled = np.full(count, -1), 0
    for group in range(count):
        state, begin, leak, total = first[group], filled, 0.0, 0.0
        while state >= 0:
            leak += fine.leaks[state]
            for entry in range(fine.starts[state], fine.starts[state + 1]):
                other, weight = groups[fine.columns[entry]], fine.weights[entry]
                if other < 0:
                    leak += weight
                elif other != group:
                    if slots[other] < begin:
                        slots[other], coarse.columns[filled], coarse.weights[filled] = (
                            filled,
                            other,
                            0,
                        )
                        filled += 1
                    coarse.weights[slots[other]] += weight
                    total += weight
            state = following[state]
        coarse.starts[group + 1], coarse.leaks[group] = filled, leak
        coarse.scales[group] = 1 / (leak + total)


@kernel(FAST)
def smooth_down(links: Links, groups: Ints, b: Floats, x: Floats, coarse_b: Floats) -> None:
    """A forward Gauss-Seidel sweep from zeros in `x`, then add up what is left by groups."""
    for state in range(unsigned(len(x))):
        x[state] = (b[state] + _pull(links, state, x)) * links.scales[state]
    for state in range(unsigned(len(groups))):
        if groups[state] >= 0:
            left = b[state] + _pull(links, state, x) - x[state] / links.scales[state]
            coarse_b[unsigned(groups[state])] += left


@kernel(FAST)
def smooth_up(
    links: Links, groups: Ints, b: Floats, x: Floats, coarse_x: Floats, image: Floats
) -> None:
    """Add the groups' corrections, sweep backwards, and put the left-hand sides in `image`."""
    for state in range(unsigned(len(groups))):
        if groups[state] >= 0:
            x[state] += coarse_x[unsigned(groups[state])]
    for step in range(len(x)):
        state = unsigned(len(x) - 1 - step)
        x[state] = (b[state] + _pull(links, state, x)) * links.scales[state]
    for state in range(unsigned(len(x))):
        image[state] = x[state] / links.scales[state] - _pull(links, state, x)


@inlined(FAST)
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for at in range(len(a)):
        total += a[at] * b[at]
    return total


@kernel(FAST)
def descend(directions: Floats, images: Floats, newest: int, x: Floats, left: Floats) -> float:
    """One step of the generalised conjugate residual method. Returns the squared norm of `left`."""
    direction, image = directions[newest], images[newest]
    for earlier in range(newest):
        old_direction, old_image = directions[earlier], images[earlier]
        overlap = _dot(image, old_image)
        for at in range(len(x)):
            direction[at] -= overlap * old_direction[at]
            image[at] -= overlap * old_image[at]
    size = _dot(image, image)
    scale = 1 / np.sqrt(size) if size > 0 else 0.0
    reach = scale * _dot(image, left)
    for at in range(len(x)):
        direction[at] *= scale
        image[at] *= scale
        x[at] += reach * direction[at]
        left[at] -= reach * image[at]
    return _dot(left, left)


@kernel()
def invert(links: Links, inverse: Floats) -> None:
    """Fill `inverse[j]` with the solution for a right-hand side that is 1 at state j."""
    weights, pivots = np.zeros(inverse.shape), links.leaks.copy()
    for state in range(len(pivots)):
        for entry in range(links.starts[state], links.starts[state + 1]):
            weights[state, links.columns[entry]] += links.weights[entry]
    factor(weights, pivots)
    for state in range(len(pivots)):
        inverse[state, state] = 1.0
        substitute(weights, pivots, inverse[state])


@kernel(FAST)
def count_visits(links: Links, sweeps: int, visits: Floats) -> None:
    """Roughly, the expected visits to each state if every state starts once. Given zeros."""
    count, arriving = len(visits), np.ones(len(visits))
    for sweep in range(sweeps):
        for step in range(count):
            state = unsigned(step if sweep % 2 else count - 1 - step)
            more, arriving[state] = arriving[state] * links.scales[state], 0.0
            visits[state] += more
            for entry in range(links.starts[state], links.starts[state + ONE]):
                arriving[links.columns[entry]] += more * links.weights[entry]
