"""Check rows in one pass, and explain a fault in the user's terms."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...kernels.arrays import frozen, starts_of
from ...kernels.checksum import Checksums, unsummed
from ...kernels.sparse import building
from ...kernels.threads import even_cuts, spread
from ..errors import ModelError, first_true
from ..inputs import SUM_LEEWAY, lender_of
from ..labels import Labels
from ..rows import Rows

# Probabilities that were rounded to one place, such as three of 0.3, miss 1 by less than this.
ROUNDED_SUM = 0.101
_NO_CHECKSUMS = unsummed(np.empty(0))
_ROWS_TO_SEE = 10_000
_IF_RATES = "If they are rates in continuous time, use MDP.from_rates."


def checked(
    rows: Rows,
    states: Labels,
    actions: Labels,
    *,
    minimize: bool,
    normalize: bool,
    target_count: int | None = None,
    locate: Callable[[int], str] | None = None,
) -> tuple[Rows, float, dict[str, Checksums]]:
    """Valid rows that sum to 1 within rounding, the largest finite |reward| in them, and the
    checksums that the pass took of borrowed arrays, by name.

    `target_count` is the size of the whole model when `rows` is one block of it, and `locate`
    names the place in a file that a row came from.
    """
    sign = -1.0 if minimize else 1.0
    target_count = rows.state_count if target_count is None else target_count
    cuts = even_cuts(len(rows.rewards), len(rows.targets))
    scanned = {"targets": rows.targets, "probabilities": rows.probabilities}
    checksums = {name: unsummed(it) for name, it in scanned.items() if lender_of(it) is not None}
    surveys = spread(
        building.survey_rows,
        cuts,
        rows.row_starts,
        rows.targets,
        rows.probabilities,
        rows.rewards,
        sign,
        target_count,
        math.inf if normalize else SUM_LEEWAY,
        (checksums.get("targets", _NO_CHECKSUMS), checksums.get("probabilities", _NO_CHECKSUMS)),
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
        check_an_action_is_left(rows, states)
    if lender_of(rows.state_starts) is not None:  # policies keep this, and read it unwatched
        rows = replace(rows, state_starts=frozen(rows.state_starts.copy()))
    for name, (means, _) in rows.measures.items():
        if (at := first_true(~np.isfinite(means) & np.isfinite(rows.rewards))) is not None:
            raise ModelError(
                f"State {states[rows.owner(at)]!r}, action {actions[rows.action(at)]!r}: "
                f"the measure {name!r} is {means[at]}. Give a finite number."
            )
    if any(rescale):
        probabilities = np.empty(len(rows.probabilities))
        spread(building.rescale_rows, cuts, rows.row_starts, rows.probabilities, probabilities)
        rows = replace(rows, probabilities=frozen(probabilities))
    return rows, max(largest), checksums


def _fault(rows: Rows, row: int, sign: float, target_count: int) -> str:
    begin, end = (int(start) for start in rows.row_starts[row : row + 2])
    if not begin <= end <= len(rows.targets):
        return "its outcomes lie outside the arrays. The row offsets must rise within their length."
    probabilities, targets = rows.probabilities[begin:end], rows.targets[begin:end]
    unusable = probabilities[~((probabilities >= 0) & (probabilities < math.inf))]
    if len(unusable):
        fault = f"a probability is {unusable[0]:g}. Each must be from 0 to 1."
        cancels = len(unusable) == 1 and math.isclose(
            -unusable[0], probabilities[probabilities > 0].sum(), rel_tol=ROUNDED_SUM
        )
        return f"{fault} {_IF_RATES}" if cancels else fault
    if np.any(targets >= target_count):
        stray = targets[targets >= target_count].view(f"i{targets.itemsize}")[0]
        return f"it leads to state {stray}, but states are numbered from 0 to {target_count - 1}."
    word = "reward" if sign > 0 else "cost"
    if not sign * rows.rewards[row] < math.inf:
        return (
            f"its {word} is {rows.rewards[row]}. Give a finite number, or {-sign * math.inf} to "
            "mark the action as unavailable."
        )
    if not probabilities.any():
        return (
            f"its probabilities sum to 0. If the action is unavailable there, make its {word} "
            f"{-sign * math.inf}. If it ends the episode, lead it to a terminal state, or to one "
            f"that stays put with a {word} of 0."
        )
    total = float(probabilities.sum())
    return f"its probabilities sum to {total:.10g}, not 1. " + _cure_for_sums(rows, row)


def _cure_for_sums(rows: Rows, row: int) -> str:
    """Rescaling is right only for numbers that were rounded. It would hide any other fault."""
    last = min(row + _ROWS_TO_SEE, len(rows.rewards))
    near = np.flatnonzero(np.isfinite(rows.rewards[row:last])) + row
    numbers = [rows.probabilities[slice(*rows.row_starts[at : at + 2].tolist())] for at in near]
    with np.errstate(all="ignore"):
        sums = np.array([each.sum() for each in numbers if each.any()])
    if np.all(np.abs(sums - 1) <= ROUNDED_SUM):
        return (
            "Correct them or, if they are only rounded, rescale every row with normalize=True "
            "(--normalize in the command)."
        )
    if abs(sums[0] - 100) <= 100 * ROUNDED_SUM:
        return "If they are percentages, divide them by 100."
    if np.all(numbers[0] % 1 == 0):
        return f"If they count observed steps, use MDP.from_samples. {_IF_RATES}"
    return f"Correct them, and check that each is of a next state given this one. {_IF_RATES}"


def check_an_action_is_left(rows: Rows, states: Labels) -> None:
    available = np.diff(starts_of(np.isfinite(rows.rewards))[rows.state_starts])
    stuck = np.flatnonzero((available == 0) & (np.diff(rows.state_starts) > 0))
    if len(stuck):
        raise ModelError(
            f"State {states[int(stuck[0])]!r}: every action is unavailable. "
            "Leave it one, or give it no actions to make it terminal."
        )
