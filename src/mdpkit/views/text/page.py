"""Tables, paragraphs and blocks side by side, fitted to a width."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ...kernels.arrays import Ints
from ...model import Model
from ...model.labels import Cells
from ..wording import inert

Facts = dict[str, str]

_GAP = "  "
_WIDEST_ROW = 120  # of blocks side by side
_MOST_NAMED = 20


@dataclass(frozen=True)
class Page:
    """How text is to be laid out."""

    width: int = 1_000_000
    xy: bool = False  # name cells (x, y) from the bottom left
    ascii_only: bool = False
    full: bool = False  # show every state, however many there are

    def state(self, model: Model, state: int) -> str:
        labels = model.states
        if isinstance(labels, Cells) and (layout := model.layout) and layout.frame:
            return "({:g}, {:g}) m".format(*layout.frame.metres(labels[state]))
        return inert(labels.xy(state) if self.xy and isinstance(labels, Cells) else labels[state])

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
