"""Average reward a step, for any model: periodic, multichain or with terminal states.

Every policy ends up in an end component. Each has one best gain, which lies between the least and
the greatest advantage of any values. Which component to head for is then a problem at discount 1.
"""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import EPS, Choices, Floats, Ints, Mask, owners_of
from ...model import MDP, Model
from ...model.base import ensure_model
from ...model.inputs import positive
from ...model.labels import Labels
from ...model.rows import Rows
from ..errors import ConvergenceError
from ..methods.automatic.method import approximate
from ..methods.improvement import marked_rows
from ..operators.sparse import SparseOperator
from ..policies import choices_to_policy
from ..proof.loops import merge
from ..solution import at_start
from ..solving import solve
from ..tolerance import LOOSEST, bound_text, default_tolerance

# Relative values come from discounted problems, with 1 - discount shrinking as far as is needed.
_LEAKS = (1e-4, 1e-7, 1e-10, 1e-13)
_MOST_SOLVES = 8  # at each of those
# Gains are sought this much more accurately than asked, which the bias needs.
_MARGIN = 1e-3


@dataclass(frozen=True, eq=False)
class AverageSolution:
    """From every state, `policy` earns at least `gain - error_bound` a step in the long run, and no
    policy earns more than `gain + error_bound`.

    `bias` is what `policy` earns in all beyond its gain. It carries no bound.
    """

    model: Model
    gain: Floats
    bias: Floats
    policy: Choices
    error_bound: float
    seconds: float

    @property
    def start_gain(self) -> float | None:
        return at_start(self.model, self.gain)

    def action(self, state: Any) -> Any:
        return self.model.action_label(self.policy[self.model.states.number(state)])

    def __repr__(self) -> str:
        gains = f"gain {self.gain.min():.6g} to {self.gain.max():.6g}"
        size = f"{len(self.gain):,} states"
        return f"<AverageSolution: {size}, {gains}, error bound {bound_text(self.error_bound)}>"


class _Gains(NamedTuple):
    gain: Floats
    bound: float
    choices: Choices
    relative: Floats  # within end components, values relative to the rest of the component
    staying: Mask  # the states whose own component is the best that they can reach


def solve_average(model: Model, *, tol: float | None = None) -> AverageSolution:
    """Maximise the long-run reward a step. The discount is ignored, and an end gains 0.

    Raises `ConvergenceError` if `tol` cannot be proven for the gain.
    """
    began, size = time.perf_counter(), len(ensure_model(model).states)
    goal = default_tolerance(model) if tol is None else positive("tol", tol)
    operator = SparseOperator.of(model.rows, 1.0, model.sign)
    best = _best_gains(operator, goal, np.zeros(operator.size))
    choices, bound, bias = best.choices, best.bound, _bias(operator, best.choices, best, goal)
    if not (best.staying | operator.terminal).all():
        thrifty = _cheapest_way_there(operator, best, bias, goal)
        earned = _best_gains(operator.chain(thrifty), goal, best.relative)
        loss = float((best.gain - earned.gain).max()) + earned.bound
        if loss <= max(goal, bound):
            choices, bound, bias = thrifty, max(bound, loss), _bias(operator, thrifty, best, goal)
    gain, bias = model.sign * best.gain[:size] + 0.0, model.sign * bias[:size] + 0.0
    policy = choices_to_policy(model.rows, choices[:size])
    solution = AverageSolution(model, gain, bias, policy, bound, time.perf_counter() - began)
    largest = max(
        np.abs(gain).max(),
        np.abs(operator.csr.rewards[operator.chosen_rows(choices)]).max(initial=0),
    )
    if not (bound <= goal or (tol is None and bound <= LOOSEST * largest)):
        raise ConvergenceError(
            f"A tolerance of {goal:.2g} cannot be proven for the gain in float64: the best bound "
            f"is {bound_text(bound)}. Ask for a tolerance above that.",
            solution,
        )
    return solution


def _best_gains(operator: SparseOperator, tol: float, guess: Floats) -> _Gains:
    available = np.isfinite(operator.csr.rewards)
    components, inside = operator.graph.end_components(available)
    member = components >= 0
    own, bound, choices, relative = _component_gains(operator, components, inside, tol, guess)
    choices = np.where(member, choices, operator.first_choices(available))
    reachable = own[member | operator.terminal]
    if (member | operator.terminal).all() and (inside == available).all():
        return _Gains(own, bound, choices, relative, member)
    if reachable.min() == reachable.max():
        return _Gains(np.full(operator.size, reachable[0]), bound, choices, relative, member)
    unpaid = operator.with_rewards(np.where(available, 0.0, -np.inf))
    stay = np.where(member, own, -np.inf)
    quotient = merge(unpaid, components, inside, np.ones(operator.size, bool), available, stay)
    try:
        heading = solve(_as_model(quotient.operator), tol=tol * _MARGIN)
    except ConvergenceError as error:
        heading = error.solution
    gain = quotient.lift(heading.values)
    staying = member & (own >= gain - heading.error_bound)
    choices = np.where(staying, choices, quotient.lift_choices(heading.policy))
    # Staying in a near tie may lose twice the bound more.
    return _Gains(gain, bound + 3 * heading.error_bound, choices, relative, staying)


def _component_gains(
    operator: SparseOperator, components: Ints, inside: Mask, tol: float, relative: Floats
) -> tuple[Floats, float, Choices, Floats]:
    """For each state in a component: its gain, a bound for all, a choice and a relative value."""
    starts = operator.csr.state_starts
    if not inside.any():
        return np.zeros(operator.size), 0.0, np.full(operator.size, -1, np.int32), relative
    inner = operator
    if not inside.all():
        inner = operator.keeping(inside)
    member = ~inner.terminal
    _, leaders, labels = np.unique(components[member], return_index=True, return_inverse=True)
    row_labels = np.repeat(labels, np.diff(inner.csr.state_starts)[member])

    def bracket(values: Floats) -> tuple[Floats, float, Choices, Floats]:
        gains, errors = inner.advantages(values)
        choices = inner.backup(inner.pinned(values), tol * _MARGIN / 4, with_values=False).choices
        highs, lows = np.full(len(leaders), -np.inf), np.full(len(leaders), np.inf)
        np.maximum.at(highs, row_labels, gains + errors)
        np.minimum.at(lows, labels, (gains - errors)[inner.chosen_rows(choices)])
        middles = (highs + lows) / 2
        width = float(((highs - lows) / 2 + 2 * EPS * (np.abs(highs) + np.abs(lows))).max())
        return middles, width, choices, gains

    middles, width, choices, gains = bracket(relative)
    for leak in _LEAKS:
        for _ in range(_MOST_SOLVES):
            if width <= tol * _MARGIN:
                break
            shaped = inner.with_rewards(gains - middles[row_labels], 1 - leak)
            change = approximate(shaped, max(tol * _MARGIN / 4, width * leak / 100))[member]
            trial, before = relative.copy(), width
            trial[member] += change - change[leaders][labels]
            if (found := bracket(trial))[1] < width:
                relative, (middles, width, choices, gains) = trial, found
            if not width < before / 10:
                break
    own, picked = np.zeros(operator.size), np.full(operator.size, -1, np.int32)
    own[member] = middles[labels]
    picked[member] = np.flatnonzero(inside)[inner.chosen_rows(choices)] - starts[:-1][member]
    return own, width, picked, relative


def _bias(operator: SparseOperator, choices: Choices, best: _Gains, tol: float) -> Floats:
    """The solution of gain + bias = reward + P bias whose long-run average is 0."""
    chain, acting = operator.chain(choices), ~operator.terminal
    classes, inside = chain.graph.end_components(np.ones(len(chain.csr.rewards), bool))
    recurrent = classes >= 0
    *_, relative = _component_gains(chain, classes, inside, tol, best.relative)
    levels = chain.with_rewards(relative[acting])
    offsets, *_ = _component_gains(levels, classes, inside, tol, np.zeros(chain.size))
    bias = chain.pinned(np.where(recurrent, relative - offsets, 0.0))
    passing = chain.with_rewards(chain.csr.rewards - best.gain[acting]).ending_at(recurrent, bias)
    return approximate(passing, tol * _MARGIN**2)


def _cheapest_way_there(
    operator: SparseOperator, best: _Gains, bias: Floats, tol: float
) -> Choices:
    """Among the actions that keep the gain, those that earn most on the way to staying."""
    drift, _ = operator.with_rewards(np.zeros(len(operator.csr.rewards))).advantages(best.gain)
    keeps = (drift >= -2 * best.bound) | marked_rows(operator, best.choices)
    beyond_gain = operator.csr.rewards - best.gain[owners_of(operator.csr.state_starts)]
    thrifty = operator.with_rewards(np.where(keeps, beyond_gain, -np.inf), 1 - 1e-10)
    passing = thrifty.ending_at(best.staying, bias)
    choices = passing.backup(approximate(passing, tol * _MARGIN), tol * _MARGIN).choices
    return np.where(best.staying, best.choices, choices)


def _as_model(operator: SparseOperator) -> MDP:
    csr = operator.csr
    rows = Rows(
        csr.state_starts,
        csr.row_starts,
        csr.targets,
        csr.probabilities,
        csr.rewards,
        csr.terminal_values,
    )
    actions = Labels("action", range(int(np.diff(csr.state_starts).max())))
    return MDP(rows, Labels("state", range(operator.size)), actions, discount=1.0)
