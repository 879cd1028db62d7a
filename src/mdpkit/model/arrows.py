"""The letters and arrows that stand for a map's moves."""

from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from ..kernels.grid.moves import MOVES
from .base import Model
from .inputs import held
from .labels import Labels
from .layout import Layout

_ARROWS = {move.arrow: move.name for move in MOVES} | {
    arrow: move.name
    for move, arrows in zip(MOVES, ("^u⬆▲", "vd⬇▼", "<l⬅◀", ">r➡▶"), strict=False)
    for arrow in arrows
}


@lru_cache
def moves_in(token: str) -> list[str]:
    """The moves in a cell: a move's name or number, or arrows. Empty if it holds anything else."""
    token = token.casefold().replace("\N{VARIATION SELECTOR-16}", "")
    for number, move in enumerate(MOVES):
        if token in (move.name, str(number)):
            return [move.name]
    return [_ARROWS[arrow] for arrow in token] if set(token) <= _ARROWS.keys() else []


def pointing(layout: Layout, actions: Labels, token: str) -> list[Any]:
    """The labels of the actions that point as `token` does. Empty unless each way has just one."""
    ways = [move.name if move else None for move in layout.moves]
    moves = [] if token.isdecimal() else moves_in(token)
    if any(ways.count(move) != 1 for move in moves):
        return []
    return [actions[ways.index(move)] for move in dict.fromkeys(moves)]


def spelled_out(model: Model, entries: dict[int, Any]) -> dict[int, Any]:
    """A policy's entries by state, with labels in place of letters and arrows.

    Several arrows are equally likely. An exit or a cliff that has actions needs no entry.
    """
    actions = model.actions

    def is_label(entry: Any) -> bool:
        if isinstance(entry, Mapping):
            return all(map(is_label, entry))
        return entry is not None and not (isinstance(entry, str) and entry not in actions)

    acting = (state for state, ends in enumerate(model.terminal.tolist()) if not ends)
    unread = [state for state in acting if not is_label(entries.get(state))]
    if not unread or (layout := model.layout) is None:
        return entries

    @cache
    def labels_of(token: Any) -> list[Any]:
        drawn = isinstance(token, str) and token not in actions
        return (drawn and pointing(layout, actions, token)) or [token]

    entries, idle = dict(entries), {*layout.idle_states.tolist()}
    for state in unread:
        if state in idle:
            entries[state] = actions[model.actions_of(state)[0]]
        elif (entry := entries.get(state)) is not None:
            shares: dict[Any, Any] = Counter()
            for token, share in (entry if isinstance(entry, Mapping) else {entry: 1}).items():
                for label in (labels := labels_of(token)):
                    shares[label] += held("A policy's probabilities", share) / len(labels)
            entries[state] = next(iter(shares)) if [*shares.values()] == [1] else shares
    return entries
