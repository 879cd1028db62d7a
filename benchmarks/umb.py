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

    model = stormpy.build_model_from_umb(asked.file)
    try:
        seconds, start, value = ours(asked, model.reward_models)
    except (mk.ModelError, mk.ConvergenceError, mk.UnboundedError) as error:
        parser.exit(1, f"mdpkit: {error}\n")
    print(f"{formula(asked)} on {model.nr_states:,} states")
    print(f"mdpkit          {seconds:9.4f} s   {value:.9g}")
    (query,), agreeing = stormpy.parse_properties(formula(asked)), []
    for name, mode in ("default", stormpy.Environment()), ("sound", stormpy.environments.sound()):
        its, result = timed(
            lambda mode=mode: stormpy.model_checking(model, query, environment=mode)
        )
        agrees = math.isclose(result.get_value(start), value, rel_tol=2 * RTOL)
        remark = "" if agrees else "   (differs)"
        print(f"Storm, {name:8} {its:9.4f} s   {result.get_value(start):.9g}{remark}")
        agreeing += [its] * agrees
    if not agreeing:
        parser.exit(1, "Neither of Storm's answers is within the tolerance of mdpkit's.\n")
    print(f"mdpkit is {min(agreeing) / seconds:.2f} times as fast")


if __name__ == "__main__":
    main()
