"""The other solvers. Each yields, for each of its settings, a job that only solves."""

import time
from functools import partial

import numpy as np
from scipy import sparse

# The peers that take nested lists, or a dense matrix, get only models up to these sizes.
_MOST_LISTED, _MOST_DENSE = 12_000_000, 2000


def _actions(work):
    return np.arange(len(work.states)) - work.states.searchsorted(work.states)


def quantecon(work, tol):
    from quantecon.markov import DiscreteDP

    if work.discount == 1:
        return
    size = work.matrix.shape[1]
    matrix = work.matrix.toarray() if size < 100 else work.matrix
    problem = DiscreteDP(work.rewards, matrix, work.discount, work.states, _actions(work))
    # Its values are within half of epsilon.
    solve = partial(problem.solve, epsilon=2 * tol, max_iter=10**7)
    for sweeps in (20, 3, 60, 300):
        yield f"mpi, k={sweeps}", lambda sweeps=sweeps: solve("mpi", k=sweeps).v
    yield "pi", lambda: solve("pi").v


def mdpsolver(work, tol):
    import mdpsolver

    if work.discount == 1 or work.matrix.nnz > _MOST_LISTED:
        return

    def by_state(rows):
        cuts = np.flatnonzero(np.diff(work.states, prepend=-1, append=-1)).tolist()
        return [rows[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007

    lists = work.matrix.tolil()
    arguments = {
        "discount": work.discount,
        "rewards": by_state(work.rewards.tolist()),
        "tranMatProbs": by_state(lists.data.tolist()),
        "tranMatColumns": by_state(lists.rows.tolist()),
    }

    def job(**settings):
        model = mdpsolver.model()  # a used one would start from its last answer
        model.mdp(**arguments)
        model.solve(tolerance=2 * tol, **settings)
        return np.array(model.getValueVector()), model.getRuntime() / 1000

    yield "mpi", partial(job, algorithm="mpi")


def storm(work, tol):
    """Its default engine, which proves no bound. The last state must be the absorbing one."""
    import tempfile

    import stormpy

    import mdpkit as mk

    if work.discount < 1:
        return
    costs = mk.MDP.from_pairs(work.matrix, 0.0 - work.rewards, work.states, discount=1, start=0)
    with tempfile.TemporaryDirectory() as folder:
        mk.save(costs, f"{folder}/model.umb")
        model = stormpy.build_model_from_umb(f"{folder}/model.umb")
    size = work.matrix.shape[1]
    model.labeling.add_label("goal")
    model.labeling.add_label_to_state("goal", size - 1)
    (query,) = stormpy.parse_properties('Rmin=? [F "goal"]')

    def job():
        began, result = time.perf_counter(), stormpy.model_checking(model, query)
        seconds = time.perf_counter() - began
        return -np.array([result.get_value(state) for state in range(size)]), seconds

    yield "default", job


def pymdptoolbox(work, tol):
    from mdptoolbox import mdp

    size, actions = work.matrix.shape[1], _actions(work).max() + 1
    if work.discount == 1 or size > _MOST_DENSE or size * actions != len(work.states):
        return
    cube = np.array([sparse.csr_array(work.matrix[a::actions]).toarray() for a in range(actions)])

    # It wants sums of 1 to the last digit.
    cube[*np.indices(cube.shape[:2]), cube.argmax(axis=2)] += 1 - cube.sum(axis=2)

    def job():
        solver = mdp.PolicyIteration(cube, work.rewards.reshape(size, actions), work.discount)
        solver.run()
        return np.array(solver.V), solver.time

    yield "pi", job


PEERS = {
    "QuantEcon": quantecon,
    "MDPSolver": mdpsolver,
    "Storm": storm,
    "pymdptoolbox": pymdptoolbox,
}
