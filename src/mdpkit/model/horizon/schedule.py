"""A policy for each number of steps left, in little memory."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...kernels.arrays import Choices, index_type

_NO_STATES = np.empty(0, np.uint32)


class ActionSchedule:
    """Holds the changes from step to step, with a full copy now and then."""

    def __init__(self) -> None:
        self._lefts: list[int] = []
        # The states that change, or none for a full copy, and their new actions.
        self._entries: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self._latest: Choices | None = None
        self._changes_since_copy = 0

    def add(self, left: int, actions: Choices) -> None:
        """These actions hold with `left` steps to go, and with more until others are added."""
        previous, self._latest = self._latest, actions
        changed = np.flatnonzero(actions != previous)
        if previous is not None and len(changed) == 0:
            return
        small = np.min_scalar_type(-1 - int(actions.max(initial=0)))
        self._changes_since_copy += len(changed)
        if previous is None or 4 * self._changes_since_copy > len(actions):
            self._entries.append((_NO_STATES, actions.astype(small)))
            self._changes_since_copy = 0
        else:
            states = changed.astype(index_type(len(actions)))
            self._entries.append((states, actions[changed].astype(small)))
        self._lefts.append(left)

    def at(self, left: int) -> Choices:
        last = first = bisect_right(self._lefts, left) - 1
        while len(self._entries[first][0]):
            first -= 1
        actions = self._entries[first][1].astype(np.int32)
        for states, changes in self._entries[first + 1 : last + 1]:
            actions[states] = changes
        return actions

    def changes(self) -> list[int]:
        """The numbers of steps left at which the actions differ from those with one fewer."""
        return list(self._lefts)

    def to_arrays(self, left: int) -> dict[str, NDArray[Any]]:
        """All that holds with up to `left` steps to go."""
        entries = self._entries[: bisect_right(self._lefts, left)]
        return {
            "lefts": np.array(self._lefts[: len(entries)], np.int64),
            "lengths": np.array([[*map(len, entry)] for entry in entries], np.int64).reshape(-1, 2),
            "states": np.concatenate([_NO_STATES, *(states for states, _ in entries)]),
            "actions": np.concatenate([np.empty(0, np.int8), *(each for _, each in entries)]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        schedule, ends = cls(), arrays["lengths"].cumsum(axis=0)
        states, actions = (
            np.split(arrays["states"], ends[:, 0]),
            np.split(arrays["actions"], ends[:, 1]),
        )
        schedule._lefts = arrays["lefts"].tolist()
        schedule._entries = list(zip(states[:-1], actions[:-1], strict=True))
        return schedule
