"""Models stated as vectorised functions, and the same ones stated a transition at a time."""

import numpy as np

import mdpkit as mk

STEPS = np.array([-2, -1, 1, 2])
DRIFTS = np.array([[0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4], [0.0, 0.5, 0.5, 0.0]])


def ring(size, discount, **settings):
    """A walk on a ring, which mixes slowly."""

    def block(states):
        targets = (states[:, None, None] + STEPS) % size
        return targets, DRIFTS, np.sin(states[:, None] / 7.0) - [0.1, 0.2, 0.0]

    return mk.BlockModel(block, size, discount=discount, **settings)


def corridor_block(states):
    """Costs. Every 50th state ends, action 0 is for odd states only, and rows differ in length."""
    targets = np.maximum(states[:, None, None] + STEPS, 0)
    costs = 1 + (states[:, None] * [1, 2, 3]) % 5 / 4
    costs[states % 2 == 0, 0] = np.inf
    return targets % 300, DRIFTS, costs, states % 50 == 0, states / 100


def corridor(discount):
    return mk.BlockModel(corridor_block, 300, discount=discount, minimize=True, start=7)


def corridor_by_table(discount):
    table = [
        {
            action: [
                (chance, max(state + step, 0) % 300, 1 + state * (action + 1) % 5 / 4)
                for step, chance in zip(STEPS.tolist(), DRIFTS[action].tolist(), strict=True)
            ]
            for action in range(3)
        }
        for state in range(300)
    ]
    for state in range(0, 300, 2):
        table[state][0] = [(1.0, state, np.inf)]
    terminals = {state: state / 100 for state in range(0, 300, 50)}
    return mk.MDP.from_table(table, terminals=terminals, discount=discount, minimize=True, start=7)
