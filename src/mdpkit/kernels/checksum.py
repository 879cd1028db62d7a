"""A checksum that is as quick as memory, to tell whether an array has been edited."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import frozen, unsigned
from .jit import inlined, kernel

Words = NDArray[np.uint64]

CHUNK_WORDS = 1024
CHUNK_BYTES = 8 * CHUNK_WORDS

_KEYS = np.frombuffer(hashlib.shake_128().digest(CHUNK_BYTES), np.uint64)
_HALF, _LOW = unsigned(32), unsigned(2**32 - 1)


class Checksums(NamedTuple):
    """An array's whole words, and room for a sum of each chunk of them."""

    words: Words
    sums: Words


def unsummed(array: NDArray[Any]) -> Checksums:
    words = frozen(array.view(np.uint8)[: array.nbytes // 8 * 8].view(np.uint64))
    return Checksums(words, np.empty(-(-len(words) // CHUNK_WORDS), np.uint64))


@inlined()
def fill_sums(first: int, stop: int, checksums: Checksums) -> None:
    """Sum these chunks, if there are so many. Words are keyed by position, so their order counts.

    It follows the NH hash of Black, Halevi, Krawczyk, Krovetz and Rogaway, "UMAC" (1999).
    """
    words, sums = checksums
    for chunk in range(first, min(stop, len(sums))):
        begin, total = chunk * CHUNK_WORDS, unsigned(0)
        for at in range(unsigned(min(CHUNK_WORDS, len(words) - begin))):
            keyed = words[unsigned(begin) + unsigned(at)] ^ _KEYS[at]
            total += (keyed & _LOW) * (keyed >> _HALF)
        sums[chunk] = total


@kernel()
def sum_chunks(first: int, stop: int, checksums: Checksums) -> None:
    fill_sums(first, stop, checksums)
