"""Jack's car rental, from Sutton and Barto. It shows how to build a model from arrays."""

import math
from itertools import product

import numpy as np

from ..kernels.arrays import Floats
from ..model import MDP

MOST_CARS = 20
MOST_MOVED = 5
RENT = 10
MOVING_COST = 2


def build() -> MDP:
    """A state is the cars at each lot at dusk. An action moves some from the first lot to the
    second overnight, or the other way if it is negative."""
    first_income, first_probabilities = _one_day(mean_requests=3, mean_returns=3)
    second_income, second_probabilities = _one_day(mean_requests=4, mean_returns=2)
    states = list(product(range(MOST_CARS + 1), repeat=2))
    moves = range(-MOST_MOVED, MOST_MOVED + 1)

    probabilities = np.zeros((len(states), len(moves), len(states)))
    rewards = np.full((len(states), len(moves)), -np.inf)  # -inf marks an action as unavailable
    for (state, (first, second)), (action, moved) in product(enumerate(states), enumerate(moves)):
        if -second <= moved <= first:
            here, there = min(first - moved, MOST_CARS), min(second + moved, MOST_CARS)
            income = first_income[here] + second_income[there]
            rewards[state, action] = income - MOVING_COST * abs(moved)
            # The lots are independent, so their probabilities multiply.
            probabilities[state, action] = np.outer(
                first_probabilities[here], second_probabilities[there]
            ).ravel()
    return MDP.from_arrays(
        probabilities,
        rewards,
        layout="san",
        state_labels=states,
        action_labels=moves,
        start=(10, 10),
        discount=0.9,
    )


def _one_day(mean_requests: float, mean_returns: float) -> tuple[Floats, Floats]:
    """For each count of cars at dawn: the expected income, and the distribution at dusk."""
    income, probabilities = np.zeros(MOST_CARS + 1), np.zeros((MOST_CARS + 1, MOST_CARS + 1))
    for cars in range(MOST_CARS + 1):
        for rented, probability in enumerate(_capped_poisson(mean_requests, cars)):
            left = cars - rented
            income[cars] += probability * rented * RENT
            probabilities[cars, left:] += probability * _capped_poisson(
                mean_returns, MOST_CARS - left
            )
    return income, probabilities


def _capped_poisson(mean: float, cap: int) -> Floats:
    """The probabilities of 0 to `cap`. The last holds the whole tail, so that they sum to 1."""
    below = [math.exp(-mean) * mean**count / math.factorial(count) for count in range(cap)]
    return np.array([*below, 1 - math.fsum(below)])
