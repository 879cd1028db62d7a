"""Maps in metres, a robot's size, and likeliest paths, against brute force."""

import csv
import math
from itertools import pairwise, product

import numpy as np
import pytest
from command_line import fact, run
from matplotlib.figure import Figure
from PIL import Image

import mdpkit as mk

SOLID = np.zeros((9, 14), bool)
SOLID[:5, 6] = True
HEADER = "image: room.pgm\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
# The centres of cells (2, 2) and (2, 11).
START, GOAL = (0.25, 5.25), (4.75, 5.25)


@pytest.fixture
def room(tmp_path):
    Image.fromarray(np.where(SOLID, 0, 254).astype(np.uint8)).save(tmp_path / "room.pgm")
    path = tmp_path / "room.yaml"
    path.write_text(HEADER + "resolution: 0.5\norigin: [-1.0, 2.0, 0.0]\n")
    return path


def gaps():
    """From each cell's centre to the nearest wall or edge, in metres."""
    walls = np.argwhere(np.pad(SOLID, 1, constant_values=True)) - 1
    nearest = [min(math.dist(cell, wall) for wall in walls) for cell in np.ndindex(SOLID.shape)]
    return 0.5 * (np.reshape(nearest, SOLID.shape) - 0.5)


def test_places_lengths_and_paths_are_in_metres(room):
    world = mk.load(room, metres=True, start=(0.01, 5.49), goal=GOAL)
    assert (world.start, np.argwhere(world.terminals).tolist()) == ((2, 2), [[2, 11]])
    solution = mk.solve(world)
    assert solution.start_value == pytest.approx(-0.5 * (3 + 9 + 3))
    points = solution.path(metres=True)
    assert (tuple(points[0]), tuple(points[-1])) == (START, GOAL)
    assert [math.dist(*pair) for pair in pairwise(points)] == [0.5] * 15
    assert len(solution.path((4.75, 4.25), metres=True)) == 3
    ax = mk.plot.paths(solution, Figure().add_subplot())
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_xlabel()) == ((-1, 6), (2, 6.5), "x (m)")
    assert np.allclose(ax.lines[0].get_xydata(), points)


def test_a_radius_closes_cells_and_a_cost_rises_near_walls(room):
    world = mk.load(room, metres=True, goal=GOAL, radius=0.6, wall_cost=3, clearance=1)
    assert np.array_equal(world.walls, gaps() < 0.6)
    floor = ~(world.walls | world.terminals)
    expected = -0.5 * (1 + 3 * np.clip(1 - (gaps() - 0.6), 0, 1))
    assert world.rewards[floor] == pytest.approx(expected[floor])


def test_the_command_saves_the_path(room, tmp_path):
    file = tmp_path / "path.csv"
    result = run(
        "solve --metres --start 0.25,5.25 --goal 4.75,5.25 --radius 0.6 --path", file, room
    )
    assert fact(result, "Start") == "(0.25, 5.25) m"
    rows = [*csv.DictReader(file.read_text().splitlines())]
    assert len(rows) == 1 + 4 + 9 + 4
    assert [*rows[-1].values()] == ["4.75", "5.25", "2", "11", ""]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"metres": True, "goal": (9, 3)}, "off the map, whose x is from -1 to 6 m"),
        (
            {"metres": True, "goal": (2.25, 6)},
            r"nearest free one is \(1.75, 6.25",
        ),
        ({"metres": True, "goal": (1.75, 5), "radius": 0.6}, "within the robot's radius"),
        ({"goal": (4.75, 5.25)}, "add --metres"),
        ({"goal": (2, 2), "radius": 9}, "fits nowhere"),
        ({"goal": (2, 2), "clearance": 1}, "Give a wall_cost too"),
    ],
)
def test_mistakes_are_named(room, settings, words):
    with pytest.raises(mk.ModelError, match=words):
        mk.load(room, **settings)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("origin: [0, 0, 0]", "resolution: 0.05"),
        ("resolution: 1", "origin: "),
        ("resolution: 1\norigin: [0, 0, 1.57]", "yaw of 1.57"),
    ],
)
def test_only_metres_need_to_know_where_the_map_lies(room, lines, words):
    room.write_text(HEADER + lines)
    assert mk.load(room, goal=(0, 0)).layout.frame is None
    with pytest.raises(mk.ModelError, match=words):
        mk.load(room, goal=(0.5, 0.5), metres=True)


@pytest.mark.parametrize("seed", range(8))
def test_no_episode_is_likelier_than_the_path(seed):
    moves = np.random.default_rng(seed).dirichlet([0.4] * 5, 4)
    table = {at: {0: [(p, to, 0) for to, p in enumerate(row)]} for at, row in enumerate(moves)}
    solution = mk.solve(mk.MDP.from_table(table | {4: {}}, discount=0.5, start=0))
    episodes = [[0, *between, 4] for n in range(4) for between in product(range(4), repeat=n)]
    assert solution.path() == max(episodes, key=lambda it: moves[it[:-1], it[1:]].prod())


def test_a_path_needs_a_start_and_an_end():
    solution = mk.solve(mk.GridWorld.from_text(". . .", discount=0.9))
    with pytest.raises(mk.ModelError, match="needs a start"):
        solution.path()
    with pytest.raises(mk.ModelError, match="never ends"):
        solution.path((0, 0))


def test_opencvs_first_line(room):
    plain = mk.load(room, goal=(2, 11))
    room.write_text(f"%YAML:1.0\n---\n{room.read_text()}")
    assert np.array_equal(mk.load(room, goal=(2, 11)).walls, plain.walls)
