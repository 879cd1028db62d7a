"""The signs for ice, wind and one-way cells, which text, plots and frames all show alike."""

from functools import cached_property
from typing import Any

import numpy as np

from ...kernels.arrays import Floats, Mask
from ...kernels.grid.moves import MOVES
from .features import Features

# Lines through complex points, pointing right, in a cell of size 1 whose imaginary axis is down.
_FLAKE = np.outer(np.exp(1j * np.pi * (np.arange(3) / 3 + 0.5)), [-0.1, 0.1])
_CHEVRON = np.array([-0.035 - 0.085j, 0.035, -0.035 + 0.085j])
_BARB = np.array([-0.22 + 0.44j, 0.22 + 0.44j, 0.1 + 0.35j])
_CHEVRON_GAP, _MOST_CHEVRONS = 0.075, 3
_FLAKE_AT, _WIND_AT = -0.34 + 0.34j, 0.33 + 0.33j  # clear of a cell's number, arrows and tab


class Signs:
    def __init__(self, features: Features, floor: Mask) -> None:
        self._slips, self._floor = features.slips, floor
        self._wind = np.broadcast_to(features.wind, (*floor.shape, 2))
        self._one_way = features.one_way

    @cached_property
    def ice(self) -> Floats:
        """How slippery each cell is, from 0 for the firmest floor to 1 for the slipperiest."""
        totals = self._slips.sum(axis=-1) * self._floor
        extra = (totals - totals.min(where=self._floor, initial=1)) * self._floor
        return np.asarray(extra / (extra.max() or 1))

    @property
    def marked(self) -> Mask:
        """The cells that have a sign."""
        marked: Mask = (self.ice > 0) | (self._wind.any(axis=-1) & self._floor)
        marked.flat[self._one_way[0]] = True
        return marked

    def text(self, cell: int) -> str:
        """`~` for ice, `>` for one way to the right, and `^2` for a wind of 2 upwards."""
        ice, way, wind = self._of(cell)
        pushes = (f"{arrow}{abs(push):.0f}" for arrow, push in _parts(wind))
        return "".join([*(arrow for arrow, _ in _parts(way)), "~" if ice > 0 else "", *pushes])

    def lines(self, cell: int, *, alone: bool = False) -> list[Any]:
        """A flake for ice, a barb on each side for one way, and a chevron for each cell of wind.

        If they are `alone` in the cell, flakes and chevrons are larger and in its middle.
        """
        ice, way, wind = self._of(cell)
        scale, flake_at, wind_at = (2.2, 0, 0) if alone else (1, _FLAKE_AT, _WIND_AT)
        lines = [*(flake_at + scale * (1 + ice) / 2 * _FLAKE)] if ice else []
        if way:
            lines += [barb * way / abs(way) ** 1.5 for barb in (_BARB, _BARB.conj())]
        count = min(int(max(abs(wind.real), abs(wind.imag))), _MOST_CHEVRONS)
        shifts = _CHEVRON_GAP * (np.arange(count) - (count - 1) / 2)
        return lines + [wind_at + scale * (_CHEVRON + shift) * np.sign(wind) for shift in shifts]

    def _of(self, cell: int) -> tuple[float, complex, complex]:
        cells, ways = self._one_way
        at, way = int(cells.searchsorted(cell)), 0j
        if at < len(cells) and cells[at] == cell:
            way = complex(MOVES[ways[at]].right, MOVES[ways[at]].down)
        down, right = self._wind[divmod(cell, self._floor.shape[1])].tolist()
        return self.ice.item(cell), way, complex(right, down) * self._floor.item(cell)


def _parts(step: complex) -> list[tuple[str, float]]:
    parts = ("^v"[step.imag > 0], step.imag), ("<>"[step.real > 0], step.real)
    return [(arrow, length) for arrow, length in parts if length]
