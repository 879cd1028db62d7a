"""Time what follows a solve: long-run shares, and a sweep of the discount."""

from functools import partial

import numpy as np
from features import seconds
from models import MODELS, rubble

import mdpkit as mk


def large_models(rng):
    yield "queue", MODELS["queue"](rng, 1).build()
    yield "grid", rubble(rng, 1_000_000).build()
    floor = rng.normal(-0.04, 0.01, (1000, 1000))
    floor[rng.random(floor.shape) < 1e-4] = 1
    yield "grid with no exit", mk.GridWorld(floor, slip=0.2, discount=0.95)
    yield "perishable, life 5", mk.example("perishable", life=5)


def small_models(rng):
    floor = np.full((20, 20), -0.04)
    floor[0, 19], floor[5, 5] = 1, -1
    yield "car-rental", mk.example("car-rental")
    yield "grid", mk.GridWorld(floor, terminals=[(0, 19), (5, 5)], slip=0.2, discount=0.9)
    yield "rough grid", mk.GridWorld(rng.normal(size=(20, 20)), slip=0.2, discount=0.9)


def main():
    rng = np.random.default_rng(0)
    for name, model in large_models(rng):
        solution, solving = mk.solve(model), seconds(partial(mk.solve, model))
        following = seconds(lambda solution=solution: solution.chain().long_run())
        print(
            f"{name:20}{len(model.states):10,} states  solve {solving:.3f} s  "
            f"long_run {following:.3f} s, {following / solving:.1f} times as long"
        )
    for name, model in small_models(rng):
        sweep = partial(mk.sweep, model, "discount", 0.1, 0.99)
        breaks, solving = len(sweep().breaks), seconds(partial(mk.solve, model))
        print(
            f"{name:20}{len(model.states):10,} states  solve {solving:.3f} s  "
            f"sweep {seconds(sweep, 1):.2f} s for {breaks} breaks"
        )


if __name__ == "__main__":
    main()
