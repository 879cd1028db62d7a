"""Seeded factored models, and their flattened form made point by point in exact fractions."""

from fractions import Fraction
from itertools import product
from math import prod

import numpy as np

import mdpkit as mk


class Lookup:
    """A random function of some variables, which takes arrays or single values."""

    def __init__(self, rng, values, names, draw, also=()):
        share = rng.choice([0.3, 0.6, 1])
        self.names = [name for name in names if rng.random() < share or name in also]
        self.values = values
        self.table = np.asarray(draw([len(values[name]) for name in self.names]))

    def __call__(self, **given):
        return self.table[tuple(self._position(name, given[name]) for name in self.names)]

    def _position(self, name, value):
        return np.argmax(np.asarray(value)[..., None] == self.values[name], axis=-1)


class RandomModel:
    """Any mix of kinds of variable, shared and dependent shocks, parts, bans and terminals."""

    def __init__(self, seed, lengths=(1, 2, 3), most_states=3, most_actions=2, costly=False):
        rng = self.rng = np.random.default_rng(seed)
        self.states = [f"s{at}" for at in range(rng.integers(1, most_states + 1))]
        self.actions = [f"a{at}" for at in range(rng.integers(1, most_actions + 1))]
        self.shocks = [f"w{at}" for at in range(rng.integers(0, 4))]
        names = self.states + self.actions + self.shocks
        self.kinds = {name: rng.choice(["plain"] * 3 + ["chain", "grid"]) for name in self.states}
        self.values = {name: self._values(name, rng.choice(lengths)) for name in names}
        self.sign, self.hidden = rng.choice([1, 1, -1]), rng.random() < 0.15
        self.chains = {
            name: self._distributions([len(self.values[name])] * 2)
            for name in self.states
            if self.kinds[name] == "chain"
        }
        self.following = {
            name: self._lookup(names, lambda shape, name=name: self._next_values(name, shape))
            for name in self.states
            if name not in self.chains
        }
        self.probabilities = {
            name: self._lookup(
                names[: names.index(name)] * rng.integers(2), self._distributions, name
            )
            for name in self.shocks
        }
        scale = self.sign * 10.0 ** rng.choice([-3, 0, 0, 4])

        def pay(shape):
            return scale * (-0.1 - rng.random(shape) if costly else rng.normal(size=shape))

        self.parts = {f"part{at}": self._lookup(names, pay) for at in range(rng.integers(1, 4))}
        self.banned = self._lookup(names, lambda shape: rng.random(shape) < rng.choice([0, 0.2]))
        share = 0.3 if costly else rng.choice([0, 0, 0.3])
        self.ends = self._lookup(self.states, lambda shape: rng.random(shape) < share)

    def _lookup(self, names, draw, *own):
        return Lookup(self.rng, self.values, [*names, *own], draw, own)

    def _values(self, name, length):
        rising = np.sort(self.rng.choice(20, length, replace=False))
        forms = [rising / 8, np.arange(length), np.arange(length) - 1, rising]
        if self.kinds.get(name) == "grid":
            return forms[self.rng.integers(4)]
        forms += [
            self.rng.permutation(rising) / 10,
            np.array([f"v{each}" for each in rising[::-1]]),
        ]
        return forms[self.rng.integers(6)]

    def _distributions(self, shape):
        weights = self.rng.random(shape) * (self.rng.random(shape) < 0.7)
        weights[..., 0] += weights.sum(axis=-1) == 0
        return weights / weights.sum(axis=-1, keepdims=True)

    def _next_values(self, name, shape):
        values = self.values[name]
        on_grid = self.rng.choice(values, shape)
        if self.kinds[name] != "grid":
            return on_grid
        between = self.rng.uniform(values[0], values[-1], shape)
        return np.where(self.rng.random(shape) < 0.3, on_grid, between)

    def step(self, **given):
        if self.hidden:
            whole = np.broadcast_arrays(*given.values())
            given = {name: array.copy() for name, array in zip(given, whole, strict=True)}
        first = [given[name] == self.values[name][0] for name in self.actions]
        banned = self.banned(**given) & (prod(first) == 0)
        parts = {name: part(**given) for name, part in self.parts.items()}
        parts["ban"] = np.where(banned, -self.sign * np.inf, 0.0)
        return {name: lookup(**given) for name, lookup in self.following.items()}, parts

    def build(self, discount):
        def state(name):
            if name in self.chains:
                return mk.Exogenous(self.values[name], self.chains[name])
            return (mk.Continuous if self.kinds[name] == "grid" else list)(self.values[name])

        def shock(name):
            lookup = self.probabilities[name]
            return mk.Shock(self.values[name], lookup.table if lookup.names == [name] else lookup)

        return mk.FactoredModel(
            self.step,
            states={name: state(name) for name in self.states},
            actions={name: self.values[name] for name in self.actions},
            shocks={name: shock(name) for name in self.shocks},
            terminal=self.ends,
            minimize=self.sign < 0,
            discount=discount,
        )

    def combinations(self, names):
        lists = [self.values[name].tolist() for name in names]
        return [dict(zip(names, values, strict=True)) for values in product(*lists)]

    def table(self):
        """For each state, a dict from each available action to its outcomes, as rewards."""
        table = []
        for state in self.combinations(self.states):
            actions = [] if self.ends(**state) else self.combinations(self.actions)
            listed = [list(self._outcomes(state | action)) for action in actions]
            table.append({a: each for a, each in enumerate(listed) if None not in each})
        return table

    def _outcomes(self, pair):
        for shocks in self.combinations(self.shocks):
            given, probability = pair | shocks, Fraction(1)
            for name, lookup in self.probabilities.items():
                weights = [Fraction(lookup(**given | {name: v})) for v in self.values[name]]
                probability *= Fraction(lookup(**given)) / sum(weights)
            if not probability:
                continue
            following, parts = self.step(**given)
            if np.isinf(parts["ban"]):
                yield None
                return
            reward = int(self.sign) * sum(Fraction(float(part)) for part in parts.values())
            for ways in product(*(self._ways(name, given, following) for name in self.states)):
                target = 0
                for name, (position, _) in zip(self.states, ways, strict=True):
                    target = target * len(self.values[name]) + position
                yield probability * prod(share for _, share in ways), target, reward

    def _ways(self, name, given, following):
        """The next positions of one variable, with their probabilities."""
        values = self.values[name].tolist()
        if name in self.chains:
            row = list(map(Fraction, self.chains[name][values.index(given[name])]))
            return [(at, weight / sum(row)) for at, weight in enumerate(row) if weight]
        value = following[name].item()
        if value in values:
            return [(values.index(value), 1)]
        at = sum(each < value for each in values) - 1
        low, high = Fraction(values[at]), Fraction(values[at + 1])
        share = (Fraction(value) - low) / (high - low)
        return [(at, 1 - share), (at + 1, share)]


def dense(table, action_count):
    """P[state, action, next] and R[state, action], which is -inf where there is no action."""
    P = np.zeros((len(table), action_count, len(table)))
    R = np.full(P.shape[:2], -np.inf)
    for state, actions in enumerate(table):
        for action, outcomes in actions.items():
            R[state, action] = sum(probability * reward for probability, _, reward in outcomes)
            for probability, target, _ in outcomes:
                P[state, action, target] += probability
    return P, R
