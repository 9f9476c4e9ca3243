from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "examples" / "follow-up.ipynb"


def test_the_notebook_runs_and_shows_its_tables_and_pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    summary, candidates, _, transits = (data["text/html"] for data in shown if "text/html" in data)
    assert "<td>candidate</td>" in summary
    assert "period_days" in candidates
    assert "<td>2019-11-" in transits
    assert sum("image/png" in data for data in shown) == 2
