"""Numbers and labels as plain text, which holds no markup and no escape codes."""

import math
from collections.abc import Iterable

from ..model.errors import counted as counted

_DECIMALS = 6


def inert(label: object) -> str:
    """`label` as text that a terminal will show and not obey."""
    text = str(label)
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def short(label: object) -> str:
    """`inert`, and with floats cut to seven digits, those in a tuple too."""
    if isinstance(label, tuple) and any(isinstance(part, float) for part in label):
        return f"({', '.join(map(short, label))})"
    return f"{label:z.7g}" if isinstance(label, float) else inert(label)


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


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:,.2f} s"
