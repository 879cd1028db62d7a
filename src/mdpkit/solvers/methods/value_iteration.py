"""Value iteration: V(s) <- max over a of R(s, a) + discount * sum of P(s' | s, a) V(s')."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from ...kernels.arrays import Floats
from ...model.inputs import positive
from ..method import Claim, Method, Search, Trial


@dataclass(frozen=True, kw_only=True)
class ValueIteration(Method):
    """Sweep over all states until the tolerance is proven.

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
            values, delta, residual = self._sweep(search, values)
            if self.theta is None:
                claim = search.claim(residual)
            else:
                claim = Claim.STOP if delta < self.theta else Claim.NOTHING
            yield Trial(values, "sweep", sweep, delta, claim)

    def _sweep(self, search: Search, values: Floats) -> tuple[Floats, float, float]:
        """The new values, the largest change, and about what residual is left."""
        if self.in_place:
            values = values.copy()
            delta = search.operator.sweep(values)
            return values, delta, delta
        backup = search.backup(values)
        half_span = (backup.most - backup.least) / 2
        if self.theta is None and not search.operator.can_end and half_span <= search.allowed / 2:
            # All that remains is the same change everywhere, whose sum is known.
            return search.centred(backup.values, backup.least, backup.most), backup.delta, half_span
        return backup.values, backup.delta, backup.excess
