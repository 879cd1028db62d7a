"""Elimination, as in `elimination.py`, where every state leads only to others numbered near it."""

from ..arrays import Floats, signed
from ..jit import kernel
from .links import Links


@kernel()
def measure_band(links: Links) -> tuple[int, int]:
    """How far back and how far on any link reaches."""
    back, on = 0, 0
    for state in range(len(links.leaks)):
        for entry in range(links.starts[state], links.starts[state + 1]):
            reach = signed(links.columns[entry]) - state
            back, on = max(back, -reach), max(on, reach)
    return back, on


@kernel()
def factor_band(links: Links, back: int, band: Floats, pivots: Floats) -> None:
    """Given zeros in `band`, whose entry `[s, back + d]` is for the link from s to s + d."""
    count, on = len(pivots), band.shape[1] - back - 1
    for state in range(count):
        pivots[state] = links.leaks[state]
        for entry in range(links.starts[state], links.starts[state + 1]):
            band[state, back + signed(links.columns[entry]) - state] += links.weights[entry]
    for state in range(count):
        leak = pivots[state]
        for reach in range(1, on + 1):
            pivots[state] += band[state, back + reach]
        for gap in range(1, min(back, count - 1 - state) + 1):
            share = band[state + gap, back - gap] = band[state + gap, back - gap] / pivots[state]
            pivots[state + gap] += share * leak
            for reach in range(1, on + 1):
                band[state + gap, back - gap + reach] += share * band[state, back + reach]


@kernel()
def solve_band(back: int, band: Floats, pivots: Floats, sums: Floats) -> None:
    count, on = len(pivots), band.shape[1] - back - 1
    for state in range(count):
        for gap in range(1, min(back, state) + 1):
            sums[state] += band[state, back - gap] * sums[state - gap]
    for state in range(count - 1, -1, -1):
        for reach in range(1, min(on, count - 1 - state) + 1):
            sums[state] += band[state, back + reach] * sums[state + reach]
        sums[state] /= pivots[state]
