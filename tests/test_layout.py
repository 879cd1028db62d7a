"""Any model with a layout is drawn as a grid world is, however it numbers states and actions."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import mdpkit as mk
from mdpkit.envs.rendering import frame
from mdpkit.formats.policies import load_policy
from mdpkit.kernels.grid.moves import MOVES
from mdpkit.model.layout import Layout
from mdpkit.views.text.page import Page
from mdpkit.views.text.states import draw_world

WORLD = mk.GridWorld.from_text("S . . .\n. # . -2\n. . . 3", discount=0.9, slip=0.3)
ACTIONS = [2, 1, 3, 0]


class Paying(Layout):
    rewards = WORLD.rewards


def shuffled(kind=Paying, extra=None):
    """`WORLD` as a table in another order, with no state for its wall and one that has no cell."""
    cells = np.random.default_rng(0).permutation(np.flatnonzero(~WORLD.walls)).tolist()

    def listed(cell, action):
        return [(p, WORLD.states[to], reward) for p, to, reward, _ in WORLD.outcomes(cell, action)]

    table = {
        WORLD.states[cell]: {MOVES[action].name: listed(cell, action) for action in ACTIONS}
        for cell in cells
    }
    table |= {WORLD.states[cell]: {} for cell in np.flatnonzero(WORLD.terminals)}
    table["away"] = {}
    table[0, 1] |= extra or {}
    states = np.full(WORLD.shape, -1)
    states.flat[cells] = range(len(cells))
    moves = [MOVES[action] for action in ACTIONS] + [None] * bool(extra)

    class Mapped(mk.MDP):
        layout = kind(WORLD.walls, WORLD.terminals, moves, states)

    return Mapped.from_table(table, discount=0.9, start=(0, 0))


def pixels(plot, thing):
    canvas = FigureCanvasAgg(Figure((5, 3), 70))
    plot(thing, canvas.figure.add_subplot())
    canvas.draw()
    return np.array(canvas.buffer_rgba(), int)


def test_text_is_that_of_the_grid_world():
    model = shuffled()
    assert draw_world(model, model.layout) == str(WORLD)
    assert str(mk.solve(model)).split("\n")[:-1] == str(mk.solve(WORLD)).split("\n")[:-1]


@pytest.mark.parametrize("name", ["values", "policy", "q_values"])
def test_plots_are_those_of_the_grid_world(name):
    model, plot = shuffled(), getattr(mk.plot, name)
    mine, theirs = pixels(plot, mk.solve(model)), pixels(plot, mk.solve(WORLD))
    if name == "q_values":  # wedges overlap in the order of the actions
        assert np.abs(mine - theirs).mean() < 1
    else:
        assert (mine == theirs).all()


def test_paths_run_through_cells():
    model = shuffled()
    run = mk.simulate(model, mk.solve(model), episodes=1)
    (line,) = mk.plot.paths(run, Figure().add_subplot()).lines
    assert line.get_xydata()[:, ::-1].tolist() == [[*model.states[int(at)]] for at in run.paths[0]]


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_frames_are_those_of_the_grid_world(mode):
    model = shuffled()
    assert np.array_equal(frame(model, model.states.number((2, 1)), mode), frame(WORLD, 9, mode))


def test_a_state_with_no_cell_is_shown_by_name():
    model = shuffled()
    assert frame(model, model.states.number("away"), "ansi").startswith("State 'away'")
    assert Page(xy=True).state(model, model.states.number("away")) == "away"


def test_cells_need_no_rewards_and_actions_need_no_direction():
    model = shuffled(Layout, {"rest": [(1, (0, 1), 5)]})
    solution = mk.solve(model)
    assert draw_world(model, model.layout) == "S . . .\n. # . E\n. . . E"
    assert ">  rest  <" in str(solution)
    assert frame(model, model.states.number((0, 0)), "ansi").startswith("@ . . .\n. # . E")
    assert (pixels(mk.plot.policy, solution) != pixels(mk.plot.world, model)).any()
    assert mk.plot.q_values(solution, Figure().add_subplot()).images[0].get_size() == (3, 4)


def test_a_map_of_arrows_is_read_in_the_models_own_numbering(tmp_path):
    model, path = shuffled(), tmp_path / "policy.txt"
    path.write_text("> right 2 v\n^ # 0 .\n> > > .\n")
    policy = load_policy(model, path)
    taken = [model.actions[policy[model.states.number(cell)]] for cell in [(0, 2), (0, 3), (1, 2)]]
    assert taken == ["right", "down", "left"]
