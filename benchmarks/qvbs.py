"""Race Storm on problems from the Quantitative Verification Benchmark Set.

    python benchmarks/qvbs.py FOLDER [WORD ...]

The models are those of github.com/ahartmanns/qcomp, under benchmarks/mdp, and are looked for
anywhere in FOLDER. Storm writes each as a UMB file, which is then raced as in `umb.py`.
"""

import argparse
import math
import statistics
import tempfile
from pathlib import Path

import stormpy
from umb import RTOL, quickest_right, race

# The model, its constants, the property, and the set's published value.
PROBLEMS = [
    ("consensus.4", "K=4", "disagree", 0.15607306398806395),
    ("consensus.4", "K=4", "steps_max", 1083),
    ("csma.4-2", "", "time_min", 124.46349552297544),
    ("echoring", "ITERATIONS=2", "MaxOffline1", 2.4103690055658e-07),
    ("elevators.b-11-9", "", "goal", 1),
    ("firewire.false", "delay=36,deadline=800", "time_max", 365),
    ("firewire_dl", "delay=36,deadline=800", "deadline", 0.939453125),
    ("pnueli-zuck.5", "", "live", 1),
    ("resource-gathering", "B=400,GOLD_TO_COLLECT=30,GEM_TO_COLLECT=30", "expsteps", 3490 / 9),
    ("wlan.4", "COL=0", "cost_max", 227297.0264498327),
    ("zeroconf", "N=1000,K=4,reset=false", "correct_max", 3.6937735268431015e-05),
    ("zeroconf", "N=1000,K=4,reset=false", "correct_min", 3.867439434957333e-06),
]


def written(source, constants, name, file):
    """Write the model with the labels of one property. Returns its size and what to ask."""
    program, properties = stormpy.parse_jani_model(str(source))
    wanted = [each for each in properties if each.get_name() == name]
    program, wanted = stormpy.instantiate_constants(program, constants, wanted)
    model, formula = stormpy.build_model(program, wanted), wanted[0].get_raw_formula()

    def label(title, condition, holds=True):
        truths = stormpy.model_checking(model, condition).get_truth_values_vector()
        model.labeling.add_label(title)
        model.labeling.set_states(title, truths if holds else ~truths)
        return title

    path, kind, avoid = formula.subformula, str(formula).partition("[")[0], None
    if hasattr(path, "left_subformula"):
        avoid = label("to_avoid", path.left_subformula, holds=False)
    goal = label("to_reach", getattr(path, "right_subformula", None) or path.subformula)
    if kind.startswith("T"):
        steps = stormpy.models.SparseRewardModel[float]([1.0] * model.nr_states)
        model.add_reward_model("steps", steps)
    stormpy.io.export_to_umb(model, file)
    reward = None if kind.startswith("P") else next(iter(model.reward_models))
    asked = {"goal": goal, "avoid": avoid, "reward": reward, "minimize": "min" in kind}
    return model.nr_states, argparse.Namespace(file=file, **asked)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*")
    given, ratios = parser.parse_args(), []
    print("| Problem | States | mdpkit, s | Storm, s | Ratio |\n|---|--:|--:|--:|--:|")
    for model, constants, name, published in PROBLEMS:
        if given.words and not any(word in model for word in given.words):
            continue
        source = next(given.folder.rglob(f"{model}.jani"), None)
        if source is None:
            parser.exit(1, f"There is no {model}.jani in {given.folder}.\n")
        with tempfile.TemporaryDirectory() as folder:
            size, asked = written(source, constants, name, f"{folder}/model.umb")
            seconds, value, theirs = race(asked)
        assert math.isclose(value, published, rel_tol=1.1 * RTOL), (model, name, value)
        best = quickest_right(published, theirs)
        ratios.append(best / seconds)
        figures = f"{size:,} | {seconds:.2g} | {best:.2g} | {ratios[-1]:.1f}"
        print(f"| {model}, {name} | {figures} |", flush=True)
    print(f"\nThe geometric mean is {statistics.geometric_mean(ratios):.1f}.")


if __name__ == "__main__":
    main()
