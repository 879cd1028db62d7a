"""How kernels choose to run, and what becomes of them when their cache is damaged or stale."""

import errno
import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mdpkit.kernels import cache
from mdpkit.kernels.jit import Kernel, kernel

SOURCES = {
    "__init__": "",
    "unit": "UNIT = 2.0\n",
    "scale": "from .unit import UNIT\nSCALE = 3 * UNIT\n",
    "unrelated": "OTHER = 1\n",
    "loop": (
        "from mdpkit.kernels.jit import kernel\nfrom . import scale\n"
        "@kernel()\ndef scaled(x):\n    return scale.SCALE * x\n"
    ),
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "toy_kernels"
    folder.mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(Kernel, "mode", "compiled")
    return folder


def run_afresh():
    """The toy kernel's result as a new process would get it, and whether it had to compile."""
    for name in [name for name in sys.modules if name.startswith("toy_kernels")]:
        del sys.modules[name]
    cache._source.cache_clear()
    cache._imported_by.cache_clear()
    importlib.import_module("toy_kernels.unrelated")
    scaled = importlib.import_module("toy_kernels.loop").scaled
    return scaled(7.0), bool(scaled.compiled.stats.cache_misses)


def flip_the_middle(stored):
    middle = len(stored) // 2
    return (
        stored[:middle] + bytes(byte ^ 255 for byte in stored[middle:][:64]) + stored[middle + 64 :]
    )


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda it: it[: len(it) // 2], lambda it: it[::-1], flip_the_middle]
)
def test_a_damaged_cache_is_compiled_afresh_and_mended(package, damage):
    assert run_afresh() == (42, True)
    for path in (package / "__pycache__").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert run_afresh() == (42, True)
    assert run_afresh() == (42, False)


def test_a_full_disk_stops_nothing_and_leaves_nothing(package, monkeypatch):
    def fill(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert run_afresh() == (42, True)
    assert not list((package / "__pycache__").iterdir())


def test_only_an_edit_to_what_a_kernel_imports_recompiles_it(package):
    run_afresh()
    (package / "unrelated.py").write_text("OTHER = 2\n")
    assert run_afresh() == (42, False)
    (package / "unit.py").write_text("UNIT = 1.0\n")
    assert run_afresh() == (21, True)


@kernel()
def first_of(array):
    return array[0]


def test_the_mode_overrules_size_and_history(each_kernel_mode):
    # Compiled code returns Python's float, and plain indexing returns NumPy's.
    expected = float if each_kernel_mode == "compiled" else np.float64
    for call in (first_of, first_of.compiled):
        assert [type(call(np.ones(size))) for size in (1, 100_000)] == [expected] * 2


def test_the_environment_can_keep_numba_out():
    code = (
        "import sys, numpy as np, mdpkit as mk;"
        "mk.MDP.from_arrays(np.eye(150)[None], np.ones(150), layout='asn', discount=0.5);"
        "print('numba' in sys.modules)"
    )
    environment = os.environ | {"MDPKIT_KERNELS": "interpreted"}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"False"
    )
