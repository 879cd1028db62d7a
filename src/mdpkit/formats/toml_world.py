"""A grid world in TOML: `map`, the settings, and a legend for other cells."""

import json
import re
import tomllib
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

import numpy as np

from ..kernels.arrays import Ints
from ..model import GridWorld, ModelError
from ..model.errors import suggestion
from ..model.grid.legend import Symbol, read_entries
from .settings import DEFAULT_DISCOUNT, FOR_GRIDS, FOR_MAPS, accept, with_saved_start

MAX_BYTES = 64 << 20

_KEYS = ("map", *FOR_MAPS)
_NOTES = ("name", "title", "description")  # for people to read
_LETTERS = "ABCDEIJKLMNOPQRTUVWXYZ"  # F, G, H and S have meanings already


def loads(text: str, **settings: Any) -> GridWorld:
    """The world that this text describes. `settings` take the place of those in the text."""
    accept(settings, FOR_MAPS, "a grid world")
    fields = _read_fields(text)
    chosen = {"discount": DEFAULT_DISCOUNT, **fields, **settings}
    chosen["legend"] = read_entries(fields.get("legend")) | read_entries(settings.get("legend"))
    if _is_saved(fields):
        chosen.setdefault("numbers", "exits")
    drawing, start = chosen.pop("map"), chosen.get("start")
    if not (isinstance(start, list) and start and all(isinstance(each, list) for each in start)):
        return GridWorld.from_text(drawing, **chosen)
    del chosen["start"]
    if not all(len(each) == 3 and {*map(type, each)} <= {int, float} for each in start):
        raise ModelError("start must be [row, column], or a list of [row, column, probability].")
    probabilities = {(row, column): probability for row, column, probability in start}
    return with_saved_start(GridWorld.from_text(drawing, **chosen), probabilities)


def _is_saved(fields: dict[str, Any]) -> bool:
    """`dumps` states every setting and signs each exit, however little floor there is round it."""
    return {*FOR_GRIDS} - {"start"} <= fields.keys() and not re.search(r"(?<!\S)\d", fields["map"])


def _read_fields(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise ModelError(f"This is not valid TOML: {error}.") from None
    fields = {key.strip().lower().replace("-", "_"): value for key, value in document.items()}
    for key in fields:
        if key not in (*_KEYS, *_NOTES):
            raise ModelError(f"A world has no setting {key!r}. {suggestion(key, _KEYS)}")
    legend, drawing = fields.get("legend", {}), fields.get("map")
    if not isinstance(legend, dict | str):
        raise ModelError("legend must be a table, with lines such as A = { reward = 5 }.")
    for key in read_entries(legend).keys() & _KEYS:
        raise ModelError(f"{key} is below [legend], which makes it part of that. Move it above.")
    if isinstance(drawing, list) and all(isinstance(line, str) for line in drawing):
        drawing = "\n".join(drawing)
    if not isinstance(drawing, str):
        raise ModelError('A world needs a map: write map = """, then its rows, then """.')
    if not isinstance(fields.get("minimize", False), bool):
        raise ModelError(f"minimize must be true or false, not {fields['minimize']!r}.")
    for name in ("reward_on", "numbers"):
        if isinstance(word := fields.get(name), str):
            fields[name] = word.strip().lower()
    return {key: value for key, value in fields.items() if key in _KEYS} | {"map": drawing}


def dumps(world: GridWorld) -> str:
    """Text that `loads` turns into exactly this world."""
    symbols, cells = _symbols(world)
    legend: dict[str, Symbol] = {}
    spare = chain(_LETTERS, (f"{letter}{at}" for at in count(2) for letter in _LETTERS))
    walls = [symbol for symbol in symbols if symbol.wall]
    if len(walls) == 1 and walls[0].reward:
        legend["#"] = walls[0]
    tokens = np.array([_token(symbol, legend, spare) for symbol in symbols])[cells]
    settings = {name: getattr(world, name) for name in FOR_GRIDS}
    start = settings.pop("start")
    if isinstance(start, dict):
        settings["start"] = [[*cell, probability] for cell, probability in start.items()]
    elif start is not None and tokens[start] == ".":
        tokens[start] = "S"
    elif start is not None:
        settings["start"] = start
    lines = [f"{name} = {_toml(value)}" for name, value in settings.items()]
    aligned = np.strings.rjust(tokens, np.strings.str_len(tokens).max(axis=0))
    lines += ["", 'map = """', *map(" ".join, aligned.tolist()), '"""']
    if legend:
        lines += ["", "[legend]", *(_legend_line(*entry) for entry in legend.items())]
    return "\n".join(lines) + "\n"


def _symbols(world: GridWorld) -> tuple[list[Symbol], Ints]:
    """The different kinds of cell, and which of them each cell is."""
    rewards, paying = np.unique(world.rewards.ravel(), return_inverse=True)
    kinds = paying * 8 + (world.plain * 4 + world.terminals * 2 + world.walls).ravel()
    kinds[world.board.teleports] += 8 * len(rewards) * (world.board.arrivals + 1)
    _, examples, cells = np.unique(kinds, return_index=True, return_inverse=True)
    teleports = world.teleports
    symbols = [
        Symbol(
            reward=None if world.plain[cell] else float(world.rewards[cell]),
            exit=bool(world.terminals[cell]),
            wall=bool(world.walls[cell]),
            teleport=teleports.get(cell),
        )
        for cell in map(world.states.__getitem__, examples.tolist())
    ]
    return symbols, cells.reshape(world.shape)


def _token(symbol: Symbol, legend: dict[str, Symbol], spare: Iterator[str]) -> str:
    """A token for this kind of cell, which is added to `legend` if it needs explaining."""
    if symbol == Symbol():
        return "."
    if symbol.exit:
        return f"{symbol.reward:+}".removesuffix(".0")
    if symbol == legend.get("#", Symbol(0.0, wall=True)):
        return "#"
    token = next(spare)
    legend[token] = symbol
    return token


def _legend_line(token: str, symbol: Symbol) -> str:
    fields = (
        f"{name} = {_toml(value)}"
        for name, value in symbol._asdict().items()
        if value is not None and value is not False
    )
    return f"{_toml(token)} = {{ {', '.join(fields)} }}"


def _toml(value: object) -> str:
    return json.dumps(value)  # TOML writes finite numbers, booleans, text and lists as JSON does
