"""What `static/sums.js` needs to write out the very sum that made a value."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..kernels.arrays import Floats
from ..kernels.rounding import NOISE
from ..model import GridWorld, Model
from ..solvers import Method, ModifiedPolicyIteration, PolicyIteration, Solution
from ..solvers.operators import operator_for
from ..solvers.tuning import THETA_SWEEP_LIMIT


def rule(method: Method | None, phase: str) -> str | None:
    """Which values a step's sums read: the "old" ones, a mix of those and the new ones made "in
    place", or the "new" ones. None if it is not made of sums."""
    if phase == "sweep":
        return "in place" if getattr(method, "in_place", False) else "old"
    if phase == "evaluation" and isinstance(method, ModifiedPolicyIteration):
        return "old"
    if phase == "evaluation" and isinstance(method, PolicyIteration) and method.has_own_stop:
        return "in place"
    return "new" if phase in ("evaluation", "improvement") else None


def before_last_sweep(
    method: Method | None, solution: Solution, before: Floats, phase_before: str
) -> Floats | None:
    """Play an evaluation by sweeps again, as a step shows only how it ended. The page checks that
    a sum from these gives the step's value, which on a reduced model it may not."""
    if rule(method, "evaluation") == "new":
        return None
    model, operator = solution.model, operator_for(solution.model)
    values = np.append(model.sign * before, 0.0)[: operator.size]
    choices = np.append(solution.rule.choices, np.int32(-1))[: operator.size]
    if not np.isfinite(values).all():
        return None
    if isinstance(method, ModifiedPolicyIteration):
        began = values if phase_before == "extrapolation" else operator.backup(values).values
        follow = operator.follower(choices)
        for _ in range(method.sweeps - 1):
            began, *_ = follow(began)
    else:
        assert isinstance(method, PolicyIteration)
        for _ in range(method.sweeps or THETA_SWEEP_LIMIT):
            began, delta = values.copy(), operator.sweep(values, choices)
            if method.theta and delta < max(method.theta, NOISE * operator.magnitude(began)):
                break
    return model.sign * began[: len(before)] + 0.0


def outcome_table(model: Model, first: int, stop: int) -> dict[str, Any]:
    """The actions and outcomes of states `first` up to `stop`.

    Pairs that differ only in a reward that all their outcomes pay share a row. An outcome pays
    its pair's reward plus its own, of which one is 0.
    """
    counts, pairs = np.zeros(stop - first + 1, np.int32), []
    numbers: dict[bytes, int] = {}
    rows = [np.empty((4, 0))]
    for state, action, row in _rows(model, first, stop):
        shared = row[2, 0] if (row[2] == row[2, 0]).all() else 0.0
        row[2] -= shared
        number = numbers.setdefault(row.tobytes(), len(numbers))
        if number == len(rows) - 1:
            rows.append(row)
        counts[state - first + 1] += 1
        pairs.append((action, shared, number))
    probabilities, targets, rewards, done = np.hstack(rows)
    return {
        "first": first,
        "stateStarts": counts.cumsum(dtype=np.int32),
        "pairs": np.array(pairs, float),
        "rowStarts": np.cumsum([row.shape[1] for row in rows], dtype=np.int32),
        "probabilities": probabilities,
        "targets": targets.astype(np.int32),
        "rewards": rewards,
        "done": done.astype(np.uint8),
    }


def _rows(model: Model, first: int, stop: int) -> Iterator[tuple[int, int, Floats]]:
    """Each state and action, with its outcomes as columns that are laid out like an `Outcome`."""
    if isinstance(model, GridWorld):  # whose sparse rows merge the moves that end in one cell
        for state in range(first, stop):
            for action in model.actions_of(state):
                yield state, action, np.array(model.outcomes(state, action), float).T
        return
    rows = model.block(first, stop)
    paid = rows.outcome_rewards
    if paid is None:
        paid = np.repeat(rows.rewards, np.diff(rows.row_starts).astype(np.int64))
    done = np.zeros(len(paid)) if rows.done is None else rows.done
    entries = np.array([rows.probabilities, rows.targets, paid, done], float)
    owners, actions = rows.owners(), rows.row_actions()
    for at in np.flatnonzero(np.isfinite(rows.rewards)):
        row = entries[:, rows.row_starts[at] : rows.row_starts[at + 1]]
        yield first + int(owners[at]), int(actions[at]), row[:, row[0] > 0]
