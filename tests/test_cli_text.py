"""The text that the command is made of."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.solvers.tolerance import bound_text
from mdpkit.views.text.page import Page
from mdpkit.views.text.states import draw_world
from mdpkit.views.wording import inert, numbers


def test_a_world_is_drawn_as_its_map():
    assert str(mk.example("classic")) == " .  .  . +1\n .  #  . -1\n S  .  .  ."


def test_special_cells_are_told_apart():
    legend = {"m": -5, "A": {"teleport": (0, 0)}}
    world = mk.GridWorld.from_text("S m A # H .", legend=legend, discount=0.9)
    assert str(world).split() == ["S", "(-5)", "T", "#", "0", "."]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0, -14.0000000000001], ["0", "-14"]),
        ([0.3122, 1], ["0.3122", "1.0000"]),
        ([0.7441902], ["0.744190"]),
        ([-1e-11, 0.5, -math.inf], ["0.0", "0.5", "-inf"]),
        ([1e-12, 0], ["1e-12", "0"]),
        ([1e12, 0.25], ["1e+12", "0.25"]),
    ],
)
def test_numbers(values, texts):
    assert numbers(values) == texts


@given(st.floats(0, 1e300) | st.just(math.inf))
def test_a_printed_bound_is_still_a_bound(value):
    assert value <= float(bound_text(value)) <= 1.1 * value + 1e-320


@given(st.text())
def test_any_label_becomes_printable(label):
    assert inert(label).isprintable()


@given(
    st.integers(1, 60),
    st.lists(st.lists(st.integers(0, 10**9), min_size=5, max_size=5), min_size=1, max_size=4),
)
def test_a_table_keeps_every_cell_at_any_width(width, rows):
    cells = [["row", *map(str, row)] for row in rows]
    words = Page(width=width).table(cells, "<>>>>>").split()
    assert sorted(int(word) for word in words if word != "row") == sorted(
        n for row in rows for n in row
    )


def test_wide_characters_keep_columns_straight():
    assert Page().table([("東京", "1"), ("Oslo", "2")], "<>") == "東京  1\nOslo  2"


def test_print_draws_what_is_small_and_summarises_the_rest():
    world = mk.example("shortest")
    assert str(world) == draw_world(world, world.layout)
    assert "^>  >  ^  <" in str(mk.solve(world))
    long = mk.GridWorld.from_text("." * 40 + "G", discount=0.9)
    assert str(long) == repr(long)
    assert str(mk.solve(long)).startswith("<Solution: 41 states")
