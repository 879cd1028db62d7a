"""Text maps, TOML worlds and navigation maps."""

import math

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from random_models import random_world

import mdpkit as mk
from mdpkit.formats import toml_world

WALLS = [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
TYPED = ". . . +1\n. # . -0.5\nS . . .\n"
OCTILE = "type octile\nheight 3\nwidth 4\nmap\n....\n.T@.\nGS..\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, text, **settings):
        (tmp_path / name).write_bytes(text.encode())
        return mk.load(tmp_path / name, **settings)

    return write_and_load


def assert_is_the_typed_world(world):
    assert world.rewards.tolist() == [[0, 0, 0, 1], [0, 0, 0, -0.5], [0, 0, 0, 0]]
    assert world.walls.tolist() == WALLS
    assert np.argwhere(world.terminals).tolist() == [[0, 3], [1, 3]]
    assert (world.start, world.discount) == ((2, 0), 0.99)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", TYPED),
        ("a.map", "\ufeff" + TYPED.lower().replace("\n", "  \r\n\r\n")),
        ("a.txt", "My first world\n\n" + TYPED),
        ("a.txt", "# Exercise 3, part b\n" + TYPED.replace(" ", "\t")),
        ("a.txt", TYPED.replace("-0.5", "\N{MINUS SIGN}0,5")),
        ("a.txt", TYPED.replace(" ", "\t\t")),
        ("a.csv", TYPED.replace(" ", ",")),
        ("a.csv", "Grid;;;;\n;;;;\n;;;;1\n;;#;;-0,5\n;S;;;\n;;;;\n"),
        ("a.csv", ",0,1,2,3\n0,.,.,.,G\n1,., # ,.,-0.5\n,,,,\n2,S,.,.,.\n"),
        ("a.tsv", "\t\t\t1\n\t#\t\t-0.5\nS\t\t\t\n"),
    ],
)
def test_ordinary_forms_give_the_same_world(load, name, text):
    assert_is_the_typed_world(load(name, text))


def test_a_world_drawn_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for cell, value in {"A1": "My world", "F3": 1, "D4": "#", "F4": -0.5, "C5": "S"}.items():
        book.active[cell] = value
    book.save(tmp_path / "a.xlsx")
    assert_is_the_typed_world(mk.load(tmp_path / "a.xlsx"))


def test_a_blank_row_is_floor_where_blank_cells_are(load):
    assert load("a.csv", "S,,\n,,\n,#,G\n").shape == (3, 3)


@pytest.mark.parametrize("text", ["#####\n#S  #\n# #G#", "Maze\n#####\n#S ..#\n#.#G#"])
def test_one_character_a_cell(load, text):
    assert load("a.txt", text).walls.tolist() == [[1] * 5, [1, 0, 0, 0, 1], [1, 0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "SFQF\nFFFG", "Line 1, column 3: 'Q' is not a cell"),
        ("a.txt", "SABG\nFFFF", "Line 1, column 2: 'A' is not a cell"),
        ("a.csv", "von,zug,nach,lohn\n0,0,1,5\n1,0,0,2", "neither a transition table"),
        ("a.csv", "low,wait,low,1,5\nlow,run,low,1,2", "neither a transition table"),
        ("a.txt", "0 0 1 1 5\n1 0 0 1 2", "neither a transition table"),
        ("a.txt", "start . goal\n. . .", "Line 1, column 1: 'start'"),
        ("a.txt", "S . .\n\n. G", "Line 3 has 2 cells, but line 1 has 3"),
        ("a.txt", "S 10\n...", "Line 2"),
        ("a.csv", "S,.,.\n\n.,?,G", "Line 3, column 2"),
        ("a.txt", "\0\1\2", "not text"),
        ("a.toml", "map = 'SG'\nslipp = 0.1", "Did you mean 'slip'"),
        ("a.toml", "map = 'SG'\n[legend]\nslip = 0.1", "Move it above"),
        ("a.toml", "map = 'SG", "not valid TOML"),
        ("a.toml", "slip = 0.1", "needs a map"),
        ("a.map", OCTILE, r"needs a goal.* --goal \d,\d"),
        ("a.map", OCTILE[:-5], "height 3, but the map has 2 rows"),
        ("a.map", OCTILE.replace("width 4", "width 4000000000"), "past the limit"),
        ("a.map", OCTILE.replace("@", "?"), "Line 6, column 3"),
        ("a.yaml", "resolution: 0.1", "names its image"),
        ("a.yaml", "image: b.pgm\nfree_thresh: 0.2\noccupied_thresh: 0.6", "b.pgm: There is no"),
        ("a.pgm", "P5\n100 100\n255\nabc", "not a whole image"),
        ("a.pgm", "P5\n100000 100000\n255\nabc", "past the limit"),
        ("a.png", TYPED, "not a whole image"),
        ("a.xlsx", TYPED, "not a whole workbook"),
    ],
)
def test_faults_name_the_file_and_place(load, name, text, message):
    with pytest.raises(mk.ModelError, match=f"{name}: .*{message}"):
        load(name, text)


def test_a_goal_is_for_navigation_maps_only(load):
    with pytest.raises(mk.ModelError, match="goal does not apply to a grid map"):
        load("a.txt", TYPED, goal=(0, 0))


def test_toml_legend_and_settings(load):
    text = """
        discount = 0.5
        slip = 0.1
        map = ["S A m", "a . X"]
        [legend]
        A = { reward = 10, teleport = "a" }
        a = {}
        m = -3
        X = { reward = 5, exit = true }
    """
    world = load("a.toml", text, slip=0.3, step_reward=-1)
    assert world.rewards.tolist() == [[-1, 10, -3], [-1, -1, 5]]
    assert (world.teleports, world.slip, world.discount) == ({(0, 1): (1, 0)}, 0.3, 0.5)
    assert np.argwhere(world.terminals).tolist() == [[1, 2]]


@pytest.mark.parametrize("seed", range(40))
def test_any_world_survives_toml_exactly(seed):
    world = random_world(seed, 0.9, largest=[2, 3, 9][seed % 3])
    odds = np.random.default_rng(seed).random(world.shape) * ~world.walls
    if odds.any():
        starts = [None, int(odds.argmax()), odds / odds.sum(), odds / odds.sum()]
        world = world.replace(start=starts[seed % 4])
    assert_survives_toml(world)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_a_drawn_world_and_its_variants_survive_toml(data):
    """Few kinds of cell, so that some maps have no floor, or a reward equal to the step's."""
    height, width = data.draw(st.integers(1, 3)), data.draw(st.integers(1, 4))
    amounts = st.sampled_from([0, -1, 1, 2, 1e-7])

    def grids(cells):
        row = st.lists(cells, min_size=width, max_size=width)
        return st.lists(row, min_size=height, max_size=height)

    marks = data.draw(st.lists(st.sampled_from([*".#SGHm012", "-1"]), min_size=1, max_size=4))
    world = mk.GridWorld.from_text(
        data.draw(grids(st.sampled_from(marks))),
        legend={"m": data.draw(amounts)},
        numbers=data.draw(st.sampled_from(["exits", "rewards"])),
        step_reward=data.draw(amounts),
        discount=0.9,
    )
    masks = grids(st.booleans()).map(np.array)
    for _ in range(3):
        assert_survives_toml(world)
        changes = {
            "step_reward": amounts,
            "slip": st.floats(0, 1),
            "rewards": grids(amounts),
            "walls": masks.map((~world.terminals).__and__),
            "terminals": masks.map((~world.walls).__and__),
        }
        name = data.draw(st.sampled_from([*changes]))
        world = world.replace(start=None, **{name: data.draw(changes[name])})


def test_plain_cells_do_not_depend_on_whether_they_were_looked_at():
    fresh, seen = (mk.GridWorld([[1, 1, 1, 5, 5]], discount=0.9) for _ in range(2))
    assert seen.step_reward == 1
    for world in (fresh, seen):
        assert world.replace(walls=[(0, 0), (0, 1)]).plain.tolist() == [[0, 0, 1, 0, 0]]


def test_a_typed_toml_world_is_doubted_like_any_map(load):
    text = 'map = ["S -1 -1", "-1 -1 +9"]\n'
    with pytest.raises(mk.ModelError, match="more than one way"):
        load("a.toml", text)
    world = load("a.toml", text + 'numbers = "rewards"\nexits = [[1, 2]]\nstep_reward = -1')
    assert mk.solve(world).start_value == pytest.approx(-1 - 0.99 + 0.99**2 * 9)


def test_a_legend_adds_to_a_toml_worlds_own(load):
    world = load("a.toml", 'map = "S m n G"\nlegend = "m=-2,n=-3"', legend="n=wall")
    assert (world.rewards.tolist(), world.walls.tolist()) == ([[0, -2, 0, 1]], [[0, 0, 1, 0]])


def assert_survives_toml(world):
    loaded = toml_world.loads(toml_world.dumps(world))
    for name in ("rewards", "walls", "terminals", "plain"):
        assert np.array_equal(getattr(loaded, name), getattr(world, name))
    names = "start teleports slip moves reward_on step_reward bump_reward minimize discount"
    for name in names.split():
        assert getattr(loaded, name) == getattr(world, name)


def test_moving_ai_moves_cost_their_length(load):
    world = load("a.map", OCTILE.replace(".T@.", "...W"), goal=(0, 3), start=(2, 0))
    assert (world.moves, world.discount, world.reward_on) == (8, 1, "leave")
    assert mk.solve(world).start_value == pytest.approx(-1 - 2 * math.sqrt(2))
    costs = load("a.map", OCTILE, goal=[(0, 3), (0, 1)], start=(2, 0), moves=4, minimize=True)
    assert mk.solve(costs).start_value == pytest.approx(3)
    with pytest.raises(mk.ModelError, match=r"\(1, 1\) is a wall.* nearest free one is \(0, 1\)"):
        load("a.map", OCTILE, goal=(1, 1))


@pytest.mark.parametrize(
    ("extra", "free"),
    [
        ("free_thresh: 0.196", [0, 0, 0, 1]),
        ("free_thresh: 0.25", [0, 0, 0, 1]),
        ("free_thresh: 0.62", [0, 1, 0, 1]),
        ("free_thresh: 0.25\nnegate: 1", [1, 0, 0, 0]),
        ("free_thresh: 0.25\nmode: raw", [1, 0, 0, 0]),
    ],
)
def test_ros_thresholds(load, tmp_path, extra, free):
    Image.fromarray(np.array([[0, 100, 205, 254]], np.uint8)).save(tmp_path / "m.pgm")
    text = f"image: /home/robot/m.pgm\norigin: [0, 0, 0]\noccupied_thresh: 0.65\n{extra}"
    assert (~load("m.yaml", text, goal=(0, free.index(1))).walls).tolist() == [free]


def test_a_ros_image_alone_keeps_its_unknown_cells_as_walls(tmp_path):
    for greys, walls in ([0, 205, 254], [1, 1, 0]), ([0, 205, 255], [1, 0, 0]):
        Image.fromarray(np.array([greys], np.uint8)).save(tmp_path / "m.pgm")
        assert mk.load(tmp_path / "m.pgm", goal=(0, 2)).walls.tolist() == [walls]


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I;16"])
def test_images_are_dark_where_walls_are(tmp_path, mode):
    greys = np.where(WALLS, 0, 255).astype(np.uint8)
    if mode == "I;16":
        image = Image.fromarray(np.where(WALLS, 3000, 60000).astype(np.uint16))
    else:
        image = Image.fromarray(greys).convert(mode)
    image.save(tmp_path / "a.png")
    world = mk.load(tmp_path / "a.png", goal=(0, 3))
    assert (world.walls.tolist(), world.moves, world.discount) == (WALLS, 4, 1)
