from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.parametrize(
    ("name", "report"), [("tour", "Hot-spot forecast"), ("own_model", "This model (RecentAndBusy)")]
)
def test_each_notebook_runs_and_shows_a_report(name, report, tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / f"examples/{name}.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        each["data"]["text/html"]
        for cell in notebook.cells
        for each in cell.get("outputs", [])
        if "data" in each
    ]
    assert any(report in each for each in shown)
    assert not any("shape: (0," in each for each in shown)
