"""The command as a process: encodings, pipes, terminals and what it imports."""

import os
import re
import signal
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


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("solve classic", []),
        ("solve classic --trace -o best.csv", ["best.csv"]),
        ("sweep classic --over step-reward --from -1 --to -0.9 --plot a.svg", ["a.svg"]),
    ],
)
def test_a_closed_pipe_ends_quietly_and_files_are_still_written(line, files, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, *line.split()], stdout=writing, stderr=subprocess.PIPE, cwd=tmp_path, timeout=60
    )
    os.close(writing)
    assert (done.stderr, os.listdir(tmp_path)) == (b"", files)


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("classic --checkpoint r.npz -o ./r.npz", "the checkpoint"),
        ("classic --checkpoint r.png --plot folder/../r.png", "the checkpoint"),
        ("map.yaml --checkpoint map.yaml", "the model"),
        ("map.yaml --goal 0,0 --plot map.png", "the map's image"),
    ],
)
def test_no_file_is_written_over_another(line, victim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "map.yaml").write_text("image: map.png")
    result = run(f"solve {line}", status=2)
    assert f"would destroy {victim}" in result.stderr
    assert not result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("start", "quiet"), [("-m mdpkit", True), ("bin/mdpkit", True), ("bin/mine.py", False)]
)
def test_ctrl_c_while_importing_ends_only_the_command_quietly(start, quiet, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("mdpkit", "mine.py"):
        (folder / name).write_text("from mdpkit.cli import main; main()")
    # It is found before the real one.
    (folder / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    (tmp_path / "numpy.py").symlink_to(folder / "numpy.py")
    done = subprocess.run(
        [sys.executable, *start.split(), "solve", "classic"],
        capture_output=True,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=60,
    )
    assert (b"Traceback" not in done.stderr, done.returncode == 3) == (quiet, quiet)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_bound_falling_and_ctrl_c_reports_it():
    import pty
    import select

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
