"""A server and a browser tab for the explorer's tests, worked as a user would work them."""

import shutil
import threading

import pytest

import mdpkit as mk
from mdpkit.explorer import server
from mdpkit.explorer.export import export_html
from mdpkit.explorer.service import Service

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# Long enough for the kernels to compile, if this is the first test to need them.
PATIENCE_MS = 180_000
CLASSIC = mk.example("classic")
SWEEPS = mk.ValueIteration(theta=1e-4)  # the page's first method
MARKUP = "</title></script><img src=x onerror=alert(1)>"

# Has each canvas list the text that was drawn on it since it was last cleared.
LISTING_TEXT = """{
  const drawing = CanvasRenderingContext2D.prototype;
  const { reset, fillText, drawImage } = drawing;
  drawing.reset = function () { this.canvas.texts = []; reset.call(this); };
  drawing.fillText = function (...all) {
    this.canvas.texts.push(all[0]);
    fillText.apply(this, all);
  };
  drawing.drawImage = function (...all) {
    this.canvas.texts?.push(...(all[0].texts ?? []));
    drawImage.apply(this, all);
  };
}"""
_DRAWN = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace("∞", "inf").strip("()"))


def six_digits(*numbers):
    return pytest.approx(numbers, rel=1e-5, abs=1e-12)


def start_values(*worlds):
    return six_digits(*(mk.solve(world, SWEEPS).start_value for world in worlds))


class Site:
    """A server whose world can be swapped, and which can be stopped and started again."""

    def __init__(self):
        self.port, self.service, self._running = 0, None, None

    def answer(self, packet):
        return self.service.answer(packet)

    def start(self, world=CLASSIC, title="classic"):
        self.service = Service(world, title)
        if self._running is None:
            listener, self._running = server.listen(self.port), server.make_server(self)
            self.port = listener.getsockname()[1]
            self._thread = threading.Thread(
                target=self._running.run, args=[[listener]], daemon=True
            )
            self._thread.start()
        return f"http://127.0.0.1:{self.port}/"

    def stop(self):
        if self._running is not None:
            self._running.should_exit = True
            self._thread.join()
            self._running = None


class Tab:
    def __init__(self, page, site, folder):
        self.page, self.site, self._folder = page, site, folder
        self.find, self.key = page.locator, page.keyboard.press
        self.shape, self.margin = CLASSIC.shape, 8

    def explore(self, world=CLASSIC, title="classic"):
        self.shape = world.layout and world.layout.shape
        self.page.goto(self.site.start(world, title))
        self.settle()

    def play(self, model, method=None, **options):
        """Open the model's exported file."""
        self.shape = model.layout and model.layout.shape
        export_html(model, path := self._folder / "solve.html", method, **options)
        self.page.goto(path.as_uri())
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def settle(self):
        self.find(".app[aria-busy=false]").wait_for(timeout=PATIENCE_MS)

    def texts(self, selector):
        self.settle()
        return self.find(selector).all_text_contents()

    def shown(self, figure, within=""):
        return [*map(number, self.texts(f"{within} [data-figure={figure}]"))]

    def drawn(self):
        """The text on the first board."""
        self.settle()
        self.page.evaluate(_DRAWN)
        return self.find("canvas").first.evaluate("(canvas) => canvas.texts")

    @property
    def alert(self):
        return self.page.get_by_role("alert")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True).and_(self.find("input, select"))

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def enter(self, label, text):
        self.field(label).fill(str(text))
        self.key("Enter")

    def choose(self, label, value):
        self.field(label).select_option(value)

    def open(self, name):
        self.press("Worlds", name)
        self.find("h1").filter(has_text=name).wait_for(timeout=PATIENCE_MS)
        self.settle()

    def go_to(self, step):
        """For a history that has kept all its steps."""
        self.settle()
        self.field("Step").fill(str(step))
        self.settle()

    def centre(self, row, column):
        """Where a cell is when the whole map is in view."""
        box, (height, width) = self.find("canvas").first.bounding_box(), self.shape
        room = box["height"] - 2 * self.margin, box["width"] - 2 * self.margin
        cell = min(room[0] / height, room[1] / width, 160)
        return (
            box["x"] + box["width"] / 2 + (column + 0.5 - width / 2) * cell,
            box["y"] + box["height"] / 2 + (row + 0.5 - height / 2) * cell,
        )

    def click(self, *cells):
        for cell in cells:
            self.page.mouse.click(*self.centre(*cell))

    def drag(self, first, last):
        self.page.mouse.move(*self.centre(*first))
        self.page.mouse.down()
        self.page.mouse.move(*self.centre(*last))
        self.page.mouse.up()

    def saved(self):
        with self.page.expect_download() as download:
            self.press("Save")
        download.value.save_as(path := self._folder / "saved.toml")
        return mk.load(path)
