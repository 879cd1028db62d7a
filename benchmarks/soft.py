"""Time the estimation of Rust's bus engines against soft policy iteration in dense NumPy."""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import bus_engines as buses


def by_numpy(states):
    """The same job as `buses.log_choices`, warm starts included, with no proof."""
    keep, replace = (buses.DISCOUNT * each.toarray() for each in buses.transitions(states))
    values, identity = np.zeros(states), np.eye(states)

    def solved(costs):
        nonlocal values
        rewards = buses.rewards(states, *costs)
        while True:
            q_values = rewards + np.column_stack([keep @ values, replace @ values])
            backed_up = np.logaddexp(*q_values.T)
            logs = q_values - backed_up[:, None]
            if np.abs(backed_up - values).max() < 1e-10:
                return logs
            shares = np.exp(logs)
            chain = shares[:, :1] * keep + shares[:, 1:] * replace
            values = values + np.linalg.solve(identity - chain, backed_up - values)

    return solved


def timed(solver, states):
    times = []
    while len(times) < 7 and sum(times) < 3:
        began = time.perf_counter()
        found = buses.estimate(solver(states))
        times.append(time.perf_counter() - began)
    return min(times), found


if __name__ == "__main__":
    for states in map(int, sys.argv[1:] or (90, 2000)):
        buses.log_choices(states)((10, 2))  # to compile
        (ours, found), (theirs, _) = timed(buses.log_choices, states), timed(by_numpy, states)
        print(
            f"{states:,} states: {ours:.3f} s, NumPy {theirs:.3f} s, {theirs / ours:.1f}x. "
            "Replacement {:.4f}, running cost {:.4f}, log-likelihood {:.3f}".format(*found)
        )
