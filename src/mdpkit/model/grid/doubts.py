"""Tell when a map's tokens do not speak for themselves, and work out the likely readings."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...kernels.arrays import Mask
from .legend import BLANK, FLOOR, MEANINGS, STAND_INS, Symbol, as_number
from .readings import Reading
from .sheetmap import is_count

# What other alphabets mostly mean by these. They are offered in messages, and never assumed.
_LIKELY = {
    token: meaning
    for meaning, tokens in {
        "floor": "O - FLOOR EMPTY FREE OPEN PATH FALSE",
        "start": "A P R @ START AGENT",
        "goal": "E T $ GOAL END EXIT FINISH TARGET",
        "hole": "L HOLE PIT TRAP LAVA",
    }.items()
    for token in tokens.split()
}


class Tokens:
    """A map's distinct tokens, where they stand, and which are marks with a known meaning."""

    def __init__(self, grid: Any, names: list[str], marks: Mapping[str, Symbol]) -> None:
        self.grid, self.names, self.marks = grid, names, marks
        values = ((name, as_number(name)) for name in names if name not in marks)
        self.numbers = {name: value for name, value in values if value is not None}

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(self.grid.ravel()).tolist(), strict=True))

    def marked(self, kind: str) -> list[str]:
        """The marks whose symbol has this field set."""
        return [name for name, symbol in self.marks.items() if getattr(symbol, kind)]

    @property
    def has_goal(self) -> bool:
        return any(symbol.exit and symbol.reward for symbol in self.marks.values())

    def where(self, names: list[str]) -> Mask:
        chosen = set(names)
        listed: Mask = np.array([name in chosen for name in self.names]).take(self.grid)
        return listed

    def cells(self, names: list[str]) -> list[tuple[int, int]]:
        return [(row, column) for row, column in np.argwhere(self.where(names)).tolist()]


def numbers_are_exits(tokens: Tokens) -> bool:
    """Whether the map plainly keeps to the standard alphabet, in which a number is an exit."""
    counts, numbers = tokens.counts, tokens.numbers
    unsigned = [name for name in numbers if name[0].isdigit()]
    if "1" in numbers and counts["1"] > 1 and tokens.has_goal and not tokens.marked("wall"):
        return False  # the ones may be the walls
    floor = sum(
        counts[name]
        for name, it in tokens.marks.items()
        if name != BLANK and not (it.wall or it.exit or it.start)
    )
    if floor:
        return sum(map(counts.__getitem__, unsigned)) <= 2 * floor + 2 or _exits_are_open(tokens)
    if tokens.marks.keys() <= {BLANK}:
        return False
    if tokens.marks.get(BLANK) == FLOOR and counts[BLANK] >= sum(map(counts.__getitem__, numbers)):
        return True
    return all(numbers[name] for name in unsigned) and _exits_are_open(tokens)


def rows_are_numbered(tokens: Tokens) -> bool:
    """Whether the first or last column counts from 0 or 1, up or down, beside a drawing."""
    sides = ([tokens.names[at] for at in side] for side in tokens.grid[:, [0, -1]].T.tolist())
    counting = (side for side in sides if is_count(side) or is_count(side[::-1]))
    is_drawing = len(tokens.grid) > 2 and bool(tokens.marks.keys() - {BLANK})
    return is_drawing and any(tokens.numbers.keys() >= {*side} for side in counting)


def zero_is_floor(tokens: Tokens) -> bool:
    """Whether 0 is the only number in a map with a goal, and as an exit would shut others off."""
    only_zero = not any(tokens.numbers.values()) and FLOOR not in tokens.marks.values()
    return only_zero and tokens.has_goal and not _exits_are_open(tokens)


def _exits_are_open(tokens: Tokens) -> bool:
    """Whether, with every number an exit, each exit is beside a cell that a move can start in."""
    exits = tokens.where([*tokens.numbers, *tokens.marked("exit")])
    free = np.pad(~exits & ~tokens.where(tokens.marked("wall")), 1)
    beside = free[:-2, 1:-1] | free[2:, 1:-1] | free[1:-1, :-2] | free[1:-1, 2:]
    return bool(beside[exits].all())


def readings_of_numbers(tokens: Tokens) -> Iterator[Reading]:
    numbers, counts = tokens.numbers, tokens.counts
    usual = max(numbers, key=lambda name: (counts[name], name == "0"))
    others = [name for name in numbers if numbers[name] != numbers[usual]]
    has_blanks, has_floor = tokens.marks.get(BLANK) == FLOOR, FLOOR in _drawn(tokens)
    codes = list(_codes(tokens))
    yield from codes
    may_be_floor = not has_floor and (not numbers[usual] or (counts[usual] > 1 and not codes))
    if others and may_be_floor:
        yield Reading(
            f"{usual} is floor{', a blank a wall' * has_blanks}, and the other numbers are exits",
            {usual: "floor"} | ({BLANK: "wall"} if has_blanks else {}),
            "exits",
            step_reward=numbers[usual],
        )
    best = tokens.cells([max(numbers, key=numbers.__getitem__)])
    exits = [] if tokens.marked("exit") or len(best) > 4 else best
    rewards = Reading(
        "The numbers are rewards on the floor" + (", and these cells exits" if exits else ""),
        numbers="rewards",
        exits=exits,
        step_reward=numbers[usual] if tokens.marked("start") and may_be_floor else None,
    )
    yield rewards
    if has_blanks:
        yield rewards._replace(meaning="Likewise, but a blank is a wall", legend={BLANK: "wall"})
    if tokens.marks:
        yield Reading("Every number is an exit", numbers="exits")


def _drawn(tokens: Tokens) -> list[Symbol]:
    return [symbol for name, symbol in tokens.marks.items() if name != BLANK]


def _codes(tokens: Tokens) -> Iterator[Reading]:
    """Readings in which 0 and 1 are floor and wall, and any other digits the start and exits."""
    codes = {
        value: name
        for name, value in tokens.numbers.items()
        if name[0].isdigit() and value in range(10)
    }
    has_floor = FLOOR in _drawn(tokens)
    if 1 not in codes or not (0 in codes or has_floor):
        return
    if tokens.marked("wall") and not has_floor:
        return
    rest = [codes[value] for value in sorted(codes) if value > 1]
    legend = {}
    if rest and not tokens.marked("start") and (len(rest) > 1 or tokens.marked("exit")):
        legend[rest.pop(0)] = "start"
    if rest and not tokens.marked("exit"):
        legend[rest.pop(0)] = "goal"
    legend |= dict.fromkeys(rest, "hole")
    has_rewards = len(codes) < len(tokens.numbers)
    has_exit = has_rewards or tokens.marked("exit") or "goal" in legend.values()
    for zero, one in (("floor", "wall"), ("wall", "floor"))[: 1 if has_floor else 2]:
        pair = {codes[it]: meaning for it, meaning in enumerate((zero, one)) if it in codes}
        floor = [
            name for name in tokens.names if {**tokens.marks, **_read(pair)}.get(name) == FLOOR
        ]
        yield Reading(
            f"The digits are codes, and 1 is {'a wall' if one == 'wall' else 'floor'}"
            + ("" if has_exit else " (give your own exit)"),
            pair | legend,
            "exits" if has_rewards else None,
            () if has_exit else tokens.cells(floor)[-1:],
            None if has_exit else -1.0,
        )


def _read(legend: Mapping[str, str]) -> dict[str, Symbol]:
    return {name: MEANINGS[meaning] for name, meaning in legend.items()}


def likely_legend(tokens: Tokens, unknown: list[str]) -> dict[str, str]:
    """A meaning for each unknown token, for the user to correct."""
    legend = {name: _LIKELY.get(name.upper(), "wall") for name in unknown}
    if FLOOR in tokens.marks.values():
        legend |= {name: "wall" for name in unknown if name.upper() in STAND_INS}
    if not (tokens.numbers or tokens.marked("exit") or "goal" in legend.values()):
        lone = [it for it in unknown if legend[it] == "wall" and tokens.counts[it] == 1]
        legend |= dict.fromkeys(lone[-1:], "goal")
    return legend
