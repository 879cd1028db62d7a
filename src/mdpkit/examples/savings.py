"""A household saves against bad times. It shows an exogenous variable and a continuous one."""

from typing import Any

import numpy as np

from ..model.factored.model import FactoredModel
from ..model.factored.variables import Continuous, Exogenous
from ..model.inputs import number

MOST_WEALTH = 10
INCOME = Exogenous([0.5, 1.0, 1.5], [[0.8, 0.2, 0.0], [0.1, 0.8, 0.1], [0.0, 0.2, 0.8]])


def build(interest: float = 0.02) -> FactoredModel:
    """Spending has logarithmic utility, and what is left earns `interest`. There is no credit."""
    growth = 1 + number("interest", interest, -1, 1)

    def step(wealth: Any, income: Any, spending: Any) -> Any:
        saved = wealth + income - spending
        utility = np.where(saved >= 0, np.log(spending), -np.inf)
        return {"wealth": np.minimum(growth * saved, MOST_WEALTH)}, utility

    return FactoredModel(
        step,
        states={"wealth": Continuous(np.linspace(0, MOST_WEALTH, 21)), "income": INCOME},
        actions={"spending": np.arange(1, 61) / 20},
        start=(0.0, 1.0),
        discount=0.95,
    )
