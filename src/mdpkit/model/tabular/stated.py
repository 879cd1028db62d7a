"""The discount, start and names that a table states, in a column or in the text round it."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...kernels.arrays import EPS, Ints, frozen
from ..base import Start
from ..by_variable import named
from ..errors import ModelError
from ..inputs import positive
from ..labels import Labels
from ..rates import refuse_discount
from .cells import exact_label
from .columns import Columns
from .header import NAMES_COLUMN
from .lines import Lines
from .numerals import read_number

DISCOUNT_NOTE = re.compile(
    r"(?<![^\W_])(?P<name>discount(?:[ _-]?(?:factor|rate))?|gamma|\u03b3|(?:beta|\u03b2)(?= ?=))"
    r"(?:\s*\(\w{1,8}\)|\s+(?:gamma|\u03b3))?(?:[\s:=,;|\"]|\bis\b|\bof\b){1,200}?"
    r"(?P<number>(?:\d+(?:[.,]\d+)?|\.\d+)(?:e-?\d+|/\d+|\s?%)?)(?!\w)",
    re.IGNORECASE,
)
_CURE = "Give the factor with --discount (in Python, discount=)."


def stated_discounts(cells: Columns, lines: Lines) -> set[float]:
    if "unclear_discount" in cells and "discount" not in cells:
        name = cells.header.name("unclear_discount")
        raise ModelError(f"The column {name!r} may or may not be the discount factor. {_CURE}")
    stated = {_from_note(found) for note in cells.notes for found in DISCOUNT_NOTE.finditer(note)}
    if "discount" in cells:
        column = cells.numbers("discount")
        if not np.isnan(column[lines.rows]).all():  # a row of totals has their sum
            column = column[lines.rows]
        column = column[~np.isnan(column)]
        stated |= {float(column.min()), float(column.max())} if len(column) else set()
    return stated


def stated_rate(cells: Columns, lines: Lines, settings: Mapping[str, Any]) -> float:
    """The steps in a unit of time, which a saved model in continuous time has."""
    if settings.get("discount") is not None:
        refuse_discount()
    rates = np.unique(cells.numbers("rate")[lines.rows])
    if len(rates) != 1:
        raise ModelError(f"{cells.header.name('rate')} must be the same in every row.")
    return positive(cells.header.name("rate"), rates[0].item())


def with_stated_names(cells: Columns, states: Labels, actions: Labels) -> tuple[Labels, Labels]:
    for role in (each for each in cells.header.spare if cells.header.name(each) == NAMES_COLUMN):
        match exact_label(cells.first_text(role)):
            case (tuple(of_states), tuple(of_actions)):
                return named(states, of_states), named(actions, of_actions)
    return states, actions


def one_discount(stated: set[float], default: float | None) -> float:
    if len(stated) > 1:
        raise ModelError(
            f"The table states the discounts {min(stated):g} and {max(stated):g}, and a model has "
            f"one. {_CURE}"
        )
    if not 0 <= min(stated, default=0) <= 1:
        raise ModelError(f"The table's discount, {min(stated):g}, is not from 0 to 1. {_CURE}")
    if stated:
        return min(stated)
    if default is None:
        raise ModelError("The table states no discount. Give one, as in discount=0.95.")
    return default


def _from_note(found: re.Match[str]) -> float:
    text = found["number"]
    try:
        value = read_number(text, "," if "," in text else ".")
    except ValueError:
        raise ModelError(f"{found[0]!r} is not a discount. {_CURE}") from None
    is_small_share = text.endswith("%") and value < 0.5  # as a rate of interest is
    if found["name"].lower().endswith(("rate", "beta", "\u03b2")) or is_small_share:
        raise ModelError(f"{found[0]!r} may or may not be the discount factor. {_CURE}")
    return value


def stated_start(cells: Columns, lines: Lines, states: Labels, numbers: Ints) -> Any:
    """`numbers` gives the state for each position among the labels of `lines`."""
    if "start_probability" not in cells:
        return None
    stated = cells.numbers("start_probability")[lines.rows]
    own = np.flatnonzero(~np.isnan(stated) & (lines.states >= 0))
    owners, probabilities = numbers[lines.states[own]], np.zeros(len(states))
    probabilities[owners] = stated[own]
    for line in own[probabilities[owners] != stated[own]][:1]:
        raise ModelError(
            f"{lines.locate(line)}: a later line gives this state another start probability."
        )
    starting = np.flatnonzero(probabilities)
    if not len(starting):
        return None
    if probabilities.min() >= 0 and abs(probabilities.sum() - 1) <= len(starting) * EPS:
        return Start(frozen(starting), frozen(probabilities[starting]))  # kept to the last bit
    return {states[state]: probabilities[state] for state in starting.tolist()}
