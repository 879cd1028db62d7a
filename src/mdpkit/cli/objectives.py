"""`--temperature` and `--limit`, the flags whose optimal policies are random."""

import re
from dataclasses import dataclass
from math import inf, isfinite
from typing import Annotated, Any

from ..model import ModelError
from .options import given, panel, refuse_with

_COMPARISON = re.compile(r"(<=|>=|==|[<>=≤≥])")
_AT_MOST, _AT_LEAST = ("<=", "<", "≤"), (">=", ">", "≥")

_option = panel("Objective")


@dataclass(frozen=True, kw_only=True)
class ObjectiveOptions:
    temperature: Annotated[
        float | None,
        _option(text="Add this much of each choice's entropy to the reward.", metavar="T"),
    ] = None
    limit: Annotated[
        list[str] | None,
        _option(
            text="Keep a measure's total, or with --average its mean, within a limit, as in "
            '"lost<=0.03". Repeat for several.',
            metavar="TEXT",
        ),
    ] = None

    def given(self) -> dict[str, Any]:
        return given(temperature=self.temperature, limit=self.limit)

    def check(self, horizon: int | None, average: bool, **others: Any) -> None:
        """`others` are flags that go with neither of these."""
        if self.limit:
            refuse_with("--limit", given(temperature=self.temperature, horizon=horizon, **others))
            _read_limits(self.limit)
        if self.temperature is not None:
            refuse_with("--temperature", given(average=average, **others))

    def asked(self) -> dict[str, Any]:
        """As `iterate` takes them."""
        return given(temperature=self.temperature, limits=self.limit and _read_limits(self.limit))


def _read_limits(texts: list[str]) -> dict[str, tuple[float, float]]:
    """Each is like "lost<=5" or "1<=lost<=5". Several on one measure must all hold."""
    limits: dict[str, tuple[float, float]] = {}
    for text in texts:
        parts = [part.strip() for part in _COMPARISON.split(text)]
        if len(parts) not in (3, 5):
            raise _unreadable(text)
        for left, sign, right in (parts[at : at + 3] for at in range(0, len(parts) - 1, 2)):
            name_first = _number(right) is not None
            name, side = (left, _number(right)) if name_first else (right, _number(left))
            if side is None or not name:
                raise _unreadable(text)
            below, above = (_AT_MOST, _AT_LEAST) if name_first else (_AT_LEAST, _AT_MOST)
            low, high = limits.get(name, (-inf, inf))
            limits[name] = (
                low if sign in below else max(low, side),
                high if sign in above else min(high, side),
            )
    return limits


def _number(text: str) -> float | None:
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return number if isfinite(number) else None


def _unreadable(text: str) -> ModelError:
    return ModelError(
        f'Cannot read --limit {text!r}. Write it like "lost<=0.03", "sold>=5" or "1<=stock<=4", '
        "with the quotes, since a shell takes < and > for itself."
    )
