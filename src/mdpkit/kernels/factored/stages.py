"""Average a tensor of values over one factor's next values."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, signed, unsigned
from ..jit import inlined, kernel
from ..lanes import LANES, add_scaled, store_sum, zero_lanes
from .building import Matrix

_ONE, _WIDTH = unsigned(1), unsigned(LANES)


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


@kernel()
def average_nodes(first: int, stop: int, stage: Stage, source: Floats, out: Floats) -> None:
    """Fill the nodes `first` up to `stop`. A node is a group, a parent and a row."""
    matrix, inner = stage.matrix, unsigned(stage.inner)
    parent_count, row_count = stage.parents.shape[1], stage.rows.shape[1]
    for line in range(first // row_count, (stop + row_count - 1) // row_count):
        group = line // parent_count
        base = unsigned(signed(stage.parents[group, line % parent_count]) * stage.size) * inner
        offset = line * row_count
        for rank in range(max(first - offset, 0), min(stop - offset, row_count)):
            row, at = unsigned(stage.rows[group, unsigned(rank)]), unsigned(offset + rank) * inner
            for column in range(inner):
                out[at + column] = _mean(matrix, row, source, base + column, inner)


@inlined()
def _panel_means(matrix: Matrix, row: int, panel: Floats, out: Floats) -> None:
    even, odd = zero_lanes(), zero_lanes()
    entry, end = unsigned(matrix.starts[row]), unsigned(matrix.starts[row + _ONE])
    while entry + _ONE < end:
        even = add_scaled(even, matrix.probabilities[entry], panel, _WIDTH * matrix.targets[entry])
        entry += _ONE
        odd = add_scaled(odd, matrix.probabilities[entry], panel, _WIDTH * matrix.targets[entry])
        entry += _ONE
    if entry < end:
        even = add_scaled(even, matrix.probabilities[entry], panel, _WIDTH * matrix.targets[entry])
    store_sum(even, odd, out)


@kernel()
def average_panels(
    first: int, stop: int, stage: Stage, source: Floats, panel: Floats, out: Floats
) -> None:
    """The same on vectors, after Goto and van de Geijn (2008). A group has a column for each parent
    and inner index, and they are copied `LANES` at a time into the rows of `panel`.

    `first` and `stop` count a group, a panel and a row.
    """
    inner, row_count, parent_count = stage.inner, stage.rows.shape[1], stage.parents.shape[1]
    panels = (parent_count * inner + LANES - 1) // LANES
    reads, writes, means = np.empty(LANES, np.uint64), np.empty(LANES, np.uint64), np.empty(LANES)
    for line in range(first // row_count, (stop + row_count - 1) // row_count):
        group, number = divmod(line, panels)
        used = min(LANES, parent_count * inner - number * LANES)
        for lane in range(used):
            parent, column = divmod(number * LANES + lane, inner)
            reads[lane] = signed(stage.parents[group, parent]) * stage.size * inner + column
            writes[lane] = (group * parent_count + parent) * row_count * inner + column
        for target in range(unsigned(stage.size)):
            for lane in range(unsigned(used)):
                panel[target * _WIDTH + lane] = source[reads[lane] + target * unsigned(inner)]
        offset = line * row_count
        for rank in range(max(first - offset, 0), min(stop - offset, row_count)):
            _panel_means(stage.matrix, unsigned(stage.rows[group, unsigned(rank)]), panel, means)
            for lane in range(unsigned(used)):
                out[writes[lane] + unsigned(rank * inner)] = means[lane]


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


class PolicyStep(NamedTuple):
    """A policy's step from each state: `rewards`, and then `source[bases]`, or if there are `rows`
    the mean of every `stride`th entry from there. A terminal state's reward is NaN."""

    rewards: Floats
    bases: Indices
    rows: Indices
    matrix: Matrix
    stride: int


@inlined()
def _chosen_mean(chain: PolicyStep, state: int, source: Floats) -> float:
    base = unsigned(chain.bases[state])
    if len(chain.rows):
        row = unsigned(chain.rows[state])
        return _mean(chain.matrix, row, source, base, unsigned(chain.stride))
    mean: float = source[base]
    return mean


@kernel()
def list_means(first: int, stop: int, chain: PolicyStep, source: Floats, out: Floats) -> None:
    for state in range(unsigned(first), unsigned(stop)):
        out[state] = _chosen_mean(chain, state, source)


@kernel()
def follow(
    first: int,
    stop: int,
    chain: PolicyStep,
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


@inlined()
def _share(matrix: Matrix, row: int, weight: float, out: Floats, base: int, stride: int) -> None:
    """The transpose of `_mean`."""
    if weight != 0:
        for entry in range(unsigned(matrix.starts[row]), unsigned(matrix.starts[row + _ONE])):
            out[base + stride * matrix.targets[entry]] += weight * matrix.probabilities[entry]


@kernel()
def share_stage(stage: Stage, weights: Floats, out: Floats) -> None:
    """The transpose of `average_stage`, given zeros in `out`."""
    inner, at = unsigned(stage.inner), 0
    for group in range(len(stage.parents)):
        for parent in stage.parents[group]:
            base = unsigned(signed(parent) * stage.size) * inner
            for row in stage.rows[group]:
                for column in range(inner):
                    _share(stage.matrix, unsigned(row), weights[at], out, base + column, inner)
                    at += 1


@kernel()
def share_chosen(chain: PolicyStep, weights: Floats, out: Floats) -> None:
    """The transpose of `list_means`, given zeros in `out`."""
    for state in range(len(weights)):
        base = unsigned(chain.bases[state])
        if len(chain.rows):
            row, stride = unsigned(chain.rows[state]), unsigned(chain.stride)
            _share(chain.matrix, row, weights[state], out, base, stride)
        else:
            out[base] += weights[state]
