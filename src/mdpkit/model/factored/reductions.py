"""Reduce each block's outputs to a piece of a table, by averaging out the shocks."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...kernels.arrays import Mask, frozen, index_type
from ...kernels.factored.building import average_rows
from .blocks import Block
from .distributions import DistinctRows, Factor, merged
from .functions import Output
from .statement import Statement
from .tables import Axes, Table, shape_along, strides_of, within


class Reduction(ABC):
    """A table that is filled block by block. `axes` are all it depends on, shocks included.

    A fault, such as a NaN, is only noted in `faults`: it is no error if the pair is forbidden.
    """

    def __init__(self, statement: Statement, axes: Axes, dtype: DTypeLike) -> None:
        self.axes, self.random = axes, any(axis >= statement.pair_axes for axis in axes)
        self.table: Table = np.empty(
            shape_along(statement.shape, axes)[: statement.pair_axes], dtype
        )
        self.faults: Mask = np.zeros(self.table.shape, bool)  # takes no memory until it is used
        self.faulty = False

    @abstractmethod
    def reduce(self, block: Block) -> Any:
        """Do what can be done on any thread, and return what `collect` needs."""

    @abstractmethod
    def collect(self, spans: list[slice], reduced: Any) -> None:
        """Finish a block. Blocks come in order, on one thread."""

    def _note_faults(self, block: Block, faults: Mask) -> None:
        if faults.any():
            shock_axes = tuple(range(self.table.ndim, faults.ndim))
            within(self.faults, block.spans)[...] |= faults.any(axis=shock_axes)
            self.faulty = True


class Mean(Reduction):
    """The expected value of a reward's part, a measure or `terminal`.

    `forbidding` is the infinity that may stand in it, or NaN if none may.
    """

    def __init__(
        self, statement: Statement, axes: Axes, output: Output, forbidding: float, ranged: bool
    ) -> None:
        super().__init__(statement, axes, float)
        self._output, self._forbidding, self._ranged = output, forbidding, ranged
        self.cancelled = 0.0  # the most by which the mean of the sizes exceeds the mean's size
        self.least = self.most = 0.0  # if `ranged`, bounds on the finite means

    def reduce(self, block: Block) -> tuple[float, float, float]:
        given, cancelled = block.outputs[self._output], 0.0
        shape, means = block.table_shape(self.axes), within(self.table, block.spans)
        if self.random:
            weights = block.weight_rows(block.joint_probabilities(self.axes), self.axes)
            out, numbers = np.empty(means.size), block.as_rows(given, self.axes, float)
            cancelled = average_rows(numbers, weights, self._forbidding, out)
            means[...] = out.reshape(shape)
        else:
            means[...] = given.reshape(given.shape[: len(shape)])
        least_sound = self._forbidding < 0 or means.min() > -np.inf
        if not (least_sound and (self._forbidding > 0 or means.max() < np.inf)):
            faults = ~np.isfinite(means) & (means != self._forbidding)
            self._note_faults(block, faults)
            means[faults] = 0.0
        if not self._ranged:
            return cancelled, 0.0, 0.0
        finite = np.where(np.isfinite(means), means, 0.0)
        return cancelled, float(finite.min()), float(finite.max())

    def collect(self, spans: list[slice], reduced: tuple[float, float, float]) -> None:
        cancelled, least, most = reduced
        self.cancelled = max(self.cancelled, cancelled)
        self.least, self.most = min(self.least, least), max(self.most, most)


class Movement(Reduction):
    """The joint distribution of the next values of state variables that share shocks."""

    def __init__(self, statement: Statement, axes: Axes, moved: tuple[int, ...]) -> None:
        lengths = [statement.shape[axis] for axis in moved]
        self._moved, self._size = moved, math.prod(lengths)
        self._strides = dict(zip(moved, strides_of(lengths), strict=True))
        cells = math.prod(statement.shape[axis] for axis in axes if axis < statement.pair_axes)
        super().__init__(statement, axes, index_type(max(cells, self._size)))
        spread_out = self.random or any(statement.variables[axis].continuous for axis in moved)
        self._distinct = DistinctRows(self._size, cells) if spread_out else None

    def reduce(self, block: Block) -> Any:
        probabilities = block.joint_probabilities(self.axes)
        targets, weights, strays = block.outcomes(self._strides, probabilities)
        self._note_faults(block, np.isnan(probabilities))
        for stray in strays:
            self._note_faults(block, stray & (probabilities > 0))
        if self._distinct is None:
            return targets.reshape(targets.shape[: self.table.ndim])
        target_rows = block.as_rows(targets, self.axes, np.int64)
        return merged(target_rows, block.weight_rows(weights, self.axes), self._size)

    def collect(self, spans: list[slice], reduced: Any) -> None:
        piece = within(self.table, spans)
        if self._distinct is not None:
            reduced = self._distinct.add(*reduced).reshape(piece.shape)
        piece[...] = reduced

    def factor(self) -> Factor:
        if self._distinct is None:
            return Factor(self._moved, self._size, frozen(self.table), None)
        return Factor(self._moved, self._size, *self._distinct.finish(self.table))
