"""Race Storm on any UMB file, and check that the answers agree.

    python benchmarks/umb.py FILE GOAL [--avoid LABEL] [--reward NAME] [--minimize]

GOAL is one of the file's labels. The question is the probability of reaching it or, with --reward,
the expected reward until then. Neither side's reading of the file is timed. mdpkit's time covers
checking the model, solving it and proving a relative error of 1e-6 in every state. Storm's is the
quicker of its default and sound modes, among those whose answer is that near.
"""

import argparse
import math
import statistics
import time
from functools import partial

import stormpy

import mdpkit as mk
from mdpkit.formats.umb import UmbFile

RTOL = 1e-6


def timed(job):
    """The median of up to five runs after a first, and the result."""
    result, times = job(), []
    while len(times) < 5 and sum(times) < 3:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


def ours(asked, rewards):
    """The seconds, the first initial state and its value."""
    if asked.reward is None:
        file = UmbFile(asked.file, reward=next(iter(rewards), None))
        question = file.labelled(asked.goal), file.labelled(asked.avoid) if asked.avoid else ()
    else:
        file = UmbFile(asked.file, reward=asked.reward, terminal=asked.goal)
    rows = file.rows(0, len(file.states), measures=False)

    def job():
        model = mk.MDP(rows, file.states, file.actions, discount=1, minimize=asked.minimize)
        if asked.reward is None:
            return mk.solve_reach(model, *question, asked.minimize, rtol=RTOL)
        return mk.solve(model, rtol=RTOL, must_end=asked.minimize)

    seconds, solution = timed(job)
    start = 0 if file.start is None else int(file.start.states[0])
    return seconds, start, solution.values[start]


def formula(asked):
    best = "min" if asked.minimize else "max"
    if asked.reward is not None:
        return f'R{{"{asked.reward}"}}{best}=? [F "{asked.goal}"]'
    path = f'!"{asked.avoid}" U' if asked.avoid else "F"
    return f'P{best}=? [{path} "{asked.goal}"]'


def race(asked):
    """Our seconds and value, and the seconds and value of each of Storm's modes."""
    model = stormpy.build_model_from_umb(asked.file)
    seconds, start, value = ours(asked, model.reward_models)
    (query,), theirs = stormpy.parse_properties(formula(asked)), {}
    for name, mode in ("default", stormpy.Environment()), ("sound", stormpy.environments.sound()):
        its, result = timed(partial(stormpy.model_checking, model, query, environment=mode))
        theirs[name] = its, result.get_value(start)
    return seconds, value, theirs


def quickest_right(value, theirs):
    """Storm's least time among the modes that agree with `value`, or NaN."""
    right = (its for its, found in theirs.values() if math.isclose(found, value, rel_tol=2 * RTOL))
    return min(right, default=math.nan)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("goal")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--avoid", metavar="LABEL")
    either.add_argument("--reward", metavar="NAME")
    parser.add_argument("--minimize", action="store_true")
    asked = parser.parse_args()

    try:
        seconds, value, theirs = race(asked)
    except (mk.ModelError, mk.ConvergenceError, mk.UnboundedError) as error:
        parser.exit(1, f"mdpkit: {error}\n")
    print(f"{formula(asked)}\nmdpkit          {seconds:9.4f} s   {value:.9g}")
    for name, (its, found) in theirs.items():
        print(f"Storm, {name:8} {its:9.4f} s   {found:.9g}")
    if math.isnan(best := quickest_right(value, theirs)):
        parser.exit(1, "Neither of Storm's answers is within the tolerance of mdpkit's.\n")
    print(f"mdpkit is {best / seconds:.2f} times as fast")


if __name__ == "__main__":
    main()
