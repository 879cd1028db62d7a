"""Files that version 1.0 saved, which every later version must open whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.formats.policies import load_policy

FOLDER = Path(__file__).parent / "released" / "1.0"
VALUES = json.loads((FOLDER / "values.json").read_text())


def listed(model):
    return [
        {model.actions[action]: model.outcomes(state, action) for action in model.actions_of(state)}
        for state in range(len(model.states))
    ]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("machine.umb", {}),
        ("classic.umb", {}),
        ("teleport.toml", {}),
        ("machine.csv", {"discount": 0.95, "start": "new"}),  # which 1.0's tables did not hold
        ("machine.parquet", {"discount": 0.95, "start": "new"}),
    ],
)
def test_models(name, settings):
    model, original = mk.load(FOLDER / name, **settings), mk.example(Path(name).stem)
    for field in ("states", "actions", "discount", "minimize", "start"):
        assert getattr(model, field) == getattr(original, field)
    assert listed(model) == listed(original)
    assert mk.solve(model, tol=1e-8).values == pytest.approx(VALUES[name], abs=1e-6)


def test_umb_with_done_outcomes():
    model = mk.load(FOLDER / "done.umb")
    assert listed(model) == [{"go": [(0.25, 0, 4, True), (0.75, 1, -2, False)]}, {}]
    assert (model.terminal_values().tolist(), model.minimize) == ([0, 3], True)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("name", ["solution", "horizon", "average", "valuation"])
def test_results(name, suffix):
    result = mk.load(FOLDER / f"{name}{suffix}")
    stored = json.loads((FOLDER / f"{name}.json").read_text())

    def labelled(policy):
        return [None if action < 0 else result.actions[action] for action in policy]

    assert result.values == pytest.approx(VALUES[name + suffix], abs=1e-6)
    assert json.loads(json.dumps([*result.states])) == stored["states"]
    assert result.actions == stored["actions"]
    assert result.start_value == pytest.approx(stored["start_value"])
    assert result.error_bound == pytest.approx(stored["error_bound"], abs=0)
    for key in ("criterion", "discount", "minimize", "steps", "method", "shape"):
        assert result.details.get(key) == stored.get(key)
    assert (None if result.policy is None else labelled(result.policy)) == stored["policy"]
    if name == "horizon":
        assert [*map(labelled, result.policy_by_step)] == stored["policy_by_step"]
    if name == "average":
        assert result.bias == pytest.approx(stored["bias"])


@pytest.mark.parametrize("name", ["policy.csv", "solution.json", "solution.npz"])
def test_policies(name):
    world = mk.example("classic")
    valuation = mk.evaluate(world, load_policy(world, FOLDER / name))
    assert valuation.values == pytest.approx(VALUES["solution.json"], abs=1e-6)


def test_the_checkpoint_resumes(tmp_path):
    path, machine = shutil.copy(FOLDER / "machine.ckpt", tmp_path), mk.example("machine")
    resumed = mk.solve_resumable(machine, path, mk.ValueIteration())
    assert resumed.iterations <= 2 < mk.solve(machine, mk.ValueIteration()).iterations
    assert np.allclose(resumed.values, VALUES["machine.umb"], rtol=0, atol=1e-4)
