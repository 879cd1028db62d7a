"""`FILE.py:NAME` and `--set`."""

import sys

import pytest
from command_line import run, solved

import mdpkit as mk

SHOP = """
from dataclasses import dataclass
from pathlib import Path

import mdpkit as mk
from shop_prices import RENT

Path(__file__).with_name("ran").touch()
print("noise")


@dataclass
class Terms:
    wage: float


def build(wage, weather=("sun", "rain"), taxed=False):
    pay = Terms(wage).wage * (0.5 if taxed else 1) - RENT
    return mk.FactoredModel(
        lambda sky, day, work: ({"sky": sky, "day": day}, pay * work),
        states={"sky": weather, "day": [0, 1]},
        actions={"work": [0, 1]},
        discount=0.5,
    )


def broken():
    return 1 / 0


def forgetful():
    build(2)


model, count = build(3), 3
if __name__ == "__main__":
    raise SystemExit(1)
"""


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "shop.py").write_text(SHOP)
    (tmp_path / "models" / "shop_prices.py").write_text("RENT = 1")
    (tmp_path / "typo.py").write_text("def build(:\n")
    (tmp_path / "script.py").write_text("import sys\nsys.exit(3)\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path / "models" / "shop.py"


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("model --start rain,1", 4),
        ("model --discount 0.75 --start sun,0", 8),
        ("build --set wage=6 --start sun,0", 10),
        ("build --set wage=6.0 --set taxed=false --start sun,0", 10),
        ("build --set wage=6 --set taxed=True --set \"weather=['fog']\" --start fog,1", 4),
    ],
)
def test_a_file_gives_a_model_or_builds_one(line, value):
    assert solved(f"models/shop.py:{line}")["start_value"] == pytest.approx(value)


def test_an_example_takes_its_arguments():
    assert len(solved("perishable --set life=1")["values"]) == 11


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("models/shop.py:modle", "Did you mean 'model'?"),
        ("models/shop.py:build", "--set wage=VALUE"),
        ("models/shop.py:build --set wages=2", "Did you mean 'wage'?"),
        ("models/shop.py:build --set wage", "NAME=VALUE"),
        ("models/shop.py:build --set wage=1 --set wage=2", "twice"),
        ("models/shop.py:model --set wage=1", "already built"),
        ("models/shop.py:model --slip 0.1", "--slip does not apply"),
        ("models/shop.py:broken", "ZeroDivisionError at shop.py, line 28"),
        ("models/shop.py:forgetful", "must return a model"),
        ("models/shop.py:count", "not int"),
        ("missing.py:model", "no file 'missing.py'"),
        ("typo.py:build", "SyntaxError"),
        ("script.py:build", "exited"),
        ("classic --set life=2", "It has none"),
        ("table.csv --set life=2", "--set does not apply"),
    ],
)
def test_mistakes_are_named(line, message):
    assert message in run(f"solve {line}", status=2).stderr


def test_nothing_else_runs_the_file(shop):
    assert "shop.py:model" in run("solve models/shop.py", status=2).stderr
    for path in (shop, f"{shop}:model"):
        with pytest.raises((mk.ModelError, FileNotFoundError)):
            mk.load(path)
    assert not shop.with_name("ran").exists()
