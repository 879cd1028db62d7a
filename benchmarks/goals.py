"""Check that the default policy reaches the goal of large maps, and time it.

Exits with 1 if some cell that has a way to the goal is not led there.
"""

import argparse
import itertools
import time

import numpy as np
from models import Grid, maze, rubble
from scipy import sparse
from scipy.sparse import csgraph

import mdpkit as mk

WALLS = {
    "open": lambda rng, side: np.zeros((side, side), bool),
    "rubble": lambda rng, side: rubble(rng, side**2).settings["walls"],
    "maze": lambda rng, side: maze(rng, side**2, 1).settings["walls"],
}


def journey(walls, cost, **settings):
    goal = tuple(np.argwhere(~walls)[-1])
    rewards = np.full(walls.shape, -cost)
    rewards[goal] = 1
    return Grid({"rewards": rewards, "walls": walls, "terminals": [goal], **settings})


def share_arriving(matrix, owners, goal):
    """Of the states that own these rows, the share that their likeliest outcomes take to `goal`."""
    rows, targets = (matrix > 0.5).nonzero()
    back = sparse.csr_array((np.ones(len(rows)), (targets, owners[rows])), (matrix.shape[1],) * 2)
    reached = np.zeros(matrix.shape[1], bool)
    reached[csgraph.breadth_first_order(back, goal, return_predecessors=False)] = True
    return reached[owners].mean()


def run(grid):
    """Seconds and the share that arrives, as a grid and then as a matrix."""
    pairs, free = grid.pairs(), ~grid.settings["walls"].ravel()
    size = pairs.matrix.shape[1]
    for given in grid, pairs:
        began = time.perf_counter()
        policy = mk.solve(given.build()).policy
        seconds = time.perf_counter() - began
        policy = np.append(policy[free], 0).clip(0) if given is grid else policy
        chosen = pairs.matrix[pairs.states.searchsorted(np.arange(size)) + policy]
        yield seconds, share_arriving(chosen, np.arange(size), size - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", nargs="+", choices=WALLS, default=list(WALLS))
    parser.add_argument("--discounts", nargs="+", type=float, default=[0.5, 0.9, 0.99])
    parser.add_argument("--slips", nargs="+", type=float, default=[0, 0.2])
    parser.add_argument("--reward-on", choices=["enter", "leave"], default="enter")
    parser.add_argument("--side", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    walls = {
        name: WALLS[name](np.random.default_rng(asked.seed), asked.side) for name in asked.maps
    }
    list(run(journey(np.zeros((200, 200), bool), 1.0, discount=0.5)))  # to load the kernels
    print("map     discount  cost  slip    grid, s  arrives  matrix, s  arrives")
    least = 1.0
    for name, discount, cost, slip in itertools.product(
        walls, asked.discounts, [0.0, 1.0], asked.slips
    ):
        grid = journey(walls[name], cost, discount=discount, slip=slip, reward_on=asked.reward_on)
        results = list(run(grid))
        least = min(least, *(share for _, share in results))
        figures = "".join(f"{seconds:11.3f}{share:9.1%}" for seconds, share in results)
        print(f"{name:8}{discount:8}{cost:6g}{slip:6g}{figures}", flush=True)
    raise SystemExit(int(least < 1))


if __name__ == "__main__":
    main()
