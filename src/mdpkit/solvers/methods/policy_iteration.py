"""Policy iteration: evaluate the policy, make it greedy, and repeat until it is stable."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from ...kernels.arrays import Choices, Floats
from ...kernels.rounding import NOISE
from ...model import ModelError
from ...model.inputs import positive, whole
from ..linear.evaluator import Evaluator
from ..method import Claim, Method, Search, Trial
from ..operators import Operator
from ..tuning import THETA_SWEEP_LIMIT


@dataclass(frozen=True, kw_only=True)
class PolicyIteration(Method):
    """Evaluate the policy, make it greedy, and repeat until it is stable.

        solve  v(s) = r(s, policy(s)) + discount * sum_j p(j | s, policy(s)) v(j)
        then   policy(s) <- argmax_a [r(s, a) + discount * sum_j p(j | s, a) v(j)]

    By default each policy is evaluated exactly, and the result meets the tolerance. With `theta` or
    `sweeps`, a stable policy ends the solve, whatever bound it has reached.

    Args:
        theta: Evaluate instead by sweeps in place, until one changes no value by this much.
        sweeps: Or evaluate by this many sweeps in place.
        seed: Start from a random policy and random values.
    """

    name = "policy iteration"
    evaluates_policies = True
    theta: float | None = None
    sweeps: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.theta is not None and self.sweeps is not None:
            raise ModelError("Policy iteration evaluates to theta or for some sweeps. Give one.")
        if self.theta is not None:
            positive("theta", self.theta)
        if self.sweeps is not None:
            whole("sweeps", self.sweeps, 1)
        if self.seed is not None:
            whole("seed", self.seed)

    @property
    def has_own_stop(self) -> bool:
        return self.theta is not None or self.sweeps is not None

    @property
    def random_start(self) -> int | None:
        return self.seed

    def run(self, search: Search) -> Iterator[Trial]:
        operator, values = search.operator, search.first_values()
        evaluate = self._evaluation(operator)
        choices = search.given_choices
        if choices is None:
            choices = operator.backup(values, with_values=False).choices
        choices = operator.made_to_end(choices)
        for round_ in count(1):
            old, (values, finished) = values, evaluate(choices, values)
            delta = operator.magnitude(values - old)
            yield Trial(values, "evaluation", round_, delta, choices=choices)
            if not finished:
                return

            # The old action keeps its place in a tie, so ties cannot make the policy cycle.
            greedy = operator.backup(values, 0.0, choices, with_values=False)
            improved = operator.made_to_end(greedy.choices)
            if (improved != choices).any():
                choices = improved
                yield Trial(values, "improvement", round_, greedy.delta, choices=choices)
            elif self.has_own_stop:
                yield Trial(values, "improvement", round_, greedy.delta, Claim.STOP)
            else:
                yield Trial(values, "improvement", round_, greedy.delta, Claim.CHECK, settled=True)
                return

    def _evaluation(self, operator: Operator) -> Callable[[Choices, Floats], tuple[Floats, bool]]:
        """A function that gives a policy's values, and whether it got as far as was asked."""
        if not self.has_own_stop:
            evaluator = Evaluator(operator)
            return lambda choices, values: (evaluator.values(choices, values), True)

        def by_sweeps(choices: Choices, values: Floats) -> tuple[Floats, bool]:
            values = values.copy()
            for done in range(self.sweeps or THETA_SWEEP_LIMIT):
                if done % 64 == 0:
                    rounding = NOISE * operator.magnitude(values)
                delta = operator.sweep(values, choices)
                if self.theta is not None and delta < max(self.theta, rounding):
                    return values, True
            return values, self.theta is None

        return by_sweeps
