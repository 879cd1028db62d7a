"""A solver for a chain that falls into clusters which are rarely left."""

from math import inf

import numpy as np

from ...kernels.arrays import Floats, owners_of, starts_of
from ...kernels.linear.links import Links
from .. import tuning
from .multigrid import krylov_steps, norm
from .solvers import Attempt, Frontal, Shape, Solver


class ByClusters(Solver):
    """Eliminate the likely links alone. What is left is the chain of jumps from cluster to
    cluster, which mixes fast."""

    _frontal: Frontal | None = None

    def estimate(self, links: Links, digits: float) -> float:
        if not self.shape.has_rare_links:
            return inf
        steps = tuning.CLUSTER_STEPS_A_DIGIT * (digits + 3)
        return tuning.FRONT_COST + tuning.DISSECTION_COST + tuning.CLUSTER_STEP_COST * steps

    def attempt(self, links: Links, b: Floats, factor: float, budget: float) -> Attempt:
        owners = owners_of(links.starts)
        columns, weights = links.columns[: len(owners)], links.weights[: len(owners)]
        likely = weights * links.scales[owners] > tuning.RARE_LINK
        if likely.all():
            return Attempt(None, False, inf)
        sources, targets, rare = owners[~likely], columns[~likely], weights[~likely]
        starts = starts_of(likely)[links.starts].astype(links.starts.dtype)
        leaks = links.leaks + np.bincount(sources, rare, len(b))
        within = Links(starts, columns[likely], weights[likely], leaks, links.scales)
        frontal = self._frontal = self._frontal or Frontal(Shape(within))
        if frontal.estimate(within, 0) > budget:
            return Attempt(None, False, frontal.estimate(within, 0))
        first, _, cost = frontal.attempt(within, b, factor, budget)
        if first is None:
            return Attempt(None, False, cost)

        def jump(step: Floats, x: Floats, image: Floats) -> None:
            x[:] = step
            arriving = np.bincount(sources, rare * step[targets], len(b)).astype(np.float64)
            image[:] = step - frontal.solve(arriving)

        # A jump's error counts as many times over as the cluster is slow to leave.
        goal = max(factor / max(float(np.abs(first).max()), 1), 1e-13) * norm(first)
        x = np.zeros(len(b))
        for size in krylov_steps(jump, first, x, tuning.CLUSTER_RESTART):
            if not size > goal or (cost := cost + tuning.CLUSTER_STEP_COST) > budget:
                break
        frontal.release()
        return Attempt(x, size <= goal, cost)
