"""Read a table with a row for each outcome: state, action, next state, probability and reward."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ints, Mask, frozen, index_type, starts_of
from ..model import MDP, ModelError
from ..model.inputs import SUM_LEEWAY
from ..model.labels import Labels
from ..model.rows import Rows, mean_rewards
from . import columns
from .columns import Coded, Columns
from .names import cell_label
from .settings import DEFAULT_DISCOUNT, FOR_TABLES, Settings, accept
from .sheets import Table, find_columns

_TRUTH = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
_TOTALS = ("total", "totals", "sum", "grand total")
_BLANK = -1


class _Lines(NamedTuple):
    """A number for each line of the table. Labels are positions in the two lists, or `_BLANK`."""

    state_labels: list[Any]
    action_labels: list[Any]
    states: Ints
    actions: Ints
    targets: Ints
    probabilities: Floats
    rewards: Floats


def read_table(table: Table, settings: Settings) -> MDP:
    accept(settings, FOR_TABLES, "a transition table")
    _check_header(table.names)
    with columns.from_text(table) as cells:
        return _model(cells, settings)


def load_parquet(path: Path, settings: Settings) -> MDP:
    accept(settings, FOR_TABLES, "a transition table")
    with columns.from_parquet(path, _check_header) as cells:
        return _model(cells, settings)


def _check_header(names: list[str]) -> None:
    found = find_columns(names)
    if "idoutcome" in found:
        raise ModelError(
            "The idoutcome column means that the file holds several models. "
            "Keep the rows of one of them, and remove the column."
        )
    if "reward" in found and "cost" in found:
        raise ModelError("The table has a reward and a cost column. Combine them into one.")
    others = [name for at, name in enumerate(names) if name and at not in found.values()]
    # Moves are certain if there are no probabilities, unless that column may be just misspelt.
    needed = ["state", "action", "next_state", "cost" if "cost" in found else "reward"]
    for role in needed + ["probability"] * bool(others):
        if role not in found:
            raise ModelError(
                f"The table has no {role} column among {', '.join(map(repr, names[:12]))}. "
                "Name its columns state, action, next_state, probability, and reward or cost."
            )


def _model(cells: Columns, settings: Settings) -> MDP:
    lines = _read_lines(cells)
    outcomes, terminals = _sort_out(cells, lines)
    lines = _one_spelling(cells, lines, outcomes, terminals)
    # Lines with only a state, such as notes, do not count.
    owners = lines.states[np.sort(np.append(outcomes, terminals), kind="stable")]
    states, state_numbers = _numbered("state", lines.state_labels, owners, lines.targets[outcomes])
    actions, action_numbers = _numbered("action", lines.action_labels, lines.actions[outcomes])

    keys = state_numbers[lines.states[outcomes]] * len(actions)
    keys += action_numbers[lines.actions[outcomes]]
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys, kind="stable")
        keys, outcomes = keys[order], outcomes[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    row_states, row_actions = np.divmod(keys[firsts], len(actions))
    row_starts = frozen(np.append(firsts, len(keys)).astype(index_type(len(keys))))
    counts = np.bincount(row_states, minlength=len(states))
    ends = state_numbers[lines.states[terminals]]
    values = np.zeros(len(states))
    values[ends] = lines.rewards[terminals]
    for line in terminals[(counts[ends] > 0) | (values[ends] != lines.rewards[terminals])][:1]:
        raise ModelError(
            f"{cells.locate(line)} has no next state, which makes "
            f"{lines.state_labels[lines.states[line]]!r} terminal, but that state has other rows. "
            "Complete this line, or remove it."
        )
    probabilities, paid = frozen(lines.probabilities[outcomes]), frozen(lines.rewards[outcomes])
    rows = Rows(
        *(frozen(starts_of(counts)), row_starts),
        *(frozen(state_numbers.astype(np.uint32)[lines.targets[outcomes]]), probabilities),
        rewards=mean_rewards(row_starts, probabilities, paid),
        terminal_values=frozen(values),
        actions=frozen(row_actions),
        outcome_rewards=paid,
        done=_read_done(cells, outcomes),
    )
    chosen = {"discount": DEFAULT_DISCOUNT, "minimize": "cost" in cells.names, **settings}
    return MDP(
        rows, states, actions, locate=lambda row: cells.locate(outcomes[firsts[row]]), **chosen
    )


def _read_lines(cells: Columns) -> _Lines:
    state_labels, (states, targets) = _labelled(cells.labels("state"), cells.labels("next_state"))
    action_labels, (actions,) = _labelled(cells.labels("action"))
    if "probability" in cells.names:
        probabilities = cells.numbers("probability")
        if "%" in cells.names["probability"] and (probabilities > 1).any():
            probabilities /= 100
    else:
        probabilities = np.where(targets == _BLANK, np.nan, 1.0)
    rewards = cells.numbers("cost" if "cost" in cells.names else "reward")
    # An outcome's blank state or action repeats the one above, as merged cells do.
    repeated = (targets != _BLANK) & (states == _BLANK)
    if repeated.any():
        states = np.where(repeated, states[_last_filled(states)], states)
    repeated = (targets != _BLANK) & (actions == _BLANK)
    if repeated.any():
        above = _last_filled(actions)
        actions = np.where(repeated & (states == states[above]), actions[above], actions)
    return _Lines(state_labels, action_labels, states, actions, targets, probabilities, rewards)


def _labelled(*coded: Coded) -> tuple[list[Any], list[Ints]]:
    """The labels in some columns, and each cell's position among them."""
    if all(isinstance(texts, np.ndarray) for texts, _ in coded):
        numbers = np.sort(np.concatenate([texts for texts, _ in coded]), kind="stable")
        numbers = numbers[np.diff(numbers, prepend=-1) > 0]
        return numbers.tolist(), [numbers.searchsorted(texts)[codes] for texts, codes in coded]
    positions: dict[Any, int] = {"": _BLANK}
    found = []
    for texts, codes in coded:
        labels = texts.tolist() if isinstance(texts, np.ndarray) else map(cell_label, texts)
        own = [positions.setdefault(label, len(positions) - 1) for label in labels]
        found.append(np.array(own, np.int64)[codes])
    return [*positions][1:], found


def _last_filled(codes: Ints) -> Ints:
    return np.maximum.accumulate(np.where(codes == _BLANK, 0, np.arange(len(codes))))


def _sort_out(cells: Columns, lines: _Lines) -> tuple[Ints, Ints]:
    """The lines that give an outcome, and those that give only a terminal state and its value."""
    reward = "cost" if "cost" in cells.names else "reward"
    blank = {
        "state": lines.states == _BLANK,
        "action": lines.actions == _BLANK,
        "next state": lines.targets == _BLANK,
        "probability": np.isnan(lines.probabilities),
        reward: np.isnan(lines.rewards),
    }
    no_outcome = blank["action"] & blank["next state"] & blank["probability"]
    unused = no_outcome & blank[reward]
    for line in np.flatnonzero(blank["action"] & blank["next state"] & ~blank["state"] & ~unused)[
        -1:
    ]:
        state = lines.states[line]
        if str(lines.state_labels[state]).casefold() in _TOTALS and state not in lines.targets:
            no_outcome[line] = unused[line] = True
    for name, cell_is_blank in blank.items():
        needed = ~unused if name == "state" else ~no_outcome
        for line in np.flatnonzero(cell_is_blank & needed)[:1]:
            cure = "Write 0 if there is none" if name == reward else "Fill it in"
            raise ModelError(f"{cells.locate(line)} has no {name}. {cure}.")
    if no_outcome.all():
        raise ModelError("The table has no transitions. Give a row for each, below the header.")
    return np.flatnonzero(~no_outcome), np.flatnonzero(no_outcome & ~unused)


def _one_spelling(cells: Columns, lines: _Lines, outcomes: Ints, terminals: Ints) -> _Lines:
    """Take Low and low for one label, unless the table is complete with them apart."""
    has_twins = _same_word(lines.state_labels, lines.states, 1) is not None
    state_of = _same_word(lines.state_labels, lines.states, 3) if has_twins else None
    action_of = _same_word(lines.action_labels, lines.actions, 3)
    if state_of is not None or action_of is not None:
        merged = lines
        if state_of is not None:
            merged = merged._replace(states=state_of[lines.states], targets=state_of[lines.targets])
        if action_of is not None:
            merged = merged._replace(actions=action_of[lines.actions])
        keys = merged.states[outcomes] * len(lines.action_labels) + merged.actions[outcomes]
        sums = np.bincount(np.unique(keys, return_inverse=True)[1], lines.probabilities[outcomes])
        clash = np.isin(merged.states[terminals], merged.states[outcomes]).any()
        lines = lines if clash or sums.max() > 2 - 2 * SUM_LEEWAY else merged
    state_of = _same_word(lines.state_labels, lines.states, 1) if has_twins else None
    if state_of is not None:
        listed = np.isin(lines.targets, lines.states[np.append(outcomes, terminals)])
        twins = state_of[lines.targets]
        for line in np.flatnonzero(~listed & np.isin(twins, lines.states[outcomes]))[:1]:
            raise ModelError(
                f"{cells.locate(line)}: {lines.state_labels[lines.targets[line]]!r} has no rows, "
                f"but {lines.state_labels[twins[line]]!r} has. Use one letter case or, if it is a "
                "terminal state, give it a row with only its name and its value."
            )
    return lines


def _same_word(labels: list[Any], column: Ints, shortest: int) -> Ints | None:
    """For each label, the first in `column` that differs only in case. None if no two do."""
    words = {
        at: label.casefold()
        for at, label in enumerate(labels)
        if isinstance(label, str) and len(label) >= shortest
    }
    if len(set(words.values())) == len(words):
        return None
    firsts: dict[str, int] = {}
    same = np.append(np.arange(len(labels)), _BLANK)
    for at in sorted(words, key=_first_seen(len(labels), column[column != _BLANK]).__getitem__):
        same[at] = firsts.setdefault(words[at], at)
    return same


def _first_seen(count: int, *listed: Ints) -> Floats:
    """Where each of `count` codes first turns up in the columns, one after another, or inf."""
    codes = np.concatenate(listed)
    firsts = np.full(count, np.inf)
    np.minimum.at(firsts, codes, np.arange(len(codes), dtype=np.float64))
    return firsts


def _numbered(kind: str, labels: list[Any], *listed: Ints) -> tuple[Labels, Ints]:
    """The labels in use, and each one's number: by value if all are numbers, or else as met."""
    in_use = np.zeros(len(labels), bool)
    for codes in listed:
        in_use[codes] = True
    order = np.flatnonzero(in_use).tolist()
    if str in map(type, map(labels.__getitem__, order)):
        order = np.argsort(_first_seen(len(labels), *listed))[: len(order)].tolist()
    else:
        order.sort(key=labels.__getitem__)
    numbers = np.zeros(len(labels), np.int64)
    numbers[order] = np.arange(len(order))
    used = [*map(labels.__getitem__, order)]
    return Labels(kind, range(len(used)) if used == [*range(len(used))] else used), numbers


def _read_done(cells: Columns, outcomes: Ints) -> Mask | None:
    if "done" not in cells.names:
        return None
    texts, codes = cells.labels("done")
    truths = np.array([_TRUTH.get(str(cell_label(str(text))).lower(), -1) for text in texts])[codes]
    for line in outcomes[truths[outcomes] < 0][:1]:
        raise ModelError(
            f"{cells.locate(line)}: {cells.names['done']} must be true or false, "
            f"not {str(texts[codes[line]])[:40]!r}."
        )
    done = truths[outcomes] > 0
    return frozen(done) if done.any() else None
