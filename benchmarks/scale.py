"""Time and memory on models at the limit of one machine, and on MPI ranks. Linux only.

python benchmarks/scale.py ranks     one single-threaded rank against two
python benchmarks/scale.py billion   a billion transitions, through a mapped UMB file
python benchmarks/scale.py grid      a 10,000 x 10,000 grid

Memory is counted above that of an idle process whose kernels are loaded.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import mdpkit as mk

ACTIONS, OUTCOMES, REACH = 4, 20, 1000
TOLERANCE = 1e-6
WARM_UP_STATES = 20_000


def banded(states: int, discount: float) -> mk.BlockModel:
    """A ring on which each action leads to 20 states, all within 1,000 of the one it leaves."""
    rng = np.random.default_rng(0)
    offsets = rng.integers(-REACH, REACH + 1, (ACTIONS, OUTCOMES))
    chances = rng.dirichlet(np.ones(OUTCOMES), ACTIONS)
    waves = rng.uniform(0.1, 1, ACTIONS)

    def block(here):
        rewards = np.sin(here[:, None] * waves) + np.sin(here[:, None] / 50_000)
        return (here[:, None, None] + offsets) % states, chances, rewards

    return mk.BlockModel(block, states, discount=discount)


def rubble(side: int, discount: float) -> mk.GridWorld:
    """One cell in five is a wall, a step costs 1, and the goal is in the middle."""
    rng = np.random.default_rng(0)
    walls = rng.integers(0, 5, (side, side), np.uint8) == 0
    rewards, middle = np.full((side, side), -1.0), side // 2
    walls[middle - 2 : middle + 3, middle - 2 : middle + 3] = False
    rewards[middle, middle] = 0
    goal = [(middle, middle)]
    settings = {"slip": 0.2, "reward_on": "leave", "discount": discount}
    return mk.GridWorld(rewards, walls=walls, terminals=goal, **settings)


def resident() -> int:
    return psutil.Process().memory_info().rss


def peak_resident() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


@contextmanager
def measured(what: str, transitions: int):
    """Print the time and the peak anonymous memory. The system keeps no such peak, so poll it."""
    process, finished = psutil.Process(), threading.Event()

    def anonymous() -> int:
        memory = process.memory_info()
        return memory.rss - memory.shared

    idle = peak = anonymous()

    def poll() -> None:
        nonlocal peak
        while not finished.wait(0.002):
            peak = max(peak, anonymous())

    threading.Thread(target=poll, daemon=True).start()
    began = time.perf_counter()
    yield
    finished.set()
    print(
        f"{what}: {time.perf_counter() - began:.1f} s, peak anonymous memory "
        f"{(peak - idle) / 1e9:.3f} GB, {(peak - idle) / transitions:.2f} bytes a transition"
    )


def describe(solution: mk.Solution) -> str:
    return f"{solution.method}, {solution.iterations} steps, bound {solution.error_bound:.2g}"


def one_rank(options: argparse.Namespace) -> None:
    """What `ranks` runs under mpiexec."""
    from mpi4py.MPI import COMM_WORLD as comm

    mk.solve_mpi(banded(WARM_UP_STATES, 0.5))
    idle, steps, began = resident(), [], time.perf_counter()
    solution = mk.solve_mpi(
        banded(options.states, options.discount),
        tol=TOLERANCE,
        on_step=lambda progress: steps.append((time.perf_counter(), progress)),
    )
    ended = time.perf_counter()
    own = {"memory": peak_resident() - idle, **steps[-1][1]._asdict()}
    if everyones := comm.gather(own):
        times = {"seconds": ended - began, "building": steps[0][0] - began}
        print(json.dumps({**times, "solved": describe(solution), "ranks": everyones}))


def ranks(options: argparse.Namespace) -> None:
    rows = options.states * ACTIONS
    model_bytes = 12 * rows * OUTCOMES + 12 * rows + 16 * options.states
    print(f"{rows * OUTCOMES:,} transitions, {model_bytes / 1e9:.2f} GB as sparse rows")
    best = {}
    for count in [1, 2] * options.repeats:
        command = ["mpiexec", "-n", str(count), sys.executable, __file__, "one-rank"]
        command += ["--states", str(options.states), "--discount", str(options.discount)]
        settings = {**os.environ, "MDPKIT_THREADS": "1"}
        run = json.loads(subprocess.check_output(command, env=settings))
        best[count] = min(best.get(count, run), run, key=lambda each: each["seconds"])
    for count, run in best.items():
        print(f"{count} rank(s): {run['seconds']:.2f} s, of which {run['building']:.2f} s before")
        print(f"  the first step; {run['solved']}")
        for rank, own in enumerate(run["ranks"]):
            print(
                f"  rank {rank}: peak {own['memory'] / 1e9:.3f} GB, "
                f"{own['memory'] / model_bytes:.0%} of the model; received "
                f"{own['bytes_received']:,} bytes in {own['exchanges']:,} exchanges"
            )
    print(f"Two ranks are {best[1]['seconds'] / best[2]['seconds']:.2f}x as fast as one")
    # The estimate in docs/scaling.md: 5 microseconds a hop, and 10 Gbit/s.
    own = best[2]["ranks"][0]
    waiting = own["exchanges"] * (2 * 7 + 1) * 5e-6 + own["bytes_received"] / 1.25e9
    print(
        f"Estimate for 100 ranks and {50 * rows * OUTCOMES:,} transitions: "
        f"{best[2]['seconds']:.2f} s + {waiting:.3f} s of messages + "
        f"{12 * 50 * options.states / 1.25e9:.2f} s to gather the answer"
    )


def billion(options: argparse.Namespace) -> None:
    states = options.transitions // (ACTIONS * OUTCOMES)
    transitions = states * ACTIONS * OUTCOMES
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder, "banded.umb")
        mk.save(banded(WARM_UP_STATES, 0.5), path)
        mk.solve(mk.load(path))
        with measured(f"Building and writing {transitions:,} transitions", transitions):
            mk.save(banded(states, options.discount), path)
        print(f"The file has {path.stat().st_size / 1e9:.2f} GB")
        with measured("Loading, checking and solving", transitions):
            solution = mk.solve(mk.load(path), tol=TOLERANCE)
        print(describe(solution))


def grid(options: argparse.Namespace) -> None:
    mk.solve(rubble(200, options.discount))
    idle, began = resident(), time.perf_counter()
    solution = mk.solve(rubble(options.side, options.discount), tol=TOLERANCE)
    seconds, memory = time.perf_counter() - began, peak_resident() - idle
    print(
        f"Building and solving {options.side:,} x {options.side:,} cells: {seconds:.1f} s, peak "
        f"{memory / 1e9:.3f} GB, {memory / options.side**2:.1f} bytes a cell; {describe(solution)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    defaults = {
        ranks: {"states": 2_500_000, "discount": 0.95, "repeats": 2},
        one_rank: {"states": 2_500_000, "discount": 0.95},
        billion: {"transitions": 10**9, "discount": 0.9, "folder": tempfile.gettempdir()},
        grid: {"side": 10_000, "discount": 0.999},
    }
    for run, settings in defaults.items():
        command = commands.add_parser(run.__name__.replace("_", "-"))
        command.set_defaults(run=run)
        for name, default in settings.items():
            command.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
