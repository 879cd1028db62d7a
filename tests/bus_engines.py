"""Rust's (1987) model of when to replace a bus's engine, with the counts of his group 4.

The counts are tallied from `ruspy/test/resources/replication_test/group_4.pkl` in
https://github.com/OpenSourceEconomics/ruspy (MIT licence), without each bus's first month.
A state is the mileage since the last replacement, in steps of 5,000.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

import mdpkit as mk

DISCOUNT = 0.9999
INCREASES = np.array([1682, 2555, 55])  # the months in which the state rose by 0, 1 and 2
# fmt: off
KEPT = np.array([  # the months in each state in which the engine was kept
    101, 105, 115, 123, 121, 121, 103, 97, 98, 99, 96, 98, 93, 102, 84, 92, 92, 91, 83, 79,
    68, 74, 73, 72, 64, 68, 62, 64, 55, 54, 57, 49, 49, 54, 54, 50, 52, 51, 50, 51,
    57, 59, 47, 52, 48, 46, 45, 49, 47, 47, 44, 49, 40, 44, 35, 35, 36, 29, 34, 26,
    26, 26, 23, 23, 22, 21, 13, 15, 17, 16, 7, 5, 3, 2, 2, 2, 2, 1,
])
REPLACED = np.array([  # the state at each replacement
    24, 25, 30, 33, 34, 35, 41, 42, 42, 44, 47, 49, 50, 51, 51, 52, 52, 53, 54, 54,
    54, 56, 57, 57, 58, 59, 60, 64, 65, 66, 70, 72, 77,
])
# fmt: on


def transitions(states):
    """A matrix for keeping the engine, and one for replacing it."""
    here, shares = np.arange(states).repeat(3), np.tile(INCREASES / INCREASES.sum(), states)
    rises = np.tile([0, 1, 2], states)
    targets = np.minimum(here + rises, states - 1), rises
    return [csr_array((shares, (here, each)), (states, states)) for each in targets]


def rewards(states, replacement, running):
    return -np.column_stack([0.001 * running * np.arange(states), np.full(states, replacement)])


def log_choices(states):
    """A function from the two costs to the log-probabilities. Each call starts from the last."""
    model = mk.MDP.from_arrays(
        transitions(states), rewards(states, 0, 0), layout="asn", discount=DISCOUNT
    )
    latest = None

    def solved(costs):
        nonlocal latest
        latest = mk.solve_soft(model.replace(rewards=rewards(states, *costs)), values=latest)
        return latest.log_probabilities

    return solved


def estimate(solved):
    """The costs of replacing and of running that are likeliest, and their log-likelihood."""

    def surprise(costs):
        logs = solved(costs)
        return -(KEPT * logs[: len(KEPT), 0]).sum() - logs[REPLACED, 1].sum()

    found = minimize(surprise, [5.0, 5.0], method="BFGS", jac="3-point")
    return *found.x, -found.fun
