"""Read the policies and values that users pass.

A policy names actions by their number in `model.actions`. Operators deal in choices, which count
a state's own rows from 0.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kernels.arrays import Choices, Floats, Ints
from ..model import GridWorld, Model, ModelError
from ..model.base import ensure_model
from ..model.inputs import SUM_LEEWAY, held, held_integers
from ..model.rows import Rows


def choices_to_policy(rows: Rows, choices: Choices) -> Choices:
    if rows.actions is None or len(rows.actions) == 0:
        return choices
    actions = rows.actions.take(rows.state_starts[:-1] + choices, mode="clip")
    return np.where(choices < 0, -1, actions).astype(np.int32)


def read_values(model: Model, given: Any, name: str = "values") -> Floats:
    """One number a state, from a solution, an array, a single number or a dict by label."""
    count = len(model.states)
    if isinstance(given, Mapping):
        values = np.zeros(count)
        values[[model.states.number(state) for state in given]] = held(name, [*given.values()])
    else:
        inner = getattr(given, "values", given)
        values = held(name, given if callable(inner) else inner)
        values = np.full(count, values) if values.ndim == 0 else values.ravel()
    if len(values) != count:
        raise ModelError(f"{name} has {len(values)} entries, but the model has {count} states.")
    if np.isnan(values).any():
        raise ModelError(
            f"{name} is NaN at state {model.states[int(np.isnan(values).argmax())]!r}."
        )
    return values


def read_policy(model: Model, given: Any) -> Ints | Floats:
    """An action's number for each state, or the probabilities of each action in each state.

    `given` is a solution, "uniform", an array of either kind, a list of action labels, or a dict
    from states to actions or to dicts of probabilities. Entries at terminal states are ignored.
    """
    ensure_model(model)
    states, actions = len(model.states), len(model.actions)
    given = getattr(given, "policy", given)
    if isinstance(given, str):
        if given != "uniform":
            raise ModelError(f'The only policy with a name is "uniform", not {given!r}.')
        allowed = available_actions(model)
        return allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1)  # type: ignore[no-any-return]
    if isinstance(given, Mapping):
        return _from_dict(model, given)
    array = np.asarray(given, object if isinstance(given, list | tuple) else None)
    grid = model.shape if isinstance(model, GridWorld) else (states,)
    if array.shape in ((states,), grid):
        if array.dtype.kind in "OU" and not all(
            isinstance(a, int | float | np.number) for a in array.flat
        ):
            return _from_dict(model, dict(zip(model.states, array.ravel().tolist(), strict=True)))
        return held_integers("A policy's actions", array.ravel())
    if array.shape in ((states, actions), (*grid, actions)):
        return _checked_probabilities(
            model, held("A policy's probabilities", array).reshape(states, actions)
        )
    raise ModelError(
        f"The policy has shape {array.shape}. Give an action for each of the {states} states, or "
        f"probabilities of shape ({states}, {actions})."
    )


def available_actions(model: Model) -> Any:
    """A mask of shape (states, actions)."""
    if isinstance(model, GridWorld):
        return np.repeat(~model.terminal[:, None], model.moves, axis=1)
    return spread_rows(model, np.isfinite(model.rows.rewards), False)


def spread_rows(model: Model, numbers: Any, missing: Any) -> Any:
    """A number for each row, as a table of shape (states, actions)."""
    table = np.full((len(model.states), len(model.actions)), missing)
    table[model.rows.owners(), model.rows.row_actions()] = numbers
    return table


def policy_to_choices(model: Model, policy: Ints) -> Choices:
    """Raises a `ModelError` where a state does not have the action that the policy gives it."""
    valid = (policy >= 0) & (policy < len(model.actions))
    choices = policy
    if not isinstance(model, GridWorld) and len(model.rows.rewards):
        rows = model.rows
        if rows.actions is not None:
            keys = rows.owners() * len(model.actions) + rows.actions
            wanted = np.arange(len(policy)) * len(model.actions) + policy
            found = keys.searchsorted(wanted)
            valid &= keys.take(found, mode="clip") == wanted
            choices = found - rows.state_starts[:-1]
        valid &= choices < np.diff(rows.state_starts)
        valid &= np.isfinite(rows.rewards.take(rows.state_starts[:-1] + choices, mode="clip"))
    for state in np.flatnonzero(~valid & ~model.terminal)[:1].tolist():
        raise _unavailable(model, state, int(policy[state]))
    return np.where(model.terminal, -1, choices).astype(np.int32)


def random_choices(model: Model, rng: np.random.Generator) -> Choices:
    if isinstance(model, GridWorld):
        return policy_to_choices(model, rng.integers(model.moves, size=len(model.states)))
    rows = model.rows
    lots = np.where(np.isfinite(rows.rewards), rng.random(len(rows.rewards)), 1.0)
    winners = np.append(np.lexsort((lots, rows.owners())), 0)[rows.state_starts[:-1]]
    return np.where(model.terminal, -1, winners - rows.state_starts[:-1]).astype(np.int32)


def _from_dict(model: Model, given: Mapping[Any, Any]) -> Ints | Floats:
    entries = {model.states.number(state): entry for state, entry in given.items()}
    for state in np.flatnonzero(~model.terminal).tolist():
        if entries.get(state) is None:
            raise ModelError(f"The policy gives no action for state {model.states[state]!r}.")
    entries = {state: entry for state, entry in entries.items() if not model.terminal[state]}
    if not any(isinstance(entry, Mapping) for entry in entries.values()):
        policy = np.full(len(model.states), -1)
        policy[list(entries)] = [_action(model, action) for action in entries.values()]
        return policy
    probabilities = np.zeros((len(model.states), len(model.actions)))
    for state, entry in entries.items():
        for action, probability in (entry if isinstance(entry, Mapping) else {entry: 1}).items():
            probabilities[state, _action(model, action)] = held(
                "A policy's probabilities", probability
            )
    return _checked_probabilities(model, probabilities)


def _action(model: Model, label: Any) -> int:
    if isinstance(model, GridWorld) and isinstance(label, int | np.integer):
        return int(label)
    return model.actions.number(label)


def _checked_probabilities(model: Model, probabilities: Floats) -> Floats:
    probabilities = np.where(model.terminal[:, None], 0.0, probabilities)
    sums = probabilities.sum(axis=1)
    sound = (probabilities >= 0).all(axis=1) & (np.abs(sums - 1) <= SUM_LEEWAY)
    for state in np.flatnonzero(~sound & ~model.terminal)[:1].tolist():
        raise ModelError(
            f"State {model.states[state]!r}: the policy's probabilities must be 0 or more and sum "
            f"to 1, but they sum to {sums[state]:.10g} and the least is "
            f"{probabilities[state].min():g}. If these are Q-values, pass Q.argmax(axis=1)."
        )
    for state, action in np.argwhere((probabilities > 0) & ~available_actions(model))[:1].tolist():
        raise _unavailable(model, state, action)
    return probabilities / np.where(model.terminal, 1, sums)[:, None]


def _unavailable(model: Model, state: int, action: int) -> ModelError:
    name = model.actions[action] if 0 <= action < len(model.actions) else action
    return ModelError(
        f"State {model.states[state]!r}: the policy takes action {name!r}, which is not available "
        "there. Choose one that is."
    )
