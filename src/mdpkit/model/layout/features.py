"""How a grid's cells turn steps aside, in the form in which it was stated."""

from typing import NamedTuple

from ...kernels.arrays import Choices, Floats, Ints


class Features(NamedTuple):
    """`slips` and `wind` broadcast to the grid's shape and a last axis."""

    slips: Floats  # aside, backwards and nowhere
    wind: Choices  # down and right
    portals: Ints  # their cells, in order, above the cells that they lead to
    one_way: Ints  # their cells, in order, above the moves that they point along
