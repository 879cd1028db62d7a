"""Play a policy for many episodes, and set what it earned beside its exact value."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.arrays import Floats, Ints, Mask
from ..model import Model, ModelError
from ..model.base import watching
from ..model.inputs import whole
from ..model.policy import Policy, read_policy
from ..model.starts import Starts
from ..solvers import ConvergenceError, Optimum, UnboundedError, Valuation
from ..upward import upward
from .evaluation import evaluate
from .player import Player

MAX_EPISODES = 20_000_000
CONFIDENCE = 0.95

# Without `max_steps`, an episode is cut off when the discount has fallen this low,
_LEAST_DISCOUNT = 1e-9
# or else after this many steps, or two for each state if that is more.
_LONG_EPISODE = 100_000
# With a bound under this share of the largest reward, a solution's own values serve as exact.
_NEARLY_EXACT = 1e-5


@dataclass(frozen=True, eq=False)
class Simulation:
    """The episodes that `simulate` played. Returns are discounted, and may be costs.

    `mean` leaves out whatever truncated episodes had still to earn, so it is `mean + unearned`
    that estimates `exact`. `unearned` is None without `exact`, and for a `HorizonSolution`.
    """

    model: Model
    returns: Floats
    lengths: Ints
    last_states: Ints
    truncated: Mask  # cut off after `max_steps`
    max_steps: int
    paths: list[Ints]  # the states of the first few episodes, from the start to the last
    exact: float | None  # the policy's value at the start; None if its total has no limit
    error_bound: float  # on `exact`
    unearned: float | None  # the discounted value where episodes were cut off, averaged over all

    @property
    def episodes(self) -> int:
        return len(self.returns)

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Student's 95% confidence interval around `mean`."""
        from scipy.special import stdtrit

        if self.episodes == 1:
            return -math.inf, math.inf
        scale = np.abs(self.returns).max() or 1.0  # so that squares cannot overflow
        error = scale * (self.returns / scale).std(ddof=1) / math.sqrt(self.episodes)
        margin = float(stdtrit(self.episodes - 1, (1 + CONFIDENCE) / 2) * error)
        return self.mean - margin, self.mean + margin

    @cached_property
    def exits(self) -> dict[Any, float]:
        """The share of all episodes that ended in each state, by label, the commonest first."""
        states, counts = np.unique(self.last_states[~self.truncated], return_counts=True)
        return {
            self.model.states[int(states[at])]: int(counts[at]) / self.episodes
            for at in np.argsort(-counts, kind="stable")
        }

    def _repr_png_(self) -> Any:
        return upward("as_png")(self)

    def __repr__(self) -> str:
        low, high = self.interval
        exact = "no exact value" if self.exact is None else f"exact {self.exact:.6g}"
        cut = np.count_nonzero(self.truncated)
        note = f", {cut:,} cut off after {self.max_steps:,} steps" if cut else ""
        return (
            f"<Simulation: {self.episodes:,} episodes, mean {self.mean:.6g} "
            f"({CONFIDENCE:.0%}: {low:.6g} to {high:.6g}), {exact}{note}>"
        )


@watching
def simulate(
    model: Model,
    policy: Any,
    *,
    episodes: int = 10_000,
    seed: int | None = 0,
    max_steps: int | None = None,
    paths: int = 3,
) -> Simulation:
    """Play `policy` from the start, or if there is none, from any non-terminal state equally.

    Args:
        policy: A solution, or anything else that `evaluate` takes. A `HorizonSolution` is played
            for its own number of steps, and then paid its `final_values`.
        seed: The same seed gives the same episodes, on any number of threads.
        max_steps: Where to cut an episode off. By default that is when the discount has fallen to
            1e-9, or else after 100,000 steps (two for each state, if that is more).
        paths: How many episodes to keep in full.
    """
    distribution = Starts(model)
    if whole("episodes", episodes, 1) > MAX_EPISODES:
        raise ModelError(f"episodes can be at most {MAX_EPISODES:,}. Run several seeds for more.")
    kept = min(whole("paths", paths), episodes)
    rule = _read(model, policy, max_steps)
    limit = _step_limit(model, max_steps) if rule.steps is None else rule.steps
    player = Player.of(rule)
    rng = np.random.default_rng(None if seed is None else whole("seed", seed))
    starts = distribution.draw(rng, episodes)
    streams = rng.integers(2**64, size=episodes, dtype=np.uint64)

    played = player.play(starts, streams, limit)
    truncated = ~played.ended
    if (final := getattr(policy, "final_values", None)) is not None:
        played.returns[truncated] += (played.weights * final[played.states])[truncated]
    valuation = _valuation(model, policy, rule)
    exact, unearned, error_bound = None, None, math.inf
    if valuation is not None:
        exact, error_bound = distribution.mean(valuation.values), valuation.error_bound
    if valuation is not None and rule.steps is None:
        unfinished = truncated & (played.weights > 0)
        unearned = (
            float(played.weights[unfinished] @ valuation.values[played.states[unfinished]])
            / episodes
        )
    return Simulation(
        *(model, played.returns, played.lengths, played.states, truncated, limit),
        paths=[player.retrace(starts[at], streams[at], played.lengths[at]) for at in range(kept)],
        exact=exact,
        error_bound=error_bound,
        unearned=unearned,
    )


def _read(model: Model, given: Any, max_steps: int | None) -> Policy:
    if not isinstance(given, Optimum) or given.rule.steps is None:
        return read_policy(model, given)
    rule = given.rule
    if rule.model is not model or max_steps not in (None, rule.steps):
        raise ModelError(
            f"This policy was planned for {rule.steps} steps of its own model. Simulate it "
            "on solution.model without max_steps, or pass one step's policy, policy_at(0)."
        )
    if rule.steps and rule.is_random:
        raise ModelError(
            "A random policy by step cannot be simulated. Pass one step's, rule.at(0)."
        )
    return rule


def _step_limit(model: Model, max_steps: int | None) -> int:
    if max_steps is not None:
        return whole("max_steps", max_steps, 1)
    longest = max(_LONG_EPISODE, 2 * len(model.states))
    if not 0 < model.discount < 1:
        return longest if model.discount else 1
    return min(longest, math.ceil(math.log(_LEAST_DISCOUNT, model.discount)))


def _valuation(model: Model, given: Any, rule: Policy) -> Valuation | None:
    # Under another name, such as gain, a result's values are not what its episodes return.
    if isinstance(given, Optimum) and given.model is model and given.value_name == "value":
        nearly_exact = given.error_bound <= _NEARLY_EXACT * model.largest_reward
        if nearly_exact or rule.steps is not None:
            return given
    try:
        return evaluate(model, rule)
    except UnboundedError:
        return None
    except ConvergenceError as error:
        best: Valuation | None = error.solution
        return best
