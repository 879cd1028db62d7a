"""Perishable stock, from De Moor, Gijsbrechts and Boute (2022). Each age is a variable."""

import math
from typing import Any

import numpy as np

from ..model.factored.model import FactoredModel
from ..model.factored.variables import Shock
from ..model.inputs import whole

MOST_ORDERED, MOST_DEMANDED = 10, 100
UNIT_COST, HOLDING_COST, SHORTAGE_COST, WASTE_COST = 3, 1, 5, 7


def build(life: int = 2) -> FactoredModel:
    """An order arrives overnight and keeps for `life` days. The oldest units sell first."""
    ages = [f"age{age}" for age in range(whole("life", life, 1))]

    def step(order: Any, demand: Any, **stock: Any) -> Any:
        left = []
        for age in reversed(ages):
            left.append(np.maximum(stock[age] - demand, 0))
            demand = np.maximum(demand - stock[age], 0)
        expired, *kept = left
        costs = {
            "ordering": UNIT_COST * order,
            "holding": HOLDING_COST * sum(kept),
            "shortage": SHORTAGE_COST * demand,
            "waste": WASTE_COST * expired,
        }
        following = dict(zip(ages, [order, *reversed(kept)], strict=True))
        return following, costs, {"lost": demand, "expired": expired}

    return FactoredModel(
        step,
        states=dict.fromkeys(ages, range(MOST_ORDERED + 1)),
        actions={"order": range(MOST_ORDERED + 1)},
        shocks={"demand": _demand()},
        start=(0,) * life if life > 1 else 0,
        minimize=True,
        discount=0.99,
    )


def _demand() -> Shock:
    """A gamma distribution with mean 4 and standard deviation 2, rounded to whole units."""
    edges = np.arange(MOST_DEMANDED) + 0.5
    above = np.exp(-edges) * sum(edges**power / math.factorial(power) for power in range(4))
    return Shock(range(MOST_DEMANDED + 1), -np.diff(above, prepend=1, append=0))
