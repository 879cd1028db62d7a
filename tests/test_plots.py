"""What plots show, read back from the pixels and the text that they draw."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import mdpkit as mk
from mdpkit import palette
from mdpkit.examples import NAMES

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def ax():
    return Figure(figsize=(7, 5), layout="compressed").add_subplot()


def solved(name, **settings):
    return mk.solve(mk.example(name, **settings))


def words(figure):
    """Every piece of text that is drawn, with ASCII minus signs."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    texts = ElementTree.fromstring(file.getvalue()).findall(".//{*}text")
    return ["".join(each.itertext()).replace("\N{MINUS SIGN}", "-") for each in texts]


def colours(ax, places):
    """The colour drawn at each (row, column), which may be fractions."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    found = ax.transData.transform([place[::-1] for place in places]).astype(int)
    return [to_hex(pixels[y, x, :3] / 255) for x, y in found]


def brightness(colour):
    return np.dot(matplotlib.colors.to_rgb(colour), [0.3, 0.59, 0.11])


def test_the_world_shows_walls_exits_and_the_agent(ax):
    assert mk.plot.world(mk.example("trap"), ax, agent=(0, 2)) is ax
    assert colours(ax, [(1, 1), (1.25, 3), (2.25, 3), (0, 2), (0, 1)]) == [
        *(palette.WALL, palette.BAD, palette.GOOD, palette.AGENT, palette.FLOOR)
    ]
    assert {"-10", "+10", "S"} <= set(words(ax.figure))


def test_values_are_written_and_brighter_is_better(ax):
    mk.plot.values(solved("classic"), ax)
    assert {"0.855", "0.932", "0.687", "0.780", "0.491"} <= set(words(ax.figure))
    shades = [brightness(each) for each in colours(ax, [(2.3, 3.3), (2.3, 0.3), (0.3, 2.3)])]
    assert shades == sorted(set(shades))


def test_a_lower_cost_is_brighter(ax):
    mk.plot.values(solved("corners", minimize=True, step_reward=1), ax)
    near, far = map(brightness, colours(ax, [(0.3, 1.3), (0.3, 3.3)]))
    assert near > far
    assert "Cost" in words(ax.figure)


@pytest.mark.parametrize(("draw", "reach"), [("values", 0.38), ("policy", 0.24)])
def test_each_tied_action_gets_an_arrow(ax, draw, reach):
    getattr(mk.plot, draw)(solved("shortest"), ax)
    around = [(2 - reach, 0), (2 + reach, 0), (2, -reach), (2, reach)]
    inked = [each in (palette.INK, palette.PAPER) for each in colours(ax, around)]
    assert inked == [True, False, False, True]


def test_each_triangle_is_its_own_moves_q_value(ax):
    solution = solved("classic")
    mk.plot.q_values(solution, ax)
    around = [(0.6, 2.2), (1.4, 2.2), (1.2, 1.6), (1.2, 2.4)]
    shades = [brightness(each) for each in colours(ax, around)]
    assert (
        np.argsort(shades)[:2].tolist() == np.argsort(solution.q_values[6])[:2].tolist() == [3, 1]
    )
    assert {f"{q:.3f}" for q in solution.q_values[6]} <= set(words(ax.figure))


def test_a_large_map_drops_its_numbers_until_it_is_zoomed(ax):
    walls = np.zeros((300, 300), bool)
    walls[:, 200] = True
    world = mk.GridWorld(
        np.full(walls.shape, -1), walls=walls, terminals=[(0, 0)], reward_on="enter", discount=1
    )
    mk.plot.values(mk.solve(world), ax)
    assert len(words(ax.figure)) < 30
    assert colours(ax, [(150, 250)]) == [palette.INFINITE]
    ax.set(xlim=(197.5, 202.5), ylim=(12.5, 9.5))
    assert {"-209", "-210", "-∞"} <= set(words(ax.figure))


def test_wide_margins_of_wall_are_cropped(ax):
    walls = np.pad(np.zeros((3, 4), bool), ((2, 50), (40, 60)), constant_values=True)
    mk.plot.world(mk.GridWorld(np.zeros(walls.shape), walls=walls, discount=0.9), ax)
    assert (ax.get_xlim(), ax.get_ylim()) == ((34.5, 48.5), (9.5, -0.5))


def test_textbook_ticks_count_from_the_bottom_left(ax):
    mk.plot.policy(solved("classic"), ax, xy=True)
    assert [each.get_text() for each in ax.get_yticklabels()] == ["3", "2", "1"]


def test_paths_go_through_their_cells(ax):
    solution = solved("trap")
    run = mk.simulate(solution.model, solution, episodes=3)
    mk.plot.paths(run, mk.plot.values(solution, ax))
    assert len(ax.images) == 1
    for line, path in zip(ax.lines, run.paths, strict=True):
        assert (line.get_xydata().round() @ [1, 4]).tolist() == path.tolist()


def test_convergence_draws_each_runs_bound_and_delta(ax):
    steps = list(mk.iterate(mk.example("trap"), mk.ValueIteration(in_place=True, theta=1e-4)))
    other = mk.iterate(mk.example("corners"), mk.ValueIteration())
    mk.plot.convergence({"$a$": steps, "b": other}, ax)
    bounds, deltas = (line.get_ydata() for line in ax.lines[:2])
    assert deltas[:3] == pytest.approx([8, 5.76, 4.1472])
    assert bounds.tolist() == [step.error_bound for step in steps]
    assert ax.get_yscale() == "log"
    assert {"$a$", "b", "Delta is 0"} <= set(words(ax.figure))


def test_a_sweep_has_a_panel_for_each_range_and_marks_what_changed(ax):
    mk.plot.sweep(mk.sweep(mk.example("classic", discount=1), "step_reward", -2, -0.001), ax)
    assert len(ax.child_axes) == 9
    assert "-1.65 to -1.56" in words(ax.figure)
    assert colours(ax.child_axes[1], [(1.3, 2.3), (0.3, 0.3)]) == [palette.CHANGED, palette.FLOOR]


def test_policy_by_state_includes_ties(ax):
    mk.plot.policy(solved("gambler"), ax)
    points = np.concatenate([line.get_xydata() for line in ax.lines])
    assert sorted(points[points[:, 0] == 64, 1]) == [11, 14, 36]


def test_pairs_of_numbers_make_a_heat_map(ax):
    table = {(a, b): {"stay": [(1, (a, b), a - b)]} for b in (5, 0.5, 2) for a in (1, 0)}
    mk.plot.values(mk.solve(mk.MDP.from_table(table, discount=0)), ax)
    shades = ax.images[0].get_array()[..., :3] @ [0.3, 0.59, 0.11]
    assert shades.shape == (2, 3)
    assert (np.diff(shades, axis=0) > 0).all()
    assert (np.diff(shades, axis=1) < 0).all()


def test_labels_stay_text_and_infinities_are_marked():
    table = {"$\\a$": {"$x^$": [(1, "end", 1)]}, "\x1b": {"_": [(1, "\x1b", -1)]}, "end": {}}
    solution = mk.solve(mk.MDP.from_table(table, discount=1))
    assert {"$\\a$", "$x^$", "\\x1b", "-∞"} <= set(words(mk.plot.figure(solution)))


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_result_has_a_figure(name):
    model = mk.example(name)
    horizon, average = map(mk.plot.figure, (mk.solve_horizon(model, 3), mk.solve_average(model)))
    assert any(word.endswith("with 3 to go") for word in words(horizon))
    assert any(word.startswith(("Bias", "Gain")) for word in words(average))


def test_models_without_a_map_get_charts():
    model = mk.example("machine")
    ranges, run = mk.sweep(model, "discount", 0.1, 0.99), mk.simulate(model, "uniform", episodes=3)
    assert {"broken", "repair", "Discount"} <= set(words(mk.plot.figure(ranges)))
    assert {"broken", "Step"} <= set(words(mk.plot.figure(run)))
    assert {"broken", "Value"} <= set(words(mk.plot.figure(mk.evaluate(model, "uniform"))))


@pytest.mark.parametrize(
    ("suffix", "magic"), [("PNG", b"\x89PNG"), ("svg", b"<?xm"), ("pdf", b"%PDF")]
)
def test_saving_goes_by_the_suffix(tmp_path, suffix, magic):
    mk.plot.save_figure(solved("trap"), tmp_path / f"plot.{suffix}")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [magic]


def test_a_failure_leaves_the_old_file_whole(tmp_path):
    picture, film = tmp_path / "old.png", tmp_path / "old.gif"
    for path in picture, film:
        path.write_text("old")
    with pytest.raises(mk.ModelError, match="This MDP has no map"):
        mk.plot.save_figure(mk.example("gambler"), picture)
    with pytest.raises(mk.UnboundedError):
        mk.plot.save_animation(mk.example("teleport", discount=1), film)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ax: mk.plot.values(mk.example("trap"), ax), "Expected a solution"),
        (lambda ax: mk.plot.values(solved("trap"), [ax]), "one Matplotlib Axes"),
        (lambda ax: mk.plot.policy(mk.evaluate(mk.example("trap"), "uniform"), ax), "no policy"),
        (lambda ax: mk.plot.convergence(solved("trap"), ax), "steps of mdpkit.iterate"),
        (lambda ax: mk.plot.convergence(iter([]), ax), "no steps left"),
        (lambda _: mk.plot.save_figure(solved("trap"), "plot.bmp"), ".png, .svg or .pdf"),
        (lambda _: mk.plot.save_animation(mk.example("trap"), "a.gif", frames=999), "at most 300"),
    ],
)
def test_misuse_is_explained(ax, call, message):
    with pytest.raises(mk.ModelError, match=message):
        call(ax)


def test_a_long_solve_is_thinned_but_keeps_its_first_and_last_steps(tmp_path):
    def frames(count):
        method = mk.ValueIteration(theta=1)
        drawn = mk.plot.save_animation(mk.example("trap"), tmp_path / "a.gif", method, frames=count)
        with Image.open(tmp_path / "a.gif") as film:
            assert film.n_frames == drawn
            return [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(film)]

    every, few = frames(60), frames(3)
    assert (
        len(set(every)) == mk.solve(mk.example("trap"), mk.ValueIteration(theta=1)).iterations > 3
    )
    assert (len(few), few[0], few[-1]) == (3, every[0], every[-1])


def test_the_animate_command(tmp_path):
    def animate(*arguments):
        command = [sys.executable, "-m", "mdpkit", "animate", "shortest", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert (
        animate("--theta", "0.1", "--frames", "2", "-o", "a.gif").stdout
        == "Wrote a.gif: 2 frames\n"
    )
    assert animate("--method", "policy", "-o", "a.html").returncode == 0
    refused = animate("-o", "a.mp4")
    assert (refused.returncode, ".gif or .html" in refused.stderr) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.gif", "a.html"]
