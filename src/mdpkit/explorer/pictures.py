"""What the front end draws of a solve: its steps, one step's arrays, a state's backup, a walk."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..kernels.arrays import Choices
from ..model import GridWorld, Model, ModelError
from ..solvers import UnboundedError
from .history import History

# Ties need every Q-value, which on a larger world would slow the sliders.
_MOST_CELLS_WITH_TIES = 10_000
_LONGEST_WALK = 5000


def progress(history: History) -> dict[str, Any]:
    """The numbers for the scrubber and the chart."""
    frames = list(history.frames)
    return {
        "discount": history.model.discount,
        "numbers": np.array([frame.number for frame in frames], np.int32),
        "deltas": np.array([frame.delta for frame in frames]),
        "bounds": np.array([frame.solution.error_bound for frame in frames]),
        "stride": history.stride,
        "finished": history.finished,
        "problem": problem(history),
    }


def problem(history: History) -> dict[str, Any] | None:
    error = history.error
    if error is None:
        return None
    if isinstance(error, UnboundedError):
        loop = np.array([history.model.states.number(state) for state in error.loop], np.int32)
        return {"kind": "unbounded", "loop": loop}
    return {"kind": "unproven", "message": str(error)}


def picture_at(history: History, number: float) -> dict[str, Any]:
    """The latest step that was kept as far as `number`."""
    frames = history.up_to(number)
    frame = frames[-1]
    last = history.finished and history.error is None and frame is history.frames[-1]
    # Any other step's bound may be so loose that all actions would tie within it.
    proven = last and not (history.method and history.method.has_own_stop)
    solution, model = frame.solution, frame.solution.model
    result = {
        "number": frame.number,
        "phase": frame.phase,
        "iteration": frame.iteration,
        "delta": frame.delta,
        "bound": solution.error_bound,
        "startValue": solution.start_value,
        "values": solution.values,
        "policy": solution.policy.astype(np.int8 if len(model.actions) < 128 else np.int32),
    }
    if not last and [each.phase for each in frames[-2:]] == ["evaluation", "improvement"]:
        changed = np.flatnonzero(solution.policy != frames[-2].solution.policy)
        result["changed"] = changed.astype(np.int32)
    small = model.layout is not None and len(model.states) <= _MOST_CELLS_WITH_TIES
    if small and (proven or frame.phase == "sweep"):
        # A copy, because a solution keeps its Q-values, and the history has no room for them.
        ties = replace(solution).ties(None if proven else 0.0)
        result["ties"] = np.packbits(ties, axis=1, bitorder="little")
    return result


def backup_terms(model: Model, state: int) -> list[tuple[int, list[Any]]]:
    """Each action and its outcomes, which are the terms of the state's Bellman backup."""
    return [(action, model.outcomes(state, action)) for action in model.actions_of(state)]


def walk(world: GridWorld, policy: Choices, rng: np.random.Generator) -> dict[str, Any]:
    """An episode from the world's start. Unlike `simulate`, it tells which moves slipped."""
    if world.start_distribution is None:
        raise ModelError("The agent needs somewhere to begin. Choose a cell, or paint a start.")
    first = state = int(
        rng.choice(world.start_distribution.states, p=world.start_distribution.probabilities)
    )
    moves: list[dict[str, Any]] = []
    earned = 0.0
    while policy[state] >= 0 and len(moves) < _LONGEST_WALK:
        action = int(policy[state])
        outcomes = world.outcomes(state, action)
        branch = int(rng.choice(len(outcomes), p=[outcome.chance for outcome in outcomes]))
        # The move as meant is listed first, unless it has no probability.
        slipped = branch > 0 or (world.slip == 1 and len(outcomes) > 1)
        _, state, reward, _ = outcomes[branch]
        if world.terminal[state]:
            reward += world.discount * world.terminal_values()[state]
        earned += world.discount ** len(moves) * reward
        moves.append({"action": action, "to": state, "slipped": slipped, "earned": earned})
    return {"from": first, "moves": moves, "ended": bool(world.terminal[state])}
