"""A new metric needs its entry in the table and the code that measures it, and nothing else."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import specsim
from specsim import report
from specsim.simulation import Outcome
from specsim.study.analysis import estimators as by
from specsim.study.analysis.metrics import (
    FRACTION,
    OF_POLICIES,
    OF_PROTOCOLS,
    SECONDS,
    Metric,
)
from tests.running import run
from tests.study.samples import small

FIRST_ROUND = Metric(
    "first_round_s",
    SECONDS,
    "When the first round ended.",
    by.MEAN,
    title="End of the first round",
    heading="opening",
)


@pytest.fixture
def add(monkeypatch):
    def add(metric, measure=None):
        monkeypatch.setitem(OF_PROTOCOLS, metric.name, metric)
        if measure:
            monkeypatch.setattr(Outcome, metric.name, property(measure), raising=False)

    return add


def test_a_new_metric_appears_everywhere(add, tmp_path):
    add(FIRST_ROUND, lambda outcome: outcome.history[0].end_s)
    specsim.run(small(runs=2, protocols=["plain"], sweep={"budget": [40, 80]}), 1, tmp_path)
    results = specsim.read(tmp_path)
    ends = results.rounds.query("round == 1")
    means = list(ends.groupby("budget").end_s.mean())
    assert list(pd.read_csv(tmp_path / "runs.csv").first_round_s) == pytest.approx(list(ends.end_s))
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert list(summary.first_round_s) == pytest.approx(means)
    assert (summary.first_round_s_low <= summary.first_round_s_high).all()

    page, latex = (
        (tmp_path / name).read_text(encoding="utf-8") for name in ("report.html", "summary.tex")
    )
    for text in (repr(results), results._repr_html_(), page, latex):
        assert "opening" in text
        assert SECONDS.write(means[0]) in text
    assert "When the first round ended. The summary has the mean over all runs." in page
    assert results.to_latex(["first_round_s"]) == results.to_latex(["opening"])
    for figure in (report.sweep_curves(results), report.comparison(results)):
        titles = {
            " ".join(text.split())
            for ax in figure.axes
            for text in (ax.get_title("left"), ax.get_title(), ax.get_ylabel())
        }
        assert "End of the first round" in titles


@pytest.mark.parametrize("fixture", ["format-1", "format-2"])
def test_results_from_before_a_metric_open_without_it(add, tmp_path, fixture):
    folder = shutil.copytree(Path(__file__).parents[1] / fixture, tmp_path / "old")
    before = specsim.read(folder).summary()
    add(FIRST_ROUND)
    add(Metric("slow", FRACTION, "", by.FRACTION, source=None, of="first_round_s > 1"))
    old = specsim.read(folder)
    pd.testing.assert_frame_equal(old.summary(), before)
    assert old.runs.first_round_s.isna().all()


def test_runs_from_before_a_metric_do_not_count_towards_it(add, tmp_path):
    run(small(runs=2, protocols=["plain"]), out=tmp_path)
    add(FIRST_ROUND, lambda outcome: np.int64(7))
    add(Metric("lucky", FRACTION, "", by.FRACTION), lambda outcome: np.True_)
    results = run(small(runs=5, protocols=["plain"]), out=tmp_path)
    assert list(results.runs.lucky) == [None, None, True, True, True]
    [row] = results.summary().itertuples()
    assert (row.first_round_s, row.lucky) == (7, 1)
    assert row.lucky_low == pytest.approx(3 / (3 + 1.96**2), abs=1e-4)  # Wilson's, for 3 of 3


def test_latex_renames_the_baseline_in_a_heading_whatever_it_is_called():
    protocols = [{"type": "plain", "label": "a vs b"}, "additive"]
    table = run(small(runs=1, protocols=protocols)).to_latex(["bytes_ratio"], {"a vs b": "ref"})
    assert r"bytes vs\\ref" in table


@pytest.mark.parametrize("metrics", [OF_PROTOCOLS, OF_POLICIES])
def test_each_metric_is_shown_somewhere_and_no_heading_is_used_twice(metrics):
    assert all(each.source or each.summary for each in metrics.values())
    printed = [each for each in metrics.values() if each.heading]
    assert all(each.summary for each in printed)
    assert len({each.heading for each in printed}) == len(printed)
