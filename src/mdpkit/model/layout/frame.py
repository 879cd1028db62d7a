"""Where a map lies in the world."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Floats
from ..errors import ModelError
from ..inputs import held


class Frame(NamedTuple):
    """In metres, with x to the right and y up. `x` and `y` are the map's bottom left corner."""

    resolution: float  # the side of a cell
    x: float
    y: float
    height: int
    width: int

    def metres(self, cells: Any) -> Floats:
        """The `(x, y)` of the centre of a `(row, column)` cell, or of each of several."""
        rows, columns = np.moveaxis(held("cells", cells), -1, 0)
        steps = np.stack([columns + 0.5, self.height - rows - 0.5], axis=-1)
        points: Floats = np.array([self.x, self.y]) + self.resolution * steps
        return points.round(9)

    def cell(self, point: Any) -> tuple[int, int]:
        """The `(row, column)` of the cell that holds an `(x, y)`."""
        given = held("A point", point)
        if given.shape != (2,) or not np.isfinite(given).all():
            raise ModelError(f"A point is an x and a y in metres, not {point!r}.")
        x, y = given.tolist()
        across, up = (round(it / self.resolution, 9) for it in (x - self.x, y - self.y))
        if not (0 <= up < self.height and 0 <= across < self.width):
            right = self.x + self.width * self.resolution
            top = self.y + self.height * self.resolution
            raise ModelError(
                f"({x:g}, {y:g}) is off the map, whose x is from {self.x:g} to {right:g} m, and "
                f"whose y is from {self.y:g} to {top:g} m."
            )
        return self.height - 1 - math.floor(up), math.floor(across)
