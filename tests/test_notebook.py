"""The tutorial notebook, run in a real kernel."""

from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[1] / "examples" / "tutorial.ipynb"


def test_the_tutorial_runs_and_worlds_and_results_display_themselves(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.delenv("MPLBACKEND", raising=False)  # the kernel picks its inline backend
    notebook = nbformat.read(TUTORIAL, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "Same policy: True" in printed
    assert "exact 5.45204" in printed
    assert "['up', 'right']" in printed
    assert "Warning" not in printed
    drawn = [each.output_type for each in outputs if "image/png" in each.get("data", {})]
    assert drawn.count("execute_result") == 5
    assert drawn.count("display_data") == 6
