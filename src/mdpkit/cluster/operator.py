"""The Bellman operator over one rank's shard of the states."""

from functools import cached_property
from math import inf
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Choices, Floats, frozen
from ..solvers.operators.backup import NO_CHOICES, Backup, combine
from ..solvers.operators.base import Follower, Operator, StepCost
from ..solvers.operators.sparse import SparseOperator
from .halo import Halo
from .team import Team


class Exchange(Protocol):
    """How a rank gets the values that its states lead to."""

    team: Team
    has_end: bool
    exchanges: int
    bytes_per_exchange: int

    def around(self, values: NDArray[Any]) -> Floats: ...


class SharedOperator(Operator):
    """Arrays hold this rank's states, and numbers are those of the whole model.

    `local` does all the arithmetic. It takes values as `halo` gathers them.
    """

    has_every_state = False

    def __init__(self, local: Operator, halo: Exchange) -> None:
        self.local, self.halo, self._team = local, halo, halo.team
        self.discount, self.state_starts = local.discount, local.state_starts
        self.terminal_values, self.terms = local.terminal_values, local.terms
        work, ends = self._team.share(local.work, local.can_end or halo.has_end).sum(axis=0)
        self.work, self.can_end = int(work), bool(ends)

    @cached_property
    def rewards(self) -> Floats:  # type: ignore[override]
        return self.local.rewards

    def expectation(self, values: Floats) -> Floats:
        return self.local.expectation(self.halo.around(values))

    def myopic(self) -> tuple[Floats, Choices]:
        return self.local.myopic()

    def extremes(self, values: Floats) -> tuple[float, float]:
        return self._widest(values.min(initial=inf), values.max(initial=-inf))

    def backup(
        self,
        values: Floats,
        window: float = 0.0,
        incumbent: Choices = NO_CHOICES,
        *,
        with_values: bool = True,
    ) -> Backup:
        values = self.halo.around(values)
        out, choices, *own = self.local.backup(values, window, incumbent, with_values=with_values)
        parts: list[Any] = [(*part[:-1], int(part[-1])) for part in self._team.share(*own).tolist()]
        return combine(out, choices, parts)

    def follower(self, choices: Choices) -> Follower:
        follow_own = self.local.follower(choices)

        def follow(values: Floats) -> tuple[Floats, float, float]:
            out, least, most = follow_own(self.halo.around(values))
            return out, *self._widest(least, most)

        return follow

    def _widest(self, least: float, most: float) -> tuple[float, float]:
        leasts, mosts = self._team.share(least, most).T
        return float(leasts.min()), float(mosts.max())


class ShardOperator(SharedOperator):
    """A share of sparse rows."""

    local: SparseOperator
    halo: Halo

    def with_ghosts(self) -> SparseOperator:
        """A model of its own, in which ghosts have no rows but are terminal only if truly so."""
        csr, halo = self.local.csr, self.halo
        starts = np.pad(csr.state_starts, (0, halo.size - halo.own), "edge")
        ends = halo.around(csr.terminal_values).copy()
        operator = SparseOperator(
            csr._replace(state_starts=frozen(starts), terminal_values=frozen(ends))
        )
        operator.terminal = frozen(halo.around(~self.local.terminal) == 0)
        return operator

    @cached_property
    def step_cost(self) -> StepCost | None:
        """What holds for one rank's rows also holds with a lower cost and a higher ceiling."""
        own = self.with_ghosts().step_cost or StepCost(0.0, 0.0)
        least, ceiling = self._widest(*own if len(self.local.csr.rewards) else (inf, -inf))
        return StepCost(least if least < inf else 1.0, ceiling) if least > 0 else None

    def sweep(
        self, values: Floats, choices: Choices = NO_CHOICES, backwards: bool = False
    ) -> float:
        """New values are used at once within a rank, and by other ranks in their next sweep."""
        extended = self.halo.around(values)
        delta = self.local.sweep(extended, choices, backwards)
        values[:] = extended[: len(values)]
        return float(self._team.share(delta).max())
