"""Refuse a map that can be read in several ways, with the settings for each."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ..errors import ModelError
from .legend import BLANK

_MOST_DOUBTS, _MOST_BRANCHES = 3, 3


class Reading(NamedTuple):
    """One way to read a map, and the settings that choose it."""

    meaning: str
    legend: Mapping[str, Any] = {}
    numbers: str | None = None
    exits: Sequence[tuple[int, int]] = ()
    step_reward: float | None = None
    skip_lines: int | None = None

    def over(self, earlier: "Reading") -> "Reading":
        """This reading, with any settings of an earlier one that it does not replace."""
        own = {name: it for name, it in self._asdict().items() if it not in (None, (), [])}
        own["meaning"] = ". ".join(filter(None, dict.fromkeys([earlier.meaning, self.meaning])))
        own["legend"] = {**earlier.legend, **self.legend}
        return earlier._replace(**own)


class UnclearMapError(Exception):
    """A map can be read only once the user has chosen among some readings."""

    def __init__(self, problem: str, readings: Iterable[Reading]) -> None:
        self.problem, self.readings = problem, list(readings)


def refusal(doubt: UnclearMapError, given: Reading, read: Callable[[Reading], Any]) -> ModelError:
    """An error that lists the readings that `read` accepts, with their flags and arguments."""
    lines = [doubt.problem]
    for reading in _workable(doubt, given, read, _MOST_DOUBTS):
        flags, arguments = zip(*_spellings(reading), strict=True)
        lines += [f"  {reading.meaning}:", f"    {' '.join(flags)}"]
        lines.append(f"    in Python, {', '.join(arguments)}")
    return ModelError("\n".join(lines))


def _workable(
    doubt: UnclearMapError, given: Reading, read: Callable[[Reading], Any], depth: int
) -> Iterator[Reading]:
    """Each reading is tried. One that raises another doubt is joined to that doubt's readings."""
    for reading in (each.over(given) for each in doubt.readings):
        try:
            read(reading)
        except UnclearMapError as further:
            if depth > 1:
                yield from islice(_workable(further, reading, read, depth - 1), _MOST_BRANCHES)
        except ModelError:
            continue
        else:
            yield reading


def _spellings(reading: Reading) -> Iterable[tuple[str, str]]:
    if reading.legend:
        typed = {
            it: entry for it, entry in reading.legend.items() if not isinstance(entry, Mapping)
        }
        text = ",".join(f"{'blank' if it == BLANK else it}={entry}" for it, entry in typed.items())
        quoted = shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'
        argument = (
            json.dumps(text, ensure_ascii=False) if typed == reading.legend else reading.legend
        )
        yield f"--legend {quoted}", f"legend={argument}"
    if reading.numbers:
        yield f"--numbers {reading.numbers}", f'numbers="{reading.numbers}"'
    if reading.exits:
        flags = " ".join(f"--exit {row},{column}" for row, column in reading.exits)
        yield flags, f"exits={list(reading.exits)}"
    if reading.step_reward:
        paid = repr(reading.step_reward).removesuffix(".0")
        yield f"--step-reward {paid}", f"step_reward={paid}"
    if reading.skip_lines is not None:
        yield f"--skip-lines {reading.skip_lines}", f"skip_lines={reading.skip_lines}"
