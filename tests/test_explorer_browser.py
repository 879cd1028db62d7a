"""The explorer and its exported page in a real Chromium, checked against the library's numbers."""

import shutil
import threading
from contextlib import ExitStack
from itertools import islice

import numpy as np
import pytest
from playwright.sync_api import Error, expect, sync_playwright

import mdpkit as mk
from mdpkit.explorer import server
from mdpkit.explorer.export import export_html
from mdpkit.explorer.service import Service

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# Long enough for the kernels to compile, if this is the first test to need them.
PATIENCE_MS = 180_000
OWN = ("http://127.0.0.1:", "file:", "blob:", "data:")
CLASSIC = mk.example("classic")
SWEEPS = mk.ValueIteration(theta=1e-4)  # the page's first method
MARKUP = "</title></script><img src=x onerror=alert(1)>"
# What anywidget does with a widget's script, with `answer` in place of the kernel.
NOTEBOOK = """async (script) => {
  const widget = await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  const model = {
    on: (_, receive) => (model.receive = receive),
    async send(envelope, _, [request]) {
      model.receive(envelope, [new Uint8Array(await answer([...new Uint8Array(request)]))]);
    },
  };
  widget.default.render({ model, el: document.body });
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page that must log no error, and ask for nothing but its own address."""
    page, complaints = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: request.url.startswith(OWN) or complaints.append(request))
    yield page
    page.close()
    assert complaints == []


@pytest.fixture
def explore(page):
    with ExitStack() as stack:

        def start(world=CLASSIC, title="classic"):
            listener = stack.enter_context(server.listen(0))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            running = server.make_server(Service(world, title))
            thread = threading.Thread(target=running.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            page.goto(address)
            settle(page)

        yield start


def settle(page):
    page.locator(".app[aria-busy=false]").wait_for(timeout=PATIENCE_MS)


def shown(page, figure):
    settle(page)
    texts = page.locator(f"[data-figure={figure}]").all_text_contents()
    return [float(text.replace("\N{MINUS SIGN}", "-")) for text in texts]


def six_digits(*numbers):
    return pytest.approx(numbers, rel=1e-5, abs=1e-12)


def start_values(*worlds):
    return six_digits(*(mk.solve(world, SWEEPS).start_value for world in worlds))


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def enter(page, label, number):
    page.get_by_label(label, exact=True).fill(str(number))
    page.keyboard.press("Enter")


def centre(page, row, column, shape=(3, 4)):
    """Where a cell is when the whole world is in view."""
    box = page.locator("canvas").first.bounding_box()
    cell = min((box["height"] - 16) / shape[0], (box["width"] - 16) / shape[1], 160)
    return (
        box["x"] + box["width"] / 2 + (column + 0.5 - shape[1] / 2) * cell,
        box["y"] + box["height"] / 2 + (row + 0.5 - shape[0] / 2) * cell,
    )


def saved(page):
    with page.expect_download() as download:
        press(page, "Save")
    path = download.value.path()
    return mk.load(path.rename(path.with_suffix(".toml")))


def test_painting_a_wall_solves_again_and_can_be_undone(page, explore):
    explore()
    assert shown(page, "start") == start_values(CLASSIC)
    press(page, "Wall")
    page.mouse.click(*centre(page, 1, 0))
    walled = CLASSIC.replace(walls=[(1, 0), (1, 1)])
    assert shown(page, "start") == start_values(walled)
    press(page, "Undo")
    assert shown(page, "start") == start_values(CLASSIC)
    press(page, "Redo")
    assert shown(page, "start") == start_values(walled)


def test_a_painted_and_resized_world_is_saved_as_it_looks(page, explore):
    explore()
    enter(page, "Columns", 5)
    press(page, "Reward")
    page.mouse.move(*centre(page, 2, 1, (3, 5)))
    page.mouse.down()
    page.mouse.move(*centre(page, 2, 3, (3, 5)))
    page.mouse.up()
    press(page, "Exit")
    enter(page, "Reward to paint", 7)
    page.mouse.click(*centre(page, 2, 4, (3, 5)))
    press(page, "Start")
    page.mouse.click(*centre(page, 1, 1, (3, 5)))
    world = saved(page)
    assert world.rewards.tolist() == [
        [-0.02, -0.02, -0.02, 1, -0.02],
        [-0.02, -0.02, -0.02, -1, -0.02],
        [-0.02, -0.5, -0.5, -0.5, 7],
    ]
    assert (world.start, world.walls.sum(), world.terminals.sum()) == ((1, 1), 0, 3)
    assert shown(page, "start") == start_values(world)


def test_each_slider_solves_again(page, explore):
    explore()
    changes = {}
    for label, value in [("Discount", 0.8), ("Slip", 0.35), ("Step reward", -0.4)]:
        page.get_by_label(label, exact=True).fill(str(value))
        changes[label.lower().replace(" ", "_")] = value
        assert shown(page, "start") == start_values(CLASSIC.replace(**changes))
    page.get_by_label("Theta", exact=True).fill("-1")
    rough = mk.solve(CLASSIC.replace(**changes), mk.ValueIteration(theta=0.1))
    assert shown(page, "start") == six_digits(rough.start_value)
    assert rough.error_bound <= shown(page, "bound")[0] <= 1.01 * rough.error_bound


def test_policy_iteration_steps_through_evaluation_and_improvement(page, explore):
    explore()
    page.get_by_label("Method", exact=True).select_option("policy")
    settle(page)
    page.mouse.click(*centre(page, 1, 2))
    press(page, "First step")
    for step in islice(mk.iterate(CLASSIC, mk.PolicyIteration()), 4):
        press(page, "Next step")
        verb = {"evaluation": "evaluate", "improvement": "improve"}[step.phase]
        expect(page.locator(".step")).to_contain_text(f"Round {step.iteration}: {verb}")
        assert shown(page, "value") == six_digits(step.values[6])
        assert shown(page, "q") == six_digits(*step.solution.q_values[6])
    page.get_by_label("Speed").select_option("30")
    press(page, "Play")
    expect(page.locator(".step")).to_contain_text("finished")
    assert shown(page, "start") == six_digits(0.780261)


def test_two_discounts_race_and_each_walks_an_agent(page, explore):
    trap = mk.example("trap")
    explore()
    page.get_by_label("Built-in worlds").select_option("trap")
    expect(page.locator("h1")).to_have_text("trap")
    page.get_by_label("Race against").select_option("discount")
    assert shown(page, "start") == start_values(trap, trap.replace(discount=0.5))
    page.mouse.click(*centre(page, 2, 2))
    press(page, "Release agent")
    expect(page.locator(".story")).to_contain_text(["return", "return"])


def test_an_ill_posed_world_is_explained_and_keeps_its_edits(page, explore):
    explore()
    enter(page, "Step reward, exactly", 0.1)
    enter(page, "Discount, exactly", 1)
    settle(page)
    expect(page.get_by_role("alert")).to_contain_text("no best policy")
    press(page, "Use discount 0.99")
    assert shown(page, "start") == start_values(CLASSIC.replace(step_reward=0.1))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_keyboard_alone_paints_and_reads_a_backup(page, explore):
    explore()
    page.get_by_label("Moves").select_option("8")
    page.locator("canvas").focus()
    for key in ["2", "ArrowUp", "ArrowRight", "Enter", "ArrowLeft"]:
        page.keyboard.press(key)
    solution = mk.solve(CLASSIC.replace(moves=8, walls=[(1, 1), (2, 1)]), SWEEPS)
    expect(page.get_by_role("status").filter(has_text="Cell (2, 0)")).to_be_visible()
    assert shown(page, "q") == six_digits(*solution.q_values[8])
    expect(page.locator(".action").last).to_have_text("Q(down-right)")
    page.keyboard.press("Control+z")
    assert shown(page, "start") == start_values(CLASSIC.replace(moves=8))


def test_a_file_opens_with_its_name_as_text_and_a_bad_one_changes_nothing(page, explore):
    explore(title=MARKUP)
    expect(page.locator("h1")).to_have_text(MARKUP)

    def upload(name, contents):
        file = {"name": name, "mimeType": "text/plain", "buffer": contents}
        page.locator("input[type=file]").set_input_files(file)

    upload("<img src=x>.txt", b"S.\n.?")
    expect(page.get_by_role("alert")).to_contain_text("<img src=x>.txt: Line 2, column 2")
    assert shown(page, "start") == start_values(CLASSIC)
    upload("hall.txt", b"S..G")
    expect(page.locator("h1")).to_have_text("hall")
    assert shown(page, "start") == six_digits(0.99**2)
    assert page.locator("img").count() == 0


def test_a_large_world_zooms_about_the_pointer_and_pans(page, explore):
    shape = (120, 120)
    world = mk.GridWorld(np.full(shape, -1.0), terminals=[(0, 0)], discount=0.5)
    explore(world)
    x, y = centre(page, 60, 40, shape)
    page.mouse.move(x, y)
    for _ in range(5):
        page.mouse.wheel(0, -100)
    page.mouse.click(x, y)
    expect(page.locator(".subject")).to_contain_text("Cell (60, 40)")
    cell = (centre(page, 0, 1, shape)[0] - centre(page, 0, 0, shape)[0]) * np.exp(5 / 4)
    page.mouse.down()
    page.mouse.move(x - 3 * cell, y)
    page.mouse.up()
    page.mouse.click(x, y)
    expect(page.locator(".subject")).to_contain_text("Cell (60, 43)")


def test_the_widget_loads_its_modules_and_shows_a_solve(page, monkeypatch):
    monkeypatch.setattr("mdpkit.explorer.widget.warm_up", lambda: None)
    service = Service(CLASSIC, "classic")
    page.expose_function("answer", lambda request: list(service.answer(bytes(request))))
    page.evaluate(NOTEBOOK, mk.explore()._esm)
    assert shown(page, "start") == start_values(CLASSIC)


def test_a_page_runs_no_script_but_its_own(browser, tmp_path):
    export_html(CLASSIC, tmp_path / "solve.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "solve.html").as_uri())
        settle(page)
        with pytest.raises(Error, match="Content Security Policy"):
            page.add_script_tag(content="window.ran = true")
        with pytest.raises(Error):
            page.add_script_tag(url="data:text/javascript,window.ran = true")
        assert page.evaluate("window.ran") is None


def test_an_exported_page_plays_from_disk(page, tmp_path):
    trap, method = mk.example("trap"), mk.ValueIteration(in_place=True, theta=1e-4)
    export_html(trap, tmp_path / "trap.html", method, title=MARKUP)
    page.goto((tmp_path / "trap.html").as_uri())
    settle(page)
    assert page.title() == page.locator("h1").text_content() == MARKUP
    page.mouse.click(*centre(page, 2, 2))
    for number, step in enumerate(mk.iterate(trap, method), 1):
        page.get_by_label("Step", exact=True).fill(str(number))
        expect(page.locator(".count")).to_have_text(f"{number} / 16")
        assert shown(page, "start") == six_digits(step.solution.start_value)
        assert shown(page, "q") == six_digits(*step.solution.q_values[10])
    press(page, "Release agent")
    expect(page.locator(".story")).to_contain_text("return")


def test_an_exported_model_that_is_no_grid_keeps_its_labels_as_text(page, tmp_path):
    table = {MARKUP: {"<b>go</b>": [(0.5, MARKUP, 1), (0.5, MARKUP, 3, True)]}}
    export_html(mk.MDP.from_table(table, discount=0.8), tmp_path / "labels.html")
    page.goto((tmp_path / "labels.html").as_uri())
    settle(page)
    press(page, "Last step")
    page.locator("canvas").click()
    expect(page.locator(".subject")).to_contain_text(MARKUP)
    expect(page.locator(".action")).to_have_text("Q(<b>go</b>)")
    assert shown(page, "backup") == six_digits(2 / (1 - 0.8 * 0.5))
