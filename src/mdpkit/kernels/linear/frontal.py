"""Multifrontal elimination (Duff and Reid, 1983), with no subtraction, as in `elimination.py`.

States are known by their place in the order. A front is a dense matrix over one group of states
and its border, the later states that the group is linked to, with a last column for the leaks.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, signed, unsigned
from ..jit import ANY_ORDER, inlined, kernel
from .links import Links


class Entries(NamedTuple):
    """The links, sorted by the group that eliminates them."""

    starts: Ints
    rows: Ints
    columns: Ints
    weights: Floats


class Fronts(NamedTuple):
    """Arrays by group. A group's child is one whose border begins in it."""

    starts: Ints  # its places
    border_starts: Ints
    first_child: Ints
    next_sibling: Ints
    update_starts: Ints  # where its front's remainder waits for its parent
    factor_starts: Ints


@kernel()
def sort_entries(links: Links, places: Ints, groups: Ints, entries: Entries) -> None:
    """Given zeros in `entries.starts`, which has two entries more than there are groups."""
    for counting in (1, 0):
        for state in range(len(places)):
            for entry in range(links.starts[state], links.starts[state + 1]):
                row, column = places[state], places[links.columns[entry]]
                slot = groups[min(row, column)] + 1 + counting
                if not counting:
                    at = entries.starts[slot]
                    entries.rows[at], entries.columns[at] = row, column
                    entries.weights[at] = links.weights[entry]
                entries.starts[slot] += 1
        for group in range(2, len(entries.starts) * counting):
            entries.starts[group] += entries.starts[group - 1]


@kernel()
def find_borders(
    entries: Entries, groups: Ints, fronts: Fronts, borders: Ints
) -> tuple[float, int, int]:
    """Fill `fronts`, given -1 in `first_child`. Returns the multiplications needed, which are
    infinite if `borders` is too short, the widest front and the room that remainders need."""
    seen, count = np.full(len(groups), -1), len(fronts.first_child)
    waiting, used = np.empty(count, np.int64), np.zeros(count, np.bool_)
    filled, work, widest, room, height = 0, 0.0, 0, 0, 0
    for group in range(count):
        begin, stop = filled, fronts.starts[group + 1]
        if filled + len(groups) - stop > len(borders):
            return np.inf, 0, 0
        for entry in range(entries.starts[group], entries.starts[group + 1]):
            place = max(entries.rows[entry], entries.columns[entry])
            if place >= stop and seen[place] != group:
                seen[place], borders[filled] = group, place
                filled += 1
        child = fronts.first_child[group]
        while child >= 0:
            for at in range(fronts.border_starts[child], fronts.border_starts[child + 1]):
                if borders[at] >= stop and seen[borders[at]] != group:
                    seen[borders[at]], borders[filled] = group, borders[at]
                    filled += 1
            used[child], child = True, fronts.next_sibling[child]
        own, border = stop - fronts.starts[group], filled - begin
        fronts.border_starts[group + 1] = filled
        fronts.factor_starts[group + 1] = fronts.factor_starts[group] + own * (own + 2 * border)
        work += own * (own * own / 3 + border * (own + border)) + 8.0 * (own + border) ** 2
        widest = max(widest, own + border)
        while height and used[waiting[height - 1]]:
            height -= 1
        if border:
            earliest = len(groups)
            for at in range(begin, filled):
                earliest = min(earliest, borders[at])
            parent = groups[earliest]
            fronts.next_sibling[group], fronts.first_child[parent] = (
                fronts.first_child[parent],
                group,
            )
            top = 0
            if height:
                below = waiting[height - 1]
                side = fronts.border_starts[below + 1] - fronts.border_starts[below]
                top = fronts.update_starts[below] + side * (side + 1)
            fronts.update_starts[group], waiting[height] = top, group
            height, room = height + 1, max(room, top + border * (border + 1))
    return work, widest, room


@inlined(ANY_ORDER)
def _reduce_row(front: Floats, width: int, row: int, done: int, inverses: Floats) -> None:
    """Replace a row's links to the first `done` states by theirs, four states at a time."""
    line = unsigned(row * width)
    for first in range(0, done, 4):
        stop, linked = min(first + 4, done), False
        for pivot in range(first, stop):
            share = front[line + unsigned(pivot)] = front[line + unsigned(pivot)] * inverses[pivot]
            linked |= share != 0
            for column in range(pivot + 1, stop):
                front[line + unsigned(column)] += share * front[unsigned(pivot * width + column)]
        if linked:
            second, third, fourth = min(first + 1, stop - 1), min(first + 2, stop - 1), stop - 1
            a = front[line + unsigned(first)]
            b = front[line + unsigned(second)] * (first + 1 < stop)
            c = front[line + unsigned(third)] * (first + 2 < stop)
            d = front[line + unsigned(fourth)] * (first + 3 < stop)
            own = front[row * width + stop : (row + 1) * width]
            w, x = front[first * width + stop :], front[second * width + stop :]
            y, z = front[third * width + stop :], front[fourth * width + stop :]
            for at in range(len(own)):
                own[at] += a * w[at] + b * x[at] + c * y[at] + d * z[at]


@kernel(ANY_ORDER)
def factor_fronts(
    first: int,
    stop: int,
    entries: Entries,
    fronts: Fronts,
    borders: Ints,
    leaks: Floats,
    front: Floats,
    updates: Floats,
    slots: Ints,
    factors: Floats,
    inverses: Floats,
) -> None:
    """Eliminate these groups, into `factors` and the pivots' `inverses`. The rest is room."""
    for group in range(first, stop):
        begin, own = fronts.starts[group], fronts.starts[group + 1] - fronts.starts[group]
        border = borders[fronts.border_starts[group] : fronts.border_starts[group + 1]]
        size = own + len(border)
        width, mine = size + 1, inverses[begin:]
        for at in range(size * width):
            front[at] = 0.0
        for at in range(own):
            slots[begin + at], front[at * width + size] = at, leaks[begin + at]
        for at in range(len(border)):
            slots[border[at]] = own + at
        for entry in range(entries.starts[group], entries.starts[group + 1]):
            at = slots[entries.rows[entry]] * width + slots[entries.columns[entry]]
            front[at] += entries.weights[entry]
        child = fronts.first_child[group]
        while child >= 0:
            theirs = borders[fronts.border_starts[child] : fronts.border_starts[child + 1]]
            for row in range(len(theirs)):
                line = front[slots[theirs[row]] * width :]
                update = updates[fronts.update_starts[child] + row * (len(theirs) + 1) :]
                for column in range(len(theirs)):
                    line[unsigned(slots[unsigned(theirs[column])])] += update[column]
                line[size] += update[len(theirs)]
            child = fronts.next_sibling[child]
        kept, passed = unsigned(fronts.factor_starts[group]), unsigned(fronts.update_starts[group])
        for row in range(size):
            _reduce_row(front, width, row, min(row, own), mine)
            line = front[row * width : (row + 1) * width]
            if row < own:
                pivot = 0.0
                for column in range(unsigned(row + 1), unsigned(width)):
                    pivot += line[column]
                mine[row] = 1 / max(pivot, 1e-300)
            else:
                for column in range(unsigned(width - own)):
                    updates[passed + column] = line[unsigned(own) + column]
                passed += unsigned(width - own)
            length = unsigned(size if row < own else own)
            for column in range(length):
                factors[kept + column] = line[column]
            kept += length


@kernel(ANY_ORDER)
def substitute_fronts(
    fronts: Fronts, borders: Ints, factors: Floats, inverses: Floats, transposed: bool, x: Floats
) -> None:
    """Solve in place, by place."""
    count, local = len(fronts.first_child), np.empty(len(x))
    for step in range(2 * count):
        forward = step < count
        group = step if forward else 2 * count - 1 - step
        begin, own = fronts.starts[group], fronts.starts[group + 1] - fronts.starts[group]
        border = borders[fronts.border_starts[group] : fronts.border_starts[group + 1]]
        size, kept = own + len(border), factors[fronts.factor_starts[group] :]
        for at in range(size):
            local[at] = x[begin + at if at < own else border[at - own]]
        lower = forward != transposed
        rows = size if lower else own
        for turn in range(rows):
            row = turn if forward else rows - 1 - turn
            line = kept[row * size if row < own else own * size + (row - own) * own :]
            low, high = (0, min(row, own)) if lower else (row + 1, size)
            scale = 1.0 if lower else inverses[begin + row]
            if transposed:
                share = local[row] = local[row] * scale
                for column in range(unsigned(low), unsigned(high)):
                    local[column] += share * line[column]
            else:
                total = local[row]
                for column in range(unsigned(low), unsigned(high)):
                    total += line[column] * local[column]
                local[row] = total * scale
        for at in range(size if forward else own):
            x[signed(begin + at if at < own else border[at - own])] = local[at]


@kernel(ANY_ORDER)
def balance_fronts(
    fronts: Fronts, borders: Ints, factors: Floats, shares: Floats, powers: Ints
) -> None:
    """Where nothing leaks: each place's share relative to the last of its closed class.

    Shares can span more than float64 does, so each is to be multiplied by a power of 2.
    """
    local = np.empty(len(shares))
    for group in range(len(fronts.first_child) - 1, -1, -1):
        begin, own = fronts.starts[group], fronts.starts[group + 1] - fronts.starts[group]
        border = borders[fronts.border_starts[group] : fronts.border_starts[group + 1]]
        size, kept = own + len(border), factors[fronts.factor_starts[group] :]
        power = -(2**40) if len(border) else 0
        for place in border:
            power = max(power, powers[place] if shares[place] else power)
        local[:own], local[size - 1] = 0.0, 1.0
        for at in range(len(border)):
            gap = min(max(powers[border[at]] - power, -2000), 0)
            local[own + at] = math.ldexp(shares[border[at]], int(gap))
        for row in range(size - 1, -1, -1):
            if row < own:
                shares[begin + row], shift = math.frexp(local[row])
                powers[begin + row] = power + shift
                if shift > 0:
                    local[: row + 1] *= math.ldexp(1.0, -shift)
                    power += shift
            line = kept[row * size if row < own else own * size + (row - own) * own :]
            share = local[row]
            for column in range(unsigned(min(row, own))):
                local[column] += share * line[column]
