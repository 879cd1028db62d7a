"""What the tokens of a map stand for: the standard marks, numbers, and a legend's entries."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ...kernels.grid.moves import MOVES
from ..errors import ModelError, suggestion
from ..inputs import number
from .slips import read_slips
from .terrain import read_way, read_wind

BLANK = ""  # the token of an empty cell, or of a space in a maze

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_DASHES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
# A token may itself be a comma or an equals sign.
_ENTRY = re.compile(r"\s*(.+?)\s*=([^,=]*)(?:,|$)")


class Symbol(NamedTuple):
    """What a token in a map stands for."""

    reward: float | None = None  # None for the step reward, or for 0 at an exit
    exit: bool = False
    wall: bool = False
    start: bool = False
    teleport: Any = None  # a (row, column), or the token of the cell that it leads to
    portal: Any = None  # likewise
    one_way: str | None = None
    slip: tuple[float, ...] | None = None  # its parts, in place of the world's
    wind: tuple[int, ...] | None = None  # likewise


Symbols = Mapping[str, Symbol]

FLOOR, WALL = Symbol(), Symbol(wall=True)
MEANINGS = {
    "floor": FLOOR,
    "wall": WALL,
    "start": Symbol(start=True),
    "goal": Symbol(1.0, exit=True),
    "hole": Symbol(0.0, exit=True),
    "exit": Symbol(1.0, exit=True),
}
STANDARD = {
    mark: MEANINGS[meaning]
    for marks, meaning in {
        (BLANK, *".F_·□⬜"): "floor",
        (*"#█■⬛",): "wall",
        ("S",): "start",
        ("G",): "goal",
        ("H",): "hole",
    }.items()
    for mark in marks
}
# Each with an example of what follows it.
_TERRAIN = {"portal": "S", "teleport": "S", "one-way": "right", "wind": "up"}
_TERRAIN |= {"slip": "0.5", "back": "0.1", "stay": "0.1"}
# These have other uses too, so each counts only in a map with no other mark of its kind.
STAND_INS = {"X": WALL, "W": WALL, "O": FLOOR, "-": FLOOR}


def as_number(token: str) -> float | None:
    token = unicodedata.normalize("NFKC", token).translate(_DASHES)
    value = float(token.replace(",", ".")) if _NUMBER.fullmatch(token) else math.nan
    return value if math.isfinite(value) else None


def is_mark(token: str, symbols: Symbols) -> bool:
    """Whether a token may stand for a cell, other than as a number."""
    return token in symbols or token.upper() in STANDARD or token.upper() in STAND_INS


def read_entries(legend: Any) -> dict[str, Any]:
    """A legend as a dict, from a dict or from text such as "0=floor,1=wall"."""
    if isinstance(legend, str):
        text, pairs = legend.strip(), []
        while found := _ENTRY.match(text):
            pairs.append((found[1], found[2].strip()))
            text = text[found.end() :]
        if text or not pairs:
            raise ModelError(
                f'The legend {reprlib.repr(legend)} must be like "0=floor,1=wall,2=start,3=goal".'
            )
    elif legend is None or isinstance(legend, Mapping):
        pairs = list((legend or {}).items())
    else:
        raise ModelError(
            f'legend must be a dict, or text such as "0=floor,1=wall", not {reprlib.repr(legend)}.'
        )
    entries: dict[str, Any] = {}
    for key, entry in pairs:
        token = BLANK if key == "blank" else str(key).strip()
        if entries.setdefault(token, entry) is not entry and entries[token] != entry:
            raise ModelError(f"The legend gives {key!r} two meanings. Keep one.")
    return entries


def read_symbols(entries: Mapping[str, Any]) -> dict[str, Symbol]:
    return {token: _read_symbol(token, entry) for token, entry in entries.items()}


def explain_marks(tokens: Collection[str], symbols: Symbols) -> dict[str, Symbol]:
    """The symbol of each token that the legend or the standard marks explain."""
    codes = {_code(token): symbol for token, symbol in symbols.items()} | {None: None}
    marks = {
        token: symbol
        for token in tokens
        if (symbol := symbols.get(token) or codes.get(_code(token)) or STANDARD.get(token.upper()))
    }
    for kind in (FLOOR, WALL):
        found = [it for it in tokens if it not in marks and STAND_INS.get(it.upper()) == kind]
        drawn = kind in marks.values() or (kind == FLOOR and "0" in tokens)
        if len({*map(str.upper, found)}) == 1 and not drawn:
            marks |= dict.fromkeys(found, kind)
    return marks


def _code(token: str) -> float | None:
    """A legend's 1 explains 1.0 too, but not +1, which is written as a reward."""
    return None if token.startswith("+") else as_number(token)


def _read_symbol(token: str, entry: Any) -> Symbol:
    name = f"Legend entry {token!r}"
    if isinstance(entry, str):
        return _read_words(name, token, entry)
    if not isinstance(entry, Mapping):
        return Symbol(number(name, entry))
    for key, value in entry.items():
        if key not in Symbol._fields:
            raise ModelError(f"{name} has no setting {key!r}. {suggestion(key, Symbol._fields)}")
        if key in ("exit", "wall", "start") and not isinstance(value, bool):
            raise ModelError(f"{name}: {key} must be true or false, not {value!r}.")
    try:
        symbol = _with_terrain_read(Symbol(**entry))
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
    if symbol.reward is None:
        return symbol
    return symbol._replace(reward=number(f"{name}: the reward", symbol.reward))


def _with_terrain_read(symbol: Symbol) -> Symbol:
    way, slip, wind = symbol.one_way, symbol.slip, symbol.wind
    return symbol._replace(
        one_way=None if way is None else MOVES[read_way("one_way", way)].name,
        slip=None if slip is None else tuple(read_slips(slip).ravel().tolist()),
        wind=None if wind is None else tuple(read_wind(wind).ravel().tolist()),
    )


def _read_words(name: str, token: str, text: str) -> Symbol:
    """From a meaning, terrain, or both, as in "wind:up:2" and "-100 portal:S"."""
    words = re.sub(r"\s*:\s*", ":", text).split()
    terrain, others = {}, []
    for word in words:
        kind, _, detail = word.partition(":")
        if (kind := kind.lower().replace("_", "-")) not in _TERRAIN:
            others.append(word)
        elif not detail:
            raise ModelError(f"{name} needs more after {kind}, as in {kind}:{_TERRAIN[kind]}.")
        else:
            terrain[kind.replace("-", "_")] = detail
    if not terrain:
        return _read_meaning(name, token, text)
    parts = {"side": "slip", "back": "back", "stay": "stay"}
    if slips := [f"{part}={terrain.pop(word)}" for part, word in parts.items() if word in terrain]:
        terrain["slip"] = ",".join(slips)
    meaning = _read_meaning(name, token, " ".join(others) or "floor")
    return _read_symbol(token, meaning._asdict() | terrain)


def _read_meaning(name: str, token: str, text: str) -> Symbol:
    """From a word, a reward, or both, as in "wall", "-3" and "exit:10"."""
    word, colon, paid = (part.strip() for part in text.lower().partition(":"))
    if as_number(text.strip()) is not None:
        return Symbol(as_number(text.strip()))
    if word not in MEANINGS:
        raise ModelError(
            f"{name} cannot mean {text[:40]!r}. {suggestion(word, [*MEANINGS, *_TERRAIN])}"
        )
    reward = as_number(paid if colon else token if word == "exit" else "")
    if colon and reward is None:
        raise ModelError(f"{name} needs a number after its colon, as in {word}:-3.")
    return MEANINGS[word] if reward is None else MEANINGS[word]._replace(reward=reward)
