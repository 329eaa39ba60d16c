import shutil
import subprocess

import pytest

from specsim import load
from specsim.core.errors import InputError
from specsim.study.analysis.latex import tabular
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
def test_the_tables_fit_their_pages_and_print_labels_as_they_were_written(tmp_path):
    results = results_of(tmp_path, protocols=[{"type": "local", "label": each} for each in LABELS])
    assert (tmp_path / "summary.tex").read_text(encoding="utf-8") == results.to_latex()
    rows = [[f"g{n // 2}", f"row{n}", "3f" * 32 * (n < 9), *["123 kB"] * 9] for n in range(90)]
    (tmp_path / "large.tex").write_text(tabular(["bytes vs plain"] * 12, rows, keys=2))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\textwidth=17cm\oddsidemargin=0cm"
        r"\parindent=5cm\begin{document}\input{summary}\par\input{large}"
        r"\begin{table}\centering\resizebox{\textwidth}{!}{\input{summary}}\end{table}\end{document}"
    )
    options = {"cwd": tmp_path, "check": True, "capture_output": True, "encoding": "utf-8"}
    subprocess.run(["pdflatex", "-interaction=batchmode", "-no-shell-escape", "paper"], **options)
    text = subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], **options).stdout
    assert all(label in " ".join(text.split()) for label in [*LABELS[:3], "[U+4E2D]"])
    assert "Overfull" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert text.count("123 kB") == 90 * 9
