"""The benchmark models. `scale` multiplies the number of states, and `seed` draws another."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse, stats

import mdpkit as mk


@dataclass
class Grid:
    settings: dict

    def build(self):
        return mk.GridWorld(**self.settings)

    def pairs(self):
        """Without the walls, and with one absorbing state behind the exits."""
        world = self.build()
        rows, free = world.rows, ~world.walls.ravel()
        number, end = np.cumsum(free) - 1, int(free.sum())
        exits = np.append(np.flatnonzero(world.terminals), -1)
        owners = np.concatenate([number[rows.owners()], number[exits[:-1]], [end]])
        moves = (rows.probabilities.copy(), number[rows.targets], rows.row_starts.astype(int))
        ends = np.ones(len(exits)), np.full(len(exits), end), np.arange(len(exits) + 1)
        matrix = sparse.vstack(
            [sparse.csr_matrix(part, shape=(len(part[2]) - 1, end + 1)) for part in (moves, ends)]
        )
        rewards = np.concatenate([rows.rewards, rows.terminal_values[exits[:-1]], [0]])
        return Pairs.tidy(matrix, rewards, owners, world.discount)

    def comparable(self, values):
        return np.append(values[~self.build().walls.ravel()], 0)


@dataclass
class Pairs:
    matrix: sparse.csr_matrix
    rewards: np.ndarray
    states: np.ndarray
    discount: float

    @classmethod
    def tidy(cls, matrix, rewards, states, discount):
        order = np.argsort(states, kind="stable")
        matrix = sparse.csr_matrix(matrix)[order]
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
        return cls(matrix, np.asarray(rewards, float)[order], states[order], discount)

    @classmethod
    def of(cls, targets, chances, rewards, states, discount):
        """From equally many outcomes in every row."""
        chances = np.broadcast_to(chances, targets.shape).flatten()
        parts = chances, targets.ravel(), np.arange(0, targets.size + 1, targets.shape[1])
        matrix = sparse.csr_matrix(parts, shape=(len(states), states.max() + 1))
        return cls.tidy(matrix, rewards, states, discount)

    def build(self):
        return mk.MDP.from_pairs(self.matrix, self.rewards, self.states, discount=self.discount)

    def pairs(self):
        return self

    def comparable(self, values):
        return values

    def shuffled(self, rng):
        new = rng.permutation(self.matrix.shape[1])
        matrix = self.matrix.copy()
        matrix.indices, matrix.has_sorted_indices = new[matrix.indices], False
        matrix.has_canonical_format = False
        return self.tidy(matrix, self.rewards, new[self.states], self.discount)


def journey(walls, rng, discount=0.999, **settings):
    """To one goal in the largest open area, at 1 a step and 20 on a rare muddy cell."""
    areas, _ = ndimage.label(~walls)
    walls = areas != 1 + np.bincount(areas.ravel())[1:].argmax()
    goal = tuple(rng.choice(np.argwhere(~walls)))
    rewards = np.where(rng.random(walls.shape) < 0.005, -20.0, -1.0)
    rewards[goal] = 0
    settings = {"slip": 0.2, "reward_on": "leave", "discount": discount, **settings}
    return Grid({"rewards": rewards, "walls": walls, "terminals": [goal], **settings})


def rubble(rng, cells, **settings):
    side = round(cells**0.5)
    return journey(rng.random((side, side)) < 0.2, rng, **settings)


def maze(rng, cells, corridor, **settings):
    """A random spanning tree of square rooms."""
    rooms = round(cells**0.5) // (corridor + 1)
    number = np.arange(rooms * rooms).reshape(rooms, rooms)
    first = np.append(number[:, :-1], number[:-1])
    second = np.append(number[:, 1:], number[1:])
    doors = sparse.coo_array((1 + rng.random(len(first)), (first, second)), (rooms**2, rooms**2))
    plan = np.ones((2 * rooms, 2 * rooms), bool)
    plan[::2, ::2] = False
    a, b = sparse.csgraph.minimum_spanning_tree(doors).nonzero()
    plan[a // rooms + b // rooms, a % rooms + b % rooms] = False
    widths = np.tile([corridor, 1], rooms)
    return journey(plan.repeat(widths, 0).repeat(widths, 1), rng, **settings)


def pits(rng, cells, discount):
    lots = rng.random((round(cells**0.5),) * 2)
    rewards = np.select([lots < 0.0005, lots < 0.03], [1.0, -1.0], -0.01)
    return Grid(
        {"rewards": rewards, "walls": lots > 0.9, "terminals": lots < 0.03}
        | {"slip": 0.2, "discount": discount}
    )


def pasture(rng, cells, discount):
    """No exit, and another reward in every cell."""
    rewards = rng.normal(size=(round(cells**0.5),) * 2)
    return Grid({"rewards": rewards, "slip": 0.2, "discount": discount})


def teleports(rng, cells):
    grid = rubble(rng, cells)
    floor = np.argwhere((grid.settings["rewards"] < 0) & ~grid.settings["walls"])
    ends = [tuple(cell) for cell in rng.choice(floor, 40, replace=False)]
    return Grid(grid.settings | {"teleports": dict(zip(ends[:20], ends[20:], strict=True))})


def ice(rng, cells, **settings):
    side = round(cells**0.5)
    return rubble(rng, cells, slip=np.where(rng.random((side, side)) < 0.3, 0.6, 0.05), **settings)


def gusts(rng, cells, **settings):
    """One cell in five has a wind of its own."""
    side = round(cells**0.5)
    wind = rng.integers(-1, 2, (side, side, 2)) * (rng.random((side, side, 1)) < 0.2)
    return rubble(rng, cells, wind=wind, **settings)


def cliff(cells, discount):
    height = round((cells / 3) ** 0.5)
    last, rewards = height - 1, np.full((height, 3 * height), -1.0)
    rewards[last, 1:-1] = -100
    portals = {(last, column): (last, 0) for column in range(1, 3 * height - 1)}
    return Grid(
        {"rewards": rewards, "terminals": [(last, 3 * height - 1)], "portals": portals}
        | {"slip": 0.2, "discount": discount}
    )


def random_rows(rng, size, discount, actions=5, successors=20):
    targets = rng.integers(size, size=(size * actions, successors), dtype=np.int32)
    chances = rng.dirichlet(np.ones(successors), len(targets))
    states = np.arange(size).repeat(actions)
    return Pairs.of(targets, chances, rng.normal(size=len(targets)), states, discount)


def dense_rows(rng, size):
    matrix = rng.dirichlet(np.ones(size), 8 * size)
    return Pairs.tidy(matrix, rng.normal(size=8 * size), np.arange(size).repeat(8), 0.95)


def queue(rng, size, discount=0.999):
    """Two queues in series. Each server works slowly or, at a price, fast."""
    side = round(size**0.5) + rng.integers(3)
    a, b, fast_a, fast_b = np.indices((side, side, 2, 2)).reshape(4, -1)
    here, serve_a, serve_b = a * side + b, 0.2 + 0.15 * fast_a, 0.2 + 0.15 * fast_b
    steps = [side * (a + 1 < side), (1 - side) * ((a > 0) & (b + 1 < side)), -1 * (b > 0), 0 * a]
    chances = np.column_stack([0.3 + 0 * a, serve_a, serve_b, 0.15 * (2 - fast_a - fast_b)])
    costs = (a + 2 * b) / side + 2 * (serve_a + serve_b)
    return Pairs.of(here[:, None] + np.column_stack(steps), chances, -costs, here, discount)


def polling(size, queues, discount):
    """Several queues, of which one server picks one to serve. The states form a lattice."""
    side = round(size ** (1 / queues))
    *lengths, served = np.indices((side,) * queues + (queues,)).reshape(queues + 1, -1)
    lengths, units = np.column_stack(lengths), np.eye(queues, dtype=int)
    after = [lengths + unit for unit in units] + [lengths - units[served]]
    targets = [np.ravel_multi_index(each.T, (side,) * queues, mode="clip") for each in after]
    costs = lengths @ np.linspace(1, 2, queues) / side
    probabilities, states = [0.45 / queues] * queues + [0.55], np.arange(len(costs)) // queues
    return Pairs.of(np.column_stack(targets), probabilities, -costs, states, discount)


def savings(rng, levels):
    """Choose next period's wealth, with an income that wanders over seven levels."""
    wealth, shocks = np.linspace(0.01, 20, levels + rng.integers(3)), np.arange(7)
    wander = 0.3 ** abs(shocks[:, None] - shocks)
    spent = np.add.outer(np.add.outer(1.01 * wealth, np.exp(0.2 * shocks - 0.6)), -wealth)
    now, shock, later = np.nonzero(spent > 0.05)
    chances = (wander / wander.sum(axis=1, keepdims=True))[shock]
    return Pairs.of(
        7 * later[:, None] + shocks, chances, np.log(spent[spent > 0.05]), 7 * now + shock, 0.98
    )


def inventory(rng, size):
    """Order up to 60 at a fixed and a unit cost, against Poisson demand."""
    stock, order = np.nonzero(np.add.outer(range(size), range(61)) < size)
    demand = np.arange(40)
    chances = stats.poisson.pmf(demand, 12 + 4 * rng.random())
    chances /= chances.sum()
    held = (stock + order)[:, None]
    rewards = 5 * np.minimum(held, demand) @ chances - 0.05 * stock - 2 * order - 20 * (order > 0)
    return Pairs.of(np.maximum(held - demand, 0), chances, rewards, stock, 0.99)


def chain(rng, size, discount):
    """Walk or run to the far end of a line; running costs more and may throw you back."""
    here, runs = np.indices((size, 2)).reshape(2, -1)
    steps = np.where(runs[:, None], [3, -2], [1, 0]) * (here < size - 1)[:, None]
    costs = (1 + runs * (0.5 + rng.random(len(here)))) * (here < size - 1)
    return Pairs.of(np.clip(here[:, None] + steps, 0, size - 1), [0.8, 0.2], -costs, here, discount)


def forest(rng, size):
    """Let a forest grow and risk a fire, or cut it."""
    age, cuts = np.indices((size, 2)).reshape(2, -1)
    targets = np.column_stack([np.minimum(age + 1, size - 1) * (1 - cuts), 0 * age])
    return Pairs.of(targets, [0.99, 0.01], cuts * np.sqrt(age) * (1 + rng.random()), age, 0.99)


def stages(rng, size):
    """A thousand stages with no way back."""
    width, here = size // 1000, np.arange(size).repeat(3)
    targets = (here // width + 1)[:, None] * width + rng.integers(width, size=(len(here), 4))
    rewards = rng.normal(size=len(here)) * (here < size - 1)
    return Pairs.of(np.minimum(targets, size - 1), 0.25, rewards, here, 0.999)


MODELS = {
    "grid": lambda rng, k: rubble(rng, 1e6 * k),
    "grid, discount 1": lambda rng, k: rubble(rng, 1e6 * k, discount=1),
    "grid as a matrix": lambda rng, k: rubble(rng, 1e6 * k).pairs(),
    "queue": lambda rng, k: queue(rng, 90_000 * k),
    "three queues": lambda rng, k: polling(64_000 * k, 3, 0.999),
    "savings": lambda rng, k: savings(rng, round(500 * k**0.5)),
    "random": lambda rng, k: random_rows(rng, round(100_000 * k), 0.9),
    "wide maze": lambda rng, k: maze(rng, 250_000 * k, 16, discount=0.9995),
    "narrow maze": lambda rng, k: maze(rng, 250_000 * k, 1),
    "pits": lambda rng, k: pits(rng, 500_000 * k, 0.99),
    "pasture": lambda rng, k: pasture(rng, 500_000 * k, 0.95),
    "8 moves": lambda rng, k: rubble(rng, 250_000 * k, moves=8),
    "reward on entry": lambda rng, k: rubble(rng, 250_000 * k, reward_on="enter", slip=0.4),
    "teleports": lambda rng, k: teleports(rng, 250_000 * k),
    "slip every way": lambda rng, k: rubble(
        rng, 250_000 * k, slip={"side": 0.2, "back": 0.1, "stay": 0.1}
    ),
    "ice": lambda rng, k: ice(rng, 250_000 * k),
    "gusts": lambda rng, k: gusts(rng, 250_000 * k),
    "cliff": lambda rng, k: cliff(250_000 * k, 0.999),
    "grid, discount 0.5": lambda rng, k: rubble(rng, 1e6 * k, discount=0.5),
    "grid, discount 0.9": lambda rng, k: rubble(rng, 1e6 * k, discount=0.9),
    "grid, discount 0.99999": lambda rng, k: rubble(rng, 250_000 * k, discount=0.99999),
    "shuffled grid matrix": lambda rng, k: rubble(rng, 250_000 * k).pairs().shuffled(rng),
    "grid matrix, discount 0.95": lambda rng, k: pits(rng, 250_000 * k, 0.95).pairs(),
    "shuffled queue": lambda rng, k: queue(rng, 90_000 * k).shuffled(rng),
    "queue, discount 0.99999": lambda rng, k: queue(rng, 40_000 * k, 0.99999),
    "random, discount 0.5": lambda rng, k: random_rows(rng, round(100_000 * k), 0.5),
    "thin random, discount 0.999": lambda rng, k: random_rows(rng, round(300_000 * k), 0.999, 3, 2),
    "dense rows": lambda rng, k: dense_rows(rng, round(1200 * k**0.5)),
    "inventory": lambda rng, k: inventory(rng, round(2000 * k)),
    "chain": lambda rng, k: chain(rng, round(300_000 * k), 0.999),
    "forest": lambda rng, k: forest(rng, round(300_000 * k)),
    "shuffled stages": lambda rng, k: stages(rng, 1000 * round(200 * k)).shuffled(rng),
    "12 states": lambda rng, k: random_rows(rng, 12, 0.9, 4, 3),
}
