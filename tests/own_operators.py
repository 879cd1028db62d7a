"""Operators written as a user would write one, and tiny cases whose answers are known exactly."""

import math
from fractions import Fraction
from functools import cache, cached_property

import exact
import numpy as np
from random_models import tiny_table

import mdpkit as mk
from mdpkit.kernels.arrays import frozen
from mdpkit.solvers.operators import NO_CHOICES, Operator, operator_for
from mdpkit.solvers.operators.grid import GridOperator


class Queue(Operator):
    """Serve slowly or quickly. It has no matrix, and nothing but what the base class asks for.

    If it `closes`, the empty queue is terminal.
    """

    terms = 2
    SERVED = frozen(np.array([0.55, 0.8]))

    def __init__(self, length, discount, closes=False):
        self.discount, self.terminal_values = discount, np.zeros(length)
        self.waiting = np.arange(int(closes), length)
        self.state_starts = 2 * np.maximum(np.arange(length + 1) - closes, 0)
        self.rewards = -(self.waiting[:, None] / length + [0.25, 1.0]).ravel()

    def expectation(self, values):
        shorter = values[np.maximum(self.waiting - 1, 0), None]
        longer = values[np.minimum(self.waiting + 1, len(values) - 1), None]
        return (self.SERVED * shorter + (1 - self.SERVED) * longer).ravel()

    def table(self):
        last, rewards = self.size - 1, self.rewards.reshape(-1, 2).tolist()
        return [[]] * int(self.waiting[0]) + [
            [
                [(served, max(state - 1, 0), reward), (1 - served, min(state + 1, last), reward)]
                for served, reward in zip(self.SERVED.tolist(), own, strict=True)
            ]
            for state, own in zip(self.waiting.tolist(), rewards, strict=True)
        ]


class Plain(Operator):
    """A table, with the base class's arithmetic and no graph."""

    def __init__(self, table, discount):
        self.rows, self.discount = exact.rows_of(table), discount
        self.pairs = [row for own in self.rows for row in own]
        self.state_starts = np.cumsum([0, *map(len, table)])
        self.rewards = np.array([float(reward) for _, reward in self.pairs])
        self.terminal_values = np.zeros(len(table))
        self.terms = max((len(row) for own in table for row in own), default=1)
        self._matrix = np.array([row for row, _ in self.pairs], float).reshape(-1, len(table))

    def expectation(self, values):
        return np.cumsum(self._matrix * values, axis=1)[:, -1]  # in order, unlike a product


class Tight(Plain):
    """Claims no more rounding error than there is, so that it hides none of a proof's own."""

    def advantages(self, values):
        truth = exact.advantages(self.rows, self.discount, values)
        rounded = [float(each) for each in truth]
        errors = [
            math.ulp(near) * (near != true) for near, true in zip(rounded, truth, strict=True)
        ]
        return np.array(rounded), np.array(errors)

    def backup(self, values, window=0.0, incumbent=NO_CHOICES, *, with_values=True):
        backup = super().backup(values, window, incumbent)
        if not backup.residual < math.inf or self.terminal.all():
            return backup
        truth = np.array(exact.advantages(self.rows, self.discount, values))
        acting, chosen = ~self.terminal, truth[self.chosen_pairs(backup.choices)]
        best = np.maximum.reduceat(truth, self.state_starts[:-1][acting])
        moved = [
            Fraction(new) - Fraction(old)
            for new, old in zip(backup.values[acting], values[acting], strict=True)
        ]
        slack = max(*abs(best - moved), *abs(chosen - moved))
        return backup._replace(
            high=above(best.max()), low=-above(-chosen.min()), slack=above(slack)
        )


def above(number):
    """The least float that is not under a fraction."""
    near = float(number)
    return near if near >= number else math.nextafter(near, math.inf)


def with_exit(table):
    """The same table with a terminal state in place of `done`."""
    end = len(table)
    return [
        [[(p, end if any(done) else to, paid) for p, to, paid, *done in row] for row in own]
        for own in table
    ] + [[]]


def table_of(model):
    return [
        [[outcome[:3] for outcome in model.outcomes(state, action)] for action in own]
        for state, own in enumerate(map(model.actions_of, range(len(model.states))))
    ]


def tiny_world(seed, discount, scale=1.0):
    """Three cells and an exit, or four cells, among them perhaps a teleport."""
    rng = np.random.default_rng(seed)
    rewards = -rng.random((2, 2)) - 0.01 if discount == 1 else rng.normal(size=(2, 2))
    rewards[1, 1] = rng.normal()
    return mk.GridWorld(
        scale * rewards,
        terminals=[(1, 1)],
        teleports={(0, 0): (1, 0)} if seed % 3 == 2 else {},
        slip=rng.choice([0, 0.1, 2 / 3]),
        bump_reward=scale * rng.choice([0, -0.3]),
        reward_on="enter",
        discount=discount,
    )


class Case:
    """An operator in some form, beside the exact fractions that it stands for.

    The form "inexact" is sparse, with rewards that are off by as much as it admits.
    """

    def __init__(self, form, table, discount):
        self.table, self.discount, self.rows = table, discount, exact.rows_of(table)
        if form in ("plain", "tight"):
            self.operator = {"plain": Plain, "tight": Tight}[form](table, discount)
        elif form == "sparse":
            self.operator = operator_for(mk.MDP.from_table(table, discount=discount))
        else:
            sparse = Case("sparse", table, discount).operator
            error = float(np.abs(sparse.rewards).max(initial=0)) / 1024
            rewards = sparse.rewards * (1 + (-1) ** len(sparse.rewards) / 1024)
            self.operator = sparse.with_rewards(rewards)
            self.operator.reward_error = error

    @classmethod
    def of_world(cls, world):
        case = cls("plain", table_of(world), world.discount)
        case.operator = GridOperator(world.board, world.discount)
        return case

    @cached_property
    def earned(self):
        return cache(lambda policy: exact.policy_values(self.rows, policy, self.discount))

    @cached_property
    def best(self):
        return exact.optimum(self.rows, self.earned)

    def assert_promise(self, values, bound, policy):
        if bound != math.inf:
            exact.assert_promise(values, bound, self.best, self.earned(tuple(policy.tolist())))


@cache
def random_case(form, seed, discount):
    if form == "stencil":
        return Case.of_world(tiny_world(seed, discount))
    table = with_exit(tiny_table(seed))
    return Case(form, table, discount) if any(table) else random_case(form, seed + 1000, discount)
