import shutil
import subprocess

import pytest

from specsim import load
from specsim.core.errors import InputError
from tests import running

LABELS = [
    r"[1] \input{x} 50% & $5 #1",
    "*a--b <c> |d| {e",
    r"\end{tabular} v1.2",
    "\N{GREEK SMALL LETTER EPSILON} Günlü 中 a_b ^^5c ~ !`",
]
CHANNELS = {"type": "bernoulli", "idle": [1, 0]}


def results_of(out=None, **settings):
    return running.run(load({"runs": 4, "budget": 10, "channels": CHANNELS} | settings), 1, out)


def test_the_table_has_units_intervals_and_the_chosen_columns():
    results = results_of(protocols=["local"], sweep={"deadline": ["1s", "2s"]})
    table = results.to_latex(["correct", "bytes"], {"local": "Ours & co."})
    assert r"\begin{tabular}{llrr}" in table
    # Wilson's lower end for 4 of 4 is 4 / (4 + 1.96²).
    assert r"2 s & Ours \& co. & 100\% (51--100) & 0 B \\" in table
    with pytest.raises(InputError, match="no column 'corect'"):
        results.to_latex(["corect"])


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and poppler"
)
def test_the_stored_table_compiles_and_prints_labels_as_they_were_written(tmp_path):
    results = results_of(tmp_path, protocols=[{"type": "local", "label": each} for each in LABELS])
    assert (tmp_path / "summary.tex").read_text(encoding="utf-8") == results.to_latex()
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=20in"
        r"\begin{document}\input{summary}\end{document}"
    )
    options = {"cwd": tmp_path, "check": True, "capture_output": True, "encoding": "utf-8"}
    subprocess.run(["pdflatex", "-interaction=batchmode", "-no-shell-escape", "paper"], **options)
    text = subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], **options).stdout
    assert all(label in " ".join(text.split()) for label in [*LABELS[:3], "[U+4E2D]"])
