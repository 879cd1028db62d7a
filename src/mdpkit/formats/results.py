"""Any solver's answer in one shape, and that shape as JSON."""

import json
import math
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..analysis import Verdict
from ..kernels.arrays import Floats
from ..model import GridWorld, ModelError
from ..model.labels import Cells, Labels
from ..solvers import AverageSolution, HorizonSolution, Solution, Valuation
from ..solvers.tolerance import bound_text
from . import names

Answer: TypeAlias = Valuation | AverageSolution

# Of a horizon's policy: steps times states.
MAX_POLICY_ENTRIES = 200_000_000


@dataclass(frozen=True, eq=False)
class Result:
    """An answer apart from its model, as files hold it.

    For average reward, `values` are the gains. For a horizon, they and `policy` are those of the
    first step. A policy's valuation has no `policy`.
    """

    states: Labels
    actions: Labels
    values: Floats
    error_bound: float
    start_value: float | None
    details: dict[str, Any]  # the criterion, the settings, and how it was solved
    policy: NDArray[Any] | None = None
    bias: Floats | None = None
    policy_by_step: NDArray[Any] | None = None

    def value(self, state: Any) -> float:
        return float(self.values[self.states.number(state)])

    def action(self, state: Any) -> Any:
        """The label of the action to take, or None if there is none."""
        action = -1 if self.policy is None else int(self.policy[self.states.number(state)])
        return None if action < 0 else self.actions[action]

    def checked(self) -> Self:
        """This result, if the arrays that a file gave it fit its labels."""
        shape = (len(self.states),)
        numbers = [each for each in (self.values, self.bias) if each is not None]
        policies = [] if self.policy is None else [self.policy]
        policies += [] if self.policy_by_step is None else list(self.policy_by_step)
        if not all(each.shape == shape and each.dtype.kind == "f" for each in numbers) or not all(
            each.shape == shape and ((each >= -1) & (each < len(self.actions))).all()
            for each in policies
        ):
            raise ModelError("The file is damaged: its values or policy do not fit its labels.")
        return self

    def __repr__(self) -> str:
        return f"<Result: {len(self.states):,} states, error bound {bound_text(self.error_bound)}>"


def result_of(answer: Answer | Result) -> Result:
    if isinstance(answer, Result):
        return answer
    model = answer.model
    details: dict[str, Any] = {"criterion": "discounted" if model.discount < 1 else "total"}
    details |= {"discount": model.discount, "minimize": model.minimize}
    if isinstance(model, GridWorld):
        details["shape"] = list(model.shape)
    arrays: dict[str, Any] = {}
    if isinstance(answer, AverageSolution):
        values, start = answer.gain, answer.start_gain
        details |= {"criterion": "average", "discount": None, "seconds": answer.seconds}
        arrays = {"policy": answer.policy, "bias": answer.bias}
    else:
        values, start = answer.values, answer.start_value
    if type(answer) is Solution:
        details |= {name: getattr(answer, name) for name in ("method", "iterations", "seconds")}
        arrays = {"policy": answer.policy}
    if isinstance(answer, HorizonSolution):
        details |= {"criterion": "horizon", "steps": answer.steps, "seconds": answer.seconds}
        if answer.steps * len(values) > MAX_POLICY_ENTRIES:
            raise ModelError(
                f"A policy for {answer.steps:,} steps of {len(values):,} states is past the limit "
                f"of {MAX_POLICY_ENTRIES:,} entries. Save the steps you need from policy_at(step)."
            )
        first = answer.policy_at(0) if answer.steps else np.full(len(values), -1)
        arrays = {"policy": first, "policy_by_step": answer.policy}
    bound = float(answer.error_bound)
    return Result(model.states, model.actions, values, bound, start, details, **arrays)


def to_json(answer: Answer | Result | Verdict) -> str:
    document = _verdict_dict(answer) if isinstance(answer, Verdict) else to_dict(answer)
    return json.dumps(document, allow_nan=False, check_circular=False)


def to_dict(answer: Answer | Result) -> dict[str, Any]:
    """The JSON object: parallel lists of states, values and actions, and then the rest."""
    result = result_of(answer)
    states, actions = result.states, [*map(names.jsonable, result.actions)]
    labelled = np.fromiter([*actions, None], object)  # so that action -1 is None
    simple = states.plain or isinstance(states, Cells)
    document = {
        "states": list(states if simple else map(names.jsonable, states)),
        "values": _json_numbers(result.values),
        "policy": None if result.policy is None else labelled[result.policy].tolist(),
        "error_bound": json_number(result.error_bound),
        "start_value": json_number(result.start_value),
        "actions": actions,
        **result.details,
    }
    if result.bias is not None:
        document |= {"gain": document["values"], "bias": _json_numbers(result.bias)}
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


def from_json(text: str) -> Result:
    """The inverse of `to_json`."""
    try:
        details = json.loads(text)
        states, actions = (names.hashable(details.pop(key)) for key in ("states", "actions"))
        number_of = {None: -1} | {action: at for at, action in enumerate(actions)}

        def numbered(policy: list[Any]) -> list[int]:
            return [number_of[action] for action in names.hashable(policy)]

        start, bias, policy, by_step, _ = (
            details.pop(key, None)
            for key in ("start_value", "bias", "policy", "policy_by_step", "gain")
        )
        return Result(
            states=Labels.given("state", states, len(states)),
            actions=Labels.given("action", actions, len(actions)),
            values=np.array(details.pop("values"), np.float64),
            error_bound=float(details.pop("error_bound")),
            start_value=None if start is None else float(start),
            details=details,
            policy=policy and np.array(numbered(policy)),
            bias=bias and np.array(bias, np.float64),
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
