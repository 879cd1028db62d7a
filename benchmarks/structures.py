"""Race a few lines of SciPy, on models whose structure those lines are written for.

    python benchmarks/structures.py [--seed N]

mdpkit's time covers building the model and proving its bound. SciPy proves nothing.
"""

import argparse

import numpy as np
from models import Pairs, polling, queue
from run import timed
from scipy import sparse, spatial
from scipy.sparse import csgraph, linalg

import mdpkit as mk

PATIENCE = 60  # seconds


def backed_up(work, values):
    """The best worth of each state, and its row. All states have as many actions."""
    worth = (work.rewards + work.discount * (work.matrix @ values)).reshape(len(values), -1)
    return worth.max(axis=1), worth.argmax(axis=1) + np.arange(0, worth.size, worth.shape[1])


def relative_iteration(work, tol=1e-6, sweeps=100):
    """The gain, by relative modified policy iteration."""
    values = np.zeros(work.matrix.shape[1])
    while True:
        best, rows = backed_up(work, values)
        if np.ptp(gains := best - values) <= 2 * tol:
            return gains
        chain, rewards = work.matrix[rows], work.rewards[rows]
        for _ in range(sweeps):
            values = rewards + chain @ values
        values -= values[0]


def policy_iteration(work):
    values = np.zeros(work.matrix.shape[1])
    best, rows = backed_up(work, values)
    while np.abs(best - values).max() > 1e-12 * np.abs(best).max():
        chain = sparse.csc_array(work.discount * work.matrix[rows])
        values = linalg.spsolve(sparse.eye_array(len(rows)).tocsc() - chain, work.rewards[rows])
        best, rows = backed_up(work, values)
    return values


def average(work):
    return (
        lambda: mk.solve_average(work.build()).gain,
        "relative modified policy iteration",
        lambda: relative_iteration(work),
    )


def roads(rng, size):
    """Each junction is joined to the five nearest, both ways. The first is the destination."""
    junctions = 1000 * rng.random((size, 2))
    lengths, nearest = spatial.KDTree(junctions).query(junctions, range(2, 7))
    graph = sparse.csr_array((lengths.ravel(), nearest.ravel(), np.arange(0, 5 * size + 1, 5)))
    graph = graph.maximum(graph.T)
    joined = csgraph.breadth_first_order(graph, 0, return_predecessors=False)
    graph = graph[np.sort(joined)][:, np.sort(joined)]
    edges = graph.tocoo()
    costs = np.where(edges.row > 0, edges.data, 0)
    work = Pairs.of(np.where(edges.row > 0, edges.col, 0)[:, None], 1.0, -costs, edges.row, 1.0)
    return (
        lambda: -mk.solve(work.build()).values,
        "Dijkstra's algorithm",
        lambda: csgraph.dijkstra(graph, indices=0),
    )


def clusters(rng, count, size):
    """Each cluster is left once in 100,000 steps."""
    states = np.arange(count * size).repeat(2)
    within = states[:, None] // size * size + rng.integers(size, size=(len(states), 2))
    targets = np.column_stack([within, rng.integers(count * size, size=len(states))])
    probabilities = [0.499995, 0.499995, 1e-5]
    work = Pairs.of(targets, probabilities, rng.random(len(states)), states, 0.999999)
    return (
        lambda: mk.solve(work.build()).values,
        "policy iteration by LU",
        lambda: policy_iteration(work),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    races = {
        "four queues, average reward": average(polling(28_561, 4, 1.0)),
        "two queues in series, average reward": average(queue(rng, 10_000, 1.0)),
        "roads": roads(rng, 200_000),
        "clusters, discount 0.999999": clusters(rng, 4, 600),
    }
    print("| Model | States | mdpkit, s | In SciPy | s | Ratio |\n|---|--:|--:|---|--:|--:|")
    for name, (job, method, rival) in races.items():
        job()
        ours, theirs = timed(job, None), timed(rival, PATIENCE)
        np.testing.assert_allclose(ours.result, theirs.result, rtol=1e-7, atol=3e-6)
        figures = f"{ours.seconds:.2g} | {method} | {theirs.seconds:.2g}"
        ratio = theirs.seconds / ours.seconds
        print(f"| {name} | {len(ours.result):,} | {figures} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
