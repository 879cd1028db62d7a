"""Real processes, under a real mpiexec."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from block_models import corridor, corridor_by_table, ring
from cluster_scenarios import SCENARIOS

import mdpkit as mk
from mdpkit.formats.umb import write_blocks

MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
SOLVE = [sys.executable, "-m", "mdpkit", "solve"]
PATIENCE = 180  # seconds, which only a hang takes

pytestmark = pytest.mark.skipif(MPIEXEC is None, reason="needs mpiexec: pip install mpich")


def command(ranks, *arguments):
    """With 0 ranks, a plain process."""
    plain = [*SOLVE, *map(str, arguments)]
    return [MPIEXEC, "-n", str(ranks), *plain, "--mpi"] if ranks else plain


@contextmanager
def started(words):
    settings = {name: value for name, value in os.environ.items() if name != "MDPKIT_THREADS"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=settings, text=True, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill(process)


def kill(process):
    for each in [*psutil.Process(process.pid).children(recursive=True), process]:
        with suppress(psutil.NoSuchProcess):
            each.kill()


def run(words):
    with started(words) as process:
        out, err = process.communicate(timeout=PATIENCE)
    return process.returncode, out, err


def answer(words):
    status, out, err = run([*words, "--json"])
    assert (status, err) == (0, "")
    return json.loads(out)  # which fails if two ranks printed


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_library(ranks, tmp_path):
    script = Path(__file__).with_name("cluster_scenarios.py")
    words = [MPIEXEC, "-n", str(ranks), sys.executable, "-m", "mpi4py", script, tmp_path]
    status, out, err = run(words)
    assert (status, out.split()) == (0, [each.__name__ for each in SCENARIOS]), err


def test_the_command_agrees_with_one_process(tmp_path):
    file, model = tmp_path / "corridor.umb", corridor_by_table(0.9)
    mk.save(corridor(0.9), file)
    assert answer(command(3, file))["values"] == pytest.approx(mk.solve(model).values, abs=2e-6)
    planned = answer(command(2, file, "--horizon", 4))
    assert planned["values"] == pytest.approx(mk.solve_horizon(model, 4).values, abs=1e-12)
    status, out, _ = run(command(2, file, "--discount", 1, "-o", tmp_path / "result.npz"))
    out = " ".join(out.split())  # lines wrap with the width of the terminal
    assert (status, out.count("300 states"), out.count("2 MPI ranks")) == (0, 1, 1)
    exact = mk.solve(model.replace(discount=1))
    assert mk.load(tmp_path / "result.npz").values == pytest.approx(exact.values, abs=2e-6)


def assert_one_message(words, message):
    status, out, err = run(words)
    assert (status, err.count(message)) == (2, 1), err
    assert "Traceback" not in out + err


def test_a_fault_in_the_last_ranks_rows_is_one_message(tmp_path):
    file, model = tmp_path / "bad.umb", ring(90, 0.9)
    rows = model.block(0, 90)
    rows.probabilities.base.setflags(write=True)
    rows.probabilities.base[-1] = 0.25
    write_blocks(file, [rows], model.states, model.actions, discount=0.9)
    assert_one_message(command(3, file), "State 89, action 2: its probabilities sum to 0.75")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["absent.umb"], "no such file"), (["classic", "--tol", "small"], "Invalid value")],
)
def test_a_mistake_on_one_rank_alone_is_one_message(arguments, message):
    assert_one_message([*command(1, "classic"), ":", *command(1, *arguments)[1:]], message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["classic", "--average"], "--average"),
        (["classic", "--tol", "small"], "Invalid value"),
        (["trap", "--discount", 1], "needs a cost on every step"),
    ],
)
def test_the_rest_is_refused_once(arguments, message):
    assert_one_message(command(2, *arguments), message)


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """A file that takes many sweeps, the flags for them, and the answer from a fresh start."""
    file = tmp_path_factory.mktemp("slow") / "ring.umb"
    mk.save(ring(400, 0.99), file)
    return [file, "--method", "value"], mk.solve(mk.load(file), mk.ValueIteration())


def wait_for_progress(process, path):
    """Until the checkpoint has been replaced a few times."""
    deadline, seen = time.monotonic() + PATIENCE, set()
    while len(seen) < 20:
        assert process.poll() is None
        assert time.monotonic() < deadline
        with suppress(FileNotFoundError):
            seen.add(path.read_bytes())


@pytest.mark.parametrize(
    ("before", "number", "after"),
    [(0, signal.SIGKILL, 2), (2, signal.SIGKILL, 0), (2, signal.SIGTERM, 1)],
)
def test_a_killed_solve_resumes_on_any_number_of_ranks(before, number, after, slow, tmp_path):
    (arguments, fresh), path = slow, tmp_path / "solve.ckpt"
    arguments = [*arguments, "--checkpoint", path]
    with started(command(before, *arguments, "--checkpoint-every", 0, "--json")) as process:
        wait_for_progress(process, path)
        # Under MPI, only the last rank gets the signal. It must end the others too.
        victim = [process, *psutil.Process(process.pid).children(recursive=True)][-1]
        victim.send_signal(number)
        out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode != 0
    if number == signal.SIGTERM:
        assert (process.returncode, err.count("Interrupted")) == (3, 1)
        np.testing.assert_array_equal(np.load(path)["values"], json.loads(out)["values"])
    resumed = answer(command(after, *arguments))
    assert resumed["values"] == pytest.approx(fresh.values, abs=2e-6)
    assert resumed["iterations"] <= fresh.iterations - 19


# Its fourth step never ends.
STUCK = """
import pathlib, sys, time
import mdpkit as mk
from mdpkit.cluster.team import world

class Stuck(mk.ValueIteration):
    def run(self, search):
        for count, trial in enumerate(super().run(search)):
            if count == 3:
                pathlib.Path(sys.argv[1], f"stuck{world().rank}").touch()
                time.sleep(600)
            yield trial

mk.solve_mpi(mk.example("trap"), Stuck(), checkpoint=f"{sys.argv[1]}/solve.ckpt", every=1e9)
"""


def test_a_signal_saves_the_last_step_without_waiting_for_the_next(tmp_path):
    def wait_for(*names):
        deadline = time.monotonic() + PATIENCE
        while not all((tmp_path / name).exists() for name in names):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)

    with started([MPIEXEC, "-n", "2", sys.executable, "-c", STUCK, tmp_path]) as process:
        wait_for("stuck0", "stuck1")
        process.send_signal(signal.SIGTERM)
        wait_for("solve.ckpt")
    third = list(mk.iterate(mk.example("trap"), mk.ValueIteration()))[2]
    assert np.load(tmp_path / "solve.ckpt")["values"] == pytest.approx(third.values)
