"""Play a policy for many episodes, and set what it earned beside its exact value."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.arrays import Floats, Ints, Mask
from ..model import Model, ModelError
from ..model.inputs import number, whole
from ..model.policy import Policy
from ..model.starts import Starts
from ..solvers import ConvergenceError, Optimum, UnboundedError, Valuation
from ..upward import upward
from .by_step import of_any_model
from .evaluation import AverageValuation, evaluate, read_question
from .player import play, retrace
from .statistics import CONFIDENCE, confidence_margin

MAX_EPISODES = 20_000_000

# Without `max_steps`, an episode is cut off when the discount has fallen this low,
_LEAST_DISCOUNT = 1e-9
# or else after this many steps, or two for each state if that is more.
_LONG_EPISODE = 100_000
_LONG_RUN = 10_000  # the steps over which an average is taken
# With a bound under this share of the largest reward, a solution's own values serve as exact.
_NEARLY_EXACT = 1e-5


@dataclass(frozen=True, eq=False)
class Simulation:
    """The episodes that `simulate` played. Returns are discounted, and may be costs.

    Attributes:
        returns, lengths, last_states: Each of shape (episodes,).
        truncated, max_steps: Which episodes were cut off, and after how many steps.
        paths: The first few episodes. Each is an array of state numbers, with the `actions`,
            `rewards` and a dict of `measures` for its steps. Those are of the outcomes that
            occurred, but a measure added by `replace` has its expected amount.
        exact, error_bound: The policy's proven value at the start, or None if it has no limit.
        unearned: What truncated episodes had still to earn, averaged over all, so that
            `mean + unearned` estimates `exact`. It is None without `exact`, and over a horizon.
        average: Whether returns are means a step. Then `exact` is the gain, and `unearned` is what
            the episodes' start and end leave out.
    """

    model: Model
    returns: Floats
    lengths: Ints
    last_states: Ints
    truncated: Mask
    max_steps: int
    paths: list[Any]
    exact: float | None
    error_bound: float
    unearned: float | None
    average: bool = False

    @property
    def episodes(self) -> int:
        """How many were played."""
        return len(self.returns)

    @property
    def mean(self) -> float:
        """The mean of `returns`."""
        return float(self.returns.mean())

    def quantile(self, share: Any) -> Any:
        """The return that this share of the episodes do not exceed, or one for each of several."""
        shares = [number("A quantile's share", each, 0, 1) for each in np.ravel(share).tolist()]
        found = np.quantile(self.returns, shares, method="inverted_cdf")
        return found if np.ndim(share) else float(found[0])

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Student's 95% confidence interval around `mean`."""
        if self.episodes == 1:
            return -math.inf, math.inf
        margin = float(confidence_margin(self.returns))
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


@of_any_model
def simulate(
    model: Model,
    policy: Any,
    *,
    episodes: int = 10_000,
    seed: int | None = 0,
    max_steps: int | None = None,
    paths: int = 3,
    steps: int | None = None,
    final_values: Any = None,
    average: bool = False,
) -> Simulation:
    """Play `policy` from the start, or if there is none, from any non-terminal state equally.

    Args:
        policy, steps, final_values: As for `evaluate`.
        seed: The same seed gives the same episodes, on any number of threads.
        max_steps: Where to cut an episode off. By default that is when the discount has fallen to
            1e-9, or else after 100,000 steps (two for each state, if that is more).
        paths: How many episodes to keep in full.
        average: A return is then the mean reward over `steps` steps, by default 10,000.
    """
    distribution = Starts(model)
    if whole("episodes", episodes, 1) > MAX_EPISODES:
        raise ModelError(f"episodes can be at most {MAX_EPISODES:,}. Run several seeds for more.")
    kept = min(whole("paths", paths), episodes)
    horizon = None if average else steps
    rule, question = read_question(model, policy, horizon, final_values, average)
    planned, final = steps if average else rule.steps, question.final_values
    if planned is not None and max_steps not in (None, planned):
        raise ModelError(f"An episode is planned for {planned:,} steps. Leave max_steps out.")
    if average:
        limit = whole("steps", next(n for n in (steps, max_steps, _LONG_RUN) if n is not None), 1)
        playing = Policy(model.replace(discount=1), rule.table)
    else:
        limit, playing = _step_limit(model, max_steps) if planned is None else planned, rule
    rng = np.random.default_rng(None if seed is None else whole("seed", seed))
    starts = distribution.draw(rng, episodes)
    streams = rng.integers(2**64, size=episodes, dtype=np.uint64)

    played = play(playing, starts, streams, limit)
    truncated = ~played.ended
    if final is not None:
        played.returns[truncated] += (played.weights * final[played.states])[truncated]
    valuation = _valuation(policy, rule, final, average)
    exact, unearned, error_bound = None, None, math.inf
    if valuation is not None:
        exact, error_bound = distribution.mean(valuation.values), valuation.error_bound
    if isinstance(valuation, AverageValuation):
        shortfalls = valuation.bias[played.states] * truncated - valuation.bias[starts]
        unearned = float(shortfalls.mean()) * playing.model.rate / limit
    elif valuation is not None and rule.steps is None:
        unfinished = truncated & (played.weights > 0)
        left = played.weights[unfinished] @ valuation.values[played.states[unfinished]]
        unearned = float(left) / episodes
    returns = played.returns * playing.model.rate / limit if average else played.returns
    return Simulation(
        model=model,
        returns=returns,
        lengths=played.lengths,
        last_states=played.states,
        truncated=truncated,
        max_steps=limit,
        paths=retrace(playing, starts[:kept], streams[:kept], played.lengths[:kept]),
        exact=exact,
        error_bound=error_bound,
        unearned=unearned,
        average=average,
    )


def _step_limit(model: Model, max_steps: int | None) -> int:
    if max_steps is not None:
        return whole("max_steps", max_steps, 1)
    longest = max(_LONG_EPISODE, 2 * len(model.states))
    if not 0 < model.discount < 1:
        return longest if model.discount else 1
    return min(longest, math.ceil(math.log(_LEAST_DISCOUNT, model.discount)))


def _valuation(given: Any, rule: Policy, final: Floats | None, average: bool) -> Valuation | None:
    model = rule.model
    # Under another name, such as gain, a result's values are not what its episodes return.
    if isinstance(given, Optimum) and given.rule is rule and given.value_name == "value":
        nearly_exact = given.error_bound <= _NEARLY_EXACT * model.largest_reward
        if nearly_exact and rule.steps is None and not average:
            return given
    try:
        found: Valuation = evaluate(model, rule, final_values=final, average=average)
    except UnboundedError:
        return None
    except ConvergenceError as error:
        return None if average else error.solution
    return found
