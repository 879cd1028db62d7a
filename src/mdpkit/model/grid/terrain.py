"""Wind, one-way cells, portals and teleports: read them, and put them on a board."""

import reprlib
from typing import Any, Protocol

import numpy as np

from ...kernels.arrays import Bytes, Choices, Floats, Ints, Mask, frozen
from ...kernels.grid.moves import DOWN, MOVES, RIGHT, TELEPORT, Board, Terrain, chart_cells
from ..errors import ModelError, suggestion
from ..inputs import held
from ..labels import Cells
from ..layout.features import Features
from .inputs import read_cell, read_dict
from .slips import branch_probabilities

_WAYS = {word: way for way, move in enumerate(MOVES) for word in (move.name, move.arrow)}
_STRONGEST = 10**9
_CALM: Choices = frozen(np.zeros((1, 1, 2), np.int32))
_NO_CELLS: Ints = frozen(np.empty((2, 0), np.int64))
_WIND_FORMS = (
    "Give a (down, right) pair for all cells, for each column, or for each cell, or text such as "
    '"up:2", or "up:0,1,2,0" with a strength for each column.'
)


class World(Protocol):
    states: Cells
    walls: Mask
    terminals: Mask
    rewards: Floats
    moves: int
    reward_on: str
    bump_reward: float


def read_way(name: str, given: Any) -> int:
    """The number of the move with this name or arrow."""
    way = _WAYS.get(given.strip().lower()) if isinstance(given, str) else None
    if way is None:
        names = [move.name for move in MOVES]
        raise ModelError(
            f"{name} needs a direction, not {reprlib.repr(given)}. {suggestion(given, names)}"
        )
    return way


def read_wind(given: Any, shape: tuple[int, int] = (1, 1)) -> Choices:
    """Pushes that broadcast to (rows, columns, 2). An axis along which they agree is cut to 1."""
    if given is None or given is _CALM:
        return _CALM
    wind = held("wind", _wind_from_text(given, shape) if isinstance(given, str) else given)
    if wind.size == 1 and not wind.any():
        return _CALM
    lengths = (1, 1, *wind.shape)[-3:]
    if not (
        0 < wind.ndim <= 3
        and lengths[2] == 2
        and all(length in (1, side) for length, side in zip(lengths, shape, strict=False))
    ):
        raise ModelError(
            f"wind has shape {wind.shape}, which does not fit {(*shape, 2)}. {_WIND_FORMS}"
        )
    for push in wind[~((wind == np.round(wind)) & (np.abs(wind) <= _STRONGEST))][:1]:
        raise ModelError(f"wind pushes by whole numbers of cells, up to a billion, not {push:g}.")
    wind = wind.reshape(lengths)
    wind = wind[:1] if (wind == wind[:1]).all() else wind
    wind = wind[:, :1] if (wind == wind[:, :1]).all() else wind
    return frozen(np.ascontiguousarray(wind, np.int32)) if wind.any() else _CALM


def _wind_from_text(text: str, shape: tuple[int, int]) -> Ints:
    """From a direction, and perhaps one strength, or one for each line that it blows along."""
    word, colon, listed = text.partition(":")
    if text.strip().lower() in ("0", "none"):
        return np.zeros(2, np.int64)
    move = MOVES[read_way("wind", word)]
    try:
        strengths = np.array([float(each) for each in listed.split(",")] if colon else [1])
    except ValueError:
        raise ModelError(f"wind cannot be {reprlib.repr(text)}. {_WIND_FORMS}") from None
    lines, count = ("columns", shape[1]) if move.down else ("rows", shape[0])
    if len(strengths) not in (1, count):
        raise ModelError(
            f"wind lists {len(strengths)} strengths for {count} {lines}. Give one, or one for each."
        )
    pushes: Ints = strengths[:, None] * (move.down, move.right)
    return pushes if move.down else pushes[:, None]


def wind_setting(wind: Choices) -> str | None:
    """A few words, or None if there is no wind."""
    rows, columns, _ = wind.shape
    if rows > 1 or columns > 1:
        return f"by {'column' if rows == 1 else 'row' if columns == 1 else 'cell'}"
    down, right = wind.ravel().tolist()
    parts = ("down" if down > 0 else "up", down), ("right" if right > 0 else "left", right)
    return " and ".join(f"{name}:{abs(push)}" for name, push in parts if push) or None


def read_jumps(world: World, kind: str, given: Any) -> Ints:
    """The cells of the teleports or portals, in order, above the cells that they lead to."""
    if given is None:
        return _NO_CELLS
    name, cells = f"{kind}s", world.states
    jumps = {
        read_cell(cells, name, cell): read_cell(cells, name, arrival)
        for cell, arrival in read_dict(name, given).items()
    }
    for cell, arrival in jumps.items():
        if world.walls.item(cell) or world.terminals.item(cell) or world.walls.item(arrival):
            raise ModelError(
                f"The {kind} from {cells[cell]} to {cells[arrival]} must start "
                "on the floor and must not end in a wall."
            )
    return _listed(jumps)


def read_one_way(world: World, given: Any) -> Ints:
    """The one-way cells, in order, above the moves that they point along."""
    if given is None:
        return _NO_CELLS
    ways = {
        read_cell(world.states, "one_way", cell): read_way(f"one_way at {cell}", way)
        for cell, way in read_dict("one_way", given).items()
    }
    for cell in filter(world.walls.item, ways):
        raise ModelError(f"Cell {world.states[cell]} is both a wall and one-way. Make it one.")
    return _listed(ways)


def _listed(by_cell: dict[int, int]) -> Ints:
    return frozen(np.array(sorted(by_cell.items()), np.int64).T.copy()) if by_cell else _NO_CELLS


def lay_out(world: World, features: Features, teleports: Ints) -> tuple[Board, Terrain | None]:
    """The world as kernels see it."""
    shape, probabilities = world.walls.shape, branch_probabilities(features.slips)
    kinds, ways = np.empty(shape, np.uint8), np.empty(shape, np.uint8)
    chart_cells(world.walls, world.terminals, world.moves, kinds, ways)
    if teleports.size:
        kinds.flat[teleports[0]] = TELEPORT
        for cell in np.intersect1d(teleports[0], features.portals[0]).tolist():
            raise ModelError(
                f"Cell {world.states[cell]} is both a teleport and a portal. Keep one."
            )
    if features.one_way.size:
        _close_ways(features.one_way, ways)
    board = Board(
        width=shape[1],
        moves=world.moves,
        probabilities=tuple(probabilities[0].tolist()),
        bump=world.bump_reward,
        on_enter=world.reward_on == "enter",
        rewards=world.rewards.ravel(),
        kinds=frozen(kinds.ravel()),
        ways=frozen(ways.ravel()),
        teleports=teleports[0],
        arrivals=teleports[1],
    )
    # Searches of a board assume that each step to a neighbour can be taken, and taken back.
    is_uniform = len(probabilities) == 1 and features.wind is _CALM
    if (
        is_uniform
        and any(board.probabilities[:4])
        and not (features.portals.size or features.one_way.size)
    ):
        return board, None
    wind, (portals, leading_to) = features.wind, features.portals
    pushes = np.array(np.broadcast_to(wind, (*shape, 2)) if wind.size > 2 else wind)
    arrivals = np.full(kinds.size if len(portals) else 1, -1)
    arrivals[portals] = leading_to
    return board, Terrain(probabilities, frozen(pushes.reshape(-1, 2)), frozen(arrivals))


def _close_ways(one_way: Ints, ways: Bytes) -> None:
    """Close each way into or out of a one-way cell that goes against it."""
    (height, width), (cells, pointing) = ways.shape, one_way
    for way, move in enumerate(MOVES):
        against = DOWN[pointing] * move.down + RIGHT[pointing] * move.right < 0
        rows, columns = np.divmod(cells[against], width)
        ways[rows, columns] &= 255 - (1 << way)
        rows, columns = rows - move.down, columns - move.right
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        ways[rows[inside], columns[inside]] &= 255 - (1 << way)
