"""A new kind of result is shown and saved with no edit in the views or the formats."""

from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib.figure import Figure

import mdpkit as mk
from mdpkit.formats.policies import load_policy
from mdpkit.model.policy import Policy
from mdpkit.solvers.results import Optimum
from mdpkit.views.text.page import Page
from mdpkit.views.text.solutions import describe_solution

MODEL = mk.MDP.from_table(
    {"here": {"stay": [(1, "here", 1)], "go": [(1, "gone", 2)]}, "gone": {}},
    discount=0.5,
    start="here",
)
PROBABILITIES = np.array([[0.375, 0.625], [0, 0]])


@dataclass(frozen=True, eq=False, repr=False)
class SoftSolution(Optimum):
    value_name = "soft_value"

    @property
    def columns(self):
        return super().columns | {"entropy": np.array([0.75, 0])}

    @property
    def details(self):
        return super().details | {"criterion": "soft", "temperature": 2.0}

    @property
    def facts(self):
        return {"Temperature": "2"}


class ByStep:
    def at(self, left):
        return PROBABILITIES if left == 2 else PROBABILITIES[:, ::-1]


SOFT = SoftSolution(MODEL, np.array([3.5, 0]), 1e-9, Policy(MODEL, PROBABILITIES))


def test_it_is_printed_with_its_own_columns_and_facts():
    assert str(SOFT).split("\n")[:3] == [
        "State  Soft value  Entropy  Policy",
        "here          3.5     0.75  go 62%, stay 38%",
        "gone          0.0     0.00  .",
    ]
    facts = describe_solution(SOFT, Page(), 0.0)
    assert (facts["Start soft value"], facts["Temperature"]) == ("3.5", "2")


def test_it_is_plotted():
    assert mk.plot.values(SOFT, Figure().add_subplot()).get_ylabel() == "Soft value"
    dots = mk.plot.policy(SOFT, Figure().add_subplot()).collections[0]
    assert dots.get_offsets().tolist() == [[0, 0], [0, 1]]
    assert dots.get_sizes() / dots.get_sizes().sum() == pytest.approx(SOFT.rule.probabilities[0])
    assert SOFT._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_it_is_loaded_whole(tmp_path, suffix):
    path = tmp_path / f"soft{suffix}"
    mk.save(SOFT, path)
    loaded = mk.load(path)
    columns = {name: column.tolist() for name, column in loaded.columns.items()}
    assert columns == {"soft_value": [3.5, 0], "entropy": [0.75, 0]}
    assert (loaded.details, loaded.action("here")) == (SOFT.details, "go")
    assert loaded.probabilities.tolist() == PROBABILITIES.tolist()


@pytest.mark.parametrize("suffix", [".json", ".npz", ".csv", ".parquet"])
def test_its_file_is_a_random_policy(tmp_path, suffix):
    mk.save(SOFT, tmp_path / f"soft{suffix}")
    policy = load_policy(MODEL, tmp_path / f"soft{suffix}")
    exact = (0.375 * 1 + 0.625 * 2) / (1 - 0.5 * 0.375)
    assert mk.evaluate(MODEL, policy).start_value == pytest.approx(exact, abs=1e-6)


def test_a_random_policy_by_step_is_kept_or_refused(tmp_path):
    plan = SoftSolution(MODEL, SOFT.values, 1e-9, Policy(MODEL, ByStep(), 2))
    mk.save(plan, tmp_path / "plan.json")
    assert mk.load(tmp_path / "plan.json").probabilities[:, 0, 0].tolist() == [0.375, 0.625]
    with pytest.raises(mk.ModelError, match="random policy by step"):
        mk.save(plan, tmp_path / "plan.csv")
