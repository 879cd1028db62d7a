"""Time mdpkit beside every peer at its best setting, and check that the answers agree.

    python benchmarks/run.py [MODEL ...] [--seed N] [--map FILE ROW COL] [--chart FILE]

mdpkit's time covers building the model from arrays, checking it, solving it and proving the
bound. A peer's time covers its solve alone. Each run is a forked process, whose peak memory
beyond the input arrays is recorded, which needs Linux.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import statistics
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from models import MODELS, Grid, journey, random_rows
from peers import PEERS

import mdpkit as mk

FORK = multiprocessing.get_context("fork")
LONGEST = 60  # seconds that a peer gets


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    result: object


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def reset_peak():
    ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")


def timed(job, patience, seconds=1):
    """The median of several runs in a new process, or None if the first takes too long."""

    def measure(pipe):
        reset_peak()
        before, times, began = peak_megabytes(), [], time.perf_counter()
        while not times or (len(times) < 201 and time.perf_counter() - began < seconds):
            start, result = time.perf_counter(), job()
            times.append(time.perf_counter() - start)
            if type(result) is tuple:  # the peer timed itself, leaving out its slow loading
                result, times[-1] = result
            if len(times) == 1:
                pipe.send(peak_megabytes() - before)
        pipe.send((statistics.median(times), result))

    ours, theirs = FORK.Pipe()
    child = FORK.Process(target=measure, args=(theirs,))
    child.start()
    theirs.close()
    try:
        if not ours.poll(patience):
            return None
        megabytes, (median, result) = ours.recv(), ours.recv()
        return Timing(median, megabytes, result)
    except EOFError:
        print("  (a run crashed or ran out of memory, so is not counted)")
        return None
    finally:
        child.kill()
        child.join()


def time_ours(work):
    def job():
        solution = mk.solve(work.build())
        return [solution.values, solution.error_bound]

    for _ in range(1 if len(job()[0]) > 100 else 200):  # a tiny model starts out interpreted
        job()
    return timed(job, None)


def fastest_peer(work, ours):
    values, bound = ours.result
    pairs, tol, best, name = work.pairs(), max(bound, 1e-6), None, "none finished"
    for peer, settings in PEERS.items():
        for setting, job in settings(pairs, tol):
            loading = 0.5 if peer == "QuantEcon" else 5
            timing = timed(job, LONGEST if best is None else 1.2 * best.seconds + loading)
            if timing is not None:
                # Storm proves no bound, and by default stops at a relative change of 1e-6.
                slack = 1e-4 * (peer == "Storm")
                if not np.allclose(timing.result, work.comparable(values), slack, 3 * tol):
                    error = np.abs(timing.result - work.comparable(values)).max()
                    print(f"  ({peer}, {setting}: off by {error:.1g}, so not counted)")
                elif best is None or timing.seconds < best.seconds:
                    best, name = timing, f"{peer} ({setting})"
    return name, best or Timing(LONGEST, np.nan, None)


def warm_up_peers():
    for _, job in PEERS["QuantEcon"](random_rows(np.random.default_rng(0), 200, 0.9), 1e-6):
        job()


def race(works):
    print(
        "| Model | States | mdpkit, s | MB | Fastest peer | s | MB | Ratio |\n|---|"
        + "--:|" * 3
        + "---|"
        + "--:|" * 3
    )
    warm_up_peers()
    for name, make in works.items():
        work = make(1)
        ours = time_ours(work)
        peer, theirs = fastest_peer(work, ours)
        ratio = theirs.seconds / ours.seconds
        cells = [name, f"{len(ours.result[0]):,}", f"{ours.seconds:.2g}", f"{ours.megabytes:.0f}"]
        cells += [peer, f"{theirs.seconds:.2g}", f"{theirs.megabytes:.0f}", f"{ratio:.1f}"]
        if theirs.result is None:
            cells[-3:] = f"over {LONGEST}", "", f"over {ratio:.0f}"
        print("|", " | ".join(cells), "|", flush=True)
        yield name, ratio, isinstance(work, Grid)


def growth(works):
    print("| Model | s | s at 10x | MB | MB at 10x |\n|---|" + "--:|" * 4)
    for name, make in works.items():
        small, large = (time_ours(make(scale)) for scale in (1, 10))
        cells = [f"{small.seconds:.2g}", f"{large.seconds:.2g}"]
        print(
            "|",
            " | ".join([name, *cells, f"{small.megabytes:.0f}", f"{large.megabytes:.0f}"]),
            "|",
            flush=True,
        )


def draw(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1 + 0.24 * len(results)), layout="constrained")
    axes, results = figure.subplots(), sorted(results, key=lambda result: result[1])
    for label, colour, wanted in (("GridWorld", "#0072B2", True), ("MDP", "#E69F00", False)):
        places = [at for at, result in enumerate(results) if result[2] == wanted]
        ratios = np.array([results[at][1] for at in places])
        bars = axes.barh(places, ratios - 1, left=1, color=colour, label=label)
        axes.bar_label(
            bars, [f"{ratio:.{int(ratio < 10)}f}x" for ratio in ratios], padding=3, size=8
        )
    axes.set_yticks(range(len(results)), [result[0] for result in results], size=9)
    axes.set(xscale="log", xlabel="times as fast as the fastest peer", ylim=(-1, len(results)))
    axes.set_xlim(min(results[0][1] / 2, 1), results[-1][1] * 2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=", ".join(map(repr, MODELS)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--map",
        nargs=3,
        action="append",
        default=[],
        metavar=("FILE", "ROW", "COL"),
        help="add a real map, with a free cell as its goal",
    )
    parser.add_argument("--chart", type=Path, help="draw the ratios into this file")
    parser.add_argument("--growth", action="store_true", help="time mdpkit at ten times the size")
    given = parser.parse_args()

    def rng():
        return np.random.default_rng(given.seed)

    works = {name: lambda k, name=name: MODELS[name](rng(), k) for name in given.models or MODELS}
    for path, *goal in given.map:
        world = {"walls": mk.load(path, goal=tuple(map(int, goal))).walls, "discount": 0.9995}
        works[Path(path).stem] = lambda _, world=world: journey(rng=rng(), **world)
    packages = ("mdpkit", "numba", "quantecon", "mdpsolver", "stormpy", "pymdptoolbox")
    print(", ".join(f"{name} {version(name)}" for name in packages), f"on {os.cpu_count()} cores\n")
    if given.growth:
        growth(works)
    elif (results := list(race(works))) and given.chart:
        draw(results, given.chart)


if __name__ == "__main__":
    main()
