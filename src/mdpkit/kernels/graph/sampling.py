"""Judge a model's shape from a few of its states."""

from typing import NamedTuple

from ..arrays import signed
from ..jit import inlined, kernel
from ..sparse.rows import Csr, entries_of, rows_of

_MOST_ENTRIES = 64  # of one state; a state with more is taken to lead anywhere


class Sample(NamedTuple):
    """Each is a share. Steps that stay, or lead where one can only stay or end, do not count."""

    one_way: float  # of the steps, those that no step undoes
    one_direction: float  # of the steps, those that rise, or those that fall if they are more
    certainty: float  # of a row's probability of moving, the mean that its likeliest step has


@inlined()
def _entries_of_state(csr: Csr, state: int) -> tuple[int, int]:
    begin, end = rows_of(csr, state)
    return signed(csr.row_starts[begin]), signed(csr.row_starts[end])


@inlined()
def _look_back(csr: Csr, there: int, state: int) -> tuple[bool, bool]:
    """Whether `there` leads to another that acts, and whether it may lead straight to `state`."""
    first, stop = _entries_of_state(csr, there)
    leaves = returns = stop - first > _MOST_ENTRIES
    for entry in range(first, first if returns else stop):
        target = signed(csr.targets[entry])
        leaves |= (target != there) & (csr.state_starts[target] < csr.state_starts[target + 1])
        returns |= target == state
    return leaves, returns


@kernel()
def sample_shape(csr: Csr, stride: int) -> tuple[float, float, float]:
    """The fields of a `Sample`, from about every `stride`th state."""
    steps, one_way, rising, rows, certainty = 0, 0, 0, 0, 0.0
    size = len(csr.state_starts) - 1
    for block in range(0, size, stride):
        # An even stride could meet only one edge of a lattice.
        state = min(block + block // stride * 7919 % stride, size - 1)
        first, stop = _entries_of_state(csr, state)
        for entry in range(first, stop, (stop - first) // _MOST_ENTRIES + 1):
            there = signed(csr.targets[entry])
            leaves, returns = _look_back(csr, there, state)
            if there != state and leaves:
                steps, one_way, rising = (
                    steps + 1,
                    one_way + (not returns),
                    rising + (there > state),
                )
        begin, end = rows_of(csr, state)
        for row in range(signed(begin), min(signed(end), signed(begin) + 4)):
            moving, likeliest = 0.0, 0.0
            for entry in entries_of(csr, row):
                if signed(csr.targets[entry]) != state:
                    moving += csr.probabilities[entry]
                    likeliest = max(likeliest, csr.probabilities[entry])
            rows, certainty = rows + 1, certainty + (likeliest / moving if moving > 0 else 1.0)
    direction = max(rising, steps - rising) / steps if steps else 1.0
    return one_way / steps if steps else 1.0, direction, certainty / max(rows, 1)
