"""A checkpoint: a NumPy `.npz` archive of a step's snapshot and the question's fingerprint.

The archive's checksums show damage, and nothing in it is pickled. Values alone are only a place to
start from. Any more is trusted, so it has a digest, which also shows a lost or edited array.
"""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..model import ModelError
from ..solvers.criterion import Snapshot
from .files import atomic_write

_VERSION = 1
_CURE = "It was left as it is. Give another path, or delete it to start afresh."


def write_checkpoint(path: Path, fingerprint: str, snapshot: Snapshot) -> None:
    arrays: dict[str, Any] = {"mdpkit_checkpoint": _VERSION, "fingerprint": fingerprint, **snapshot}
    if len(snapshot) > 1:
        arrays["digest"] = _digest(arrays)
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def ensure_writable(path: Path) -> None:
    """Say so now, and not at the first save, if no checkpoint can go there."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)) or path.is_dir():
        raise ModelError(
            f"A checkpoint cannot be saved as {path}. Name a file in a writable folder."
        )


def read_checkpoint(
    path: Path, fingerprint: str, states: int, *, trusted: bool = False
) -> Snapshot | None:
    """The saved snapshot, or None if there is no such file."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            version = int(archive["mdpkit_checkpoint"])
            ours = version == _VERSION and str(archive["fingerprint"]) == fingerprint
            snapshot = dict(archive) if ours else {}
            values = np.asarray(snapshot["values"]) if ours else None
            whole = not (ours and trusted) or str(snapshot.pop("digest")) == _digest(snapshot)
        except Exception:  # zipfile, its codecs and NumPy's header parser each raise their own
            raise damaged(path) from None
    if version != _VERSION:
        raise ModelError(
            f"{path} is a checkpoint of version {version}, and this mdpkit reads version "
            f"{_VERSION}. {_CURE}"
        )
    if values is None:
        raise ModelError(f"{path} is the checkpoint of another model, or other settings. {_CURE}")
    if (
        not whole
        or values.shape != (states,)
        or values.dtype != np.float64
        or np.isnan(values).any()
    ):
        raise damaged(path)
    return snapshot


def _digest(arrays: Snapshot) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        digest.update(repr((name, array.dtype.str, array.shape)).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def damaged(path: Path) -> ModelError:
    return ModelError(f"{path} is damaged, or is not a checkpoint. {_CURE}")
