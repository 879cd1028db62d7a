"""Answers in exact fractions, by trying every policy. Nothing here uses mdpkit.

A table is `table[state][action] = [(chance, next, reward[, done]), ...]`.
"""

from fractions import Fraction
from itertools import product

INF = float("inf")


def rows_of(table):
    """For each state and action: the normalised chances of going on, and the expected reward."""
    result = []
    for actions in table:
        result.append([])
        for outcomes in actions:
            total = sum(Fraction(outcome[0]) for outcome in outcomes)
            chances, reward = [Fraction(0)] * len(table), Fraction(0)
            for chance, target, paid, *done in outcomes:
                reward += Fraction(chance) / total * Fraction(paid)
                chances[target] += 0 if any(done) else Fraction(chance) / total
            result[-1].append((chances, reward))
    return result


def solve_linear(matrix, right):
    rows = [[*line, b] for line, b in zip(matrix, right, strict=True)]
    for at in range(len(rows)):
        pivot = next(other for other in range(at, len(rows)) if rows[other][at])
        rows[at], rows[pivot] = rows[pivot], rows[at]
        rows[at] = [Fraction(entry) / rows[at][at] for entry in rows[at]]
        for other in range(len(rows)):
            if other != at and rows[other][at]:
                rows[other] = [
                    a - rows[other][at] * b for a, b in zip(rows[other], rows[at], strict=True)
                ]
    return [line[-1] for line in rows]


def chain_of(rows, policy):
    stop = ([Fraction(0)] * len(rows), Fraction(0))
    picked = [
        actions[action] if actions else stop for actions, action in zip(rows, policy, strict=True)
    ]
    return [chances for chances, _ in picked], [reward for _, reward in picked]


def totals(chances, rewards, discount, fixed):
    """The solution of v = r + discount P v, with the states in `fixed` held at their values."""
    size = range(len(rewards))
    matrix = [[(i == j) - (i not in fixed) * discount * chances[i][j] for j in size] for i in size]
    return solve_linear(matrix, [fixed.get(i, rewards[i]) for i in size])


def reach_of(chances):
    reach = [{i} | {j for j, chance in enumerate(line) if chance} for i, line in enumerate(chances)]
    for _ in reach:
        reach = [set().union(*(reach[j] for j in seen)) for seen in reach]
    return reach


def loops_of(chances, rewards):
    """Each recurrent class, with its gain."""
    reach, loops = reach_of(chances), {}
    for state, seen in enumerate(reach):
        if state == min(seen) and all(state in reach[j] and sum(chances[j]) == 1 for j in seen):
            fixed = {j: 0 for j in range(len(reach)) if j == state or j not in seen}

            def per_return(paid, state=state, fixed=fixed):
                onward = totals(chances, paid, 1, fixed)
                return paid[state] + sum(p * v for p, v in zip(chances[state], onward, strict=True))

            loops[frozenset(seen)] = per_return(rewards) / per_return([1] * len(reach))
    return loops


def policy_values(rows, policy, discount):
    """What a policy earns, or None if at discount 1 its total has no limit."""
    chances, rewards = chain_of(rows, policy)
    if discount < 1:
        return totals(chances, rewards, Fraction(discount), {})
    loops = loops_of(chances, rewards)
    if any(gain >= 0 and any(rewards[j] for j in loop) for loop, gain in loops.items()):
        return None
    values = totals(chances, rewards, 1, dict.fromkeys(set().union(*loops), 0))
    losing = set().union(*(loop for loop, gain in loops.items() if gain < 0))
    return [-INF if seen & losing else v for seen, v in zip(reach_of(chances), values, strict=True)]


def policy_gains(rows, policy):
    chances, rewards = chain_of(rows, policy)
    fixed = {j: gain for loop, gain in loops_of(chances, rewards).items() for j in loop}
    return totals(chances, [0] * len(rewards), 1, fixed)


def optimum(rows, earnings):
    """The best of `earnings(policy)` in each state, or None if any of them is."""
    results = [earnings(policy) for policy in product(*(range(max(len(a), 1)) for a in rows))]
    return None if None in results else [max(column) for column in zip(*results, strict=True)]


def assert_promise(values, bound, best, earned):
    for value, most, got in zip(values.tolist(), best, earned, strict=True):
        if most == -INF:
            assert value == -INF
        else:
            assert got >= Fraction(value) - Fraction(bound)
            assert most <= Fraction(value) + Fraction(bound)


def backed_up(row, discount, values):
    chances, reward = row
    onward = sum(p * Fraction(v) for p, v in zip(chances, values, strict=True) if p)
    return reward + Fraction(discount) * onward


def advantages(rows, discount, values):
    """One for each state and action, in that order."""
    return [
        backed_up(row, discount, values) - Fraction(here)
        for own, here in zip(rows, values, strict=True)
        for row in own
    ]


def horizon_values(rows, discount, final, policies):
    """The best totals, and those of `policies`, which has a policy for each step in turn."""
    best = earned = [Fraction(value if own else 0) for value, own in zip(final, rows, strict=True)]
    for policy in reversed(policies):
        best = [max((backed_up(row, discount, best) for row in own), default=0) for own in rows]
        earned = [
            backed_up(own[action], discount, earned) if own else 0
            for own, action in zip(rows, policy, strict=True)
        ]
    return best, earned


def mixed(rows, probabilities):
    """The rows of a random policy's chain. `probabilities` has a list for each state."""
    chain = []
    for own, shares in zip(rows, probabilities, strict=True):
        total = sum(map(Fraction, shares[: len(own)]))
        taken = [(Fraction(share) / total, *row) for share, row in zip(shares, own, strict=False)]
        chances = [sum(w * line[j] for w, line, _ in taken) for j in range(len(rows))]
        chain.append([(chances, sum(w * reward for w, _, reward in taken))] if own else [])
    return chain
