"""Read a drawn map. `GridWorld.from_text`, and so every file of a map, comes through here."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Choices, Floats, Mask
from ..errors import ModelError
from ..inputs import whole
from ..labels import Cells
from . import doubts
from .doubts import Tokens
from .inputs import read_dict, read_mask
from .legend import FLOOR, STAND_INS, Symbol, Symbols, explain_marks, read_entries, read_symbols
from .readings import Reading, UnclearMapError, refusal
from .slips import read_slips, stated
from .terrain import read_wind
from .textmap import Rows, split_map, tidy_cells

Source = str | list[list[str]]

MAP_SETTINGS = ("legend", "numbers", "exits", "skip_lines", "skip_notes")

_FILE_NAME = re.compile(r".*\w\.(txt|csv|tsv|xlsx|toml|map)")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")
_DAMAGED = re.compile(
    r"^[^A-Za-z].*\d|^#\w|\d[.,]\d|.{20}"
)  # a bad number, an error cell, or prose
_MOST_UNKNOWN = 12  # more kinds of token than this are not worth offering a legend for


class Drawing(NamedTuple):
    rewards: Floats  # 0 on plain cells
    plain: Mask  # the cells that pay the step reward
    walls: Mask
    exits: Mask
    starts: Mask
    teleports: dict[int, Any]
    portals: dict[int, Any]
    one_way: dict[int, Any]
    tokens: Choices  # each cell's place among the `symbols`
    symbols: list[Symbol]

    def terrain(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """What it draws, joined with the same settings as given for the whole world."""
        joined = {
            name: getattr(self, name) | read_dict(name, settings.get(name))
            for name in ("teleports", "portals", "one_way")
        }
        if any(symbol.slip for symbol in self.symbols):
            slips = read_slips(settings.get("slip", 0.0), self.walls.shape)
            joined["slip"] = stated(self._overlaid("slip", slips))
        if any(symbol.wind for symbol in self.symbols):
            wind = read_wind(settings.get("wind"), self.walls.shape)
            joined["wind"] = self._overlaid("wind", wind)
        return joined

    def _overlaid(self, field: str, elsewhere: NDArray[Any]) -> Floats:
        nothing = [np.nan] * elsewhere.shape[-1]
        own = np.array([getattr(it, field) or nothing for it in self.symbols])[self.tokens]
        return np.where(np.isnan(own), elsewhere, own)


def read_map(source: Source, legend: Any, numbers: Any, exits: Any, skip_lines: Any) -> Drawing:
    """The other arguments are those of `GridWorld.from_text`."""
    if numbers not in (None, "exits", "rewards"):
        raise ModelError(f'numbers must be "exits" or "rewards", not {reprlib.repr(numbers)}.')
    skipped = None if skip_lines is None else whole("skip_lines", skip_lines)
    chosen = Reading("", read_entries(legend), numbers, skip_lines=skipped)
    read = partial(_read, source, exits)
    try:
        return read(chosen)
    except UnclearMapError as doubt:
        raise refusal(doubt, chosen, read) from None


def _read(source: Source, exits: Any, reading: Reading) -> Drawing:
    symbols, skipped = read_symbols(reading.legend), reading.skip_lines
    if isinstance(source, str):
        rows = split_map(source, symbols, skipped)
    else:
        rows = tidy_cells(dict([*enumerate(source, 1)][skipped:]), symbols)
    grid, names = _number_tokens(rows)
    tokens = Tokens(grid, names, explain_marks(dict.fromkeys(names), symbols))
    _refuse_unknown(tokens, rows)
    if exits is None:
        _refuse_lone_stand_in(tokens, symbols)
    table = _explain_numbers(tokens, reading.numbers) | dict(tokens.marks)
    drawing = _drawing(grid, {name: table[name] for name in names})
    if exits is None:
        return drawing
    listed = read_mask(Cells(*grid.shape), "exits", exits)
    return drawing._replace(plain=drawing.plain & ~listed, exits=drawing.exits | listed)


def read_source(given: Any, explained: bool) -> Source:
    """A map's text, from itself or its lines, or its rows of tokens such as FrozenLake's `desc`."""
    if not isinstance(given, Iterable) or (isinstance(given, str) and _FILE_NAME.fullmatch(given)):
        raise ModelError(f"from_text takes a map itself, not {given!r}. For a file, use load.")
    if isinstance(given, str):
        return given
    rows = list(np.asarray(given) if hasattr(given, "__array__") else given)
    if all(isinstance(row, str) for row in rows):
        return "\n".join(row.rstrip("\r\n") for row in rows)
    cells = np.array(rows, object)
    if (
        cells.ndim != 2
        or cells.size == 0
        or any(np.iterable(it) and not _is_text(it) for it in cells.flat)
    ):
        raise ModelError("Give a map as text, as lines, or as rows with equally many tokens.")
    if not explained and not any(map(_is_text, cells.flat)):
        raise ModelError(
            "These are only numbers. For rewards, use GridWorld(rewards). For codes, add a legend, "
            'such as legend="0=floor,1=wall,2=start,3=goal".'
        )
    return list(cells.astype(str).tolist())


def _is_text(cell: object) -> bool:
    return isinstance(cell, str | bytes)


def _number_tokens(rows: Rows) -> tuple[Any, list[str]]:
    """The distinct tokens, after a grid of their numbers."""
    if not rows:
        raise ModelError("The map has no rows below the lines that are skipped.")
    codes: dict[str, int] = {}
    first = min(rows)
    width, grid = len(rows[first]), []
    for at, row in rows.items():
        if len(row) != width:
            raise ModelError(
                f"Line {at} has {len(row)} cells, but line {first} has {width}. "
                "Give every row as many cells, with spaces between all of them or none. "
                "To pass over N lines above the map, add --skip-lines N (skip_lines=N in Python)."
            )
        for token in dict.fromkeys(row):
            codes.setdefault(token, len(codes))
        grid.append(np.fromiter(map(codes.__getitem__, row), np.int32, width))
    return np.array(grid), list(codes)


def _refuse_unknown(tokens: Tokens, rows: Rows) -> None:
    def place(name: str) -> str:
        row, column = np.argwhere(tokens.where([name]))[0]
        return f"Line {[*rows][row]}, column {column + 1}"

    for name in filter(_THOUSANDS.fullmatch, tokens.numbers):
        raise ModelError(
            f"{place(name)}: the comma in {name!r} may mark thousands or decimals. "
            "Leave it out, or write a point."
        )
    unknown = [it for it in tokens.names if it not in tokens.marks and it not in tokens.numbers]
    if unknown:
        problem = (
            f"{place(unknown[0])}: {unknown[0][:40]!r} is not a cell. Use . for floor, # for a "
            "wall, S for the start, G or a number for an exit, or explain it in a legend."
        )
        if len(unknown) > _MOST_UNKNOWN or any(map(_DAMAGED.search, unknown)):
            raise ModelError(problem)
        likely = doubts.likely_legend(tokens, unknown)
        readings = [Reading("For example", likely)]
        strange = tokens.where(unknown)
        if strange[0].mean() > 0.5 and not strange[1:].any():
            readings.append(Reading("Or, if that line is a heading", skip_lines=min(rows)))
        raise UnclearMapError(
            f"{problem} A token may mean floor, wall, start, goal, hole or a reward.", readings
        )


def _refuse_lone_stand_in(tokens: Tokens, symbols: Symbols) -> None:
    if not (tokens.numbers or tokens.marked("exit")):
        for name in tokens.marked("wall"):
            if name.upper() in STAND_INS and name not in symbols and tokens.counts[name] == 1:
                raise UnclearMapError(
                    f"The map has no exit, so its {name!r} may be one. Say which.",
                    [Reading(f"It is a {it}", {name: it}) for it in ("goal", "wall")],
                )


def _explain_numbers(tokens: Tokens, numbers: str | None) -> dict[str, Symbol]:
    if numbers is None and doubts.rows_are_numbered(tokens):
        raise UnclearMapError(
            "The numbers at the side may number the rows. If so, remove them.",
            [Reading("They are exits", numbers="exits")],
        )
    if numbers is None and tokens.numbers and not doubts.numbers_are_exits(tokens):
        if doubts.zero_is_floor(tokens):
            return dict.fromkeys(tokens.numbers, FLOOR)
        raise UnclearMapError(
            "The numbers in this map can be read in more than one way. Say which.",
            doubts.readings_of_numbers(tokens),
        )
    return {name: Symbol(paid, exit=numbers != "rewards") for name, paid in tokens.numbers.items()}


def _drawing(grid: Any, table: Mapping[str, Symbol]) -> Drawing:
    """`table` has the tokens in the order of their numbers in `grid`."""
    teleports = _by_cell(grid, _arrivals(grid, table, "teleport"))
    portals = _by_cell(grid, _arrivals(grid, table, "portal"))
    one_way = _by_cell(grid, [symbol.one_way for symbol in table.values()])
    kinds = [
        (it.reward is None and not (it.exit or it.wall), it.wall, it.exit, it.start)
        for it in table.values()
    ]
    plain, walls, exits, starts = np.array(kinds).T.take(grid, axis=1)
    rewards = np.array([symbol.reward or 0.0 for symbol in table.values()]).take(grid)
    return Drawing(
        rewards, plain, walls, exits, starts, teleports, portals, one_way, grid, [*table.values()]
    )


def _arrivals(grid: Any, table: Mapping[str, Symbol], field: str) -> list[Any]:
    """Where each token leads as a teleport or as a portal, or None."""
    codes = {token: code for code, token in enumerate(table)}
    arrivals = []
    for token, symbol in table.items():
        arrival = getattr(symbol, field)
        if isinstance(arrival, str):
            found = np.flatnonzero(grid == codes.get(arrival, -1))
            if len(found) != 1:
                leads = "teleports" if field == "teleport" else "is a portal"
                raise ModelError(
                    f"Legend entry {token!r} {leads} to {arrival!r}, which must be on the map "
                    f"once, not {len(found)} times."
                )
            arrival = int(found[0])
        arrivals.append(arrival)
    return arrivals


def _by_cell(grid: Any, by_token: list[Any]) -> dict[int, Any]:
    """The entry of each cell whose token has one."""
    has_one = [entry is not None for entry in by_token]
    cells = np.flatnonzero(np.take(has_one, grid)).tolist() if any(has_one) else []
    return {cell: by_token[grid.item(cell)] for cell in cells}
