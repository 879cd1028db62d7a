"""Read dense arrays and sparse matrices into rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...kernels.arrays import Floats, Indices, Ints, frozen, index_type, owners_of, starts_of
from ...kernels.sparse import building
from ...kernels.threads import even_cuts, spread
from ..errors import ModelError
from ..inputs import held, held_indices, held_integers
from ..memory import ensure_dense_fits, ensure_states_fit
from ..rows import Rows, mean_rewards

CsrArrays = tuple[Indices, Indices, Floats]
_OBJECTS = np.dtype(object)


def read_pairs(matrix: Any, rewards: Any, states: Any, actions: Any) -> tuple[Rows, int]:
    """The rows, and how many actions there are."""
    if not _is_sparse(matrix):
        matrix = held("matrix", matrix)
    if matrix.ndim != 2:
        raise ModelError(f"matrix must have shape (pairs, states), not {matrix.shape}.")
    pair_count, state_count = matrix.shape
    ensure_states_fit(state_count)
    csr = _borrow(matrix.tocsr()) if _is_sparse(matrix) else _pack(matrix[:, None], True)
    rewards, states = held("rewards", rewards), held_integers("states", states)
    actions = None if actions is None else held_integers("actions", actions)
    for name, array in (("rewards", rewards), ("states", states), ("actions", actions)):
        if array is not None and array.shape != (pair_count,):
            raise ModelError(
                f"{name} has shape {array.shape}, but needs one entry for each of the matrix's "
                f"{pair_count} rows."
            )
    return group_pairs(csr, rewards, states, actions, state_count)


def group_pairs(
    csr: CsrArrays, rewards: Floats, states: Ints, actions: Ints | None, state_count: int
) -> tuple[Rows, int]:
    """Rows from pairs in any order. They are copied only if they must be sorted."""
    starts = np.empty(state_count + 1, np.int64)
    in_order = building.group_starts(states, starts)
    rows = Rows(frozen(starts), *csr, rewards, frozen(np.zeros(state_count)), actions)
    if not in_order or (actions is not None and len(_unordered(states, actions))):
        rows = _sorted(rows, states)
    if rows.actions is None:
        return rows, int((rows.state_starts[1:] - rows.state_starts[:-1]).max(initial=0))
    if rows.actions.min(initial=0) < 0:
        raise ModelError(f"Pair {int(np.argmin(np.asarray(actions)))} has a negative action.")
    return rows, int(rows.actions.max(initial=-1)) + 1


def read_arrays(P: Any, R: Any, layout: str) -> tuple[Rows, int]:
    """The rows, and how many actions there are."""
    if layout not in ("asn", "san"):
        raise ModelError(
            'layout must be "asn", for P[action][state, next], or "san", for '
            f"P[state][action, next], not {layout!r}."
        )
    by_state = layout == "san"
    P, shape = _cube("P", P)
    if len(shape) != 3 or shape[0 if by_state else 1] != shape[2] or 0 in shape:
        wanted = "(states, actions, states)" if by_state else "(actions, states, states)"
        raise ModelError(f"With layout={layout!r}, P must have shape {wanted}, not {shape}.")
    state_count, action_count = shape[2], shape[1 if by_state else 0]
    row_starts, targets, probabilities = (
        _pack(P, by_state) if isinstance(P, np.ndarray) else _borrow(_stack(P, by_state))
    )
    R, reward_shape = _cube("R", R)
    paid = None
    if reward_shape == shape:
        paid = _outcome_rewards(R, by_state, row_starts, targets)
        rewards = mean_rewards(row_starts, probabilities, paid)
        if isinstance(R, np.ndarray):  # an unavailable action may have no outcomes to say so
            marks = (R if by_state else R.swapaxes(0, 1))[:, :, 0].ravel()
            rewards = np.where(
                (row_starts[1:] == row_starts[:-1]) & np.isinf(marks), marks, rewards
            )
    elif reward_shape == (state_count, action_count):
        rewards = R.ravel()
    elif reward_shape == (state_count,):
        rewards = np.repeat(R, action_count)
    else:
        raise ModelError(
            f"R has shape {reward_shape}. It must be ({state_count},) for states, "
            f"({state_count}, {action_count}) for states and actions, or {shape} like P."
        )
    starts = frozen(np.arange(0, len(rewards) + 1, action_count))
    ends = frozen(np.zeros(state_count))
    rows = Rows(starts, row_starts, targets, probabilities, frozen(rewards), ends, None, paid)
    return rows, action_count


def _is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def _cube(name: str, given: Any) -> tuple[Any, tuple[int, ...]]:
    """A dense array or a list of sparse matrices, and its shape."""
    if _is_sparse(given):
        given = given.toarray() if name == "R" else [given]
    is_list = isinstance(given, list | tuple) or getattr(given, "dtype", None) is _OBJECTS
    if is_list and any(map(_is_sparse, given)):
        shapes = {np.shape(matrix) for matrix in given}
        if len(shapes) > 1:
            raise ModelError(f"The matrices in {name} differ in shape: {sorted(shapes)}.")
        return list(given), (len(given), *shapes.pop())
    ensure_dense_fits(name, given)
    array = held(name, list(given) if is_list else given)
    return array, array.shape


def _borrow(matrix: Any) -> CsrArrays:
    count = matrix.indptr[-1]
    return (
        held_indices("The matrix's row offsets", matrix.indptr),
        held_indices("The matrix's columns", matrix.indices[:count]),
        held("The matrix", matrix.data[:count]),
    )


def _pack(cube: Floats, by_state: bool) -> CsrArrays:
    row_starts = np.zeros(cube.shape[0] * cube.shape[1] + 1, index_type(cube.size))
    cuts = even_cuts(cube.shape[0 if by_state else 1], cube.size)
    count = sum(spread(building.count_nonzeros, cuts, cube, by_state, row_starts))
    np.add.accumulate(row_starts, out=row_starts)
    targets, probabilities = np.empty(count, np.uint32), np.empty(count)
    spread(building.pack_nonzeros, cuts, cube, by_state, row_starts, targets, probabilities)
    return frozen(row_starts), frozen(targets), frozen(probabilities)


def _stack(matrices: list[Any], by_state: bool) -> Any:
    """One CSR matrix with a row for each pair, in state order."""
    from scipy import sparse

    stacked = sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
    if by_state:
        return stacked
    return stacked[np.arange(stacked.shape[0]).reshape(len(matrices), -1).T.ravel()]


def _outcome_rewards(R: Any, by_state: bool, row_starts: Indices, targets: Indices) -> Floats:
    pairs, columns = owners_of(row_starts), targets.astype(np.int64)
    if not isinstance(R, np.ndarray):
        return held("R", _stack(R, by_state)[pairs, columns])
    by_pair = R if by_state else R.swapaxes(0, 1)
    return held("R", by_pair[*np.divmod(pairs, by_pair.shape[1]), columns])


def _unordered(states: Ints, actions: Ints) -> Ints:
    """The pairs whose action is not below the next pair's in the same state."""
    return np.flatnonzero((states[1:] == states[:-1]) & (actions[1:] <= actions[:-1]))


def _sorted(rows: Rows, states: Ints) -> Rows:
    stray = np.flatnonzero((states < 0) | (states >= rows.state_count))
    if len(stray):
        raise ModelError(
            f"Pair {stray[0]} belongs to state {states[stray[0]]}, but the matrix has columns "
            f"for states 0 to {rows.state_count - 1}."
        )
    starts = starts_of(np.bincount(states, minlength=rows.state_count))
    rows = replace(rows, state_starts=starts)
    if rows.actions is None:
        return replace(rows.select(np.argsort(states, kind="stable"), starts), actions=None)
    order = np.lexsort((rows.actions, states))
    for twice in order[_unordered(states[order], rows.actions[order])]:
        raise ModelError(
            f"State {states[twice]} has two rows for action {rows.actions[twice]}. Merge them."
        )
    return rows.select(order, starts)
