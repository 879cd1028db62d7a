"""Ice, wind, one-way cells and portals in the command, in text and in pictures."""

import numpy as np
import pytest
from command_line import fact, run, solved
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import ImageColor

import mdpkit as mk
from mdpkit import palette

LEGEND = "I=slip:0.5,^=wind:up:2,>=one-way:right,C=-100 portal:S"
DRAWING = "S I ^\n> C G"


def world(**settings):
    return mk.GridWorld.from_text(DRAWING, legend=LEGEND, discount=0.9, **settings)


def test_the_command_takes_slips_wind_and_a_legend(tmp_path):
    (path := tmp_path / "map.txt").write_text(DRAWING)
    flags = f"--legend '{LEGEND}' --discount 0.9 --slip back=0.1,stay=0.2 --wind right"
    expected = mk.solve(world(slip={"back": 0.1, "stay": 0.2}, wind=(0, 1))).values
    assert solved(flags, path)["values"] == pytest.approx(expected)
    assert fact(run("solve windy --wind 0"), "Start value") == "-7"
    assert "slip back=0.1, wind by column" in fact(run("solve windy --slip back=0.1"), "Settings")


def test_text_shows_every_sign():
    assert str(world()).split() == ["S", "~", "^2", ">", "P(-100)", "+1"]
    assert str(world(wind=(1, -3))).split()[:2] == ["Sv1<3", "~v1<3"]
    env = mk.make_env(world(), render_mode="ansi")
    env.reset(seed=0)
    assert env.render().split()[:6] == ["@", "~", "^2", ">", "T", "+1"]


def plotted(model):
    """Pixels whose thirds across and halves down are the cells."""
    figure = Figure(figsize=(3, 2), dpi=60)
    mk.plot.world(model, ax=figure.add_axes((0, 0, 1, 1)))
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())


def rendered(model):
    env = mk.make_env(model, render_mode="rgb_array")
    env.reset(seed=0)
    return env.render()


@pytest.mark.parametrize("draw", [plotted, rendered])
@pytest.mark.parametrize(
    ("change", "cell"), [({"slip": 0}, 1), ({"wind": None}, 2), ({"one_way": {}}, 3)]
)
def test_a_picture_has_each_sign_in_its_own_cell(draw, change, cell):
    differs = (draw(world()) != draw(world().replace(**change))).any(axis=-1)
    side = len(differs) // 2
    assert differs.reshape(2, side, 3, side).any(axis=(1, 3)).ravel().nonzero()[0] == [cell]


def test_a_frame_shows_the_cliff_as_a_hazard_and_its_goal_as_good():
    pixels = rendered(mk.example("cliff"))
    shown = [tuple(pixels[-3, column]) for column in (pixels.shape[1] // 2 + 5, -3)]
    assert shown == [ImageColor.getrgb(palette.HAZARD), ImageColor.getrgb(palette.GOOD)]


def test_a_portal_that_can_be_stood_on_keeps_its_arrow():
    model = world()
    assert np.flatnonzero(model.layout.vacant).tolist() == [4]
    assert not model.replace(start=(1, 1)).layout.vacant.any()
    assert not model.replace(portals={(1, 1): (0, 1), (0, 1): (1, 1)}).layout.vacant.any()
