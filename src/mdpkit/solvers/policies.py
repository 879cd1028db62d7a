"""Policies as arrays, for `formats/policies.py`."""

from typing import Any

from numpy.typing import NDArray

from ..model import Model, policy


def read_policy(model: Model, given: Any) -> NDArray[Any]:
    return policy.read_policy(model, given).table


def policy_to_choices(model: Model, actions: Any) -> Any:
    return policy.read_policy(model, actions).choices
