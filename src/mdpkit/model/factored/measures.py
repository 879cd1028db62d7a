"""A factored model's measures, each a table over only the variables that it depends on."""

from collections.abc import Mapping
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from ...kernels.arrays import Floats, Ints, frozen
from ..measures import Measure
from .factors import Factors
from .functions import Function, Output
from .statement import Statement, Step
from .tables import Table, look_up, shape_along
from .variables import Array


class TableMeasure(Measure):
    def __init__(self, factors: Factors, table: Table) -> None:
        self._factors, self._table = factors, table

    def at(self, states: Ints, actions: Ints) -> Floats:
        amounts = np.empty(len(states))
        amounts[:] = look_up(self._table, self._factors.positions(states, actions))
        return amounts


class _ShockMean(Measure):
    """It waits to be asked for, since its probabilities may take as long as the model to find."""

    def __init__(self, statement: Statement, factors: Factors, name: str) -> None:
        self._statement, self._factors, self._name = statement, factors, name

    def at(self, states: Ints, actions: Ints) -> Floats:
        return self._mean.at(states, actions)

    @cached_property
    def _mean(self) -> Measure:
        return averaged(self._statement, self._factors, self._name, itemgetter(self._name))


def named_tables(factors: Factors) -> dict[str, Measure]:
    return {name: TableMeasure(factors, table) for name, table in factors.measures.items()}


def stated_measures(statement: Statement, factors: Factors) -> dict[str, Measure]:
    """What `step` names, and then each variable that holds numbers."""
    measures = named_tables(factors)
    shape = statement.shape[: statement.pair_axes]
    for axis, variable in enumerate(statement.variables):
        if variable.values.dtype.kind == "U" or variable.name in measures:
            continue
        if axis in statement.probability_functions:
            measures[variable.name] = _ShockMean(statement, factors, variable.name)
            continue
        values = variable.values.astype(float)
        if axis in statement.fixed_probabilities:
            values = np.asarray(values @ statement.fixed_probabilities[axis])
        table = frozen(values.reshape(shape_along(shape, [axis])))
        measures[variable.name] = TableMeasure(factors, table)
    return measures


def averaged(statement: Statement, factors: Factors, name: str, function: Step) -> Measure:
    """The mean over the shocks of a function of the variables."""
    means = factors.means_of(statement.restated(partial(_as_measure, name, function)))
    return TableMeasure(factors, frozen(means[Output("measure", name)].table))


def of_variables(statement: Statement, title: str, given: Any) -> Function | None:
    """`given` as a function like `step`, unless it is one of a state and an action, or none."""
    if not callable(given) or Function.takes_a_pair(given, statement.names):
        return None
    return Function(f"The function for {title}", given, statement.names)


def _as_measure(name: str, function: Step, arguments: Mapping[str, Array]) -> Any:
    return {}, 0.0, {name: function(arguments)}
