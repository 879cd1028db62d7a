"""Read the rewards, masks and cells that describe a grid."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Floats, Ints, Mask, frozen
from ..errors import ModelError
from ..inputs import held
from ..labels import XY, Cells
from ..measures import Measure
from ..memory import ensure_grid_fits


def read_dict(name: str, given: Any) -> dict[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise ModelError(f"{name} must be a dict, not {reprlib.repr(given)}.")
    return dict(given or {})


def read_rewards(given: Any) -> tuple[Floats, Mask | None]:
    """The rewards, and where they were None."""
    if isinstance(given, str):
        raise ModelError("rewards must be numbers. For a map in text, use GridWorld.from_text.")
    if isinstance(given, list | tuple) and all(isinstance(row, list | tuple) for row in given):
        for at, row in enumerate(given):
            if len(row) != len(given[0]):
                raise ModelError(f"Row {at} has {len(row)} cells, but row 0 has {len(given[0])}.")
    ensure_grid_fits(getattr(given, "size", 0))
    rewards = held("rewards", given)
    if rewards.ndim != 2 or rewards.size == 0:
        raise ModelError(f"rewards must have rows and columns, not shape {rewards.shape}.")
    if getattr(given, "dtype", object) != object or not np.isnan(rewards).any():  # noqa: E721
        return rewards, None
    return rewards, np.equal(np.array(given, object), np.array(None))


def read_mask(cells: Cells, name: str, given: Any) -> Mask:
    """From a mask, a cell or a list of cells."""
    shape = cells.height, cells.width
    if hasattr(given, "__array__") and np.ndim(given):  # such as a DataFrame
        given = np.asarray(given)
    if isinstance(given, np.ndarray) and given.dtype == bool and given.shape == shape:
        return held(name, given, bool)
    mask = np.zeros(shape, bool)
    if isinstance(given, Mapping):
        raise ModelError(f"{name} takes cells or a mask. Put the cells' numbers in rewards.")
    if given is None:
        return frozen(mask)
    are_pairs = isinstance(given, list) and all(type(it) is tuple and len(it) == 2 for it in given)
    if are_pairs and shape[1] != 2:  # or else they could be a mask's rows
        return _marked(cells, name, mask, given)
    if not isinstance(given, np.ndarray):
        given = list(given) if isinstance(given, Iterable) else [given]
        given = [cells[read_cell(cells, name, it)] if isinstance(it, XY) else it for it in given]
    array = given if isinstance(given, np.ndarray) else _as_array(name, given)
    if array.dtype == bool and array.shape != shape:
        raise ModelError(f"{name} has shape {array.shape}, but the grid has {shape}.")
    # Zeros and ones are a mask too, unless they are written as (row, column) tuples.
    as_cells = isinstance(given, list) and any(isinstance(each, tuple) for each in given)
    if array.shape == shape and (
        array.dtype == bool or (not as_cells and np.isin(array, (0, 1)).all())
    ):
        return held(name, array, bool)
    if array.ndim == 1 and len(array) not in (0, 2):
        raise ModelError(f"{name} must be a mask or a list of (row, column) cells.")
    return _marked(cells, name, mask, [given] if array.shape == (2,) else given)


def _marked(cells: Cells, name: str, mask: Mask, listed: Iterable[Any]) -> Mask:
    for cell in listed:
        mask.flat[read_cell(cells, name, cell)] = True
    return frozen(mask)


def read_cell(cells: Cells, name: str, cell: Any) -> int:
    state = cells.find(cell)
    if state is None:
        shown = tuple(np.asarray(cell).tolist()) if np.ndim(cell) == 1 else cell
        raise ModelError(f"{shown!r} in {name} is off the grid. {cells.hint(cell)}")
    return state


def _as_array(name: str, given: list[Any]) -> Any:
    try:
        return np.array(given)
    except ValueError:
        raise ModelError(f"{name} must be a mask or a list of (row, column) cells.") from None


def depend_on_the_action(rewards: Any, shape: tuple[int, int], moves: int) -> bool:
    """Whether they are given as any model's may be, and not as one for each cell."""
    if callable(rewards) or isinstance(rewards, Measure):
        return True
    given = np.shape(np.asarray(rewards, object) if isinstance(rewards, list) else rewards)
    return given != shape and given in ((*shape, moves), (shape[0] * shape[1], moves))


def row_numbers(table: NDArray[Any]) -> Ints:
    """A number for each row, which equal rows share. It is far quicker than `unique` on an axis."""
    numbers = np.zeros(len(table), np.int64)
    for column in table.T:
        if (column != column[0]).any():
            kinds = np.unique(column, return_inverse=True)[1]
            numbers = np.unique(numbers * len(table) + kinds, return_inverse=True)[1]
    return numbers
