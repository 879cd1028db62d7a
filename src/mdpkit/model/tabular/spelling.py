"""Labels that are nearly the same: in all but letter case, or in all but a slip of the pen."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

import numpy as np

from ...kernels.arrays import Ints
from ..errors import ModelError
from ..inputs import SUM_LEEWAY
from .cells import folded
from .columns import BLANK, Columns
from .lines import Lines, first_seen

READINGS = ("exact", "ignore-case")
AS_WRITTEN = '--labels exact (in Python, labels="exact")'

# Nobody types a table with more states than this.
_MOST_TYPED = 50_000
# Spellings that are tried apart, one at a time, in a table that is no model with them all apart.
_MOST_TRIED = 100
# Up to this many states, each long label is compared with every other, which finds two slips.
_MOST_COMPARED = 200
_LONG_WORD = 8
_NUMBERS = re.compile(r"[-+]?\d+")
_LOOKALIKES = str.maketrans("lo", "10")


def one_spelling(
    cells: Columns, lines: Lines, reading: str | None, *, any_sum: bool = False
) -> Lines:
    """Take Low and low for one label only if told to, or if no model has them apart.

    With `any_sum`, probabilities need not sum to 1, and so cannot tell the readings apart.
    """
    state_of = _usual_spellings(lines.state_labels, lines.states, lines.targets)
    action_of = _usual_spellings(lines.action_labels, lines.actions)
    if reading == "exact" or (state_of is None and action_of is None):
        return lines
    by_state = by_action = merged = lines
    if state_of is not None:
        by_state = merged = replace(
            lines, states=state_of[lines.states], targets=state_of[lines.targets]
        )
    if action_of is not None:
        by_action = replace(lines, actions=action_of[lines.actions])
        merged = replace(merged, actions=by_action.actions)
    if reading == "ignore-case":
        return merged
    if _fault_count(merged, any_sum):
        return min(lines, by_action, by_state, merged, key=lambda it: _fault_count(it, any_sum))
    valid_apart = not _fault_count(lines, any_sum)
    if valid_apart and not len(lines.rowless()) and cells.looks_saved():
        return lines
    for line, label, other, apart in islice(_each_apart(lines, merged, valid_apart), _MOST_TRIED):
        if valid_apart or not _fault_count(apart, any_sum):
            raise ModelError(
                f"{lines.locate(line)}: {label!r} and {other!r} may be one label or two. If they "
                'are one, add --labels ignore-case (in Python, labels="ignore-case"). '
                f"If two, add {AS_WRITTEN}."
            )
    return merged


def _each_apart(
    lines: Lines, merged: Lines, rowless: bool
) -> Iterator[tuple[int, Any, Any, Lines]]:
    """For each merged spelling: its line, it and the usual one, and the table with only it apart.

    `rowless` includes those that are only ever a next state.
    """
    for column in ("states", "actions", "targets")[: 3 if rowless else 2]:
        own, same = getattr(lines, column), getattr(merged, column)
        labels = lines.action_labels if column == "actions" else lines.state_labels
        for code in dict.fromkeys(own[own != same].tolist()):
            line = int(np.argmax(own == code))
            apart: dict[str, Any] = {column: np.where(own == code, own, same)}
            yield line, labels[code], labels[same[line]], replace(merged, **apart)


def refuse_typos(lines: Lines) -> None:
    """A next state with no rows is terminal, unless it is nearly the name of one that has."""
    labels = lines.state_labels
    if len(labels) > _MOST_TYPED:
        return
    # A spreadsheet makes 7 of 007, in whichever cells are not marked as text.
    padded = {int(it) for it in labels if isinstance(it, str) and re.fullmatch(r"0\d{1,17}", it)}
    rowless = [
        at for at in lines.rowless().tolist() if isinstance(labels[at], str) or labels[at] in padded
    ]
    if not rowless:
        return
    index: dict[Any, list[int]] = {}
    real = np.flatnonzero(lines.among(lines.states)).tolist()
    for at in real:
        for key in _keys(labels[at]):
            index.setdefault(key, []).append(at)

    def near(at: int) -> Iterator[int]:
        candidates = {other for key in _keys(labels[at]) for other in index.get(key, ())} - {at}
        yield from (other for other in sorted(candidates) if _is_slip(labels[at], labels[other]))
        if len(labels) <= _MOST_COMPARED and len(_word(labels[at])) >= _LONG_WORD:
            yield from (it for it in real if it != at and _is_misspelt(labels[at], labels[it]))

    def is_code(at: int, other: int) -> bool:
        """Whether it is a pattern such as HHT, or one more of a series such as room A, room B."""
        label, place = labels[at], _slip_place(labels[other], labels[at])
        is_pattern = label.isupper() and 2 * len(set(label)) <= len(label) + 1
        return is_pattern or any(
            _slip_place(labels[other], labels[it]) == place for it in near(other)
        )

    for at in rowless:
        for other in near(at):
            if _word(labels[at]) == _word(labels[other]) or not is_code(at, other):
                raise ModelError(
                    f"{lines.locate(np.argmax(lines.targets == at))}: {labels[at]!r} has no rows, "
                    f"but {labels[other]!r} has. Correct the spelling or, if it is a terminal "
                    f"state, give it a row with only its name and its value, or add {AS_WRITTEN}."
                )


def _usual_spellings(labels: list[Any], *columns: Ints) -> Ints | None:
    """For each label, the commonest that differs only in case. None if no two do."""
    words = {at: folded(label) for at, label in enumerate(labels) if isinstance(label, str)}
    if len(set(words.values())) == len(words):
        return None
    seen, firsts = first_seen(len(labels), *columns), dict[str, int]()
    same = np.append(np.arange(len(labels)), BLANK)
    uses = np.bincount(np.concatenate(columns) + 1, minlength=len(labels) + 1)[1:]
    for at in sorted(words, key=lambda at: (-uses[at], seen[at])):
        if seen[at] < np.inf:
            same[at] = firsts.setdefault(words[at], at)
    return None if (same[:-1] == np.arange(len(labels))).all() else same


def _fault_count(lines: Lines, any_sum: bool) -> int:
    """How many pairs' probabilities do not sum to 1, and how many terminals have other lines."""
    outcomes, ends = lines.take(lines.is_outcome), lines.take(lines.is_terminal)
    values = np.zeros(len(lines.state_labels))
    values[ends.states] = ends.rewards
    clashes = lines.among(outcomes.states)[ends.states] | (values[ends.states] != ends.rewards)
    sums = np.bincount(np.unique(outcomes.pairs(), return_inverse=True)[1], outcomes.probabilities)
    return int(clashes.sum()) + (0 if any_sum else int((abs(sums - 1) > SUM_LEEWAY).sum()))


def _word(label: Any) -> str:
    """A label's letters and numbers, without case, spaces, punctuation or leading zeros."""
    text = re.sub(r"(?<!\d)0+(?=\d)", "", folded(str(label)).strip("*'`()[]{}."))
    if re.fullmatch(r"[lo]*\d[\dlo]*", text):  # letters that look like digits
        text = text.translate(_LOOKALIKES)
    return re.sub(r"(?<!\d)[\s_.-]+(?!\d)|(?<=\d)[\s_]+(?!\d)|(?<!\d)[\s_]+", "", text)


def _keys(label: Any) -> set[tuple[str, ...]]:
    """Labels with the same numbers in them, and one slip apart, share one of these."""
    word = _word(label)[:100]
    numbers = _NUMBERS.findall(word)
    return {(word[:at] + word[at + 1 :], *numbers) for at in range(len(word) + 1)}


def _is_slip(typed: Any, real: Any) -> bool:
    """Whether a letter is dropped, added, changed or moved. Short words must start alike."""
    one, other = _word(typed), _word(real)
    longest = max(len(one), len(other))
    if one == other or longest < 3:
        return one == other
    if sorted(one) == sorted(other) or longest >= _LONG_WORD:
        return True
    changed = sum(a != b for a, b in zip(one, other, strict=False))
    return (len(one) != len(other) or changed == 1) and (one[0] == other[0] or longest >= 5)


def _is_misspelt(typed: Any, real: Any) -> bool:
    """Whether two long labels start alike, have the same numbers, and differ in a letter or two."""
    one, other = _word(typed)[:100], _word(real)[:100]
    if one[:2] != other[:2] or _NUMBERS.findall(one) != _NUMBERS.findall(other):
        return False
    matched = sum(
        size for *_, size in difflib.SequenceMatcher(None, one, other).get_matching_blocks()
    )
    return max(len(one), len(other)) - matched <= 2 and matched >= _LONG_WORD


def _slip_place(real: Any, other: Any) -> list[int]:
    """How many letters two labels share at their start, and at their end."""
    one, two = _word(real), _word(other)
    ends = (map(str.__eq__, one, two), map(str.__eq__, one[::-1], two[::-1]))
    return [sum(takewhile(bool, alike)) for alike in ends]
