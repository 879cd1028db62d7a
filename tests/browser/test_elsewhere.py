"""Smoke tests in Firefox and in JupyterLab. Each skips if its programs are not installed."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from explorer_tabs import CLASSIC, PATIENCE_MS, SWEEPS, Tab, number, six_digits, start_values
from playwright.sync_api import expect

import mdpkit as mk
from mdpkit.explorer.export import export_html

FIREFOX = next(filter(None, map(shutil.which, ["firefox", "firefox-esr"])), None)
GECKODRIVER, LAB = shutil.which("geckodriver"), shutil.which("jupyter-lab")
BACKSPACE = "\ue003"  # as WebDriver codes it
WALLED = CLASSIC.replace(walls=[(1, 0), (1, 1)])
CELLS = [
    "import mdpkit as mk\nexplorer = mk.explore()\nexplorer",
    "int(explorer.world.walls.sum())",
]


class Firefox:
    """Playwright can drive only its own build of Firefox, so this goes through Selenium."""

    def __init__(self, driver):
        from selenium.webdriver import ActionChains
        from selenium.webdriver.support.wait import WebDriverWait

        self.driver, self.act = driver, lambda: ActionChains(driver, duration=0)
        self.until = WebDriverWait(driver, PATIENCE_MS / 1000, 0.05).until

    def find(self, selector):
        """It waits for the page to settle."""
        script = "return document.getElementById('mdpkit').shadowRoot?.querySelector(arguments[0])"
        settled = f".app[aria-busy=false] {selector}"
        return self.until(lambda driver: driver.execute_script(script, settled))

    def labelled(self, label):
        return self.find(f"[aria-label='{label}']")

    def shown(self, figure, within=""):
        return [number(self.find(f"{within} [data-figure={figure}]").text)]

    def click(self, row, column):
        board = self.find("canvas")
        cell = min((board.size["height"] - 16) / 3, (board.size["width"] - 16) / 4, 160)
        x, y = round((column - 1.5) * cell), round((row - 1) * cell)
        self.act().move_to_element_with_offset(board, x, y).click().perform()


@pytest.fixture
def firefox(tmp_path):
    if not (FIREFOX and GECKODRIVER):
        pytest.skip("there is no firefox or no geckodriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(GECKODRIVER)) as driver:
        driver.set_window_size(1366, 860)
        yield Firefox(driver)


def test_the_page_and_an_exported_file_work_in_firefox(firefox, site, tmp_path):
    driver, edited = firefox.driver, WALLED.replace(bump_reward=-0.5)
    driver.get(site.start())
    firefox.labelled("Wall").click()
    firefox.labelled("Bump reward").send_keys(BACKSPACE + "-0,5")
    firefox.click(1, 0)
    assert firefox.shown("start") == start_values(edited)
    driver.refresh()
    assert firefox.shown("start") == start_values(edited)
    firefox.labelled("Save").click()
    saved = tmp_path / "classic.toml"
    firefox.until(lambda _: saved.exists() and saved.stat().st_size)
    assert [mk.solve(mk.load(saved), SWEEPS).start_value] == start_values(edited)

    export_html(CLASSIC, tmp_path / "solve.html", SWEEPS)
    driver.get((tmp_path / "solve.html").as_uri())
    firefox.labelled("Last step").click()
    firefox.click(2, 0)
    assert firefox.shown("backup", ".made") == start_values(CLASSIC)
    firefox.labelled("Release agent").click()
    # This is written once the board has been drawn, agent and all.
    firefox.until(lambda _: "discounted return" in firefox.find(".story").text)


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
        assert tab.shown("optimum") == six_digits(mk.solve(WALLED).start_value)
        cells.last.press("Control+Enter")
        expect(page.locator(".jp-OutputArea-output").last).to_have_text("2")
