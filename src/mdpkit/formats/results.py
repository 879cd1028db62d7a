"""Any solver's answer in one shape, and that shape as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..analysis import Verdict
from ..analysis.markov import Level
from ..analysis.summary import ChainSummary
from ..kernels.arrays import Floats
from ..model import ModelError
from ..model.by_variable import named, stated_names
from ..model.errors import counted
from ..model.labels import Cells, Labels
from ..model.policy import Policy
from ..solvers.results import Optimum, Valuation
from ..solvers.tolerance import bound_text
from ..upward import upward
from . import names

# Of a horizon's policy: steps times states.
MAX_POLICY_ENTRIES = 200_000_000
POLICY_ARRAYS = ("policy", "policy_by_step", "probabilities")


@dataclass(frozen=True, eq=False)
class Result:
    """An answer apart from its model, as `load` returns it.

    Attributes:
        states, actions, error_bound, start_value: Those of the answer and its model.
        columns: The numbers by state, by name.
        details: The criterion, the settings, and how it was solved.
        policy: That of the first step, with a random policy's likeliest actions. A policy's
            valuation has None.
        policy_by_step: A horizon's, of shape (steps, states).
        probabilities: A random policy's, of shape (states, actions), or so for each step.
    """

    states: Labels
    actions: Labels
    columns: dict[str, Floats]
    error_bound: float
    start_value: float | None
    details: dict[str, Any]
    policy: NDArray[Any] | None = None
    policy_by_step: NDArray[Any] | None = None
    probabilities: Floats | None = None

    @property
    def values(self) -> Floats:
        """The first of `columns`: for average reward, the gains."""
        return next(iter(self.columns.values()))

    @property
    def bias(self) -> Floats | None:
        """Under average reward, and otherwise None."""
        return self.columns.get("bias")

    def value(self, state: Any) -> float:
        """One of `values`, by its label."""
        return float(self.values[self.states.number(state)])

    def action(self, state: Any) -> Any:
        """The label of the action to take, or None if there is none."""
        action = -1 if self.policy is None else int(self.policy[self.states.number(state)])
        return None if action < 0 else self.actions[action]

    def to_frame(self) -> Any:
        """A pandas table, with a column for each state and action variable."""
        return upward("to_frame")(self)

    def checked(self) -> Self:
        """This result, if the arrays that a file gave it fit its labels."""
        shape: tuple[int, ...] = (len(self.states),)
        policies = [] if self.policy is None else [self.policy]
        policies += [] if self.policy_by_step is None else list(self.policy_by_step)
        steps = () if self.policy_by_step is None else (len(self.policy_by_step),)
        shaped = [(each, shape) for each in self.columns.values()]
        if self.probabilities is not None:
            shaped.append((self.probabilities, (*steps, *shape, len(self.actions))))
        numbers_fit = all(each.shape == due and each.dtype.kind == "f" for each, due in shaped)
        if not numbers_fit or not all(
            each.shape == shape and ((each >= -1) & (each < len(self.actions))).all()
            for each in policies
        ):
            raise ModelError("The file is damaged: its values or policy do not fit its labels.")
        return self

    def __repr__(self) -> str:
        size = counted(len(self.states), "state")
        return f"<Result: {size}, error bound {bound_text(self.error_bound)}>"


def result_of(answer: Valuation | Result) -> Result:
    if isinstance(answer, Result):
        return answer
    model, details = answer.model, answer.details
    if layout := model.layout:
        details["shape"] = list(layout.shape)
    return Result(
        model.states,
        model.actions,
        answer.columns,
        float(answer.error_bound),
        answer.start_value,
        details,
        **_policy_arrays(answer.rule) if isinstance(answer, Optimum) else {},
    )


def _policy_arrays(policy: Policy) -> dict[str, Any]:
    count = len(policy.model.states)
    if policy.steps is None:
        return {
            "policy": policy.actions,
            "probabilities": policy.table if policy.is_random else None,
        }
    if policy.steps == 0:
        return {"policy": np.full(count, -1), "policy_by_step": policy.actions_by_step()}
    if policy.steps * policy.table.size > MAX_POLICY_ENTRIES:
        raise ModelError(
            f"A policy for {policy.steps:,} steps of {count:,} states is past the limit "
            f"of {MAX_POLICY_ENTRIES:,} entries. Save the steps you need from policy_at(step)."
        )
    arrays: dict[str, Any] = {"policy": policy.actions, "policy_by_step": policy.actions_by_step()}
    if policy.is_random:
        arrays["probabilities"] = np.array([policy.at(step).table for step in range(policy.steps)])
    return arrays


def stored_columns(listed: list[str] | None, stored: Mapping[str, Any]) -> dict[str, Floats]:
    """The columns that a file lists. The first is stored as `values`. Version 1.0 lists none."""
    first, *others = listed or (["gain", "bias"] if "bias" in stored else ["value"])
    columns = {first: stored["values"]} | {name: stored[name] for name in others}
    if not all(name.isidentifier() for name in columns):
        raise ModelError("The file is damaged: a column's name is not a word.")
    return {name: np.asarray(column, np.float64) for name, column in columns.items()}


def to_json(
    answer: Valuation | Result | Verdict | ChainSummary, levels: Mapping[str, Level] | None = None
) -> str:
    if isinstance(answer, ChainSummary):
        document = _chain_dict(answer)
    else:
        document = _verdict_dict(answer) if isinstance(answer, Verdict) else to_dict(answer)
    document |= _levels_dict(levels) if levels else {}
    return json.dumps(document, allow_nan=False, check_circular=False)


def to_dict(answer: Valuation | Result) -> dict[str, Any]:
    """The JSON object: parallel lists of states, values and actions, and then the rest."""
    result = result_of(answer)
    states, actions = result.states, [*map(names.jsonable, result.actions)]
    labelled = np.fromiter([*actions, None], object)  # so that action -1 is None
    document = {
        "states": _json_states(states),
        "values": _json_numbers(result.values),
        "policy": None if result.policy is None else labelled[result.policy].tolist(),
        "error_bound": json_number(result.error_bound),
        "start_value": json_number(result.start_value),
        "actions": actions,
        **result.details,
    }
    for labels in states, result.actions:
        if variables := stated_names(labels):
            document[f"{labels.kind}_variables"] = variables
    if list(result.columns) != ["value"]:
        document["columns"] = list(result.columns)
        document |= {name: _json_numbers(column) for name, column in result.columns.items()}
    if result.probabilities is not None:
        document["probabilities"] = result.probabilities.tolist()
    if result.policy_by_step is not None:
        document["policy_by_step"] = labelled[result.policy_by_step].tolist()
    return document


def _verdict_dict(verdict: Verdict) -> dict[str, Any]:
    """The policy's valuation, and how it compares with the optimum."""
    document = to_dict(verdict.valuation)
    del document["policy"]
    return document | {
        "error_bound": json_number(verdict.error_bound),
        "optimal_values": _json_numbers(verdict.optimum.values),
        "losses": _json_numbers(verdict.losses),
        "start_loss": json_number(verdict.start_loss),
        "mistakes": [document["states"][state] for state in verdict.mistakes],
    }


def _chain_dict(summary: ChainSummary) -> dict[str, Any]:
    return {
        "states": _json_states(summary.chain.model.states),
        "long_run": _json_numbers(summary.long_run),
        "visits": _json_numbers(summary.visits),
        "exits": _json_numbers(summary.exits),
        "unended": summary.unended,
        "expected_steps": json_number(summary.expected_steps),
        "steps": summary.chain.rule.steps,
    } | _levels_dict(summary.levels)


def _levels_dict(levels: Mapping[str, Level]) -> dict[str, Any]:
    measures = {
        name: {"mean": json_number(level.mean), "total": json_number(level.total)}
        for name, level in levels.items()
    }
    return {"measures": measures}


def _json_states(states: Labels) -> list[Any]:
    return list(
        states if states.plain or isinstance(states, Cells) else map(names.jsonable, states)
    )


def from_json(text: str) -> Result:
    """The inverse of `to_json`."""
    try:
        details = json.loads(text)
        states, actions = (names.hashable(details.pop(key)) for key in ("states", "actions"))
        number_of = {None: -1} | {action: at for at, action in enumerate(actions)}

        def numbered(policy: list[Any]) -> list[int]:
            return [number_of[action] for action in names.hashable(policy)]

        def labelled(kind: str, listed: Any) -> Labels:
            labels = Labels.given(kind, listed, len(listed))
            return named(labels, details.pop(f"{kind}_variables", None))

        columns = stored_columns(details.get("columns"), details)
        start, policy, by_step, probabilities, *_ = (
            details.pop(key, None)
            for key in ("start_value", *POLICY_ARRAYS, "values", "columns", *columns)
        )
        return Result(
            states=labelled("state", states),
            actions=labelled("action", actions),
            columns=columns,
            error_bound=float(details.pop("error_bound")),
            start_value=None if start is None else float(start),
            details=details,
            policy=policy and np.array(numbered(policy)),
            probabilities=probabilities and np.array(probabilities, np.float64),
            policy_by_step=by_step and np.array([*map(numbered, by_step)]),
        ).checked()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise ModelError(
            "This is not a whole result as mdpkit saves it, which is the only JSON that it reads. "
            "Write a model as a map, a TOML world, a transition table or UMB."
        ) from None


def json_number(number: float | None) -> float | str | None:
    """JSON has no infinities, so they are "inf" and "-inf"."""
    return number if number is None or math.isfinite(number) else str(number)


def _json_numbers(numbers: Floats) -> list[Any]:
    listed: list[Any] = numbers.tolist()
    for at in np.flatnonzero(~np.isfinite(numbers)).tolist():
        listed[at] = json_number(listed[at])
    return listed
