"""`--temperature`, `--limit` and `mdpkit trade-off`, and the random policies that they give."""

import json

import numpy as np
import pytest
from command_line import fact, run, solved, squeezed
from matplotlib.figure import Figure

import mdpkit as mk
from mdpkit.views.plots.overlay import View

# The total is twice a step's. With fuel at most 1, it is best to go fast a quarter of the time.
DRIVE = """state,action,next_state,probability,reward,fuel
road,stop,road,1,0,0
road,slow,road,1,1,1
road,fast,road,1,3,2
"""


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drive.csv").write_text(DRIVE)
    return "drive.csv --discount 0.5 --start road"


def test_a_limit_is_reported_with_its_level_and_price(drive):
    result = run(f"solve {drive} --limit fuel<=1")
    assert "road 1.500000 stop 75%, fast 25%" in squeezed(result)
    assert fact(result, "Limit") == "fuel <= 1: level 1, price 1.5"
    document = solved(f"{drive} --limit fuel<=1")
    assert document["objective"] == pytest.approx(1.5)
    assert document["probabilities"][0] == pytest.approx([0.75, 0, 0.25])
    due = {"low": None, "high": 1, "level": 1, "level_error_bound": 0, "price": 1.5}
    assert document["limits"]["fuel"] == pytest.approx(due, abs=1e-8)


@pytest.mark.parametrize(
    ("flags", "sides"),
    [
        ("--limit 'fuel < 50%'", [None, 0.5]),
        ("--limit 1>=fuel", [None, 1]),
        ("--limit 1<=fuel<=3", [1, 3]),
        ("--limit fuel=1e0", [1, 1]),
        ("--limit fuel>=-1 --limit fuel<=2 --limit fuel<=3", [-1, 2]),
    ],
)
def test_each_way_to_write_a_limit(drive, flags, sides):
    limit = solved(f"{drive} {flags}")["limits"]["fuel"]
    assert [limit["low"], limit["high"]] == sides


@pytest.mark.parametrize("suffix", ["csv", "json", "npz"])
@pytest.mark.parametrize("flag", ["--limit fuel<=1", "--temperature 2"])
def test_a_saved_random_policy_is_followed(drive, flag, suffix):
    weights = np.exp(np.array([0, 1, 3]) / 2) if "temperature" in flag else np.array([3, 0, 1])
    due = 2 * weights @ [0, 1, 3] / weights.sum()
    run(f"solve {drive} {flag} -o best.{suffix}")
    verdict = json.loads(run(f"evaluate {drive} best.{suffix} --json").stdout)
    assert verdict["start_value"] == pytest.approx(due)
    for policy in f"best.{suffix}", flag:
        played = run(f"simulate {drive} {policy} --episodes 400")
        assert float(fact(played, "Exact value")) == pytest.approx(due, abs=1e-5)
        assert float(fact(played, "Mean return").split()[0]) == pytest.approx(due, abs=0.3)
        fuel = json.loads(run(f"analyze {drive} {policy} --json").stdout)["measures"]["fuel"]
        assert fuel["mean"] == pytest.approx(weights @ [0, 1, 2] / weights.sum())


def test_a_temperature_takes_a_horizon_a_trace_and_a_checkpoint(drive):
    step = np.log(np.exp([0, 1, 3]).sum())
    assert solved(f"{drive} --temperature 1 --horizon 2")["values"] == pytest.approx([1.5 * step])
    assert solved(f"{drive} --temperature 1 --checkpoint c")["values"] == pytest.approx([2 * step])
    assert fact(run(f"solve {drive} --temperature 1 --trace"), "Temperature") == "1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve {} --limit fuel", "with the quotes"),
        ("solve {} --limit fuel<=nan", "Cannot read --limit"),
        ("solve {} --limit fuel>=5", "the most that fuel can be is 4"),
        ("solve {} --limit fuel<=1 --horizon 3", "--horizon does not apply to --limit"),
        ("solve {} --limit fuel<=1 --checkpoint c", "--checkpoint does not apply to --limit"),
        ("solve {} --limit fuel<=1 --temperature 1", "--temperature does not apply to --limit"),
        ("solve {} --temperature 1 --method value", "--method does not apply to --temperature"),
        ("solve {} --temperature 0", "above 0"),
        ("simulate {} uniform --temperature 1", "does not apply to a policy that is given"),
        ("trade-off {} --measure feul", "Did you mean 'fuel'"),
    ],
)
def test_it_refuses(drive, line, message):
    assert message in run(line.format(drive), status=2).stderr


def test_a_table_for_a_random_plan_is_refused_before_the_solve(drive):
    result = run(f"solve {drive} --temperature 1 --horizon 2 -o plan.csv", status=2)
    assert (result.stdout, "Save as .npz or .json" in result.stderr) == ("", True)


def test_the_trade_off_is_listed_and_drawn(drive, tmp_path):
    lines = squeezed(run(f"trade-off {drive} --measure fuel --plot curve.svg"))
    assert lines[lines.index("fuel Total reward Price") + 1 :][:2] == ["0 0 1.5", "4 6"]
    assert (tmp_path / "curve.svg").exists()
    document = json.loads(run("trade-off drive.csv --measure fuel --average --json").stdout)
    assert (document["levels"], document["objectives"]) == ([0, 2], [0, 3])
    curve = mk.trade_off(mk.load("drive.csv", discount=0.5), "fuel", high=2)
    line = mk.plot.trade_off(curve, Figure().add_subplot()).lines[0]
    assert line.get_xydata().tolist() == [[0, 0], [2, 3]]
    assert "2 corners" in str(curve)


def test_an_arrows_area_shows_its_probability(monkeypatch):
    world = mk.GridWorld.from_text("S +1", discount=0.9)
    policy = {(0, 0): {"right": 0.8, "left": 0.2}}
    drawn, shapes = [], View.shapes
    monkeypatch.setattr(
        View, "shapes", lambda *given, **style: drawn.append(given[2]) or shapes(*given, **style)
    )
    mk.plot.policy(policy, Figure().add_subplot(), model=world).figure.draw_without_rendering()
    (widths,) = {tuple(np.ptp(it[:, :, 0], axis=1)) for it in drawn if it.shape[:2] == (2, 7)}
    assert max(widths) == pytest.approx(2 * min(widths))
