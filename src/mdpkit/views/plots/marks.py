"""The marks that go on cells: rules, exits, starts, numbers, arrows and Q-value wedges.

Each drops its detail as cells get too small to show it. Sizes are in points.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import FancyArrowPatch

from ... import palette
from ...kernels.arrays import Bytes, Floats, Ints, Mask
from ...kernels.grid.moves import MOVES
from ...model import Model
from ...model.layout import Layout
from .canvas import digits_for, ink_on, rgba, shaded, written
from .overlay import View
from .subjects import Subject

_SMALLEST_TYPE, _LARGEST_TYPE = 6.0, 13.0
_DIGIT_WIDTH = 0.64  # as a share of the type's size
_SMALLEST_RULED_CELL = 7.0
_SMALLEST_ARROW, _THINNED_ARROW = 8.0, 15.0
_SMALLEST_WEDGES = 8.0
# Exits and starts are enlarged to this size on a large map, unless there are too many.
_LANDMARK, _MOST_LANDMARKS = 10.0, 60

_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_DISC = 0.5 * np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)


def _arrow(tail: float, neck: float, tip: float, shaft: float, head: float) -> Any:
    half = np.array([tail + shaft * 1j, neck + shaft * 1j, neck + head * 1j])
    return np.concatenate([half, [tip], half[::-1].conj()])


# Outlines as complex numbers, pointing right, in a cell of size 1.
_WHOLE_ARROW = _arrow(-0.27, 0.05, 0.3, 0.035, 0.14)
_HALF_ARROW = _arrow(-0.03, 0.18, 0.38, 0.03, 0.11)
_EDGE_POINTER = _arrow(0.34, 0.34, 0.455, 0.0, 0.085)
_CENTRE_POINTER = _arrow(0.0, 0.05, 0.13, 0.012, 0.045)
_DOT = 0.09 * np.exp(2j * np.pi * np.arange(7) / 7)  # for an action that is not a move


def rules(view: View, colour: Any) -> Iterator[Artist]:
    if view.cell >= _SMALLEST_RULED_CELL:
        xs, ys = (np.arange(each.start, each.stop + 1) - 0.5 for each in (view.columns, view.rows))
        lines = [[(x, ys[0]), (x, ys[-1])] for x in xs] + [[(xs[0], y), (xs[-1], y)] for y in ys]
        width = min(view.cell / 30, 1.5)
        yield LineCollection(lines, colors=colour, linewidths=width, transform=view.ax.transData)


def exit_colours(layout: Layout, model: Model, cells: Ints) -> Bytes:
    """An exit that pays nothing is good if none pays more, as a navigation map's goal is."""
    colours = np.array([*map(rgba, (palette.MUTED, palette.GOOD, palette.BAD))])
    if layout.rewards is None:
        return colours[:1].repeat(len(cells), axis=0)
    rewards = model.sign * layout.rewards.flat[cells]
    any_pays = (model.sign * layout.rewards[layout.exits] > 0).any()
    return colours.take(np.where(rewards == 0, not any_pays, np.sign(rewards)).astype(int), axis=0)


def exits(view: View, layout: Layout, model: Model) -> Iterator[Artist]:
    """A badge that shows each exit's reward."""
    cells = view.cells(layout.exits)
    if view.cell < _SMALLEST_RULED_CELL and len(cells) > _MOST_LANDMARKS:
        return
    size = max(0.8 * view.cell, _LANDMARK if len(cells) <= _MOST_LANDMARKS else 0)
    style = {"facecolors": exit_colours(layout, model, cells) / 255, "edgecolors": palette.PAPER}
    yield view.shapes(cells, size * _SQUARE, linewidths=min(size / 8, 1.2), **style)
    if layout.rewards is None:
        return
    labels = [written(each, "+z.3g" if each else "z.0f") for each in layout.rewards.flat[cells]]
    if type_size := _type_size(0.78 * size, labels):
        for at, label in zip(view.centres(cells), labels, strict=True):
            yield view.text(at, label, type_size, palette.PAPER, fontweight="bold")


def start(view: View, layout: Layout, model: Model) -> Iterator[Artist]:
    """A frame and an S at each start, or on a large map a dot."""
    if model.start_distribution is None:
        return
    cells = layout.shown(model.start_distribution.states)
    if len(cells) > _MOST_LANDMARKS:
        return
    if view.cell < 1.5 * _LANDMARK:
        yield from agent(view, cells)
        return
    width = min(view.cell / 14, 3.0)
    frame = _SQUARE * (view.width - width, view.height - width)
    yield view.shapes(cells, frame, facecolors="none", edgecolors=palette.AGENT, linewidths=width)
    tab = min(0.22 * view.cell, _LARGEST_TYPE)
    if tab > _SMALLEST_TYPE:
        shift = (np.array([view.width, view.height]) - tab) / -2
        yield view.shapes(cells, tab * _SQUARE + shift, facecolors=palette.AGENT, lw=0)
        for at in view.centres(cells) + shift / (view.width, view.height):
            yield view.text(at, "S", 0.75 * tab, palette.INK, fontweight="bold")


def agent(view: View, cells: Ints) -> Iterator[Artist]:
    disc = max(0.5 * view.cell, _LANDMARK) * _DISC
    yield view.shapes(cells, disc, facecolors=palette.AGENT, edgecolors=palette.INK)


def teleports(view: View, layout: Layout) -> Iterator[Artist]:
    if len(layout.teleports) > _MOST_LANDMARKS:
        return
    gap = 0.3 * view.cell
    for source, arrival in view.centres(layout.teleports):
        yield FancyArrowPatch(
            source,
            arrival,
            arrowstyle="-|>",
            connectionstyle="arc3,rad=-0.2",
            mutation_scale=14,
            shrinkA=gap,
            shrinkB=gap,
            color=palette.TELEPORT,
            linewidth=1.6,
            transform=view.ax.transData,
        )


def numbers(view: View, values: Floats, where: Mask, digits: str, pixels: Bytes) -> list[Artist]:
    """Each cell's number, or nothing if they would be too small to read."""
    room = 0.6 * view.cell
    if room < 2 * _SMALLEST_TYPE:
        return []
    cells = view.cells(where)
    labels = [written(each, digits) for each in values.flat[cells]]
    size, inks = _type_size(room, labels), ink_on(pixels.reshape(-1, 4)[cells])
    marked = zip(view.centres(cells), labels, inks, strict=True)
    return [view.text(at, label, size, ink) for at, label, ink in marked if size]


def arrows(
    view: View, layout: Layout, subject: Subject, pixels: Bytes, *, at_edges: bool
) -> Iterator[Artist]:
    """Every tied action of every cell, or on a large map, the action of a cell here and there."""
    thinned = view.cell < _SMALLEST_ARROW
    strides = view.strides(_THINNED_ARROW) if thinned else (1, 1)
    choosing = layout.floor
    choosing.flat[layout.teleports[:, 0]] = False
    cells = view.sample(choosing, strides)
    cells = cells[np.isfinite(subject.values[layout.states_in(cells)])]  # or no action helps
    chosen = subject.chosen(layout.states_in(cells), ties=not thinned)
    marked, actions = chosen.nonzero()
    steps = _steps(layout)[actions, None]
    alone = chosen.sum(axis=1)[marked, None] == 1
    outlines = _EDGE_POINTER if at_edges else np.where(alone, _WHOLE_ARROW, _HALF_ARROW)
    if at_edges:  # a corner is further away than a side
        outlines = outlines + 0.4 * (abs(steps) - 1)
    dot = _DOT + (0.3j if at_edges else 0)  # below the number
    outlines = np.where(steps == 0, dot, outlines * np.sign(steps))
    inks = ink_on(pixels.reshape(-1, 4)[cells[marked]])
    size = _THINNED_ARROW if thinned else view.cell
    yield view.shapes(cells[marked], _points(size * outlines), facecolors=inks, lw=0)


def has_wedges(layout: Layout) -> bool:
    """Whether the actions share the compass equally, as four or eight moves."""
    count = len(layout.moves)
    return count in (4, 8) and set(layout.moves) == set(MOVES[:count])


def wedges(
    view: View, layout: Layout, subject: Subject, table: Floats, scale: ScalarMappable
) -> Iterator[Artist]:
    """A wedge for each action's Q-value, with its number, and a pointer to the best."""
    if view.cell < _SMALLEST_WEDGES:
        return
    cells, headings = view.cells(layout.floor), np.sign(_steps(layout))[:, None]
    states, moves = layout.states_in(cells), len(headings)
    colours, centres = shaded(scale, table[states]), view.centres(cells)
    # Each wedge spans its share of the compass, pushed out to the square's edge.
    rim = headings * np.exp(1j * np.pi / moves * np.array([-1, 0, 1]))
    rim /= 2 * np.maximum(abs(rim.real), abs(rim.imag))
    outlines = _points(np.pad(rim, ((0, 0), (1, 0))))
    yield PolyCollection(
        list((centres[:, None, None] + outlines).reshape(-1, 4, 2)),
        facecolors=colours.reshape(-1, 4) / 255,
        edgecolors=(1, 1, 1, 0.6),
        linewidths=0.4,
        transform=view.ax.transData,
    )
    room = view.cell * (0.32 if moves == 4 else 0.29)
    if room < 2 * _SMALLEST_TYPE:
        return
    chosen, inks = subject.chosen(states, ties=True), ink_on(colours)
    marked, actions = chosen.nonzero()
    pointers = _points(view.cell * _CENTRE_POINTER * headings[actions])
    yield view.shapes(cells[marked], pointers, facecolors=inks[chosen], lw=0)
    digits = digits_for(scale.get_clim())
    labels = [written(each, digits) for each in table[states].flat]
    if size := _type_size(room, labels):
        for (cell, action), label in zip(np.ndindex(chosen.shape), labels, strict=True):
            at = centres[cell] + 0.65 * outlines[action, 2]
            yield view.text(at, label, size, inks[cell, action])


def _steps(layout: Layout) -> Any:
    """Each action's step as a complex number, whose sign is its heading."""
    return np.array([complex(move.right, move.down) if move else 0j for move in layout.moves])


def _points(numbers: Any) -> Floats:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def _type_size(room: float, labels: list[str]) -> float:
    """The size at which the longest label fits, or 0 if that is too small to read."""
    size = room / (_DIGIT_WIDTH * max([3, *map(len, labels)]))
    return min(size, _LARGEST_TYPE) if size >= _SMALLEST_TYPE else 0.0
