"""A checkpoint: a NumPy `.npz` archive of every state's value and the model's fingerprint.

The archive's checksums show damage, and nothing in it is pickled.
"""

import os
from pathlib import Path

import numpy as np

from ..kernels.arrays import Floats
from ..model import ModelError
from .files import atomic_write

_VERSION = 1
_CURE = "It was left as it is. Give another path, or delete it to start afresh."


def write_checkpoint(path: Path, fingerprint: str, values: Floats) -> None:
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.savez(file, mdpkit_checkpoint=_VERSION, fingerprint=fingerprint, values=values)


def ensure_writable(path: Path) -> None:
    """Say so now, and not at the first save, if no checkpoint can go there."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)) or path.is_dir():
        raise ModelError(
            f"A checkpoint cannot be saved as {path}. Name a file in a writable folder."
        )


def read_checkpoint(path: Path, fingerprint: str, states: int) -> Floats | None:
    """The saved values, or None if there is no such file."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            version = int(archive["mdpkit_checkpoint"])
            ours = version == _VERSION and str(archive["fingerprint"]) == fingerprint
            values: Floats | None = np.asarray(archive["values"]) if ours else None
        except Exception:  # zipfile, its codecs and NumPy's header parser each raise their own
            raise _damaged(path) from None
    if version != _VERSION:
        raise ModelError(
            f"{path} is a checkpoint of version {version}, and this mdpkit reads version "
            f"{_VERSION}. {_CURE}"
        )
    if values is None:
        raise ModelError(f"{path} is the checkpoint of another model, or other settings. {_CURE}")
    if values.shape != (states,) or values.dtype != np.float64 or np.isnan(values).any():
        raise _damaged(path)
    return values


def _damaged(path: Path) -> ModelError:
    return ModelError(f"{path} is damaged, or is not a checkpoint. {_CURE}")
