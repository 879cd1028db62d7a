"""Each script in the gallery asserts its published result, and draws it."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

GALLERY = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("script", sorted(GALLERY.glob("*.py")), ids=lambda script: script.stem)
def test_a_published_result_comes_out(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    assert (tmp_path / f"{script.stem}.png").read_bytes().startswith(b"\x89PNG")
    assert f"({script.name})" in (GALLERY / "README.md").read_text("utf-8")
