"""Give a factored model other rewards, and keep its transitions."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...kernels.arrays import frozen
from ..amounts import read_rewards
from ..base import Model
from .factors import Factors
from .measures import of_variables
from .statement import Statement, Step
from .variables import Array


def with_rewards(
    model: Model, statement: Statement, factors: Factors, given: Any
) -> tuple[Statement, Factors]:
    """`given` is a function of the variables, or anything that other models take."""
    function = of_variables(statement, "the reward", given)
    if function is None:
        table = np.zeros((factors.state_count, factors.action_count))
        table[~factors.terminal] = read_rewards(model, given).reshape(-1, factors.action_count)
        shaped = frozen(table.reshape(*factors.shape, *factors.action_shape))
        return statement, factors.with_reward_table(statement, shaped)
    paying = statement.restated(partial(_as_reward, function))
    return statement.with_reward(paying), factors.with_rewards(paying)


def _as_reward(function: Step, arguments: Mapping[str, Array]) -> Any:
    return {}, function(arguments)
