"""Time factored models, from their parameters to a proven 1e-6, each in a process of its own.

    python benchmarks/factored.py [MODEL ...] [--size small|large]
    python benchmarks/factored.py --life 6 --mdpax PYTHON [--mdpax-life 5]

The first also times the same model as sparse rows, where those fit. In the second, PYTHON is that
of another environment, which has mdpax. Memory is the peak above an idle process.
"""

import argparse
import json
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from run import peak_megabytes, reset_peak
from scipy import stats

import mdpkit as mk

TOLERANCE = 1e-6
MOST_ROWS = 60_000_000  # transitions
MDPAX = """
import json, sys, time
from mdpax.problems import DeMoorSingleProductPerishable
from mdpax.solvers import ValueIteration
import jax
jax.config.update("jax_enable_x64", True)
began = time.perf_counter()
problem = DeMoorSingleProductPerishable(max_useful_life=int(sys.argv[1]), issue_policy="fifo")
result = ValueIteration(problem=problem, gamma=0.99, epsilon=1e-4, verbose=0).solve()
orders = result.policy[:, 0].tolist()
print(json.dumps([time.perf_counter() - began, orders]))
"""


def autoregression(count, persistence, deviation):
    """Tauchen's chain, for a variable whose logarithm is autoregressive."""
    logs = np.linspace(-3, 3, count) * deviation / np.sqrt(1 - persistence**2)
    edges = np.r_[-np.inf, (logs[1:] + logs[:-1]) / 2, np.inf]
    matrix = np.diff(stats.norm.cdf(edges, persistence * logs[:, None], deviation), axis=1)
    return mk.Exogenous(np.exp(logs), matrix)


def poisson(mean, count):
    return mk.Shock(range(count), np.diff(np.r_[0, stats.poisson.cdf(range(count - 1), mean), 1]))


def perishable(large):
    return mk.example("perishable", life=5 if large else 3)


def household(large):
    grid = np.linspace(0.01, 8, 400 if large else 100)

    def step(wealth, income, saving):
        spent = 1.02 * wealth + income - saving
        return {"wealth": saving}, np.where(spent > 0, np.log(spent), -np.inf)

    states = {"wealth": grid, "income": autoregression(60 if large else 7, 0.9, 0.15)}
    return mk.FactoredModel(step, states, {"saving": grid}, discount=0.96)


def continuous(large):
    """The share to spend is chosen, so that wealth lands between the points of its grid."""
    grid = np.linspace(0, 1, 800 if large else 100) ** 2 * 30

    def step(wealth, income, share):
        cash = wealth + income
        return {"wealth": np.minimum(1.02 * (1 - share) * cash, 30)}, -1 / (share * cash)

    states = {"wealth": mk.Continuous(grid), "income": autoregression(15 if large else 5, 0.9, 0.1)}
    shares = np.linspace(0.01, 1, 200 if large else 50)
    return mk.FactoredModel(step, states, {"share": shares}, discount=0.96)


def storage(large):
    """A battery trades against a price that also follows the hour."""
    capacity, rate = (200, 20) if large else (20, 4)

    def step(charge, hour, price, flow):
        paid = price * (1 + 0.3 * np.sin(hour * np.pi / 12)) * np.where(flow > 0, flow, 0.9 * flow)
        room = np.where((charge + flow >= 0) & (charge + flow <= capacity), 0, -np.inf)
        return {"charge": charge + flow, "hour": (hour + 1) % 24}, {"trade": -paid, "room": room}

    price = autoregression(40 if large else 9, 0.8, 0.2)
    states = {"charge": range(capacity + 1), "hour": range(24), "price": price}
    return mk.FactoredModel(step, states, {"flow": range(-rate, rate + 1)}, discount=0.999)


def two_products(large):
    """Demand for each rises with the market and with the stock on show. They share a lorry."""
    top, most = (80, 20) if large else (15, 5)

    def step(stock1, stock2, order1, order2, demand1, demand2):
        following, reward = {}, {"lorry": np.where(order1 + order2 > 0, -10, 0)}
        for name, stock, order, demand in [
            ("stock1", stock1, order1, demand1),
            ("stock2", stock2, order2, demand2),
        ]:
            sold = np.minimum(stock, demand)
            following[name] = np.minimum(stock - sold + order, top)
            reward[name] = 5 * sold - 2 * order - 0.1 * stock
        return following, reward

    def demand(stock, market, units):
        return stats.binom.pmf(units, most, np.minimum(market * (0.2 + 0.1 * stock / top), 1))

    counts = range(most + 1)
    return mk.FactoredModel(
        step,
        {"stock1": range(top + 1), "stock2": range(top + 1), "market": autoregression(5, 0.8, 0.1)},
        {"order1": counts, "order2": counts},
        {
            "demand1": mk.Shock(
                counts, lambda stock1, market, demand1: demand(stock1, market, demand1)
            ),
            "demand2": mk.Shock(
                counts, lambda stock2, market, demand2: demand(stock2, market, demand2)
            ),
        },
        discount=0.98,
    )


def lead_time(large):
    """Lost sales, with a variable for each order that is on its way."""
    queue = [f"due{days}" for days in range(1, 4 if large else 2)]

    def step(stock, order, demand, **due):
        left = np.maximum(stock - demand, 0)
        following = dict(zip(queue, [*(due[name] for name in queue[1:]), order], strict=True))
        following["stock"] = np.minimum(left + due["due1"], 60)
        return following, left + 9 * np.maximum(demand - stock, 0)

    states = {"stock": range(61), **dict.fromkeys(queue, range(16))}
    shocks = {"demand": poisson(5, 25)}
    return mk.FactoredModel(
        step, states, {"order": range(16)}, shocks, discount=0.99, minimize=True
    )


def inventory(large, discount=0.99):
    top, most = (800, 200) if large else (100, 30)

    def step(stock, order, demand):
        sold = np.minimum(stock + order, demand)
        ordering = np.where(stock + order < top, -2 * order - 30 * (order > 0), -np.inf)
        reward = {"sales": 5 * sold, "ordering": ordering, "holding": -0.05 * stock}
        return {"stock": stock + order - sold}, reward

    shocks = {"demand": poisson(most // 8, 60)}
    return mk.FactoredModel(
        step, {"stock": range(top)}, {"order": range(most)}, shocks, discount=discount
    )


def patient_queues(large):
    """One server, two queues in heavy traffic and a discount near 1, so it mixes slowly."""
    top = 200 if large else 40

    def step(first, second, serve, event):
        done = event == 2
        following = {
            "first": np.clip(first + (event == 0) - (done & (serve == 0)), 0, top),
            "second": np.clip(second + (event == 1) - (done & (serve == 1)), 0, top),
        }
        return following, (first + 0.02 * second**2) / top

    states = dict.fromkeys(["first", "second"], range(top + 1))
    shocks = {"event": mk.Shock(range(3), [0.24, 0.25, 0.51])}
    return mk.FactoredModel(step, states, {"serve": [0, 1]}, shocks, discount=0.9999, minimize=True)


def patient_inventory(large):
    return inventory(large, 0.9999)


MODELS = {
    build.__name__.replace("_", "-"): build
    for build in (
        *(perishable, household, continuous, storage, two_products, lead_time, inventory),
        *(patient_inventory, patient_queues),
    )
}


def timed(build):
    """The best of up to five runs: the time to build, the time to solve, and the solution."""
    runs = []
    while len(runs) < 5 and sum(map(sum, runs)) < 3:
        solution = model = None
        began = time.perf_counter()
        model = build()
        built = time.perf_counter()
        solution = mk.solve(model, tol=TOLERANCE)
        runs.append((built - began, time.perf_counter() - built))
    return *min(runs, key=sum), solution


def measure(build, as_rows):
    mk.solve(perishable(large=False))  # loads Numba
    reset_peak()
    idle = peak_megabytes()
    building, solving, solution = timed(build)
    memory, model, rows = peak_megabytes() - idle, solution.model, ""
    if as_rows and model.transition_count <= MOST_ROWS:
        *times, flat = timed(lambda: build().build())
        np.testing.assert_allclose(flat.values, solution.values, rtol=0, atol=2 * TOLERANCE)
        rows = f"; as rows {sum(times):.3f} s, {times[1]:.3f} to solve"
    return (
        f"{len(model.states):>9,} states {model.transition_count:>13,} transitions "
        f"{building + solving:7.3f} s ({building:.3f} to build) {memory:5.0f} MB{rows}"
    )


def measure_model(name, large):
    return measure(lambda: MODELS[name](large), as_rows=True)


def measure_life(life):
    return measure(lambda: mk.example("perishable", life=life), as_rows=False)


def alone(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def race_mdpax(python, life):
    """mdpax stops when the span of the changes says 1e-4, so near ties may go either way."""
    done = subprocess.run(
        [python, "-c", MDPAX, str(life)],
        env=os.environ | {"JAX_PLATFORMS": "cpu"},
        stdout=subprocess.PIPE,
        check=True,
    )
    seconds, orders = json.loads(done.stdout.splitlines()[-1])
    same = np.mean(mk.solve(mk.example("perishable", life=life)).policy == orders)
    return f"{seconds:.1f} s on the CPU, to 1e-4, with the same order in {same:.2%} of the states"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--life", type=int, help="solve perishable stock that keeps this long")
    parser.add_argument("--mdpax", metavar="PYTHON")
    parser.add_argument("--mdpax-life", type=int, default=5)
    options = parser.parse_args()
    lives = [options.life] * bool(options.life) + [options.mdpax_life] * bool(options.mdpax)
    for life in lives:
        print(f"mdpkit, life {life}: {alone(measure_life, life)}", flush=True)
    if options.mdpax:
        print(f"mdpax, life {lives[-1]}: {race_mdpax(options.mdpax, lives[-1])}")
    for name in options.models or ([] if lives else MODELS):
        for size in [options.size] if options.size else ["small", "large"]:
            print(f"{name:18}{size:6}{alone(measure_model, name, size == 'large')}", flush=True)


if __name__ == "__main__":
    main()
