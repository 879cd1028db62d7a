"""Catch a change to the arrays or the mapped file that a model has borrowed."""

import mmap
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.checksum import CHUNK_BYTES, CHUNK_WORDS, Checksums, Words, sum_chunks, unsummed
from ...kernels.threads import even_cuts, spread
from ..errors import ModelError
from ..inputs import lender_of
from ..rows import Rows


class Loan:
    """Checksums of those of a model's arrays that belong to someone else."""

    def __init__(self, rows: Rows, known: Mapping[str, Checksums]) -> None:
        self._rows = rows
        self._arrays = {
            name: _Borrowed(array, known.get(name)) for name, array in borrowed_in(rows).items()
        }
        self._thread = threading.local()

    def check(self) -> None:
        """Raise a `ModelError` if anything has changed."""
        if not self._watching():
            for array in self._arrays.values():
                array.check()

    def check_states(self, first: int, stop: int) -> None:
        """`check`, for just what belongs to these states."""
        if self._watching():
            return
        first, stop = self._rows.state_starts.take([first, stop], mode="clip").tolist()
        self._check_span(first, stop + 1, "row_starts", "rewards", "actions")
        first, stop = self._rows.row_starts[[first, stop]].tolist()
        self._check_span(first, stop, "targets", "probabilities", "outcome_rewards", "done")

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Check the indices now, so that no kernel reads out of bounds, and all at the end."""
        if self._watching():
            yield
            return
        for array in self._arrays.values():
            if array.holds_indices:
                array.check()
        self._thread.watching = True
        try:
            yield
        finally:  # after an error too, which a change may have caused
            self._thread.watching = False
            self.check()

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """An unpickled model owns its arrays, and so has no loan."""
        self.check()
        return type(None), ()

    def _watching(self) -> bool:
        """Whether a full check is still to come. A file that is cut short cannot wait for it."""
        for array in self._arrays.values():
            array.check_length()
        return getattr(self._thread, "watching", False)

    def _check_span(self, first: int, stop: int, *names: str) -> None:
        for name in names:
            if name in self._arrays:
                self._arrays[name].check(first, stop)


def borrowed_in(rows: Rows) -> dict[str, NDArray[Any]]:
    fields = vars(rows).items()
    return {
        name: it for name, it in fields if isinstance(it, np.ndarray) and lender_of(it) is not None
    }


class _Borrowed:
    """An array, and a checksum for each chunk of it."""

    def __init__(self, array: NDArray[Any], known: Checksums | None) -> None:
        self.holds_indices = array.dtype.kind in "iu"
        self._itemsize, self._count = array.itemsize, len(array)
        self._words = unsummed(array).words
        self._tail = array.view(np.uint8)[self._words.nbytes :]
        self._mapping, self._file_size = lender_of(array), None
        if isinstance(self._mapping, mmap.mmap):
            with suppress(OSError, ValueError):  # shared memory may have no file
                self._file_size = self._mapping.size()
        self._sums = self._sum(0, self._count)[1] if known is None else known.sums
        self._tail_bytes = self._tail.tobytes()

    def check_length(self) -> None:
        """To read a mapped file past its end would kill the process."""
        if self._file_size is not None and self._mapping.size() < self._file_size:
            raise self._changed()

    def check(self, first: int = 0, stop: int | None = None) -> None:
        chunks, sums = self._sum(first, self._count if stop is None else stop)
        if sums.data != self._sums[chunks].data or self._tail.tobytes() != self._tail_bytes:
            raise self._changed()

    def _sum(self, first: int, stop: int) -> tuple[slice, Words]:
        """The chunks that hold these elements, and their checksums."""
        first = first * self._itemsize // CHUNK_BYTES
        stop = -(-min(stop, self._count) * self._itemsize // CHUNK_BYTES)
        part = unsummed(self._words[first * CHUNK_WORDS : stop * CHUNK_WORDS])
        spread(sum_chunks, even_cuts(len(part.sums), len(part.words) // 4), part)
        return slice(first, stop), part.sums

    def _changed(self) -> ModelError:
        if self._file_size is not None:
            return ModelError(
                "The file that this model is mapped from has changed since it was loaded. Load it "
                "again. To replace a file that is in use, write a new one and rename it."
            )
        return ModelError(
            "The matrix that this model was built from has changed since. A large one is borrowed "
            "and not copied. Build the model again, from matrix.copy() if you will edit the matrix."
        )
