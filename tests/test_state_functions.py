"""Functions of a state, as policies and as sets, take its label or name its variables."""

from collections import namedtuple

import numpy as np
import pytest

import mdpkit as mk

Place = namedtuple("Place", "x y")
FACTORED = mk.FactoredModel(
    lambda x, y, go: ({"x": x, "y": y}, go * (1 + x + 3 * y)),
    {"x": range(3), "y": range(2)},
    {"go": [0, 1]},
    discount=0,
)
LISTED = mk.MDP.from_table(
    {
        Place(*at): [[(1, at, go * (1 + at.x + 3 * at.y))] for go in (0, 1)]
        for at in FACTORED.states
    },
    discount=0,
)


@pytest.mark.parametrize("model", [FACTORED, LISTED], ids=["factored", "named tuples"])
@pytest.mark.parametrize(
    ("function", "states"),
    [
        (lambda state: state.x == 1, [2, 3]),
        (lambda x: x == 1, [2, 3]),
        (lambda y: y > 0, [1, 3, 5]),
        (lambda y, x: x + y == 2, [3, 4]),
        (lambda x, level=2: x == level, [4, 5]),
        (lambda **at: at["x"] < at["y"], [1]),
        (lambda x: x == (1, 1), [3]),
        (lambda x: x.y == 0, [0, 2, 4]),
        (lambda x: x[1] > 5, []),
    ],
)
def test_a_function_is_read_as_it_was_meant(model, function, states):
    assert np.flatnonzero(mk.chain(model, "uniform").reach(function)).tolist() == states
    assert np.flatnonzero(mk.evaluate(model, function).values).tolist() == states


def test_a_grid_has_a_row_and_a_column():
    world = mk.example("shortest")
    policy = mk.chain(world, lambda row, column: "up" if row and column != 1 else "right").rule
    assert policy.actions.tolist() == [3, 3, 3, -1, 0, -1, 0, -1, 0, 3, 0, 0]


def test_other_arguments_are_refused():
    with pytest.raises(mk.ModelError, match=r"must take a state, or name any of .*: x, y"):
        mk.evaluate(FACTORED, lambda state, step: 0)
