"""The best policy within limits, with each limit's level and price."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from ....kernels.arrays import Floats, frozen
from ....model.reading.limits import Limit
from ...proof.proven import Proven
from ...results import AverageReward
from ...tolerance import bound_text
from ..average import AverageSolution
from ..randomized import RandomOptimum


@dataclass(frozen=True, eq=False, repr=False)
class ConstrainedSolution(RandomOptimum):
    """From the start, the policy keeps the limits and earns at least `objective - error_bound`, and
    no policy that keeps them earns more than `objective + error_bound`.

    Attributes:
        objective: The expected total from the start, or the long-run mean.
        values: What this policy earns from each state. From another start, it need not be best,
            nor keep the limits.
        limits: Each measure's `low` and `high`, by name.
        levels: The policy's level of each measure, with an `error_bound` of its own.
        prices: How fast the objective changes as each limit is raised; 0 for one with room.
    """

    objective: float = field(kw_only=True)
    limits: dict[str, Limit] = field(kw_only=True)
    levels: dict[str, Proven] = field(kw_only=True)
    prices: dict[str, float] = field(kw_only=True)

    @property
    def details(self) -> dict[str, Any]:
        limits = {
            name: {
                "low": limit.low if limit.low > -inf else None,
                "high": limit.high if limit.high < inf else None,
                "level": float(self.levels[name]),
                "level_error_bound": min(self.levels[name].error_bound, 1e308),
                "price": self.prices[name],
            }
            for name, limit in self.limits.items()
        }
        own = {"criterion": "constrained", "objective": self.objective, "limits": limits}
        return super().details | own

    @property
    def facts(self) -> dict[str, str]:
        facts = {}
        if self.start_value is None:
            facts["Objective"] = f"{self.objective:.7g}, from every state equally"
        for at, (name, limit) in enumerate(self.limits.items(), 1):
            facts["Limit" if len(self.limits) == 1 else f"Limit {at}"] = (
                f"{limit.text(name)}: level {self.levels[name]:.6g}, price {self.prices[name]:.6g}"
            )
        is_random = np.count_nonzero(self.probabilities, axis=1) > 1
        facts["Random in"] = f"{np.count_nonzero(is_random):,} of {len(is_random):,} states"
        return facts | super().facts

    def __repr__(self) -> str:
        parts = [f"{len(self.values):,} states", f"objective {self.objective:.7g}"]
        parts += [f"{name!r} at {level:.6g}" for name, level in self.levels.items()]
        parts += [f"error bound {bound_text(self.error_bound)}"]
        return f"<ConstrainedSolution: {', '.join(parts)}>"


@dataclass(frozen=True, eq=False, repr=False)
class ConstrainedAverageSolution(AverageReward, ConstrainedSolution):
    """`values` are the gains."""

    _earned: AverageSolution = field(kw_only=True)  # of a step, with rewards to be maximised

    @cached_property
    def bias(self) -> Floats:
        return frozen(self.model.sign * self._earned.bias[: len(self.values)] + 0.0)

    @property
    def plotted(self) -> tuple[str, Floats]:
        """The gain is most often one number, which would show nothing."""
        return "Long-run share", self.chain().long_run()

    @property
    def details(self) -> dict[str, Any]:
        return super().details | {"criterion": "constrained average"}
