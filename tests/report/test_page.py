import re
import shlex
from hashlib import sha256
from html import unescape
from unittest.mock import Mock

import pandas as pd
import pytest

from specsim import InputError, load, read
from specsim.cli import main
from specsim.core.plugin_file import plugin_file
from specsim.protocols.plain import Plain
from specsim.report import write_report
from specsim.report.inputs import InputNames
from specsim.report.page import tables
from specsim.report.page.layout import keyed_table
from specsim.report.page.of_study import render_page
from specsim.report.writer import _file_name
from specsim.study.analysis.display import size
from specsim.study.storage.folder import figures_written
from tests import running
from tests.core.plugins import installed
from tests.report.studies import CHANNELS, results_of, written
from tests.running import run_audit


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory):
    return write_report(results_of("odd"), tmp_path_factory.mktemp("report")).parent


def listed(folder):
    return {path.name for path in (folder / "figures").iterdir()} - {".written"}


def test_labels_cannot_steer_file_names(odd_report):
    typical = {"time-series-img-src-x-onerror-alert-1.png", "time-series-nonsense.png"}
    assert listed(odd_report) == {"comparison.png", *typical}
    assert _file_name("time-series-../A", ["time-series-a"]) == "time-series-a-2"
    assert len(_file_name("x" * 999, [])) < 100


@pytest.mark.usefixtures("blank_figures")
def test_a_later_report_removes_its_own_stale_figures_and_keeps_the_formats(tmp_path):
    figures = tmp_path / "figures"
    figures.mkdir()
    for path in (figures / "mine.png", figures / "old.svg", tmp_path / "outside.png"):
        path.write_text("earlier")
    (figures / ".written").write_text("old.svg\n../outside.png\n")
    write_report(results_of("policies"), tmp_path)
    drawn = {f"{name}.{end}" for name in ("regret", "final-regret") for end in ("png", "svg")}
    assert listed(tmp_path) == {"mine.png", *drawn}
    assert (tmp_path / "outside.png").exists()
    assert "<svg" in (figures / "regret.svg").read_text()


@pytest.mark.usefixtures("blank_figures")
def test_a_full_disk_leaves_the_earlier_figures_listed(tmp_path):
    resource = pytest.importorskip("resource")
    results, limits = results_of("policies"), resource.getrlimit(resource.RLIMIT_FSIZE)
    write_report(results, tmp_path, ["svg"])
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_report(results, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert figures_written(tmp_path) == {"regret.svg", "final-regret.svg"}


@pytest.mark.usefixtures("blank_figures")
def test_an_error_in_packing_a_picture_reaches_the_caller(tmp_path, monkeypatch):
    monkeypatch.setattr("specsim.report.writer._png", Mock(side_effect=MemoryError))
    with pytest.raises(MemoryError):
        write_report(results_of("policies"), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("blank_figures")
def test_a_figure_that_cannot_be_drawn_becomes_a_note(tmp_path):
    experiment = load(written("policies") | {"figures": ["availability"]})
    page = write_report(running.run(experiment, jobs=1), tmp_path).read_text(encoding="utf-8")
    assert "No availability figure" in page
    assert "global (epsilon 9, delta 0)" in page


def test_the_table_of_costs_is_on_the_page_and_in_a_file(tmp_path):
    channels = {"type": "bernoulli", "idle": [0.8], "rest": 0.5}
    settings = {"budget": 40, "channels": channels, "protocols": [{"type": "local", "label": "=x"}]}
    asked = {"sweep": {"channels.count": [2, 4]}, "figures": ["table-of-costs"]}
    page = write_report(running.run(load(settings | asked), jobs=1), tmp_path)
    (row,) = pd.read_csv(tmp_path / "figures" / "table-of-costs.csv").itertuples()
    assert (row.protocol, row.channels) == ("'=x", 4)
    assert "<h3>Costs</h3>" in page.read_text(encoding="utf-8")
    assert "sweep.png" in listed(tmp_path)


def test_noise_that_a_sweep_switches_on_is_declared():
    sweep = {"protocols.plain.noise": [None, {"epsilon": 1}]}
    settings = {"runs": 1, "budget": 8, "channels": CHANNELS, "protocols": ["plain"]}
    table = tables.privacy(running.run(load(settings | {"sweep": sweep}), jobs=1))
    assert [row.cells[-1] for row in table.rows] == ["no", "yes"]


def test_a_folder_with_an_audit_and_no_runs_has_a_page(tmp_path):
    experiment = load({"budget": 8, "channels": CHANNELS, "protocols": ["plain"]})
    results = run_audit(experiment, jobs=1, out=tmp_path)
    table = results.audit
    page = write_report(results, tmp_path).read_text(encoding="utf-8")
    assert listed(tmp_path) == {"audit.png"}
    assert 'id="results"' not in page
    assert all(f">{coalition}</th>" in page for coalition in table["coalition"])


def test_an_unknown_format_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="did you mean 'pdf'"):
        write_report(results_of("text"), tmp_path, ["pdff"])
    assert not list(tmp_path.iterdir())


PLUGIN = """
from specsim.protocols.plain import Plain


class Mine(Plain):
    pass
"""


def test_the_page_says_how_to_get_an_installed_plugin_and_one_from_a_notebook(tmp_path):
    def page_of(protocol):
        settings = {"runs": 1, "budget": 8, "channels": CHANNELS, "protocols": [protocol]}
        return unescape(render_page(running.run(load(settings), jobs=1), [], [], None))

    typed = type("Typed", (Plain,), {"__module__": "a_notebook"})
    assert "Put the protocol 'typed' in a Python file" in page_of(typed)
    with installed(tmp_path, {"shipped": PLUGIN}, "[specsim.protocols]\nmine = shipped:Mine\n"):
        (tmp_path / "my_plugins-1.0.dist-info" / "top_level.txt").write_text("shipped")
        page = page_of("mine")
    assert "Install the package my-plugins 1.0, which has the protocol 'mine'." in page
    assert "--plugin" not in page


def test_a_wide_table_is_saved_as_latex_in_parts_that_lose_nothing():
    headings = {f"column{number}": "" for number in range(20)}
    table = keyed_table("wide", ["key"], headings, [["name", *(f"<{it}>" for it in headings)]])
    text = table.downloads(InputNames(()))["LaTeX"].content.decode()
    rows = [line for line in text.splitlines() if line.startswith("name &")]
    assert len(rows) == text.count(r"\toprule") == 3
    assert re.findall(r"column\d+", "".join(rows)) == list(headings)


def test_the_command_on_the_page_names_the_plugin_and_repeats_the_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "my file.py").write_text(PLUGIN)
    settings = {"runs": 2, "budget": 8, "channels": CHANNELS, "protocols": ["mine"]}
    with plugin_file(tmp_path / "private" / "my file.py"):
        first = running.run(load(settings), jobs=1)
    page = unescape(render_page(first, [], [], None))
    assert "private/" not in page
    assert sha256(PLUGIN.encode()).hexdigest() in page
    assert "not on PyPI" in page
    command, listing = (
        re.search(f'id="{it}">(.*?)</pre>', page, re.S)[1] for it in ("commands", "listing")
    )
    (tmp_path / "experiment.yaml").write_text(listing)
    (tmp_path / "my file.py").write_text(PLUGIN)
    with pytest.raises(SystemExit):
        main([*shlex.split(command)[1:], "--no-report", "--out", "again"])
    assert list(read("again").runs.bytes) == list(first.runs.bytes)


def test_the_costs_of_faults_follow_from_the_table_of_runs():
    results = results_of("faulty")
    both = results.runs.query("status != 'failed'").dropna(subset="fault_free_bytes")
    sums = both.groupby("protocol")[["bytes", "fault_free_bytes"]].sum()
    stated = results.summary().set_index("protocol").fault_bytes_ratio.dropna()
    assert dict(sums["bytes"] / sums["fault_free_bytes"]) == pytest.approx(dict(stated))
    shown = {row.name: row.cells[-1] for row in tables.repeats(results).rows}
    assert shown == dict(both.groupby("protocol").fault_free_bytes.mean().map(size))


@pytest.mark.usefixtures("blank_figures")
def test_panels_and_log_reach_the_figures_that_have_them(tmp_path):
    results = running.run(load(written("text") | {"sweep": {"budget": [8, 900]}}), jobs=1)
    with pytest.raises(InputError, match="no figure has a panel 'eror'; did you mean 'error'"):
        write_report(results, tmp_path, [], panels=["eror"])
    assert not list(tmp_path.iterdir())
    write_report(results, tmp_path, ["svg"], panels=["error", "states"], log=True)
    sweep, series = (
        (tmp_path / "figures" / f"{it}.svg").read_text() for it in ("sweep", "time-series-local")
    )
    assert ("none seen" in sweep, "Runs correct" in sweep) == (True, False)
    assert series.count('id="axes_') == 1


def test_no_group_of_a_table_is_made_for_a_single_row():
    def shape(*texts):
        table = keyed_table("t", ["a", "b"], {"x": ""}, [text.split() for text in texts])
        return table.headers, [row.group for row in table.rows]

    assert shape("1 p 0", "1 q 0") == (["b", "x"], ["a = 1"] * 2)
    assert shape("1 p 0", "2 p 0") == (["a", "x"], ["b = p"] * 2)
    assert shape("1 p 0", "2 q 0") == (["a", "b", "x"], ["", ""])
