"""`mdpkit analyze`, and measures and criteria in the other subcommands."""

import json

import pandas as pd
import pytest
from command_line import fact, run, solved, squeezed

# It breaks once in 5 steps, and is mended in one.
SCRIPT = """
import mdpkit as mk
print("loaded")
def build(cost, pay=1):
    table = {"up": {"run": [(0.8, "up", pay), (0.2, "down", pay)]},
             "down": {"mend": [(1, "up", -cost)], "wait": [(1, "down", 0)]}}
    model = mk.MDP.from_table(table, discount=0.5)
    return model.replace(start="up", measures={"idle": lambda state, action: state == "down"})
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "plant.py").write_text(SCRIPT)
    return f"{tmp_path / 'plant.py'}:build"


def test_a_chain_that_ends(tmp_path):
    result = run("analyze corners uniform --plot", tmp_path / "visits.png")
    assert fact(result, "Expected steps") == "22"
    assert {"(0, 0) 0.5", "(3, 3) 0.5"} <= set(squeezed(result))
    assert (tmp_path / "visits.png").read_bytes().startswith(b"\x89PNG")
    cut = json.loads(run("analyze corners uniform --horizon 2 --json").stdout)
    assert (cut["unended"], cut["expected_steps"]) == (1, 2)


def test_a_chain_that_goes_on(script):
    found = json.loads(run(f"analyze {script} --set cost=0.1 --json").stdout)
    assert found["long_run"] == pytest.approx([5 / 6, 1 / 6])
    assert found["visits"] == ["inf", "inf"]
    idle = pytest.approx({"mean": 1 / 6, "total": 2 / 11})
    assert found["measures"]["idle"] == idle
    assert solved(f"{script} --set cost=0.1")["measures"]["idle"] == idle
    assert "idle 0.166667 0.181818" in squeezed(run(f"solve {script} --set cost=0.1"))
    result = run(f"evaluate {script} uniform --set cost=1 --average")
    assert "idle 0.285714" in squeezed(result)
    assert fact(result, "Start gain") == "0.571429"
    result = run(f"simulate {script} --set cost=1 --average --episodes 10")
    assert fact(result, "Exact gain") == "0.666667"


def test_a_sweep_over_a_scripts_argument(script, tmp_path):
    line = f"sweep {script} --over cost --from 0 --to 4 --set pay=3 --measure idle --plot"
    result = run(line, tmp_path / "sweep.svg")
    (second,) = [row.split() for row in squeezed(result) if row.endswith("down: mend to wait")]
    assert float(second[1]) == pytest.approx(2.5, abs=1e-5)
    assert "4.0 1.000000" in squeezed(result)
    assert result.stderr.count("loaded") == 1
    assert "Leave --set cost out" in run(f"{line} x.png --set cost=1", status=2).stderr
    assert "'cost'" in run(f"sweep {script} --over cots --from 0 --to 1", status=2).stderr


@pytest.mark.parametrize("suffix", [".csv", ".json", ".npz", ".parquet"])
def test_a_saved_plan_is_a_policy(suffix, tmp_path):
    plan = tmp_path / f"plan{suffix}"
    best = solved("machine --horizon 3 --output", plan)["start_value"]
    found = json.loads(run("evaluate machine --json", plan).stdout)
    assert (found["start_value"], found["mistakes"]) == (pytest.approx(best), [])


def test_a_long_list_leaves_out_the_states_that_are_never_reached():
    lines = squeezed(run("analyze gambler --start 25"))
    assert "State Expected visits 25 1 50 0.4  Exit" in " ".join(lines)


def test_a_verdict_names_its_horizon():
    assert fact(run("evaluate machine uniform --horizon 3"), "Horizon") == "3 steps"


def test_the_shares_are_saved(script, tmp_path):
    run("analyze --set cost=0", script, "--output", path := tmp_path / "shares.csv")
    table = pd.read_csv(path)
    assert table["long_run"].tolist() == pytest.approx([5 / 6, 1 / 6])
    assert table["action"].tolist() == ["run", "mend"]
    run("analyze --set cost=0 --horizon 2", script, "--output", path)
    assert pd.read_csv(path)["visits"][1] >= 0.2
