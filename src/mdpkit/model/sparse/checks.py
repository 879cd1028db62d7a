"""Check rows in one pass, and explain a fault in the user's terms."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...kernels.arrays import frozen, starts_of
from ...kernels.sparse import building
from ...kernels.threads import even_cuts, spread
from ..errors import ModelError
from ..inputs import SUM_LEEWAY
from ..labels import Labels
from ..rows import Rows


def checked(
    rows: Rows,
    states: Labels,
    actions: Labels,
    *,
    minimize: bool,
    normalize: bool,
    target_count: int | None = None,
    locate: Callable[[int], str] | None = None,
) -> tuple[Rows, float]:
    """Valid rows that sum to 1 within rounding, and the largest finite |reward| in them.

    `target_count` is the size of the whole model when `rows` is one block of it, and `locate`
    names the place in a file that a row came from.
    """
    sign = -1.0 if minimize else 1.0
    target_count = rows.state_count if target_count is None else target_count
    cuts = even_cuts(len(rows.rewards), len(rows.targets))
    surveys = spread(
        building.survey_rows,
        cuts,
        *(rows.row_starts, rows.targets, rows.probabilities, rows.rewards),
        *(sign, target_count, math.inf if normalize else SUM_LEEWAY),
    )
    faults, rescale, unavailable, largest = zip(*surveys, strict=True)
    for row in map(int, faults):
        if row >= 0:
            place = f"{locate(row)}: state" if locate else "State"
            raise ModelError(
                f"{place} {states[rows.owner(row)]!r}, action {actions[rows.action(row)]!r}: "
                + _fault(rows, row, sign, target_count)
            )
    if any(unavailable):
        _check_an_action_is_left(rows, states)
    if any(rescale):
        probabilities = np.empty(len(rows.probabilities))
        spread(building.rescale_rows, cuts, rows.row_starts, rows.probabilities, probabilities)
        rows = replace(rows, probabilities=frozen(probabilities))
    return rows, max(largest)


def _fault(rows: Rows, row: int, sign: float, target_count: int) -> str:
    begin, end = (int(start) for start in rows.row_starts[row : row + 2])
    if not begin <= end <= len(rows.targets):
        return "its outcomes lie outside the arrays. The row offsets must rise within their length."
    probabilities, targets = rows.probabilities[begin:end], rows.targets[begin:end]
    unusable = probabilities[~((probabilities >= 0) & (probabilities < math.inf))]
    if len(unusable):
        return f"a probability is {unusable[0]:g}. Each must be from 0 to 1."
    if np.any(targets >= target_count):
        stray = targets[targets >= target_count].view(f"i{targets.itemsize}")[0]
        return f"it leads to state {stray}, but states are numbered from 0 to {target_count - 1}."
    word = "reward" if sign > 0 else "cost"
    unavailable = f"or {-sign * math.inf} to mark the action as unavailable"
    if not sign * rows.rewards[row] < math.inf:
        return f"its {word} is {rows.rewards[row]}. Give a finite number, {unavailable}."
    if not probabilities.any():
        return f"its probabilities sum to 0. Give it outcomes, {unavailable} as its {word}."
    return (
        f"its probabilities sum to {probabilities.sum():.10g}, not 1. "
        "Correct them, or rescale every row with normalize=True (--normalize in the command)."
    )


def _check_an_action_is_left(rows: Rows, states: Labels) -> None:
    available = np.diff(starts_of(np.isfinite(rows.rewards))[rows.state_starts])
    stuck = np.flatnonzero((available == 0) & (np.diff(rows.state_starts) > 0))
    if len(stuck):
        raise ModelError(
            f"State {states[int(stuck[0])]!r}: every action is unavailable. "
            "Leave it one, or give it no actions to make it terminal."
        )
