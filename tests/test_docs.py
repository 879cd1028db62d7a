"""The manual's code runs, its links lead somewhere, and it covers every public name and flag."""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer
from command_line import run

import mdpkit as mk
from mdpkit.cli import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples" / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    """Each link within the project, as its file and its anchor."""
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page, anchor


@each_page
def test_code_blocks_run_and_commands_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "console":
            for line, shown in re.findall(r"^\$ mdpkit (.*)\n((?:[^$].*\n)*)", code, re.M):
                printed = run(shlex.join(shlex.split(line, comments=True))).stdout
                assert printed.split()[: len(shown.split())] == shown.split()
    plt.close("all")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.M)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert slugs.count(anchor) == 1, f"{target.name}#{anchor}"


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(DOCS.glob("*.md")) <= {target for target, _ in links(ROOT / "README.md")}
    assert set(DOCS.glob("images/*")) <= {target for page in PAGES for target, _ in links(page)}


def test_the_api_page_is_current_and_has_every_public_name():
    page = runpy.run_path(str(DOCS / "make_api.py"))["page"]()
    assert (DOCS / "api.md").read_text("utf-8") == page, "Run `make api`."
    assert set(mk.__all__) <= set(re.findall(r"^### (?:class )?`(\w+)", page, re.M))


def test_the_commands_page_has_every_subcommand_and_flag():
    words = set(re.findall(r"[\w-]+", (DOCS / "command.md").read_text("utf-8")))
    for name, command in typer.main.get_command(app).commands.items():
        flags = {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        assert {name, *flags} <= words


def test_the_architecture_names_only_files_that_exist_and_every_package():
    named = re.findall(r"`([\w/]+(?:/|\.py))`", prose(DOCS / "architecture.md"))
    package = ROOT / "src" / "mdpkit"
    paths = [*package.rglob("*"), *ROOT.glob("[!.]*/*")]
    texts = [f"{each.as_posix()}{'/' * each.is_dir()}" for each in paths]
    assert [name for name in named if not any(it.endswith(f"/{name}") for it in texts)] == []
    assert {f"{each.parent.name}/" for each in package.glob("*/__init__.py")} <= set(named)
