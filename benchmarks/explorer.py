"""Time the explorer's sliders in Chromium, from the input event to the painted answer.

Usage: python benchmarks/explorer.py [SIDE ...]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import mdpkit as mk

MOVES = {
    "Discount": [0.5, 0.8, 0.9, 0.95, 0.98, 0.99],
    "Slip": [0, 0.1, 0.3, 0.4, 0.6, 0.2],
    "Step reward": [-1, -0.5, -0.1, 0, 0.1, -0.02],
    "Theta": [-1, -2, -3, -6, -8, -4],
}
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
MOVE_AND_TIME = """(slider, value) => new Promise((resolve) => {
  const began = performance.now();
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
  });
  watcher.observe(slider.getRootNode().querySelector(".figures"), { childList: true });
  slider.value = value;
  slider.dispatchEvent(new Event("input"));
  slider.dispatchEvent(new Event("change"));
})"""


def cluttered_world(side):
    walls = np.random.default_rng(0).random((side, side)) < 0.15
    walls[:2, -2:] = walls[-2:, :2] = False
    rewards = np.full((side, side), -0.02)
    rewards[0, -1] = 1
    places = {"walls": walls, "terminals": [(0, side - 1)], "start": (side - 1, 0)}
    return mk.GridWorld(rewards, **places, slip=0.2, discount=0.99)


def time_sliders(page, path):
    command = [
        Path(sys.executable).with_name("mdpkit"),
        "explore",
        path,
        "--no-browser",
        "--port=0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(next(word for word in server.stdout.readline().split() if "://" in word))
            for label, values in MOVES.items():
                page.locator(".app[aria-busy=false]").wait_for(timeout=300_000)
                slider = page.get_by_label(label, exact=True)
                times = [slider.evaluate(MOVE_AND_TIME, value) for value in values]
                print(
                    f"  {label:12} median {statistics.median(times):4.0f} ms, most {max(times):.0f}"
                )
        finally:
            server.terminate()


def main():
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        for side in map(int, sys.argv[1:] or [50, 500]):
            print(f"{side} x {side}")
            path = Path(folder, "world.toml")
            mk.save(cluttered_world(side), path)
            time_sliders(page, path)


if __name__ == "__main__":
    main()
