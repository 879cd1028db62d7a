"""Refuse a map that can be read in several ways, with the settings for each."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import ModelError
from .legend import BLANK, as_number


class Reading(NamedTuple):
    """One way to read a map, and the settings that choose it."""

    meaning: str
    legend: Mapping[str, Any] = {}
    numbers: str | None = None
    exits: Sequence[tuple[int, int]] = ()
    step_reward: float | None = None
    skip_lines: int | None = None


def choose(problem: str, readings: Iterable[Reading]) -> ModelError:
    """An error that lists the readings, each with its flags and its arguments in Python."""
    lines = [problem]
    for reading in readings:
        flags, arguments = zip(*_spellings(reading), strict=True)
        lines += [f"  {reading.meaning}:", f"    {' '.join(flags)}"]
        lines.append(f"    in Python, {', '.join(arguments)}")
    return ModelError("\n".join(lines))


def _spellings(reading: Reading) -> Iterable[tuple[str, str]]:
    if reading.legend:
        text = ",".join(
            f"{'blank' if token == BLANK else token}={entry}"
            for token, entry in reading.legend.items()
            if isinstance(entry, str) or as_number(str(entry)) is not None
        )
        quoted = shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'
        yield f"--legend {quoted}", f"legend={json.dumps(text, ensure_ascii=False)}"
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
