"""A grid world as the front end edits it, and the way back. `static/world.js` is the other end."""

from typing import Any

import numpy as np

from ..kernels.arrays import Choices, Ints
from ..kernels.grid.moves import MOVES
from ..model import GridWorld, ModelError
from ..model.grid.slips import PARTS, commonest
from ..model.inputs import whole
from .history import Message

MOST_CELLS = 1024 * 1024
LONGEST_SIDE = 4096

# A cell's kind. A plain cell pays the step reward.
PLAIN, WALL, EXIT, PAYING = range(4)
_SETTINGS = ("discount", "moves", "reward_on", "step_reward", "bump_reward", "minimize")
_SLIPS = ("slip", "slip_back", "slip_stay")  # the parts of the slip of a cell that is not ice


def describe_world(world: GridWorld) -> Message:
    kinds = np.select([world.walls, world.terminals, world.plain], [WALL, EXIT, PLAIN], PAYING)
    start, size = world.start_distribution, len(world.states)
    features, usual = world.features, commonest(world.features.slips)
    is_usual = (features.slips == usual).all(axis=-1, keepdims=True)
    settings = {name: getattr(world, name) for name in (*_SETTINGS, "must_end")}
    return {
        "size": size,
        "settings": settings | dict(zip(_SLIPS, usual.tolist(), strict=True)),
        # All eight, since the page may switch to them.
        "actions": [move.name for move in MOVES],
        "directions": [*range(len(MOVES))],
        "height": world.shape[0],
        "width": world.shape[1],
        "kinds": kinds.astype(np.uint8),
        "rewards": np.where((kinds == EXIT) | (kinds == PAYING), world.rewards, 0.0),
        "starts": [] if start is None else [*zip(*(it.tolist() for it in start), strict=True)],
        "teleports": _layer(world.layout.teleports.T, size),
        "portals": _layer(features.portals, size),
        "oneWay": _layer(features.one_way, size),
        "ice": None if is_usual.all() else np.where(is_usual, np.nan, features.slips),
        "wind": np.ascontiguousarray(world.wind) if features.wind.any() else None,
    }


def read_world(described: Message) -> GridWorld:
    """The reverse of `describe_world`."""
    shape = whole("The height", described["height"], 1), whole("The width", described["width"], 1)
    check_size(*shape)
    kinds, settings = np.reshape(described["kinds"], shape), described["settings"]
    slips, wind = [settings[name] for name in _SLIPS], described["wind"]
    if described["ice"] is not None:
        ice = np.reshape(described["ice"], (*shape, len(PARTS)))
        slips = [*np.moveaxis(np.where(np.isnan(ice), slips, ice), -1, 0)]
    world = GridWorld(
        np.reshape(described["rewards"], shape),
        plain=kinds == PLAIN,
        walls=kinds == WALL,
        terminals=kinds == EXIT,
        start=dict(described["starts"]) or None,
        teleports=_marked(described["teleports"]),
        portals=_marked(described["portals"]),
        one_way={cell: MOVES[way].name for cell, way in _marked(described["oneWay"]).items()},
        slip=dict(zip(PARTS, slips, strict=True)),
        wind=None if wind is None else np.reshape(wind, (*shape, 2)),
        **{name: settings[name] for name in _SETTINGS},
    )
    return world.replace(must_end=settings["must_end"])


def check_size(height: int, width: int) -> None:
    if height * width > MOST_CELLS or max(height, width) > LONGEST_SIDE:
        raise ModelError(
            f"This world is {height:,} x {width:,}, and the explorer takes up to {MOST_CELLS:,} "
            f"cells and {LONGEST_SIDE:,} a side. Make it smaller, or use mdpkit solve --plot."
        )


def _layer(marks: Ints, size: int) -> Choices | None:
    """From cells above their marks, to each cell's mark or -1. None if no cell has one."""
    if not marks.size:
        return None
    layer = np.full(size, -1, np.int32)
    layer[marks[0]] = marks[1]
    return layer


def _marked(layer: Any) -> dict[int, int]:
    cells = np.flatnonzero(np.greater_equal([] if layer is None else layer, 0))
    return {cell: int(layer[cell]) for cell in cells.tolist()}
