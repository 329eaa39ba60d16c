"""The example notebook, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

import specsim

NOTEBOOK = Path(__file__).parents[2] / "examples" / "own_algorithm.ipynb"
EDITED = """
Beacons.load = lambda self: BeaconSpectrum(names=("on", "off"), means=np.array([1, 0]), period=1)
changes = {"sweep": None, "budget": 60, "runs": 4, "algorithm": Shortlist(finalists=2)}
Shortlist.rounds = lambda self, problem, progress: [Round(7, keep=1)]
edited = specsim.run(specsim.load(experiment, changes), jobs=2).runs
assert (set(edited.chosen), set(edited.pulls)) == ({"on"}, {14}), edited
"""


def test_it_runs_on_two_workers_shows_its_figures_and_follows_an_edit(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(EDITED))  # the same workers are still there
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", ())]
    assert sum("image/png" in data for data in shown) == 2
    runs = specsim.read(tmp_path / "results/shortlist").runs.query("algorithm == 'shortlist'")
    assert (len(runs), set(runs.rounds), runs.matches_plain.all()) == (90, {2}, True)
    assert runs.query("budget == 240").correct.mean() > 0.5
