"""Smoke tests in Firefox and in JupyterLab. Each skips if its program is not installed."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from explorer_tabs import CLASSIC, PATIENCE_MS, SWEEPS, Tab, six_digits, start_values
from playwright.sync_api import expect

import mdpkit as mk

FIREFOX = next(filter(None, map(shutil.which, ["firefox", "firefox-esr"])), None)
LAB = shutil.which("jupyter-lab")
# Playwright would otherwise set these, by a command that not every Firefox has.
AS_IT_IS = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")
WALLED = CLASSIC.replace(walls=[(1, 0), (1, 1)])
CELLS = [
    "import mdpkit as mk\nexplorer = mk.explore()\nexplorer",
    "int(explorer.world.walls.sum())",
]


@pytest.mark.skipif(FIREFOX is None, reason="there is no firefox on PATH")
def test_the_page_and_an_exported_file_work_in_firefox(playwright, site, tmp_path):
    # This channel drives an ordinary Firefox, by WebDriver BiDi.
    with playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX) as firefox:
        page, errors = firefox.new_page(viewport={"width": 1366, "height": 768}, **AS_IT_IS), []
        page.on("pageerror", errors.append)
        tab = Tab(page, site, tmp_path)
        tab.explore()
        tab.press("Wall")
        tab.click((1, 0))
        tab.field("Discount, exactly").fill("0,9")
        tab.click((1, 2))
        tab.key("Control+z")
        tab.reload()
        assert tab.shown("start") == start_values(WALLED.replace(discount=0.9))
        tab.play(CLASSIC, SWEEPS)
        tab.key("End")
        tab.choose("Show", "q")
        tab.click((2, 0))
        assert tab.shown("backup", ".made") == start_values(CLASSIC)
        tab.press("Release agent")
        expect(tab.find(".story")).to_contain_text("discounted return")
    assert errors == []


@pytest.fixture
def notebook(tmp_path):
    """The address of a notebook that holds `CELLS`, whose kernel is this Python."""
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"name": "tested", "display_name": "tested", "language": "python"}
    document = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}}
    document["cells"] = [blank | {"source": source} for source in CELLS]
    (tmp_path / "lesson.ipynb").write_text(json.dumps(document))
    (folder := tmp_path / "kernels" / "tested").mkdir(parents=True)
    launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder / "kernel.json").write_text(json.dumps(kernel | {"argv": launch}))
    homes = dict.fromkeys(["JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"], str(tmp_path))
    command = [LAB, "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    offline = ["--LabApp.extension_manager=readonly", "--LabApp.news_url=None"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options = {"cwd": tmp_path, "env": os.environ | homes, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command + offline, **options) as lab:
        address = next(line.split()[-1] for line in lab.stderr if "http://127.0.0.1:" in line)
        yield address.replace("/lab?", "/lab/tree/lesson.ipynb?")
        lab.terminate()
        lab.communicate()


@pytest.mark.skipif(LAB is None, reason="there is no jupyter-lab on PATH")
def test_the_widget_works_in_jupyterlab(browser, notebook, tmp_path):
    with browser.new_page(viewport={"width": 1400, "height": 1300}) as page:
        page.set_default_timeout(PATIENCE_MS)
        page.goto(notebook)
        tab, cells = Tab(page, None, tmp_path), page.locator(".jp-Cell .cm-content")
        page.get_by_text("tested | Idle").wait_for()
        cells.first.press("Control+Enter")
        assert tab.shown("start") == start_values(CLASSIC)
        tab.press("Wall")
        tab.click((1, 0))
        assert tab.shown("optimum") == six_digits(mk.solve(WALLED).start_value)
        for key in ["a", "Home", "Control+z", "Control+y"]:  # which JupyterLab would take
            tab.key(key)
        expect(tab.find(".step")).to_have_text("Before the first step")
        expect(cells).to_have_count(2)
        cells.last.press("Control+Enter")
        expect(page.locator(".jp-OutputArea-output").last).to_have_text("2")
