"""Break the proof in one place at a time, on a copy of the source, and see that a test fails.

    python tests/mutations.py [TEXT ...]

With TEXT, only the mutations whose file or line has one of the texts. `mutations.txt` lists them.
"""

import contextlib
import importlib
import io
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

TESTS = Path(__file__).parent
MARK = re.compile(r"<<(.*?)(?:=>(.*?))?>>")
MOST_CPU_SECONDS = 120


class Mutation(NamedTuple):
    file: str
    tests: tuple[str, ...]
    before: str
    after: str
    redundant: str  # why no test can notice it, if none can


def listed():
    listing = (TESTS / "mutations.txt").read_text("utf-8")
    for file, names, lines in re.findall(r"^(\S+\.py) (.*)\n((?: .*\n)+)", listing, re.MULTILINE):
        tests = tuple(str(TESTS / re.sub(r"^\w+", r"test_\g<0>.py", it)) for it in names.split())
        for line in lines.splitlines():
            text, _, reason = line.strip().replace(r"\n", "\n").partition("  ## ")
            for mark in MARK.finditer(text):
                left = MARK.sub(r"\1", text[: mark.start()])
                right = MARK.sub(r"\1", text[mark.end() :])
                before, after = (left + (middle or "") + right for middle in mark.groups())
                yield Mutation(file, tests, before, after, reason)


class QuickestFirst:
    """A pytest plugin that orders the tests by what they took before, and notes a failure."""

    def __init__(self, seconds):
        self.seconds, self.failed = dict(seconds), None

    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: self.seconds.get(item.nodeid, 0))

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            self.seconds[report.nodeid] = report.duration
        if report.failed:
            self.failed = report.nodeid.partition("::")[2]


def run_tests(tests, seconds):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
    plugin, options = QuickestFirst(seconds), ["-xq", "--tb=no", "-p", "no:cacheprovider"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = pytest.main([*options, "-k", "not compiled", *tests], [plugin])
    if status and plugin.failed is None:
        raise RuntimeError(output.getvalue())
    return plugin


def in_a_new_process(tests, seconds):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(run_tests, (tests, seconds))


def outcome(mutation, package, seconds):
    path = package / mutation.file
    sound = path.read_text("utf-8")
    if sound.count(mutation.before) != 1:
        return "STALE", "the source must have this text just once"
    path.write_text(sound.replace(mutation.before, mutation.after), "utf-8")
    for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
        compiled.unlink()
    failed = in_a_new_process(mutation.tests, seconds).failed
    path.write_text(sound, "utf-8")
    if failed:
        return "caught", failed
    return ("redundant", mutation.redundant) if mutation.redundant else ("SURVIVED", "")


def main(texts):
    chosen = [it for it in listed() if any(text in it.file + it.after for text in texts or [""])]
    os.environ.update(MDPKIT_KERNELS="interpreted", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    for library in "scipy.sparse.linalg", "scipy.optimize", "hypothesis.strategies":
        importlib.import_module(library)  # once, for all the processes
    with tempfile.TemporaryDirectory() as folder:
        package, skipped = Path(folder) / "mdpkit", shutil.ignore_patterns("__pycache__")
        shutil.copytree(TESTS.parent / "src" / "mdpkit", package, ignore=skipped)
        sys.path.insert(0, folder)
        seconds, counts = {}, Counter()
        for test in {test for mutation in chosen for test in mutation.tests}:
            if (sound := in_a_new_process([test], {})).failed:
                sys.exit(f"{sound.failed} fails with no mutation.")
            seconds |= sound.seconds
        sys.dont_write_bytecode = True  # or a mutant's could outlive it
        for mutation in chosen:
            verdict, detail = outcome(mutation, package, seconds)
            counts[verdict] += 1
            print(f"{verdict:9} {mutation.file}: {mutation.after!r}  {detail}", flush=True)
    print(f"{len(chosen)} mutations:", ", ".join(f"{n} {name}" for name, n in counts.items()))
    return bool(counts["SURVIVED"] or counts["STALE"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
