"""A factored model's measures, each a table over only the variables that it depends on."""

import numpy as np

from ...kernels.arrays import Floats, Ints, frozen
from ..measures import Measure
from .factors import Factors
from .statement import Statement
from .tables import Table, look_up, shape_along


class TableMeasure(Measure):
    def __init__(self, factors: Factors, table: Table) -> None:
        self._factors, self.table = factors, table

    def at(self, states: Ints, actions: Ints) -> Floats:
        amounts = np.empty(len(states))
        amounts[:] = look_up(self.table, self._factors.positions(states, actions))
        return amounts


def stated_measures(statement: Statement, factors: Factors) -> dict[str, Measure]:
    """What `step` names, and then each state or action variable that holds numbers."""
    tables, shape = dict(factors.measures), statement.shape[: statement.pair_axes]
    for axis, variable in enumerate(statement.variables[: statement.pair_axes]):
        if variable.values.dtype.kind != "U":
            values = variable.values.astype(float).reshape(shape_along(shape, [axis]))
            tables.setdefault(variable.name, frozen(values))
    return {name: TableMeasure(factors, table) for name, table in tables.items()}
