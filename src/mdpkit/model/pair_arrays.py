"""Any model as the arrays that `MDP.from_pairs` takes."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ints, starts_of
from .rows import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class PairArrays(NamedTuple):
    matrix: "csr_array"  # shaped (pairs, states)
    rewards: Floats
    states: Ints
    actions: Ints


def pair_arrays(rows: Rows) -> PairArrays:
    """The available pairs, as copies.

    These arrays cannot say `done`, or give a terminal a value. If either is needed, one more state
    stands for the end, and each such terminal has one pair, which pays its value and goes there.
    """
    from scipy.sparse import csr_array

    available, end = np.isfinite(rows.rewards), rows.state_count
    if not available.all():
        rows = rows.select(np.flatnonzero(available), starts_of(available)[rows.state_starts])
    valued = np.flatnonzero(rows.terminal_values)
    at_row = rows.state_starts[valued]
    at_entry = rows.row_starts[at_row].astype(np.int64)
    targets = rows.targets.astype(np.int64)
    if rows.done is not None:
        targets[rows.done] = end
    widths = np.insert(np.diff(rows.row_starts).astype(np.int64), at_row, 1)
    entries = np.insert(rows.probabilities, at_entry, 1.0), np.insert(targets, at_entry, end)
    columns = end + (len(valued) > 0 or rows.done is not None)
    matrix = csr_array((*entries, starts_of(widths)), shape=(len(widths), columns))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return PairArrays(
        matrix,
        np.insert(rows.rewards, at_row, rows.terminal_values[valued]),
        np.insert(rows.owners(), at_row, valued),
        np.insert(rows.row_actions(), at_row, 0),
    )
