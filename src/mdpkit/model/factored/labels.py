"""Labels for every combination of some variables' values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from ..labels import Labels, label_type, named_label
from .variables import Variable


class Combinations(Labels):
    """Named tuples in row-major order, or plain values if there is one variable.

    A plain tuple, or a dict by the variables' names, is accepted in place of a label.
    """

    def __init__(self, kind: str, variables: Sequence[Variable]) -> None:
        self.variables = tuple(variables)
        self.names = tuple(variable.name for variable in variables)
        self.shape = tuple(map(len, variables))
        super().__init__(kind, range(math.prod(self.shape)))

    @property
    def plain(self) -> bool:
        if len(self.variables) != 1:
            return False
        return self.variables[0].consecutive and bool(self.variables[0].values[0] == 0)

    @property
    def factors(self) -> dict[str, Sequence[Any]]:
        return {variable.name: variable.labels for variable in self.variables}

    @property
    def definition(self) -> object:
        return [variable.labels for variable in self.variables]

    def find(self, label: Any) -> int | None:
        if isinstance(label, tuple) and hasattr(label, "_fields"):
            named = dict(zip(label._fields, label, strict=True))
            label = named if set(named) == set(self.names) else label
        if isinstance(label, Mapping):
            label = [label[name] for name in self.names] if set(label) == set(self.names) else None
        elif len(self.variables) == 1:
            label = [label]
        elif not isinstance(label, tuple):
            return None
        if label is None or len(label) != len(self.variables):
            return None
        number = 0
        for variable, value in zip(self.variables, label, strict=True):
            position = variable.position(value)
            if position is None:
                return None
            number = number * len(variable) + position
        return number

    def hint(self, label: object) -> str:
        if isinstance(label, Mapping) and set(label) == set(self.names):
            label = tuple(label[name] for name in self.names)
        elif len(self.variables) == 1:
            label = (label,)
        if isinstance(label, tuple) and len(label) == len(self.variables):
            for variable, value in zip(self.variables, label, strict=True):
                if variable.position(value) is None:
                    return f"The values of {variable.name} are {variable.summary()}."
        return f"Each {self.kind} is a tuple ({', '.join(self.names)})."

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        rest, values = range(len(self))[number], []
        for variable in reversed(self.variables):
            rest, position = divmod(rest, len(variable))
            values.append(variable.labels[position])
        return values[0] if len(values) == 1 else named_label(self.kind, self.names, values[::-1])

    def __iter__(self) -> Iterator[Any]:
        if len(self.variables) == 1:
            return iter(self.variables[0].labels)
        make = label_type(self.kind, self.names)._make
        return map(make, product(*(variable.labels for variable in self.variables)))
