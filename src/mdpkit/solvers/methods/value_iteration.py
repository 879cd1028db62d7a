"""Value iteration: V(s) <- max over a of R(s, a) + discount * sum of P(s' | s, a) V(s')."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from ...model.inputs import positive
from ..method import Claim, Method, Search, Trial
from .extrapolation import extrapolate


@dataclass(frozen=True, kw_only=True)
class ValueIteration(Method):
    """Sweep over all states until the tolerance is proven.

        v(s) <- max_a [r(s, a) + discount * sum_j p(j | s, a) v(j)]

    Args:
        in_place: Use each new value at once, in state order (Gauss-Seidel).
        theta: Stop instead as textbooks do, once a sweep changes no value by this much.
    """

    name = "value iteration"
    in_place: bool = False
    theta: float | None = None

    def __post_init__(self) -> None:
        if self.theta is not None:
            positive("theta", self.theta)

    @property
    def has_own_stop(self) -> bool:
        return self.theta is not None

    def run(self, search: Search) -> Iterator[Trial]:
        values = search.first_values()
        for sweep in count(1):
            if self.in_place:
                values = values.copy()
                delta = residual = search.operator.sweep(values)
            else:
                backup = search.backup(values)
                values, delta, residual = backup.values, backup.delta, backup.excess
            if self.theta is not None:
                claim = Claim.STOP if delta < self.theta else Claim.NOTHING
                yield Trial(values, "sweep", sweep, delta, claim)
                continue
            yield Trial(values, "sweep", sweep, delta, search.claim(residual))
            if not self.in_place:
                values = yield from extrapolate(search, values, backup, sweep)
