import pytest
from explorer_tabs import CHROMIUM, LISTING_TEXT, OFFLINE, Site, Tab
from playwright.sync_api import expect, sync_playwright

OWN = ("http://127.0.0.1:", "file:", "blob:", "data:")


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="package")
def site():
    yield (shared := Site())
    shared.stop()


@pytest.fixture
def context(browser):
    """Its pages must log no error, and ask for nothing but their own address."""
    complaints = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as fresh:
        fresh.add_init_script(LISTING_TEXT)
        fresh.on("weberror", lambda event: complaints.append(event.error.stack))
        fresh.on("console", lambda message: complaints.append(message.text))
        fresh.on("request", lambda it: it.url.startswith(OWN) or complaints.append(it.url))
        yield fresh
    # A test may stop the server.
    assert [each for each in complaints if "net::ERR_CONNECTION" not in each] == []


@pytest.fixture
def tab(context, site, tmp_path):
    return Tab(context.new_page(), site, tmp_path)
