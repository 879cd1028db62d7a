"""Numbers, labels and tables as plain text, which holds no markup and no escape codes."""

import math
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from itertools import zip_longest

from ..kernels.arrays import Ints
from ..model import GridWorld, Model

Facts = dict[str, str]

_GAP = "  "
_WIDEST_ROW = 120  # of blocks side by side
_DECIMALS = 6
_MOST_NAMED = 20


@dataclass(frozen=True)
class Page:
    """How text is to be laid out."""

    width: int = 1_000_000
    xy: bool = False  # name cells (x, y) from the bottom left
    ascii_only: bool = False
    full: bool = False  # show every state, however many there are

    def state(self, model: Model, state: int) -> str:
        label = model.states[state]
        return inert(model.to_xy(label) if self.xy and isinstance(model, GridWorld) else label)

    def states(self, model: Model, states: Ints) -> str:
        """The first few by name, and how many are left."""
        shown = states if self.full else states[:_MOST_NAMED]
        names = ", ".join(self.state(model, state) for state in shown.tolist())
        return names + (
            f" and {len(states) - len(shown):,} more" if len(states) > len(shown) else ""
        )

    def facts(self, facts: Facts) -> str:
        """A name and its text on each line. Long text wraps between words."""
        indent = max(map(len, facts), default=0) + len(_GAP)
        return "\n".join(
            self.paragraph(name.ljust(indent) + text, " " * indent) for name, text in facts.items()
        )

    def paragraph(self, text: str, indent: str = "") -> str:
        return textwrap.fill(
            text,
            self.width,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    def table(self, rows: Iterable[Sequence[str]], aligns: str) -> str:
        """Align columns by `aligns`, a < or > for each. No cell is ever cut: the columns that do
        not fit go in further blocks, each of which repeats the first column."""
        first, *others = map(_aligned, zip(*rows, strict=True), aligns)
        blocks, used = [[first]], _span(first[0])
        for column in others:
            needed = len(_GAP) + _span(column[0])
            if used + needed > self.width and len(blocks[-1]) > 1:
                blocks.append([first])
                used = _span(first[0])
            blocks[-1].append(column)
            used += needed
        return "\n\n".join(_joined(block, _GAP) for block in blocks)

    def beside(self, blocks: Iterable[str]) -> str:
        """Side by side, as many to a row as fit."""
        rows: list[str] = []
        for block in blocks:
            pairs = zip_longest(
                rows[-1].split("\n") if rows else [], block.split("\n"), fillvalue=""
            )
            wider = _joined([_aligned(side, "<") for side in zip(*pairs, strict=True)], 3 * _GAP)
            if rows and max(map(_span, wider.split("\n"))) <= min(self.width, _WIDEST_ROW):
                rows[-1] = wider
            else:
                rows.append(block)
        return "\n\n".join(rows)


def inert(label: object) -> str:
    """`label` as text that a terminal will show and not obey."""
    text = str(label)
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def numbers(values: Iterable[float]) -> list[str]:
    """All with as many decimals as any of them needs, up to six, unless they are huge or tiny."""
    values = [float(value) for value in values]
    finite = [value for value in values if math.isfinite(value)]
    if not 1e-3 <= max(map(abs, finite), default=0) < 1e9:
        return [f"{value:z.7g}" for value in values]
    # Decimals go only where the values are round, and not where a zero is a digit like any other.
    needed = (len(f"{value:.{_DECIMALS + 3}f}".rstrip("0").partition(".")[2]) for value in finite)
    decimals = min(max(needed), _DECIMALS)
    return [f"{value:z.{decimals}f}" for value in values]


def number(value: float) -> str:
    return numbers([value])[0]


def bound(value: float) -> str:
    """Two digits, rounded up so that what is shown is still a bound."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(float(value)))):.2g}"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:,.2f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _span(text: str) -> int:
    """How many of a terminal's columns `text` takes."""
    if text.isascii():
        return len(text)
    spacing = (each for each in text if not unicodedata.combining(each))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in spacing)


def _aligned(cells: Sequence[str], align: str) -> list[str]:
    width = max(map(_span, cells))
    return [f"{cell:{align}{width + len(cell) - _span(cell)}}" for cell in cells]


def _joined(columns: Sequence[Sequence[str]], gap: str) -> str:
    return "\n".join(gap.join(row).rstrip() for row in zip(*columns, strict=True))
