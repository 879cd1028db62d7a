"""What a given policy earns."""

from typing import Any

import numpy as np

from ..model import Model
from ..model.base import watching
from ..model.policy import Policy, read_policy
from ..solvers import Valuation, solve
from ..solvers.operators import OperatorModel, operator_for


@watching
def evaluate(model: Model, policy: Any, *, tol: float | None = None) -> Valuation:
    """The values of a policy, each within a proven `error_bound`.

    `policy` is an action's number for each state, probabilities of shape (states, actions), a dict
    by labels, a solution, or "uniform". `tol` and the errors are those of `solve`.
    """
    solution = solve(following(read_policy(model, policy)), tol=tol)
    return Valuation(model, solution.values, solution.error_bound)


def following(policy: Policy) -> Model:
    """The model whose one action in each state is to follow `policy`."""
    model = policy.model
    operator = operator_for(model)
    if policy.is_random:
        chain = operator.mixed(model.pairs.from_table(policy.probabilities))
    else:
        chain = operator.chain(np.append(policy.choices, np.int32(-1))[: operator.size])
    return OperatorModel(chain, like=model)
