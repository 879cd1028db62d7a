"""Find rows that look alike, and back up with one product for each kind."""

import numpy as np

from ..arrays import Choices, Floats, Indices, Ints, signed, unsigned
from ..jit import FAST, inlined, kernel
from .rows import ONE, Csr, rows_of

_ODD = unsigned(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


@inlined()
def _mixed(digest: int, word: int) -> int:
    return (digest ^ unsigned(word)) * _ODD + (digest >> unsigned(29))


@kernel()
def digest_rows(first: int, stop: int, csr: Csr, bits: Indices, digests: Indices) -> None:
    """From each row's ends and middle alone. `bits` are those of the probabilities."""
    for row in range(unsigned(first), unsigned(stop)):
        begin, end = unsigned(csr.row_starts[row]), unsigned(csr.row_starts[row + ONE])
        digest = end - begin
        if digest:
            middle, last = (begin + end) >> ONE, end - ONE
            digest = _mixed(_mixed(digest, bits[begin]), csr.targets[begin])
            digest = _mixed(_mixed(digest, bits[middle]), csr.targets[middle])
            digest = _mixed(_mixed(digest, bits[last]), csr.targets[last])
        digests[row] = digest | ONE


@kernel()
def number_kinds(digests: Indices, kinds: Indices, examples: Ints) -> int:
    """Give equal digests one kind, and each kind a row in `examples`. Returns how many kinds there
    are, or -1 if `examples` is too short."""
    shift = 64 - int(np.log2(len(examples) + 1)) - 2
    keys, numbers = np.zeros(1 << 64 - shift, np.uint64), np.empty(1 << 64 - shift, np.uint32)
    count, mask = 0, unsigned(len(keys) - 1)
    for row in range(len(digests)):
        slot = digests[row] >> unsigned(shift)
        while keys[slot] != digests[row]:
            if keys[slot]:
                slot = (slot + ONE) & mask
            elif count == len(examples):
                return -1
            else:
                keys[slot], numbers[slot], examples[count] = digests[row], count, row
                count += 1
        kinds[row] = numbers[slot]
    return count


@kernel(FAST)
def choose_by_kinds(
    first: int,
    stop: int,
    csr: Csr,
    kinds: Indices,
    onward: Floats,
    window: float,
    out: Floats,
    choices: Choices,
) -> int:
    """`onward` is each kind's discounted next value. A choice that is not -1 stays unless another
    beats it by `window`. Returns how many changed."""
    changed = 0
    for state in range(first, stop):
        row, end = rows_of(csr, state)
        begin, best, best_row = row, -np.inf, row
        while row < end:
            worth = csr.rewards[row] + onward[kinds[row]]
            if worth > best:
                best, best_row = worth, row
            row += ONE
        if begin < end:
            kept = begin + unsigned(max(choices[state], 0))
            if choices[state] < 0 or csr.rewards[kept] + onward[kinds[kept]] < best - window:
                choices[state], changed = signed(best_row - begin), changed + 1
        out[state] = best if begin < end else csr.terminal_values[state]
    return changed
