"""Average a tensor of values over one factor's next values."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, signed, unsigned
from ..jit import inlined, kernel
from .building import Matrix

_ONE, _TWO, _THREE, _FOUR = map(unsigned, (1, 2, 3, 4))
_WIDE = 24  # from this many columns on, a loop over them runs on vectors


class Stage(NamedTuple):
    """`out[group, p, r, i] = sum over j of matrix[rows[group, r], j] * source[parents[group, p],
    j, i]`, where j is under `size` and i under `inner`."""

    matrix: Matrix
    parents: Indices
    rows: Indices
    size: int
    inner: int


@inlined()
def _mean(matrix: Matrix, row: int, source: Floats, base: int, stride: int) -> float:
    even, odd = 0.0, 0.0
    entry, end = unsigned(matrix.starts[row]), unsigned(matrix.starts[row + _ONE])
    while entry + _ONE < end:
        even += matrix.probabilities[entry] * source[base + stride * matrix.targets[entry]]
        entry += _ONE
        odd += matrix.probabilities[entry] * source[base + stride * matrix.targets[entry]]
        entry += _ONE
    if entry < end:
        even += matrix.probabilities[entry] * source[base + stride * matrix.targets[entry]]
    return even + odd


@inlined()
def _four_means(
    matrix: Matrix, row: int, source: Floats, base: int, stride: int, out: Floats, at: int
) -> None:
    a, b, c, d = 0.0, 0.0, 0.0, 0.0
    for entry in range(unsigned(matrix.starts[row]), unsigned(matrix.starts[row + _ONE])):
        probability, place = matrix.probabilities[entry], base + stride * matrix.targets[entry]
        a += probability * source[place]
        b += probability * source[place + _ONE]
        c += probability * source[place + _TWO]
        d += probability * source[place + _THREE]
    out[at], out[at + _ONE], out[at + _TWO], out[at + _THREE] = a, b, c, d


@inlined()
def _many_means(
    matrix: Matrix, row: int, source: Floats, base: int, inner: int, out: Floats, at: int
) -> None:
    for column in range(inner):
        out[at + column] = 0.0
    entry, end = unsigned(matrix.starts[row]), unsigned(matrix.starts[row + _ONE])
    while entry + _ONE < end:
        p, one = matrix.probabilities[entry], base + inner * matrix.targets[entry]
        q, two = matrix.probabilities[entry + _ONE], base + inner * matrix.targets[entry + _ONE]
        for column in range(inner):
            out[at + column] += p * source[one + column] + q * source[two + column]
        entry += _TWO
    if entry < end:
        p, one = matrix.probabilities[entry], base + inner * matrix.targets[entry]
        for column in range(inner):
            out[at + column] += p * source[one + column]


@kernel()
def average_stage(first: int, stop: int, stage: Stage, source: Floats, out: Floats) -> None:
    """Fill the nodes `first` up to `stop`. A node is a group, a parent and a row."""
    matrix, inner = stage.matrix, unsigned(stage.inner)
    parent_count, row_count = stage.parents.shape[1], stage.rows.shape[1]
    for line in range(first // row_count, (stop + row_count - 1) // row_count):
        group = line // parent_count
        base = unsigned(signed(stage.parents[group, line % parent_count]) * stage.size) * inner
        offset = line * row_count
        for rank in range(max(first - offset, 0), min(stop - offset, row_count)):
            row, at = unsigned(stage.rows[group, unsigned(rank)]), unsigned(offset + rank) * inner
            if inner < _FOUR:
                for column in range(inner):
                    out[at + column] = _mean(matrix, row, source, base + column, inner)
            elif stage.inner < _WIDE:
                for start in range(0, stage.inner, 4):
                    column = min(unsigned(start), inner - _FOUR)
                    _four_means(matrix, row, source, base + column, inner, out, at + column)
            else:
                _many_means(matrix, row, source, base, inner, out, at)


@kernel()
def trace_back(stage: Stage, places: Indices, rows: Indices, bases: Indices) -> None:
    """For places in a stage's result: the row of its matrix, and the first place that it reads."""
    parent_count, row_count = stage.parents.shape[1], stage.rows.shape[1]
    for at in range(len(places)):
        node, column = divmod(signed(places[at]), stage.inner)
        line, rank = divmod(node, row_count)
        group, parent = divmod(line, parent_count)
        rows[at] = stage.rows[group, rank]
        bases[at] = signed(stage.parents[group, parent]) * stage.size * stage.inner + column


class Chain(NamedTuple):
    """A policy's step from each state: `rewards`, and then `source[bases]`, or if there are `rows`
    the mean of every `stride`th entry from there. A terminal state's reward is NaN."""

    rewards: Floats
    bases: Indices
    rows: Indices
    matrix: Matrix
    stride: int


@inlined()
def _chosen_mean(chain: Chain, state: int, source: Floats) -> float:
    base = unsigned(chain.bases[state])
    if len(chain.rows):
        row = unsigned(chain.rows[state])
        return _mean(chain.matrix, row, source, base, unsigned(chain.stride))
    mean: float = source[base]
    return mean


@kernel()
def list_means(first: int, stop: int, chain: Chain, source: Floats, out: Floats) -> None:
    for state in range(unsigned(first), unsigned(stop)):
        out[state] = _chosen_mean(chain, state, source)


@kernel()
def follow(
    first: int,
    stop: int,
    chain: Chain,
    discount: float,
    source: Floats,
    centre: float,
    values: Floats,
    out: Floats,
) -> tuple[float, float]:
    """One sweep of a fixed policy, where `source` is less `centre`. Returns the changes' range."""
    least, most, decay = np.inf, -np.inf, (1 - discount) * centre
    for state in range(unsigned(first), unsigned(stop)):
        here, reward, mean = values[state], chain.rewards[state], _chosen_mean(chain, state, source)
        change = reward + discount * mean - (here - centre) - decay if reward == reward else 0.0
        out[state] = here + change
        least, most = change if change < least else least, change if change > most else most
    return least, most
