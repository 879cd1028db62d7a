"""Seeded models for the tests, and a linear program that solves them."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import mdpkit as mk

METHODS = [
    None,
    mk.ValueIteration(),
    mk.ValueIteration(in_place=True),
    mk.PolicyIteration(),
    mk.PolicyIteration(seed=3),
    mk.ModifiedPolicyIteration(sweeps=5),
]
OWN_STOPS = [
    mk.ValueIteration(theta=0.01),
    mk.PolicyIteration(sweeps=2, seed=1),
    mk.PolicyIteration(theta=0.1),
]


def tiny_table(seed, nasty=False):
    """Rich in ties, free loops and dead ends; if `nasty`, also in extreme numbers."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 6))
    palette = [[0, 0, -1], [0, 0, 0, 1], [-1, -2], [0, 0, -1, -1, -3, 1, 2]][rng.integers(4)]
    scale = 10.0 ** rng.choice([-12, -3, 0, 0, 6, 12]) if nasty else 1

    def outcomes():
        weights = rng.choice([1, 1, 2, 1e-9] if nasty else [1, 1, 2], rng.integers(1, 4))
        reward = rng.choice(palette) * scale * (1 + nasty * rng.choice([0, 0, 1e-7, 1e-10]))
        return [
            (float(chance), int(rng.integers(size)), float(reward), bool(rng.random() < 0.12))
            for chance in weights / weights.sum()
        ]

    return [[outcomes() for _ in range(rng.choice([0, 1, 2, 2, 2, 3]))] for _ in range(size)]


def random_world(seed, discount, largest=60):
    """Any mix of walls, exits, slip, conventions, diagonals, bumps and teleports."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, largest, 2))
    walls = rng.random(shape) < rng.choice([0, 0.15, 0.35])
    exits = (rng.random(shape) < rng.choice([0.002, 0.05])) & ~walls
    floor = [-np.ones(shape), -rng.random(shape) - 0.01, np.zeros(shape), rng.normal(size=shape)]
    rewards = np.where(
        exits, rng.normal(0, 5, shape), floor[rng.integers(3 if discount == 1 else 4)]
    )
    free = [tuple(cell) for cell in rng.permutation(np.argwhere(~walls & ~exits)).tolist()]
    jumps = min(int(rng.choice([0, 0, 4])), len(free) // 2)
    sign = rng.choice([1, 1, -1])
    return mk.GridWorld(
        sign * rewards,
        walls=walls,
        terminals=exits,
        teleports={free[at]: free[rng.integers(2 * jumps)] for at in range(jumps)},
        slip=rng.choice([0, 0.1, 0.2, 0.7, 1]),
        moves=rng.choice([4, 8]),
        reward_on=rng.choice(["enter", "leave"]),
        bump_reward=sign * rng.choice([0, 0, -0.5]),
        minimize=sign < 0,
        discount=discount,
    )


def sparse_model(seed, discount, size=400):
    """Near or far successors, with or without terminal states."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 5, size)
    counts[rng.random(size) < rng.choice([0, 0.01])] = 0
    counts[0] *= discount < 1
    states = np.repeat(np.arange(size), counts)
    width, reach = rng.integers(1, 5), rng.choice([2, 20, size])
    targets = (states[:, None] + rng.integers(-reach, reach + 1, (len(states), width))) % size
    chances = rng.dirichlet(np.ones(width), len(states))
    starts = np.arange(0, chances.size + 1, width)
    matrix = sparse.csr_array((chances.ravel(), targets.ravel(), starts), (len(states), size))
    rewards = rng.normal(size=len(states))
    return mk.MDP.from_pairs(
        matrix, rewards if discount < 1 else -abs(rewards), states, discount=discount
    )


def as_mdp(world):
    """The same model, for the sparse solvers."""
    return mk.MDP(
        world.rows, world.states, world.actions, discount=world.discount, minimize=world.minimize
    )


def linear_program(model):
    """The optimal values of a discounted model that has no `done` outcomes."""
    rows, size = model.rows, len(model.states)
    shape = (len(rows.rewards), size)
    moves = sparse.csr_array(
        (rows.probabilities, rows.targets.astype(int), rows.row_starts.astype(int)), shape
    )
    own = sparse.csr_array((np.ones(shape[0]), (np.arange(shape[0]), rows.owners())), shape)
    ends = model.sign * rows.terminal_values
    bounds = [
        (v, v) if fixed else (None, None) for v, fixed in zip(ends, model.terminal, strict=True)
    ]
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    result = linprog(
        np.ones(size),
        model.discount * moves - own,
        -model.sign * rows.rewards,
        bounds=bounds,
        options=options,
    )
    return model.sign * result.x
