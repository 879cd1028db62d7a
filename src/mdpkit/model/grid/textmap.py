"""Read a grid drawn in characters."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Floats, Mask
from ..errors import ModelError, suggestion
from ..inputs import number

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3,}")
_MINUS = "\N{MINUS SIGN}"


class Symbol(NamedTuple):
    """What a token in a map stands for."""

    reward: float | None = None  # None for the step reward, or for 0 at an exit
    exit: bool = False
    wall: bool = False
    start: bool = False
    teleport: Any = None  # a (row, column), or the token of the cell that it leads to


_STANDARD = {
    ".": Symbol(),
    "F": Symbol(),
    "#": Symbol(wall=True),
    "S": Symbol(start=True),
    "G": Symbol(1.0, exit=True),
    "H": Symbol(0.0, exit=True),
}


class Drawing(NamedTuple):
    rewards: Floats  # 0 on plain cells
    plain: Mask  # the cells that pay the step reward
    walls: Mask
    exits: Mask
    starts: Mask
    teleports: dict[int, Any]


def read_map(lines: Iterable[str], legend: Mapping[str, Any]) -> Drawing:
    symbols = {str(token): _read_symbol(token, entry) for token, entry in legend.items()}
    trimmed = ((at, line.lstrip("\ufeff").strip()) for at, line in enumerate(lines, 1))
    rows = _split_cells({at: line for at, line in trimmed if line}, symbols)
    codes: dict[str, int] = {}
    table: list[Symbol] = []
    grid: list[Any] = []
    for at, tokens in rows.items():
        for token in dict.fromkeys(tokens):
            if token not in codes:
                codes[token] = len(table)
                try:
                    table.append(symbols.get(token) or _standard_symbol(token))
                except ModelError as error:
                    column = tokens.index(token) + 1
                    raise ModelError(f"Line {at}, column {column}: {error}") from None
        if grid and len(tokens) != len(grid[0]):
            raise ModelError(
                f"Line {at} has {len(tokens)} cells, but line {min(rows)} has {len(grid[0])}. "
                "Give every row as many cells, with spaces between all of them or none."
            )
        grid.append(np.fromiter(map(codes.__getitem__, tokens), np.int32, len(tokens)))
    return _drawing(np.array(grid), table, codes)


def is_title(line: str, symbols: Mapping[str, Symbol]) -> bool:
    """Whether a line is mostly words, and not cells with a slip of the pen among them."""
    words = [word for word in _WORD.findall(line) if word not in symbols]
    strange = [it for it in "".join(words) if it not in symbols and it.upper() not in _STANDARD]
    return len(set(strange)) > 1 and 3 * len(strange) >= len("".join(line.split()).strip("#=-*"))


def _split_cells(lines: dict[int, str], symbols: Mapping[str, Symbol]) -> dict[int, Sequence[str]]:
    """The tokens of each line of the map, below any title."""
    if not lines:
        raise ModelError("The map is empty. Draw it with . for floor, # for walls, S and G.")
    last = lines[max(lines)]
    for at, line in [*lines.items()][:-1]:
        if not is_title(line, symbols) or _looks_like_a_row(line, last, symbols):
            break
        del lines[at]
    spaced = [len(line.split(maxsplit=1)) > 1 for line in lines.values()]
    if all(spaced) or any(_is_long_token(line, symbols) for line in lines.values()):
        return {at: line.split() for at, line in lines.items()}
    drawn = "\n".join(lines.values())
    if len({*map(len, lines.values())}) == 1 and not re.search("[.Ff]", drawn):
        return {at: line.replace(" ", ".") for at, line in lines.items()}  # a maze's corridors
    joined: dict[int, Sequence[str]] = {at: "".join(line.split()) for at, line in lines.items()}
    if any(spaced) and (len({*map(len, joined.values())}) > 1 or re.search(r"\d\S", drawn)):
        return {at: line.split() for at, line in lines.items()}
    return joined  # any spaces are stray ones


def _looks_like_a_row(line: str, row: str, symbols: Mapping[str, Symbol]) -> bool:
    """Whether a line has as many cells as `row`, and among them something other than words."""
    split = str.split if len(row.split(maxsplit=1)) > 1 else list
    cells = split(line)
    known = any(cell in _STANDARD or cell in symbols for cell in cells)
    return len(cells) == len(split(row)) and (known or (split is list and line.isupper()))


def _is_long_token(line: str, symbols: Mapping[str, Symbol]) -> bool:
    """Whether a line with no spaces must be a single cell, as in a map one column wide."""
    return len(line) > 1 and (
        line in symbols or (line[0] in f"+-{_MINUS}" and _as_number(line) is not None)
    )


def _as_number(token: str) -> float | None:
    token = token.replace(_MINUS, "-")
    return float(token.replace(",", ".")) if _NUMBER.fullmatch(token) else None


def _standard_symbol(token: str) -> Symbol:
    if token.upper() in _STANDARD:
        return _STANDARD[token.upper()]
    reward = _as_number(token)
    if re.fullmatch(r"\D?[1-9]\d{0,2},\d{3}", token):
        raise ModelError(
            f"the comma in {token!r} may mark thousands or decimals. "
            "Leave it out, or write a point."
        )
    if reward is None or not math.isfinite(reward):
        raise ModelError(
            f"{token[:40]!r} is not a cell. Use . for floor, # for a wall, S for the "
            "start, G or a number for an exit, or explain it in a legend."
        )
    return Symbol(reward, exit=True)


def _read_symbol(token: str, entry: Any) -> Symbol:
    name = f"Legend entry {token!r}"
    if not isinstance(entry, Mapping):
        return Symbol(number(name, entry))
    for key, value in entry.items():
        if key not in Symbol._fields:
            raise ModelError(f"{name} has no setting {key!r}. {suggestion(key, Symbol._fields)}")
        if key in ("exit", "wall", "start") and not isinstance(value, bool):
            raise ModelError(f"{name}: {key} must be true or false, not {value!r}.")
    symbol = Symbol(**entry)
    if symbol.reward is None:
        return symbol
    return symbol._replace(reward=number(f"{name}: the reward", symbol.reward))


def _drawing(grid: Any, table: list[Symbol], codes: Mapping[str, int]) -> Drawing:
    teleports: dict[int, Any] = {}
    for token, code in codes.items():
        arrival = table[code].teleport
        if isinstance(arrival, str):
            found = np.flatnonzero(grid == codes.get(arrival, -1))
            if len(found) != 1:
                raise ModelError(
                    f"Legend entry {token!r} teleports to {arrival!r}, which must be on the map "
                    f"once, not {len(found)} times."
                )
            arrival = int(found[0])
        if arrival is not None:
            teleports |= dict.fromkeys(np.flatnonzero(grid == code).tolist(), arrival)
    kinds = [
        (it.reward is None and not (it.exit or it.wall), it.wall, it.exit, it.start) for it in table
    ]
    plain, walls, exits, starts = np.array(kinds).T.take(grid, axis=1)
    rewards = np.array([symbol.reward or 0.0 for symbol in table]).take(grid)
    return Drawing(rewards, plain, walls, exits, starts, teleports)
