"""Jack's car rental, from Sutton and Barto. It shows independent shocks, and a reward in parts."""

import math
from typing import Any

import numpy as np

from ..model.factored.model import FactoredModel
from ..model.factored.variables import Shock

MOST_CARS = 20
MOST_MOVED = 5
RENT = 10
MOVING_COST = 2
MEANS = {"requests1": 3, "returns1": 3, "requests2": 4, "returns2": 2}


def build() -> FactoredModel:
    """A state is the cars at each lot at dusk. An action moves some from the first lot to the
    second overnight, or the other way if it is negative."""
    return FactoredModel(
        _step,
        states={"first": range(MOST_CARS + 1), "second": range(MOST_CARS + 1)},
        actions={"moved": range(-MOST_MOVED, MOST_MOVED + 1)},
        shocks={name: _poisson(mean) for name, mean in MEANS.items()},
        start=(10, 10),
        discount=0.9,
    )


def _step(first: Any, second: Any, moved: Any, **day: Any) -> Any:
    here, income1 = _one_lot(first - moved, day["requests1"], day["returns1"])
    there, income2 = _one_lot(second + moved, day["requests2"], day["returns2"])
    moving = np.where((-second <= moved) & (moved <= first), -MOVING_COST * abs(moved), -np.inf)
    # Kept apart, each income depends on one lot's shocks alone.
    return {"first": here, "second": there}, {"rent1": income1, "rent2": income2, "moving": moving}


def _one_lot(cars: Any, requests: Any, returns: Any) -> tuple[Any, Any]:
    """The cars at dusk, and the income."""
    cars = np.minimum(cars, MOST_CARS)
    rented = np.minimum(cars, requests)
    return np.minimum(cars - rented + returns, MOST_CARS), RENT * rented


def _poisson(mean: float) -> Shock:
    """More than a lot can hold changes nothing, so the last value takes the whole tail."""
    terms = [math.exp(-mean) * mean**count / math.factorial(count) for count in range(60)]
    return Shock(range(MOST_CARS + 1), [*terms[:MOST_CARS], sum(terms[MOST_CARS:])])
