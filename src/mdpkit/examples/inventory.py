"""A shop's stock. It shows a model in its own variables, with costs in place of rewards."""

from typing import Any

import numpy as np

from ..model.factored.model import FactoredModel
from ..model.factored.variables import Shock

CAPACITY = 12
DEMAND = Shock(range(5), [0.1, 0.2, 0.3, 0.25, 0.15])
DELIVERY_COST, UNIT_COST, HOLDING_COST, LOST_SALE_COST = 8, 2, 0.5, 10


def build() -> FactoredModel:
    """A fixed cost per delivery makes it best to wait until stock is low, and then order plenty."""
    levels = range(CAPACITY + 1)
    variables = {"stock": levels}, {"order": levels}, {"demand": DEMAND}
    return FactoredModel(_day, *variables, start=0, minimize=True, discount=0.95)


def _day(stock: Any, order: Any, demand: Any) -> Any:
    """The order comes before the day's demand."""
    left, lost = np.maximum(stock + order - demand, 0), np.maximum(demand - stock - order, 0)
    costs = {
        "ordering": DELIVERY_COST * (order > 0) + UNIT_COST * order,
        "holding": np.where(stock + order <= CAPACITY, HOLDING_COST * left, np.inf),
        "shortage": LOST_SALE_COST * lost,
    }
    return {"stock": left}, costs, {"lost": lost}
