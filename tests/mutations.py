"""Break the proof in one place at a time, and see that a test fails.

    python tests/mutations.py [TEXT ...]

With TEXT, only the mutations whose file or line has one of the texts. `mutations.txt` lists them.
Each is made in the memory of a forked process, with kernels interpreted, so no file changes.
"""

import ast
import gc
import os
import re
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol

TESTS = Path(__file__).parent
MARK = re.compile(r"<<(.*?)(?:=>(.*?))?>>")
MOST_CPU_SECONDS = 60  # for one mutant, after which it counts as caught
# The slowest test is left out, so each mutation must be caught by a test of its own.
WANTED = "not compiled and not test_wrong_values_and_policies"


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


def codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def mutate(path, mutant, functions):
    """Give the file's functions their new code, and every module a constant's new value."""
    codes = {
        (it.co_qualname, it.co_firstlineno): it for it in codes_in(compile(mutant, path, "exec"))
    }
    for function in functions:
        if (code := function.__code__).co_filename == str(path):
            function.__code__ = codes[code.co_qualname, code.co_firstlineno]
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("mdpkit")]
    own = next(module for module in modules if module["__file__"] == str(path))
    for old, new in zip(
        ast.parse(path.read_text("utf-8")).body, ast.parse(mutant).body, strict=True
    ):
        if isinstance(new, ast.Assign) and ast.dump(old) != ast.dump(new):
            name, value = new.targets[0].id, eval(ast.unparse(new.value), own)
            for module in [module for module in modules if module.get(name) is own[name]]:
                module[name] = value


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


def first_failure(items, change):
    """The test that fails first once a forked process has made the change, if any does."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            change()
            signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
            for number, item in enumerate(items):
                os.write(writing, b"%d " % number)
                if not passes(item):
                    break
            else:
                os.write(writing, b"end")
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        begun = pipe.read().split()
    os.waitpid(child, 0)
    assert begun, "the mutation could not be made"
    return items[int(begun[-1])] if begun[-1] != "end" else None


class Mutator:
    """A pytest plugin that runs the tests once as they are, and then for each mutation."""

    def __init__(self, mutations):
        self.mutations, self.counts = mutations, Counter()

    def pytest_runtestloop(self, session):
        seconds = {}
        for item in session.items:
            began = time.process_time()
            if not passes(item):
                pytest.exit(f"{item.name} fails with no mutation.")
            seconds[item] = time.process_time() - began
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        gc.freeze()
        for mutation in self.mutations:
            own = [it for it in seconds if f"{it.path}::{it.name}".startswith(mutation.tests)]
            verdict, detail = self.outcome(mutation, sorted(own, key=seconds.get), functions)
            if verdict == "caught":  # a test that has caught one is likely to catch the next
                seconds[detail], detail = seconds[detail] / 8, detail.name
            self.counts[verdict] += 1
            print(f"{verdict:9} {mutation.file}: {mutation.after!r}  {detail}", flush=True)
        return True

    def outcome(self, mutation, items, functions):
        path = Path(sys.modules["mdpkit"].__file__).parent / mutation.file
        sound = path.read_text("utf-8")
        if sound.count(mutation.before) != 1:
            return "STALE", "the file must have the text just once"
        mutant = sound.replace(mutation.before, mutation.after)
        if failed := first_failure(items, lambda: mutate(path, mutant, functions)):
            return "caught", failed
        return ("redundant", mutation.redundant) if mutation.redundant else ("SURVIVED", "")


def main(texts):
    chosen = [it for it in listed() if any(text in it.file + it.after for text in texts or [""])]
    os.environ["MDPKIT_KERNELS"] = "interpreted"
    tests, mutator = sorted({test for it in chosen for test in it.tests}), Mutator(chosen)
    status = pytest.main(["-qs", "--tb=no", "-k", WANTED, *tests], [mutator])
    counts = mutator.counts
    print(f"{len(chosen)} mutations:", ", ".join(f"{n} {name}" for name, n in counts.items()))
    return bool(status or counts["SURVIVED"] or counts["STALE"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
