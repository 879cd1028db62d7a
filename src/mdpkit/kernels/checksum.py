"""A checksum that is as quick as memory, to tell whether an array has been edited."""

import numpy as np
from numpy.typing import NDArray

from .arrays import unsigned
from .jit import kernel

Words = NDArray[np.uint64]

_HALF, _LOW = unsigned(32), unsigned(2**32 - 1)


@kernel()
def sum_chunks(first: int, stop: int, words: Words, keys: Words, out: Words) -> None:
    """Sum each run of `len(keys)` words, keyed by position, so that their order counts too.

    It follows the NH hash of Black, Halevi, Krawczyk, Krovetz and Rogaway, "UMAC" (1999).
    """
    for chunk in range(first, stop):
        run, total = words[chunk * len(keys) : (chunk + 1) * len(keys)], unsigned(0)
        for at in range(len(run)):
            keyed = run[at] ^ keys[at]
            total += (keyed & _LOW) * (keyed >> _HALF)
        out[chunk] = total
