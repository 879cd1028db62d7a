"""The manual's code runs, its links lead somewhere, and it covers the public names."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import mdpkit as mk

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "console":
            for line in re.findall(r"^\$ (mdpkit .*)", code, re.M):
                command = [sys.executable, "-m", *shlex.split(line, comments=True)]
                result = subprocess.run(command, capture_output=True, text=True, timeout=300)
                assert result.returncode == 0, f"{line}\n{result.stderr}"


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_public_name_is_documented():
    words = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(mk.__all__) <= words
