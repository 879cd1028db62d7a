"""The distributions of next values, each of which is kept once however many pairs lead to it."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Floats, Indices, Ints, frozen, index_type, starts_of
from ...kernels.factored import building
from ...kernels.factored.building import Matrix, Words
from ...kernels.threads import even_cuts, spread
from ..errors import ModelError
from ..inputs import SUM_LEEWAY, held
from ..memory import ensure_factors_fit
from .tables import Table
from .variables import Array, Variable, distribution_fault


class Factor(NamedTuple):
    """How some state variables move. Given the pair, they move independently of all others."""

    axes: tuple[int, ...]  # the variables, whose joint next values are numbered row-major
    size: int  # how many joint next values there are
    rows: Table  # each pair's row of `matrix`
    matrix: Matrix | None  # None if nothing is left to chance: `rows` are then the next values

    @property
    def row_count(self) -> int:
        return self.size if self.matrix is None else len(self.matrix.starts) - 1


def frozen_matrix(matrix: Matrix) -> Matrix:
    return Matrix(*map(frozen, matrix))


def room_for(starts: Ints, size: int) -> Matrix:
    """A matrix with these row starts and `size` columns, for a kernel to fill."""
    return Matrix(starts, np.empty(starts[-1], index_type(size)), np.empty(starts[-1]))


def merged(targets: Ints, weights: Floats, size: int) -> tuple[Matrix, Words]:
    """Each row of outcomes as a distribution over `size` targets, and a hash of it."""
    room = np.empty(len(targets) + 1, np.int64), np.empty(targets.size, index_type(size))
    out = Matrix(*room, np.empty(targets.size))
    building.merge_outcomes(targets, weights, np.empty(size, int), np.empty(targets.shape[1]), out)
    filled, hashes = out.starts[-1], np.empty(len(targets), np.uint64)
    if 2 * filled < targets.size:
        out = Matrix(out.starts, out.targets[:filled].copy(), out.probabilities[:filled].copy())
    out = frozen_matrix(out)
    building.hash_rows(out.starts, out.targets, out.probabilities.view(np.uint64), hashes)
    return out, frozen(hashes)


class DistinctRows:
    """A growing matrix in which no two rows are the same."""

    def __init__(self, size: int, expected: int) -> None:
        self._size, self._expected, self._seen, self._count = size, expected, 0, 0
        self._kept = room_for(np.zeros(1, np.int64), size)
        self._hashes, self._buckets = np.empty(0, np.uint64), np.empty(0, np.int64)

    def add(self, new: Matrix, hashes: Words) -> Ints:
        """The number of each new row among those kept."""
        self._make_room(len(hashes), int(new.starts[-1]))
        numbers = np.empty(len(hashes), np.int64)
        kept = self._kept, self._hashes, self._buckets, self._count
        self._count = int(building.keep_distinct(new, hashes, *kept, numbers))
        self._seen += len(hashes)
        return numbers

    def finish(self, rows: Table) -> tuple[Table, Matrix]:
        """The table of row numbers and the matrix, renumbered so that backups read it in order."""
        ranks, order = np.empty((1, rows.size), rows.dtype), np.empty((1, self._count), rows.dtype)
        building.rank_members(frozen(rows.reshape(1, -1)), self._count, ranks, order)
        kept = frozen_matrix(self._kept)
        out = room_for(starts_of(np.diff(kept.starts[: self._count + 1])[order[0]]), self._size)
        cuts = even_cuts(self._count, len(out.targets))
        spread(building.gather_rows, cuts, kept, frozen(order[0]), out)
        return frozen(ranks.reshape(rows.shape)), frozen_matrix(out)

    def _make_room(self, rows: int, entries: int) -> None:
        """Grow toward the size that the rows so far suggest. Unused room costs no memory."""
        count, (starts, targets, probabilities) = self._count, self._kept
        filled, growth = int(starts[count]), min(1.25 * self._expected / (self._seen + rows), 16)
        if filled + entries > len(targets):
            ensure_factors_fit(2 * 12 * (filled + entries))  # `finish` copies them
            room = int(growth * (filled + entries))
            targets, probabilities = (_grown(each, filled, room) for each in self._kept[1:])
        if count + rows > len(self._hashes):
            room = min(int(growth * (count + rows)), self._expected)
            starts = _grown(starts, count + 1, room + 1)
            self._hashes = _grown(self._hashes, count, room)
        if 2 * (count + rows) > len(self._buckets):
            likely = int(min(growth, 4) * (count + rows))
            self._buckets = np.full(2 << likely.bit_length(), -1)
            building.fill_buckets(frozen(self._hashes[:count]), self._buckets)
        self._kept = Matrix(starts, targets, probabilities)


def _grown(array: Array, used: int, room: int) -> Array:
    larger = np.empty(room, array.dtype)
    larger[:used] = array[:used]
    return larger


def read_chain(variable: Variable, given: Any, normalize: bool) -> Matrix:
    """An exogenous variable's transition matrix, dense or sparse, with rows that sum to 1."""
    subject, size = f"The transition matrix of {variable.name}", len(variable)
    stated = given.tocsr() if hasattr(given, "tocsr") else held(subject, given)
    if stated.shape != (size, size):
        raise ModelError(
            f"{subject} has shape {stated.shape}. It needs ({size}, {size}): a row for each "
            "value, and a column for each next value."
        )
    owners, targets = stated.nonzero()
    probabilities = held(subject, stated[owners, targets] if len(owners) else []).ravel()
    starts = owners.searchsorted(np.arange(size + 1))
    sums = np.bincount(owners, np.where(probabilities > 0, probabilities, np.nan), size)
    sound = (sums > 0) & (np.abs(sums - 1) < math.inf if normalize else abs(sums - 1) <= SUM_LEEWAY)
    for row in np.flatnonzero(~sound).tolist():
        if fault := distribution_fault(probabilities[starts[row] : starts[row + 1]], normalize):
            turned = np.allclose(np.bincount(targets, probabilities, size), 1)
            raise ModelError(
                f"{subject}: the probabilities from {variable.labels[row]!r} {fault}"
                + (" Its columns sum to 1, so it may need transposing." if turned else "")
            )
    listed = probabilities.tolist()
    sums = np.array([math.fsum(listed[begin:end]) for begin, end in pairwise(starts.tolist())])
    columns: Indices = targets.astype(index_type(size))
    return frozen_matrix(Matrix(starts, columns, probabilities / sums[owners]))
