"""A table of rewards that has a column for each action, seen as one with a row for each pair."""

from typing import Any

import numpy as np

from ...kernels.arrays import Floats
from .cells import cell_label, folded
from .columns import Coded, Columns
from .header import Header


class ByAction(Columns):
    """A pair whose cell is blank has no row."""

    def __init__(self, wide: Columns) -> None:
        self._wide, self.notes = wide, wide.notes
        self.header = Header(["state", "action", "reward"], {"state": 0, "action": 1, "reward": 2})
        rewards = np.column_stack([*map(wide.numbers, wide.header.spare)])
        self._rows, self._columns = np.nonzero(~np.isnan(rewards))
        self._rewards = rewards[self._rows, self._columns]

    @staticmethod
    def fits(header: Header, actions: list[Any]) -> bool:
        named = {folded(cell_label(header.name(role))) for role in header.spare}
        known = {folded(cell_label(str(action))) for action in actions}
        return header.positions.keys() == {"state", *header.spare} and bool(named & known)

    def locate(self, row: int) -> str:
        return self._wide.locate(int(self._rows[row]))

    def coded(self, role: str) -> Coded:
        if role == "action":
            return Coded([*map(self._wide.header.name, self._wide.header.spare)], self._columns)
        entries, codes = self._wide.coded(role)
        return Coded(entries, codes[self._rows])

    def numbers(self, role: str) -> Floats:
        return self._rewards

    def first_text(self, role: str) -> str:
        return ""
