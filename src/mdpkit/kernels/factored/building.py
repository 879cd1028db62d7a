"""Turn what a factored model's `step` returns into tables, and tables into sparse rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import EPS, Floats, Indices, Ints, Mask, signed, unsigned
from ..jit import inlined, kernel
from ..machine import prefetch

Words = NDArray[np.uint64]
_ONE, _HALF_WORD = unsigned(1), unsigned(32)
_AHEAD = 24  # rows, in prefetching
_ODD = unsigned(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Matrix(NamedTuple):
    """Probability distributions, as CSR rows."""

    starts: Ints
    targets: Indices
    probabilities: Floats


@inlined()
def _add(total: float, lost: float, term: float) -> tuple[float, float]:
    """Knuth's TwoSum: `lost` gathers what rounding takes from `total`."""
    summed = total + term
    added = summed - total
    return summed, lost + ((total - (summed - added)) + (term - added))


@kernel()
def bracket(
    given: Floats, grid: Floats, leeway: Floats, lower: Ints, weights: Floats, outside: Mask
) -> None:
    """Share each number between `grid[lower]` and the next point, by a row of `weights`.

    A number within a point's `leeway` belongs to that point alone.
    """
    at, last = 0, len(grid) - 1
    for item in range(len(given)):
        number = given[item]
        if not (at < last and grid[at] <= number < grid[at + 1]):
            at, span = 0, last + 1
            while span > 1:
                half = span // 2
                at += half * (grid[at + half] <= number)
                span -= half
        above = min(at + 1, last)
        lower[item], weights[item, 0], weights[item, 1], outside[item] = at, 1.0, 0.0, False
        if abs(grid[above] - number) <= leeway[above]:
            lower[item] = above
        elif not abs(number - grid[at]) <= leeway[at]:
            if grid[at] < number < grid[above]:
                gap = grid[above] - grid[at]
                weights[item, 0] = (grid[above] - number) / gap
                weights[item, 1] = (number - grid[at]) / gap
            else:
                outside[item] = True


@kernel()
def average_rows(numbers: Floats, weights: Floats, forbidding: float, out: Floats) -> float:
    """Each row's weighted sum. `weights` has one row for all, or one for each.

    A sum that is not finite is `forbidding` if one of its terms is, or else NaN. Returns the most
    that cancelled in a row.
    """
    cancelled, width = 0.0, unsigned(numbers.shape[1])
    for row in range(unsigned(len(numbers))):
        own = row if len(weights) > 1 else unsigned(0)
        total, lost, size = 0.0, 0.0, 0.0
        for at in range(width):
            if weights[own, at] != 0:
                term = weights[own, at] * numbers[row, at]
                total, lost = _add(total, lost, term)
                size += abs(term)
        if size < np.inf:
            total += lost
            out[row] = total if abs(total) > 2 * EPS * size else 0.0
            cancelled = max(cancelled, size - abs(total))
            continue
        out[row] = np.nan
        for at in range(width):
            if weights[own, at] != 0 and numbers[row, at] == forbidding:
                out[row] = forbidding
    return cancelled


@kernel()
def merge_outcomes(targets: Ints, weights: Floats, slots: Ints, losts: Floats, out: Matrix) -> None:
    """Add up the `weights` of each row's equal targets. `weights` has one row, or one for each.

    `slots` has room for every target and `losts` for a row. Neither need be cleared.
    """
    filled, width = 0, unsigned(targets.shape[1])
    for row in range(unsigned(len(targets))):
        own = row if len(weights) > 1 else unsigned(0)
        begin, at = filled, unsigned(0)
        out.starts[row] = begin
        while at < width:
            target, total, lost = targets[row, at], weights[own, at], 0.0
            at += _ONE
            while at < width and targets[row, at] == target:
                total, lost = _add(total, lost, weights[own, at])
                at += _ONE
            if not total > 0:
                continue
            slot = slots[unsigned(target)]
            if begin <= slot < filled and signed(out.targets[unsigned(slot)]) == target:
                total, lost = _add(total, lost + losts[slot - begin], out.probabilities[slot])
            else:
                slot = slots[unsigned(target)] = filled
                out.targets[unsigned(slot)] = target
                filled += 1
            out.probabilities[unsigned(slot)], losts[unsigned(slot - begin)] = total, lost
        for slot in range(unsigned(begin), unsigned(filled)):
            out.probabilities[slot] += losts[slot - unsigned(begin)]
    out.starts[len(targets)] = filled


@kernel()
def hash_rows(starts: Ints, targets: Indices, probability_bits: Words, hashes: Words) -> None:
    for row in range(len(hashes)):
        word = unsigned(0)
        for entry in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            term = (probability_bits[entry] + unsigned(targets[entry]) * _ODD) * _ODD
            word += (term ^ term >> _HALF_WORD) * (unsigned(targets[entry]) * _ODD | _ONE)
        word = (word ^ word >> _HALF_WORD) * _ODD
        hashes[row] = word ^ word >> _HALF_WORD


@inlined()
def _same_row(one: Matrix, row: int, other: Matrix, its_row: int) -> bool:
    begin, its_begin = one.starts[row], other.starts[its_row]
    width = one.starts[row + 1] - begin
    if width != other.starts[its_row + 1] - its_begin:
        return False
    same = True
    for at in range(width):
        entry, its_entry = unsigned(begin + at), unsigned(its_begin + at)
        same &= one.targets[entry] == other.targets[its_entry]
        same &= one.probabilities[entry] == other.probabilities[its_entry]
    return same


@kernel()
def fill_buckets(hashes: Words, buckets: Ints) -> None:
    """Enter distinct rows into an empty hash table, whose length is a power of 2."""
    mask = unsigned(len(buckets) - 1)
    for row in range(len(hashes)):
        bucket = hashes[row] & mask
        while buckets[bucket] >= 0:
            bucket = (bucket + _ONE) & mask
        buckets[bucket] = row


@kernel()
def keep_distinct(
    new: Matrix,
    hashes: Words,
    kept: Matrix,
    kept_hashes: Words,
    buckets: Ints,
    count: int,
    numbers: Ints,
) -> int:
    """Append to the `count` rows kept each new row that differs from them, and give every new row
    its number among them. Returns the new count."""
    mask = unsigned(len(buckets) - 1)
    for row in range(len(hashes)):
        prefetch(buckets, hashes[min(row + _AHEAD, len(hashes) - 1)] & mask)
        prefetch(kept_hashes, buckets[hashes[min(row + _AHEAD // 2, len(hashes) - 1)] & mask])
        bucket = hashes[row] & mask
        while buckets[bucket] >= 0 and not (
            kept_hashes[buckets[bucket]] == hashes[row]
            and _same_row(new, row, kept, buckets[bucket])
        ):
            bucket = (bucket + _ONE) & mask
        if buckets[bucket] < 0:
            filled = unsigned(kept.starts[count])
            for entry in range(unsigned(new.starts[row]), unsigned(new.starts[row + 1])):
                kept.targets[filled] = new.targets[entry]
                kept.probabilities[filled] = new.probabilities[entry]
                filled += _ONE
            buckets[bucket], kept_hashes[count], kept.starts[count + 1] = count, hashes[row], filled
            count += 1
        numbers[row] = buckets[bucket]
    return count


@kernel()
def rank_members(groups: Indices, count: int, ranks: Indices, members: Indices) -> int:
    """Number the distinct entries in each row of `groups`, all under `count`, as they first appear.

    `members` lists them. Returns the most that a row has.
    """
    most, rank_of = 0, np.zeros(count, np.int64)
    for group in range(len(groups)):
        found = 0
        for at in range(groups.shape[1]):
            member = groups[group, at]
            if rank_of[member] >= found or members[group, rank_of[member]] != member:
                rank_of[member], members[group, found] = found, member
                found += 1
            ranks[group, at] = rank_of[member]
        most = max(most, found)
    return most


@kernel()
def multiply_rows(
    first: int, stop: int, left: Matrix, right: Matrix, rows: Ints, places: Ints, out: Matrix
) -> None:
    """Combine each row of `left` with an independent one of `right`, whose targets add `places`."""
    for row in range(first, stop):
        filled = unsigned(out.starts[row])
        begin, end = unsigned(right.starts[rows[row]]), unsigned(right.starts[rows[row] + 1])
        for entry in range(left.starts[row], left.starts[row + 1]):
            target, probability = signed(left.targets[entry]), left.probabilities[entry]
            for other in range(begin, end):
                out.targets[filled] = target + places[right.targets[other]]
                out.probabilities[filled] = probability * right.probabilities[other]
                filled += _ONE


@kernel()
def gather_rows(first: int, stop: int, matrix: Matrix, rows: Indices, out: Matrix) -> None:
    for at in range(first, stop):
        row, filled = signed(rows[at]), unsigned(out.starts[at])
        for entry in range(unsigned(matrix.starts[row]), unsigned(matrix.starts[row + 1])):
            out.targets[filled] = matrix.targets[entry]
            out.probabilities[filled] = matrix.probabilities[entry]
            filled += _ONE
