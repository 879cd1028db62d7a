"""Marks on a grid that are laid out only when it is drawn, once the size of a cell is known.

So the same call suits a thumbnail and a poster, and zooming into a huge map brings detail back.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PolyCollection
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, IdentityTransform

from ...kernels.arrays import Floats, Ints, Mask
from ...model.layout import Layout


def to_data(layout: Layout) -> Affine2D:
    """From a cell's (column, row) to its centre in data coordinates, which may be metres."""
    if (frame := layout.frame) is None:
        return Affine2D()
    return Affine2D().scale(frame.resolution, -frame.resolution).translate(*frame.metres((0, 0)))


class View:
    """The cells that the axes show, and how large they are in points."""

    def __init__(self, ax: Axes, layout: Layout, pixels_per_point: float) -> None:
        self.ax, self.shape, self._scale = ax, layout.shape, pixels_per_point
        self.transform = to_data(layout) + ax.transData  # from (column, row)
        limits = to_data(layout).inverted().transform(ax.viewLim.get_points()).round(6)
        self.rows, self.columns = map(_visible, limits.T[::-1], self.shape)
        origin, corner = self.transform.transform([(0, 0), (1, 1)])
        self._step = corner - origin
        self.width, self.height = (np.abs(self._step) / pixels_per_point).tolist()
        self.cell: float = min(self.width, self.height)

    def strides(self, spacing: float) -> tuple[int, int]:
        """How many rows and columns make up `spacing` points."""
        return math.ceil(spacing / self.height), math.ceil(spacing / self.width)

    def cells(self, mask: Mask) -> Ints:
        """The cells in view where `mask`, which has the grid's shape, is set."""
        rows, columns = self.rows, self.columns
        down, across = np.nonzero(mask[rows.start : rows.stop, columns.start : columns.stop])
        return (down + rows.start) * self.shape[1] + across + columns.start

    def sample(self, mask: Mask, strides: tuple[int, int]) -> Ints:
        """For each block of `strides` cells, one near its centre where `mask` is set."""
        down, across = np.meshgrid(*map(_centres, (self.rows, self.columns), strides))
        found = np.full(down.shape, -1)
        for nudge in np.ndindex(*(min(stride, 2) for stride in strides)):
            row, column = np.maximum(down - nudge[0], 0), np.maximum(across - nudge[1], 0)
            found = np.where((found < 0) & mask[row, column], row * self.shape[1] + column, found)
        return found[found >= 0]

    def centres(self, cells: Ints) -> Floats:
        """Each cell's `(column, row)`, for `transform`."""
        return np.stack(np.divmod(cells, self.shape[1])[::-1], axis=-1).astype(float)

    def shapes(self, cells: Ints, outlines: Floats, **style: Any) -> PolyCollection:
        """A polygon at each cell. `outlines` are in points, rightwards and down the grid."""
        centres = self.transform.transform(self.centres(cells))
        corners = centres[:, None] + outlines * self._scale * np.sign(self._step)
        return PolyCollection(corners, transform=IdentityTransform(), **style)

    def text(self, at: Floats, words: str, size: float, colour: Any, **style: Any) -> Text:
        style |= {"ha": "center", "va": "center_baseline", "transform": self.transform}
        return Text(at[0], at[1], words, color=colour, fontsize=size, **style)


Painter = Callable[[View], Iterable[Artist]]


class Overlay(Artist):
    def __init__(self, ax: Axes, layout: Layout, paint: Painter, zorder: float) -> None:
        super().__init__()
        self._ax, self._layout, self._paint = ax, layout, paint
        self.set(zorder=zorder, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        view = View(self._ax, self._layout, float(np.squeeze(renderer.points_to_pixels(1.0))))
        if not (self.get_visible() and view.rows and view.columns and view.cell > 0):
            return
        for artist in self._paint(view):
            artist.set_figure(self._ax.figure)
            artist.set_clip_box(self._ax.bbox)
            artist.draw(renderer)


def _visible(limits: tuple[float, float], count: int) -> range:
    low, high = sorted(limits)
    return range(max(math.floor(low + 0.5), 0), min(math.ceil(high + 0.5), count))


def _centres(cells: range, stride: int) -> Ints:
    """Evenly spaced cells, with the same margin at both ends."""
    count = max(len(cells) // stride, 1)
    return cells.start + (len(cells) - (count - 1) * stride) // 2 + stride * np.arange(count)
