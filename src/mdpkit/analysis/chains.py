"""What follows from a policy: where it spends its time, where it ends, and what it incurs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from ..kernels.arrays import EPS, Floats, Mask
from ..model import Model, ModelError
from ..model.base import watching
from ..model.inputs import whole
from ..model.policy import Policy, read_policy_by_step
from ..model.starts import Starts
from ..solvers import solve, solve_average
from ..solvers.operators import Operator, OperatorModel, operator_for
from ..upward import upward
from .evaluation import chain_of, chains_by_step, evaluate, over_steps
from .flow import Endings, Flow, stepped
from .proven import Proven, ProvenArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _watched(method: _Method) -> _Method:
    @wraps(method)
    def watched(self: "Chain", *args: Any, **kwargs: Any) -> Any:
        with self.model.watched():
            return method(self, *args, **kwargs)

    return cast(_Method, watched)


@watching
def chain(model: Model, policy: Any, *, steps: int | None = None) -> "Chain":
    """The Markov chain of a policy, in any form that `evaluate` takes.

    With `steps`, or a policy by step, every answer is for that horizon.
    """
    rule = read_policy_by_step(model, policy, steps)
    return _Endless(rule) if rule.steps is None else _Limited(rule)


class Chain(ABC):
    """A policy's Markov chain, from the model's start or else from every state that acts, equally.

    An episode that has ended stays where it is. Arrays are by state. A `measure` is a name from
    `model.measures`, anything that can be made one, or None for the reward.
    """

    def __init__(self, rule: Policy) -> None:
        self.model, self.rule, self._endings = rule.model, rule, Endings(rule.model)

    @cached_property
    @_watched
    def matrix(self) -> "csr_array":
        """The probability of each step, states by states. It leaves out an outcome that ends the
        episode in a state that is not terminal."""
        if self.rule.varies:
            raise ModelError("Each step has its own matrix. Ask for one, as chain.at(0).matrix.")
        count = len(self.model.states)
        return self._flow.matrix()[:count, :count]

    def at(self, step: int) -> "Chain":
        """The chain of following for ever the rule that holds after `step` steps."""
        return _Endless(self.rule.at(step))

    @_watched
    def after(self, steps: int) -> Floats:
        """The probability of being in each state after so many steps."""
        return self._endings.by_state(self._after(whole("steps", steps)))

    @_watched
    def long_run(self) -> Floats:
        """The share of its time that the chain spends in each state."""
        return self._endings.by_state(self._shares)

    @_watched
    def visits(self, *, discounted: bool = False) -> Floats:
        """The expected number of visits, the start included. An end is visited at most once, and a
        state that recurs for ever has inf, unless visits are `discounted` as rewards are."""
        return self._endings.by_state(self._visits(self.model.discount if discounted else 1.0))

    @_watched
    def exits(self) -> dict[Any, float]:
        """The probability of ending in each state, by label, the likeliest first."""
        ends = self._endings.by_state(self._ends() * self._endings.terminal)
        states = np.flatnonzero(ends)
        states = states[np.argsort(-ends[states], kind="stable")].tolist()
        return {self.model.states[state]: float(ends[state]) for state in states}

    @_watched
    def reach(self, states: Any) -> ProvenArray:
        """From each state, the probability of ever being in one of `states`: a label, a list of
        them, a mask, or a function of a label."""
        goals = self._endings.widened(read_states(self.model, states))

        def arriving(chain: Operator) -> Operator:
            unpaid = chain.with_rewards(np.zeros(len(chain.rewards)), 1.0)
            return unpaid.ending_at(goals, goals.astype(float))

        values, bound = self._totals(lambda _, chain: arriving(chain), goals.astype(float))
        return ProvenArray(values[: len(self.model.states)].clip(0, 1), bound)

    @_watched
    def total(self, measure: Any = None) -> Proven:
        """A measure's expected discounted total, from the start."""
        if measure is None:
            found = evaluate(self.model, self.rule)
            return Proven.at_start(self._starts, found.values, found.error_bound)
        return self._total(self._amounts(measure), self.model.discount)

    @_watched
    def mean(self, measure: Any = None) -> Proven:
        """A measure's mean a step in the long run, or over the horizon. An end incurs nothing."""
        mean, rate = self._mean(self._amounts(measure)), self.model.rate
        return Proven(rate * mean, rate * mean.error_bound)

    @_watched
    def expected_steps(self) -> Proven:
        """How long an episode lasts on average. It is inf if one may never end."""
        steps = self._total(lambda policy: ((~policy.model.terminal).astype(float), 0.0), 1.0)
        return Proven(steps / self.model.rate, steps.error_bound / self.model.rate)

    def __str__(self) -> str:
        return str(upward("chain_text")(self))

    def _repr_png_(self) -> Any:
        return upward("as_png")(self)

    def __repr__(self) -> str:
        steps = "" if self.rule.steps is None else f", {self.rule.steps:,} steps"
        return f"<Chain: {len(self.model.states):,} states{steps}>"

    @cached_property
    def _starts(self) -> Starts:
        return Starts(self.model)

    @cached_property
    def _start(self) -> Floats:
        start = np.zeros(self._endings.size)
        np.add.at(start, self._starts.states, self._starts.probabilities)
        return start

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._endings.operator(self.model), self.rule, lambda: self._start)

    def _amounts(self, measure: Any) -> "_Amounts":
        def amounts(policy: Policy) -> tuple[Floats, float]:
            model = policy.model
            if measure is None:
                paying, paid = chain_of(operator_for(model), policy), np.zeros(len(model.states))
                paid[~model.terminal] = model.sign * paying.rewards
                return paid, paying.reward_error
            if isinstance(measure, str):
                own = model.measure(measure)
            else:
                own = model.replace(measures={"given": measure}).measure("given")
            mixed = own.at(*np.nonzero(policy.table)) if policy.is_random else 0.0
            error = len(model.actions) * EPS * float(np.abs(mixed).max(initial=0))
            return own.under(policy.table), error

        return amounts

    @property
    @abstractmethod
    def _shares(self) -> Floats: ...
    @abstractmethod
    def _after(self, steps: int) -> Floats: ...
    @abstractmethod
    def _ends(self) -> Floats: ...
    @abstractmethod
    def _visits(self, discount: float) -> Floats: ...
    @abstractmethod
    def _mean(self, amounts: "_Amounts") -> Proven: ...
    @abstractmethod
    def _total(self, amounts: "_Amounts", discount: float) -> Proven: ...
    @abstractmethod
    def _totals(self, variant: "_Variant", final: Floats) -> tuple[Floats, float]:
        """The values of a variant of the chain, and their bound. `final` is for a horizon."""


# From a step's policy: each state's expected amount, and how far rounding may have moved it.
_Amounts = Callable[[Policy], tuple[Floats, float]]
_Variant = Callable[[Policy, Operator], Operator]


def _paying(chain: Operator, amounts: Floats, error: float, discount: float) -> Operator:
    paying = chain.with_rewards(amounts[~chain.terminal[: len(amounts)]], discount)
    paying.reward_error = error
    return paying


class _Endless(Chain):
    @cached_property
    def _shares(self) -> Floats:
        return self._flow.long_run()

    def _after(self, steps: int) -> Floats:
        return self._flow.after(steps)

    def _ends(self) -> Floats:
        return self._shares if self._flow.chain.can_end else np.zeros(self._endings.size)

    def _visits(self, discount: float) -> Floats:
        return self._flow.visits(discount)

    def _mean(self, amounts: _Amounts) -> Proven:
        flow, paid = self._flow, amounts(self.rule)
        one_class = flow.only_class()
        if one_class is not None and flow.chain.terminal[one_class].all():
            return Proven(0.0)
        paying = flow.within(_paying(flow.chain, *paid, 1.0), one_class)
        found = solve_average(OperatorModel(paying))
        if one_class is None:
            return Proven.at_start(self._starts, found.gain, found.error_bound)
        return Proven(found.gain[one_class.argmax()], found.error_bound)

    def _total(self, amounts: _Amounts, discount: float) -> Proven:
        paid, error = amounts(self.rule)
        # An endless cost is infinite, where an endless reward would be an error.
        sign = -1.0 if paid.min() >= 0 else 1.0
        paying = _paying(self._flow.chain, sign * paid, error, discount)
        found = solve(OperatorModel(paying if discount < 1 else self._flow.within(paying)))
        return Proven.at_start(self._starts, sign * found.values, found.error_bound)

    def _totals(self, variant: _Variant, final: Floats) -> tuple[Floats, float]:
        found = solve(OperatorModel(variant(self.rule, self._flow.chain)))
        return found.values, found.error_bound


class _Limited(Chain):
    """Over a horizon. Its long run is the horizon's steps."""

    @cached_property
    def _shares(self) -> Floats:
        total = sum(self._distributions(self._steps - 1), np.zeros(self._endings.size))
        return total / self._steps if self._steps else self._start

    def _after(self, steps: int) -> Floats:
        if steps > self._steps:
            raise ModelError(f"The horizon has {self._steps:,} steps, not {steps:,}.")
        for shares in self._distributions(steps):
            last = shares
        return last

    def _ends(self) -> Floats:
        return self._after(self._steps)

    def _visits(self, discount: float) -> Floats:
        terminal, (visits, before) = self._endings.terminal, np.zeros((2, self._endings.size))
        for step, shares in enumerate(self._distributions(self._steps)):
            visits += discount**step * np.where(
                terminal, shares - before, shares * (step < self._steps)
            )
            before = shares
        return visits

    def _mean(self, amounts: _Amounts) -> Proven:
        total, steps = self._total(amounts, 1.0), max(self._steps, 1)
        return Proven(total / steps, (total.error_bound + EPS * abs(total)) / steps)

    def _total(self, amounts: _Amounts, discount: float) -> Proven:
        def paying(policy: Policy, chain: Operator) -> Operator:
            return _paying(chain, *amounts(policy), discount)

        return Proven.at_start(self._starts, *self._totals(paying, np.zeros(self._endings.size)))

    def _totals(self, variant: _Variant, final: Floats) -> tuple[Floats, float]:
        def variants() -> Iterator[Operator]:
            held = None
            for policy, chain in self._chains(reversed(range(self._steps))):
                if chain is not held:
                    held, changed = chain, variant(policy, chain)
                yield changed

        return over_steps(variants(), final)

    @property
    def _steps(self) -> int:
        return self.rule.steps or 0

    def _chains(self, steps: Iterable[int]) -> Iterator[tuple[Policy, Operator]]:
        return chains_by_step(self.rule, steps, self._endings.operator)

    def _distributions(self, steps: int) -> Iterator[Floats]:
        """At the start, and after each of so many steps."""
        yield (shares := self._start)
        for _, chain in self._chains(range(steps)):
            yield (shares := stepped(chain, shares))


def read_states(model: Model, given: Any) -> Mask:
    if callable(given):
        return np.fromiter(map(given, model.states), bool, len(model.states))
    if np.size(given) == len(model.states) and np.asarray(given).dtype == bool:
        return np.ravel(given)
    mask = np.zeros(len(model.states), bool)
    is_one = isinstance(given, str | dict) or not isinstance(given, Iterable)
    is_one |= isinstance(given, tuple) and given in model.states
    mask[[model.states.number(label) for label in ([given] if is_one else given)]] = True
    return mask
