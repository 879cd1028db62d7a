"""A cell's Q-values: a wedge for each move, and a disc for the best of any other actions."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection

from ...kernels.arrays import Floats
from ...model.layout import Layout
from .canvas import digits_for, ink_on, shaded, written
from .marks import DISC, arrow, points, steps_of, type_size
from .overlay import View
from .subjects import Subject

_SMALLEST_CELL, _SMALLEST_ROOM, _SMALLEST_TYPE = 8.0, 10.0, 5.0
_POINTER = arrow(0.0, 0.05, 0.13, 0.012, 0.045)
_EDGE = (1, 1, 1, 0.6)


def suit(layout: Layout) -> bool:
    """Whether there are moves, of which no two point the same way."""
    moves = [move for move in layout.moves if move]
    return 0 < len(moves) == len(set(moves))


def wedges(
    view: View, layout: Layout, subject: Subject, table: Floats, scale: ScalarMappable
) -> Iterator[Artist]:
    """Each with its number, and a pointer to the best."""
    if view.cell < _SMALLEST_CELL:
        return
    cells, steps = view.cells(layout.floor & ~layout.vacant), steps_of(layout)
    states, moving, centres = layout.states_in(cells), steps != 0, view.centres(cells)
    headings, shown = np.sign(steps[moving, None]), table[states][:, moving]
    shares, colours = 8 if (steps.real * steps.imag).any() else 4, shaded(scale, shown)
    # Each wedge spans its share of the compass, pushed out to the square's edge.
    rim = headings * np.exp(1j * np.pi / shares * np.array([-1, 0, 1]))
    rim /= 2 * np.maximum(abs(rim.real), abs(rim.imag))
    outlines = points(np.pad(rim, ((0, 0), (1, 0))))
    yield PolyCollection(
        list((centres[:, None, None] + outlines).reshape(-1, 4, 2)),
        facecolors=colours.reshape(-1, 4) / 255,
        edgecolors=_EDGE,
        linewidths=0.4,
        transform=view.transform,
    )
    if not moving.all():
        sign = subject.model.sign
        others = shaded(scale, sign * (sign * table[states][:, ~moving]).max(axis=1))
        yield view.shapes(cells, 0.26 * view.cell * DISC, facecolors=others / 255, edgecolors=_EDGE)
    room = view.cell * (0.33 if shares == 4 else 0.29)
    if room < _SMALLEST_ROOM:
        return
    chosen, inks = subject.chosen(states, ties=True), ink_on(colours)
    marked, actions = chosen[:, moving].nonzero()
    pointers = points(view.cell * _POINTER * headings[actions])
    pens = inks[marked, actions] if moving.all() else ink_on(others[marked])
    yield view.shapes(cells[marked], pointers, facecolors=pens, lw=0)
    if (stays := chosen[:, ~moving].any(axis=1)).any():
        yield view.shapes(
            cells[stays], 0.1 * view.cell * DISC, facecolors=ink_on(others[stays]), lw=0
        )
    labels, size = _labels(shown[np.isfinite(shown)], digits_for(scale.get_clim()), room)
    for (cell, action), label in zip(np.argwhere(np.isfinite(shown)), labels, strict=False):
        at = centres[cell] + 0.65 * outlines[action, 2]
        yield view.text(at, label, size, inks[cell, action])


def _labels(numbers: Floats, digits: str, room: float) -> tuple[list[str], float]:
    """In full if they fit, or else with two digits and no leading zero, or else none."""
    labels = [written(each, digits) for each in numbers]
    if size := type_size(room, labels):
        return labels, size
    labels = [
        written(each, "z.2f").replace("0.", ".") if abs(each) < 0.995 else written(each, _two(each))
        for each in numbers
    ]
    size = type_size(room, labels, _SMALLEST_TYPE) if np.abs(numbers).max(initial=0) >= 0.01 else 0
    return labels if size else [], size


def _two(number: float) -> str:
    return "z.1f" if abs(number) < 9.95 else "z.0f"
