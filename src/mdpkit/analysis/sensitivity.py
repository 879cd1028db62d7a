"""How the optimal policy depends on a setting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from math import inf
from typing import Any

import numpy as np

from ..kernels.arrays import Ints, Mask
from ..model import GridWorld, Model, ModelError
from ..model.base import ensure_model
from ..model.errors import suggestion
from ..model.inputs import number, positive
from ..solvers.errors import UnboundedError
from ..solvers.methods.policy_iteration import PolicyIteration
from ..solvers.methods.value_iteration import ValueIteration
from ..solvers.results import Solution
from ..solvers.solving import iterate, solve
from ..upward import upward
from .evaluation import evaluate
from .judging import shortfall

SETTINGS = ("discount", "step_reward", "slip", "theta")
MOST_RANGES = 1000
_SAMPLES = 100
# Step-reward breaks nearer to each other than this share of their size count as one.
_NUDGE = 1e-9


@dataclass(frozen=True, eq=False)
class Range:
    """Values of the setting over which one policy holds."""

    low: float
    high: float
    solution: Solution  # at one value in the range
    changed: Ints  # the states whose action differs from the range before
    sweeps: tuple[int, int] | None = None  # for theta: the fewest and the most that are taken
    loss: float | None = None  # for theta: the most that the policy truly loses in any state


@dataclass(frozen=True, eq=False)
class Sweep:
    over: str
    ranges: list[Range]
    resolution: float  # how far a break may be off; 0 where breaks are exact
    spacing: float = 0.0  # a change that is undone within this distance may have been missed

    @property
    def breaks(self) -> list[float]:
        return [each.low for each in self.ranges[1:]]

    def _repr_png_(self) -> Any:
        return upward("as_png")(self)


def sweep(
    model: Model,
    over: str,
    low: float,
    high: float,
    *,
    resolution: float | None = None,
    in_place: bool = False,
) -> Sweep:
    """Find the ranges of a setting over which the optimal policy stays the same.

    `over` is "discount", "step_reward", "slip", or "theta" for the policy at which value iteration
    stops (`in_place` or not). Breaks in step reward and theta are exact. The others are found
    to `resolution`, by default a millionth of the range.
    """
    ensure_model(model)
    over = over.replace("-", "_")
    if over not in SETTINGS:
        raise ModelError(f"Cannot sweep over {over!r}. {suggestion(over, SETTINGS)}")
    if over in ("step_reward", "slip") and not isinstance(model, GridWorld):
        raise ModelError(f"Only a grid world has a {over}. Sweep over discount or theta.")
    limits = (0, 1) if over in ("discount", "slip") else (-inf, inf)
    low, high = sorted(number(over, end, *limits) for end in (low, high))
    if low == high:
        raise ModelError(f"The range to sweep starts and ends at {low:g}. Give two values.")
    if over == "theta":
        return Sweep(over, _thetas(model, low, high, in_place), 0.0)
    if over == "step_reward":
        assert isinstance(model, GridWorld)
        return Sweep(over, _ranges(model, over, high, _exact_breaks(model, low, high)), 0.0)
    resolution = (high - low) * 1e-6 if resolution is None else positive("resolution", resolution)
    resolution = min(max(resolution, 1e-14), (high - low) / _SAMPLES)
    breaks = _bisected_breaks(model, over, low, high, resolution)
    return Sweep(over, _ranges(model, over, high, breaks), resolution, (high - low) / _SAMPLES)


def _solve_at(model: Model, over: str, value: float, near: Solution | None = None) -> Solution:
    try:
        return solve(model.replace(**{over: value}), PolicyIteration(), policy=near)
    except UnboundedError as error:
        place = f"With {over.replace('_', ' ')} {value:.6g}, end the sweep before that."
        raise UnboundedError(f"{error} {place}", error.loop) from None


def _ranges(model: Model, over: str, high: float, lows: Iterator[float]) -> list[Range]:
    ends = [*islice(lows, MOST_RANGES + 1), high]
    if len(ends) > MOST_RANGES + 1:
        raise ModelError(
            f"The policy changes more than {MOST_RANGES:,} times before {over} {ends[-2]:.6g}. "
            "Sweep a narrower range or a smaller model."
        )
    ranges: list[Range] = []
    for low, high in pairwise(ends):
        before = ranges[-1].solution if ranges else None
        solution = _solve_at(model, over, (low + high) / 2, before)
        changed = np.flatnonzero(solution.policy != (before or solution).policy)
        if ranges and len(changed) == 0:
            ranges[-1] = replace(ranges[-1], high=high)
        else:
            ranges.append(Range(low, high, solution, changed))
    return ranges


def _exact_breaks(world: GridWorld, low: float, high: float) -> Iterator[float]:
    """A policy's Q-values are linear in the step reward, so its range ends where two cross."""
    # Counted as costs, the steps of a state that never ends are infinite and not an error.
    steps = world.replace(rewards=world.plain * 1.0, bump_reward=0.0, minimize=True)
    solution, scale = None, max(world.largest_reward * 1e-3, (high - low) * 1e-3)
    while low + (nudge := _NUDGE * max(abs(low), scale)) < high or solution is None:
        yield low
        solution = _solve_at(world, "step_reward", low + nudge, solution)
        counts = evaluate(steps, solution)
        with np.errstate(invalid="ignore", divide="ignore"):
            gaps = world.sign * (solution.values[:, None] - solution.q_values)
            slopes = world.sign * (counts.q_values - counts.values[:, None])
            closing = np.isfinite(gaps + slopes) & (slopes > 4 * counts.error_bound + 1e-12)
            low += nudge + max(float((gaps / slopes).min(where=closing, initial=inf)), 0.0)


def _bisected_breaks(
    model: Model, over: str, low: float, high: float, resolution: float
) -> Iterator[float]:
    solution: Solution | None = None

    def ties_at(value: float) -> Mask:
        nonlocal solution
        solution = _solve_at(model, over, value, solution)
        return solution.ties()

    def shared(a: Mask, b: Mask) -> bool:
        return bool(((a & b).any(axis=1) | model.terminal).all())

    yield low
    # The very ends are left out: at discount 0 or slip 0, everything may tie for a moment.
    left, *samples = np.linspace(low + resolution / 2, high - resolution / 2, _SAMPLES + 1).tolist()
    holding = ties_at(left)  # the actions that have been optimal all through the current range
    for sample in samples:
        there = ties_at(sample)
        while not shared(holding, there):
            right, beyond = sample, there
            while right - left > resolution:
                if shared(holding, ties := ties_at(middle := (left + right) / 2)):
                    left, holding = middle, holding & ties
                else:
                    right, beyond = middle, ties
            yield (left + right) / 2
            left, holding = right, beyond
        left, holding = sample, holding & there


def _thetas(model: Model, low: float, high: float, in_place: bool) -> list[Range]:
    """One run answers for every theta: it would have stopped at the first delta under that."""
    best = solve(model).values
    ranges: list[Range] = []
    for step in iterate(model, ValueIteration(in_place=in_place, theta=low)):
        if step.delta >= high or step.phase != "sweep":
            continue
        start, count = max(step.delta, low), step.iteration
        if ranges and np.array_equal(step.policy, ranges[-1].solution.policy):
            fewest = ranges[-1].solution.iterations
            ranges[-1] = replace(ranges[-1], low=start, sweeps=(fewest, count))
        else:
            earned = evaluate(model, step.policy)
            loss = float(shortfall(model, best, earned.values).max())
            loss = loss if loss > 2 * earned.error_bound else 0.0
            ranges.append(Range(start, high, step.solution, np.empty(0, int), (count, count), loss))
        high = start
    ranges.reverse()
    return ranges[:1] + [
        replace(after, changed=np.flatnonzero(after.solution.policy != before.solution.policy))
        for before, after in pairwise(ranges)
    ]
