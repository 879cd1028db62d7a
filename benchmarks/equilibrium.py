"""The Aiyagari economy of QuantEcon's lecture, solved by mdpkit and by QuantEcon.

Each finds the capital at which firms demand what households supply, by the same bisection.
"""

import time

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse
from scipy.optimize import bisect

import mdpkit as mk

WEALTH = np.linspace(1e-10, 20, 200)
SKILLS, SWITCHES = np.array([0.1, 1.0]), np.array([[0.9, 0.1], [0.1, 0.9]])


def prices(capital):
    return 0.33 * capital**-0.67 - 0.05, 0.67 * capital**0.33


def mdpkit_supply(capital):
    interest, wage = prices(capital)

    def step(wealth, skill, saving):
        spent = wage * skill + (1 + interest) * wealth - saving
        return {"wealth": saving}, np.log(spent.clip(0))

    states = {"wealth": WEALTH, "skill": mk.Exogenous(SKILLS, SWITCHES)}
    model = mk.FactoredModel(step, states, {"saving": WEALTH}, discount=0.96)
    return mk.solve(model).chain().mean("wealth")


def _spending(capital):
    interest, wage = prices(capital)
    return ((1 + interest) * WEALTH[:, None] + wage * SKILLS).reshape(-1, 1) - WEALTH


def _capital(problem):
    shares = problem.solve("policy_iteration").mc.stationary_distributions[0]
    return shares @ WEALTH.repeat(len(SKILLS))


def dense_supply(capital, transitions):
    """As the lecture has it. The transitions do not depend on prices, and are built once."""
    with np.errstate(divide="ignore"):
        return _capital(DiscreteDP(np.log(_spending(capital).clip(0)), transitions, 0.96))


def sparse_supply(capital):
    """With only the feasible pairs, in a sparse matrix."""
    spent, count = _spending(capital), len(SKILLS)
    states, actions = np.nonzero(spent > 0)
    targets = (count * actions[:, None] + np.arange(count)).ravel()
    arrays = SWITCHES[states % count].ravel(), targets, np.arange(0, len(targets) + 1, count)
    matrix = sparse.csr_matrix(arrays, (len(states), len(spent)))
    return _capital(DiscreteDP(np.log(spent[states, actions]), matrix, 0.96, states, actions))


def timed(supply, repeats):
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        capital = bisect(lambda capital: supply(capital) - capital, 1, 20, xtol=1e-4)
        seconds.append(time.perf_counter() - began)
    return capital, min(seconds)


def main():
    size = len(WEALTH)
    transitions = np.einsum("a,zn,bc->azbcn", np.ones(size), SWITCHES, np.eye(size))
    transitions = transitions.reshape(2 * size, size, 2 * size)
    rivals = {
        "mdpkit": (mdpkit_supply, 12),
        "QuantEcon, sparse": (sparse_supply, 5),
        "QuantEcon, as in its lecture": (lambda capital: dense_supply(capital, transitions), 2),
    }
    results = {name: timed(*each) for name, each in rivals.items()}
    for name, (capital, seconds) in results.items():
        ratio = seconds / results["mdpkit"][1]
        print(f"{name:30} capital {capital:.4f} in {seconds:.3f} s, {ratio:.1f} times as long")


if __name__ == "__main__":
    main()
