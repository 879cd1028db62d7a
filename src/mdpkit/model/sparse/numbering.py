"""Make labels that are exactly the integers 0 to n - 1 their own numbers."""

from dataclasses import replace

import numpy as np

from ...kernels.arrays import Ints, frozen, starts_of
from ..labels import Labels
from ..rows import Rows


def in_label_order(rows: Rows, states: Labels, actions: Labels) -> tuple[Rows, Labels, Labels]:
    """The same model, with its states and its actions renumbered if they are labelled so."""
    state_numbers, action_numbers = _own_numbers(states), _own_numbers(actions)
    if state_numbers is None and action_numbers is None:
        return rows, states, actions
    return (
        renumbered(rows, state_numbers, action_numbers),
        states if state_numbers is None else _sorted(states),
        actions if action_numbers is None else _sorted(actions),
    )


def renumbered(rows: Rows, state_numbers: Ints | None, action_numbers: Ints | None) -> Rows:
    """Each array gives the new number for each old one. None keeps the numbers."""
    owners, row_actions = rows.owners(), rows.row_actions()
    if action_numbers is not None:
        row_actions = action_numbers[row_actions]
    if state_numbers is not None:
        owners = state_numbers[owners]
        rows = replace(
            rows,
            targets=state_numbers.astype(rows.targets.dtype)[rows.targets],
            terminal_values=frozen(rows.terminal_values[np.argsort(state_numbers)]),
        )
    starts = starts_of(np.bincount(owners, minlength=rows.state_count))
    order = np.lexsort((row_actions, owners))
    return replace(rows, actions=row_actions).select(order, starts)


def _own_numbers(labels: Labels) -> Ints | None:
    count = len(labels)
    if labels.plain or not all(
        isinstance(label, int) and not isinstance(label, bool) and 0 <= label < count
        for label in labels
    ):
        return None
    return np.fromiter(labels, np.int64, count)


def _sorted(labels: Labels) -> Labels:
    plain = all(type(label) is int for label in labels)  # an IntEnum keeps its names
    return Labels(labels.kind, range(len(labels)) if plain else sorted(labels))
