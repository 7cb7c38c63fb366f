from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_notebook_runs_and_shows_a_report(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/tour.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        each["data"]["text/html"]
        for cell in notebook.cells
        for each in cell.get("outputs", [])
        if "data" in each
    ]
    assert any("Hot-spot forecast" in each for each in shown)
    assert not any("shape: (0," in each for each in shown)
