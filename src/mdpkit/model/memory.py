"""Refuse a model that plainly cannot fit, before the system kills the process for it."""

from pathlib import Path

from .errors import ModelError

# Less than this is not worth importing psutil for.
_ALWAYS_FITS = 2**28
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

# The least that holding and solving take, so that nothing which might fit is refused.
_BYTES_A_TRANSITION, _BYTES_A_STATE, _BYTES_A_CELL = 12, 48, 24


def ensure_rows_fit(states: int, transitions: int, share: float = 1.0) -> None:
    """`share` is how much of the model this machine must hold."""
    _ensure_fits(
        f"A model of {states:,} states and about {transitions:,} transitions",
        share * (_BYTES_A_STATE * states + _BYTES_A_TRANSITION * transitions),
        "Solve it from an uncompressed .umb file, which save writes and load only maps, or "
        "spread it over more machines with MPI.",
    )


def ensure_factors_fit(needed: int) -> None:
    _ensure_fits(
        "This factored model",
        needed,
        "Use coarser grids, or let each array that step returns depend on fewer variables: give "
        "the reward as a dict of parts.",
    )


def ensure_flattening_fits(states: int, pairs: int, transitions: int) -> None:
    _ensure_fits(
        f"This needs the model as sparse rows, and a matrix of about {transitions:,} transitions",
        _BYTES_A_STATE * states + _BYTES_A_TRANSITION * (pairs + transitions),
        "Use coarser grids. The default method needs no rows at a discount under 1.",
    )


def ensure_pairs_fit(pairs: int) -> None:
    what = f"This needs a few numbers for each of {pairs:,} pairs of a state and an action, and so"
    _ensure_fits(what, 32 * pairs, "Use coarser grids.")


def ensure_states_fit(states: int) -> None:
    """For a model whose transitions are borrowed, and so take no more memory."""
    _ensure_fits(f"A model of {states:,} states", _BYTES_A_STATE * states, "Number them densely.")


def ensure_grid_fits(cells: int) -> None:
    _ensure_fits(f"A grid of {cells:,} cells", _BYTES_A_CELL * cells, "Use coarser cells.")


def ensure_dense_fits(name: str, array: object) -> None:
    """An array can be far larger than the memory it has, if it is broadcast or mapped."""
    if not getattr(getattr(array, "flags", None), "c_contiguous", True):
        _ensure_fits(f"A copy of {name}", 8 * getattr(array, "size", 0), "Give sparse matrices.")


def _ensure_fits(what: str, needed: float, cure: str) -> None:
    """Raise a `ModelError` if `needed` bytes are more than this machine has, swap included."""
    if needed > _ALWAYS_FITS and needed > (limit := _memory_limit()):
        raise ModelError(
            f"{what} needs at least {needed / 1e9:,.1f} GB of memory on this machine, which has "
            f"{limit / 1e9:,.1f} GB. {cure}"
        )


def _memory_limit() -> int:
    import psutil

    memory = psutil.virtual_memory().total
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        memory = min(memory, int(limit))
    return memory + psutil.swap_memory().total
