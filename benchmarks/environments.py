"""Steps a second of mdpkit's environments and simulator, beside Gymnasium's FrozenLake8x8.

Also the time to plot a million cells.

Run `python benchmarks/environments.py`. Each figure is the best of three runs, in CPU time.
"""

import io
import time
from collections.abc import Callable
from dataclasses import replace

import gymnasium
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import MAPS
from matplotlib.figure import Figure

import mdpkit as mk

PEER, OURS = "FrozenLake8x8-v1", "mdpkit/GridWorld-v0"
COPIES = 1024


def rate(run: Callable[[], int]) -> float:
    """`run` returns how many steps it took. The first run also loads the kernels."""
    run()
    rates = []
    for _ in range(3):
        began = time.process_time()
        rates.append(run() / (time.process_time() - began))
    return max(rates)


def single_rate(name: str, **options: object) -> float:
    env = gymnasium.make(name, **options)
    env.reset(seed=0)
    rng = np.random.default_rng(0)

    def run() -> int:
        actions = rng.integers(env.action_space.n, size=100_000).tolist()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return rate(run)


def vector_rate(name: str, steps: int, **options: object) -> float:
    envs = gymnasium.make_vec(name, COPIES, **options)
    envs.reset(seed=0)
    batches = np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, COPIES))

    def run() -> int:
        for actions in batches:
            envs.step(actions)
        return batches.size

    return rate(run)


def simulation_rate(model: mk.Model) -> float:
    solution = mk.solve(model)
    episodes = int(5e6 / mk.simulate(model, solution, episodes=100).lengths.mean())
    return rate(lambda: int(mk.simulate(model, solution, episodes=episodes).lengths.sum()))


def plot_seconds(plot: Callable[..., object], world: mk.Model) -> float:
    def run() -> int:
        figure = Figure(figsize=(8.3, 7.9), layout="compressed")
        plot(replace(solution), figure.add_subplot())  # a copy, so that Q-values are found anew
        figure.savefig(io.BytesIO(), format="png")
        return 1

    solution = mk.solve(world)
    return 1 / rate(run)


def main() -> None:
    worlds = {
        "trap": mk.example("trap"),
        "8 x 8 lake": mk.GridWorld.from_text(MAPS["8x8"], slip=2 / 3, discount=0.99),
        "the lake as a table": mk.from_gymnasium(PEER, discount=0.99),
        "1000 x 1000 grid": mk.GridWorld(
            np.full((1000, 1000), -1.0), terminals=[(0, 0)], start=(500, 500), slip=0.2, discount=1
        ),
    }
    single, vector = single_rate(PEER), vector_rate(PEER, 30)
    print(f"{'million steps a second':24}{'make':>16}{f'make_vec({COPIES})':>18}{'simulate':>12}")
    print(f"{PEER:24}{single / 1e6:>16.2f}{vector / 1e6:>18.2f}")
    for name, world in worlds.items():
        one, many = single_rate(OURS, world=world), vector_rate(OURS, 2000, world=world)
        print(
            f"{name:24}{f'{one / 1e6:.2f} ({one / single:.1f}x)':>16}"
            f"{f'{many / 1e6:.1f} ({many / vector:.0f}x)':>18}{simulation_rate(world) / 1e6:>12.0f}"
        )
    for plot in mk.plot.values, mk.plot.q_values:
        seconds = plot_seconds(plot, worlds["1000 x 1000 grid"])
        print(f"plot.{plot.__name__} of 1000 x 1000 cells, saved as PNG: {seconds:.2f} s")


if __name__ == "__main__":
    main()
