"""The command as a process: encodings, pipes, terminals and what it imports."""

import os
import re
import subprocess
import sys

import pytest
from command_line import run

from mdpkit.cli.progress import BoundTracker

COMMAND = [sys.executable, "-m", "mdpkit"]


def table(path, label):
    path.write_text(f"state,action,next_state,probability,reward\n{label},go,end,1,1\n", "utf-8")
    return path


def test_a_small_solve_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", *COMMAND[1:], "solve", "classic"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True, timeout=60)
    imported = {each.split("|")[-1].strip() for each in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "scipy", "matplotlib", "duckdb", "PIL", "rich", "starlette"}


def test_an_ascii_terminal_gets_ascii_arrows_and_escaped_names(tmp_path):
    world = tmp_path / "caf\N{LATIN SMALL LETTER E WITH ACUTE}.txt"
    world.write_text("S.G")
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    text = subprocess.check_output([*COMMAND, "solve", world], env=env, timeout=60)
    assert rb"caf\xe9.txt" in text
    assert b">  >  ." in text


def test_an_old_environment_id_gets_one_line():
    line = [*COMMAND, "solve", "gym:FrozenLake-v0"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=60)
    [message] = done.stderr.splitlines()
    assert "FrozenLake-v1" in message


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    line = [*COMMAND, "solve", "classic"]
    done = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE, timeout=60)
    os.close(writing)
    assert done.stderr == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_bound_falling_and_ctrl_c_reports_it():
    import pty
    import select
    import signal

    screen, terminal = pty.openpty()
    line = "solve teleport --discount 0.9999999 --method value --theta 1e-9".split()  # noqa: SIM905
    with subprocess.Popen(
        [*COMMAND, *line],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        shown = b""
        while b"error bound" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[0]
    os.close(screen)
    os.close(terminal)
    assert b"Solving" in shown
    assert b"Not solved" in printed
    assert b"\x1b" not in printed
    assert process.returncode == 3


def test_without_a_terminal_no_step_pays_for_a_bound():
    reports = []
    BoundTracker(1e-6, lambda *report: reports.append(report))(object())
    assert reports == []


def test_labels_and_file_names_stay_text(tmp_path):
    label = "[bold]x[/bold]\x1b[2J"
    result = run("solve", table(tmp_path / "[red]\x1b[1m.csv", label))
    assert r"[bold]x[/bold]\x1b[2J" in result.stdout
    assert r"[red]\x1b[1m.csv" in result.stdout
    refusal = run("solve", tmp_path / "[/red]\x1b[2J.csv", status=2)
    assert "\x1b" not in result.stdout + refusal.stderr


@pytest.mark.parametrize("columns", [12, 30, 50])
def test_a_narrow_terminal_loses_no_number(columns):
    def values(text):
        return sorted(re.findall(r"\d+\.\d{6}", text))

    narrow = run("solve teleport", columns=columns).stdout
    assert values(narrow) == values(run("solve teleport").stdout)
    assert max(map(len, narrow.splitlines())) <= max(columns, 26)
