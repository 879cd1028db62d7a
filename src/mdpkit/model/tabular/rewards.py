"""Rewards from a table of their own: by state, by pair, or by outcome."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...kernels.arrays import Ints, Mask
from ..errors import ModelError, first_true, suggestion
from .cells import WILDCARD, cell_label, folded
from .columns import BLANK, Columns
from .lines import Lines, fill_down, read_columns, refuse_blanks, reward_role, totals_row


def read_rewards(cells: Columns) -> Lines:
    """The lines that give a reward."""
    role = reward_role(cells)
    try:
        cells.header.require(role)
        if cells.header.others() or not ("action" in cells or "next_state" in cells):
            cells.header.require("state")
        if cells.header.others():  # one may be the actions, under another name
            cells.header.require("action")
        given = read_columns(cells)
    except ModelError as error:
        raise ModelError(f"In the rewards: {error}") from None
    given = replace(given, locate_row=lambda row: f"{cells.locate(row)} of the rewards")
    stated = ~np.isnan(given.rewards)
    if "state" not in cells:  # each line holds in every state
        given = replace(given, state_labels=[*given.state_labels, WILDCARD])
        given.states[:] = len(given.state_labels) - 1
    refuse_blanks(given, {role: ~stated & ((given.actions != BLANK) | given.is_outcome)})
    stated[totals_row(given)] = False
    filled = fill_down(given, (given.actions != BLANK) | given.is_outcome)
    # Beside a state that is written out, a blank action is any action.
    given = replace(filled, actions=np.where(given.states == BLANK, filled.actions, given.actions))
    refuse_blanks(given, {"state": stated & (given.states == BLANK)})
    return given.take(stated)


def with_rewards(lines: Lines, given: Lines) -> Lines:
    """Each outcome gets the reward of the line that names most of it. A * or a blank is any."""
    states, targets = (
        _translated(given, "state", given.state_labels, column, lines.state_labels, used)
        for used in [lines.among(lines.states) | lines.among(lines.targets)]
        for column in (given.states, given.targets)
    )
    in_use = np.isin(np.arange(len(lines.action_labels)), lines.actions)
    actions = _translated(
        given, "action", given.action_labels, given.actions, lines.action_labels, in_use
    )
    named = np.array([states, actions, targets]) != BLANK
    rewards, used = np.full(len(lines.rows), np.nan), np.zeros(len(states), bool)
    # Of two lines that name as much, the one that names the next state, or else the action, wins.
    for pattern in sorted(product((False, True), repeat=3), key=lambda it: (sum(it), it[::-1])):
        own = np.flatnonzero(np.equal(named.T, pattern).all(axis=1))
        if len(own):
            parts = zip(
                (states, actions, targets),
                (lines.states, lines.actions, lines.targets),
                strict=True,
            )
            keys = np.zeros(len(own) + len(rewards), np.int64)
            for wanted, (theirs, ours) in zip(pattern, parts, strict=True):
                if wanted:
                    codes = np.append(theirs[own], ours) + 1
                    keys = np.unique(keys * (codes.max() + 1) + codes, return_inverse=True)[1]
            paid = np.full(keys.max() + 1, np.nan)
            paid[keys[: len(own)]] = given.rewards[own]
            for line in own[paid[keys[: len(own)]] != given.rewards[own]][:1]:
                raise ModelError(f"{given.locate(line)}: a later line gives it another reward.")
            found = paid[keys[len(own) :]]
            rewards = np.where(np.isnan(found), rewards, found)
            used[own] = np.isin(keys[: len(own)], keys[len(own) :])
    if (line := first_true(np.isnan(rewards) & lines.is_outcome)) is not None:
        state, action = lines.states[line], lines.actions[line]
        raise ModelError(
            f"{lines.locate(line)}: the rewards leave out state {lines.state_labels[state]!r}, "
            f"action {lines.action_labels[action]!r}. Add it or, to give 0 to all that is left "
            "out, add a row with * for each label."
        )
    ending = named[0] & ~named[1] & ~named[2] & ~used
    # A full table of outcomes lists those that cannot happen too.
    stray = ~used & ~ending & ~named[2] & np.isfinite(given.rewards) & (given.rewards != 0)
    if (line := first_true(stray)) is not None:
        raise ModelError(
            f"{given.locate(line)} is for an action that this state does not have. "
            "Give it transitions, or remove the line."
        )
    values = dict(zip(states[ending].tolist(), given.rewards[ending].tolist(), strict=True))
    return replace(lines, rewards=rewards).with_terminals(values)


def _translated(
    given: Lines, kind: str, labels: list[Any], codes: Ints, ours: list[Any], in_use: Mask
) -> Ints:
    """A column of the rewards, as positions among the transitions' labels."""
    positions = {ours[at]: at for at in np.flatnonzero(in_use).tolist()}
    loose: dict[Any, list[int]] = {}
    translated = np.full(len(labels) + 1, BLANK)
    for code in np.setdiff1d(codes, [BLANK]).tolist():
        if (label := labels[code]) in positions:
            translated[code] = positions[label]
        elif label != WILDCARD:
            for each, at in () if loose else positions.items():
                loose.setdefault(folded(cell_label(str(each))), []).append(at)
            found = loose.get(folded(cell_label(str(label))), [])
            if len(found) != 1:
                raise ModelError(
                    f"{given.locate(np.argmax(codes == code))}: the transitions have no {kind} "
                    f"{label!r}. {suggestion(label, positions)}"
                )
            translated[code] = found[0]
    return translated[codes]
