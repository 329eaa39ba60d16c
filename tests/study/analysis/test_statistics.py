import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from specsim.study.analysis.statistics import paired_difference, percentile, wilson
from specsim.study.analysis.summary_table import summary_table
from tests.running import run
from tests.study.samples import small


@given(st.integers(0, 300), st.integers(0, 300))
def test_wilson_agrees_with_scipy(hits, misses):
    trials = max(1, hits + misses)
    expected = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson(hits, trials)[1:] == pytest.approx(tuple(expected))


@given(st.integers(1, 400), st.sampled_from([0.5, 0.95]))
def test_percentiles_agree_with_numpy_and_scipy(count, share):
    values = np.sort(np.random.default_rng(count).exponential(size=count))
    found = percentile(iter(values), count, share)
    interval = stats.quantile_test(values, p=share).confidence_interval()
    assert found == pytest.approx((np.quantile(values, share), *interval), nan_ok=True)


def test_the_interval_of_paired_difference_covers_the_truth():
    draws = np.random.default_rng(0).multinomial(60, [0.1, 0.02, 0.88], size=2000)
    intervals = [paired_difference(gained, lost, 60) for gained, lost, _ in draws]
    assert 0.94 < np.mean([low <= 0.08 <= high for _, low, high in intervals]) < 0.99


def test_the_summary_agrees_with_the_runs():
    outage = {"node": "aggregator-1", "availability": 0.7}
    results = run(small(runs=40, outages=[outage], patience=1, deadline=0.131))
    row = results.summary().set_index("protocol").loc["additive"]
    plain, own = (results.runs.query("protocol == @x").set_index("run") for x in results.labels)
    done = own.status != "failed"
    assert 0 < row.failed == (~done).sum()
    assert (row.right, row.wrong) == (own.correct.sum(), (done & ~own.correct).sum())
    assert row.correct == own.correct.mean()
    assert 0 < row.in_time == (done & (own.duration_s <= 0.131)).mean() < row.finished
    assert row.duration_median_s == pytest.approx(own.duration_s[done].median())
    interval = stats.ttest_1samp(own.bytes, 0).confidence_interval()
    assert (row.bytes_low, row.bytes_high) == pytest.approx(tuple(interval))
    paired = stats.ttest_rel(own.duration_s[done], plain.duration_s[done]).confidence_interval()
    assert (row.duration_s_diff_low, row.duration_s_diff_high) == pytest.approx(tuple(paired))
    assert row.bytes_ratio == pytest.approx(own.bytes[done].sum() / plain.bytes[done].sum())
    assert (row.pairs, row.agreement) == (done.sum(), 1)
    assert f"additive failed in {row.failed} of 40 runs" in " ".join(results.verdict())
    failed = [each for each in results.traces if each.kind == "failed"]
    assert [(each.run, each.trace.status) for each in failed] == [((~done).idxmax(), "failed")]


def test_equal_runs_have_an_interval_of_no_width():
    channels = {"type": "bernoulli", "idle": [0.3, 0.5, 0.7]}
    policies = [{"type": "gdp-elim-new", "epsilon": 1}]
    results = run({"channels": channels, "horizon": 1000, "runs": 10, "policies": policies})
    assert results.runs.regret.nunique() == 1
    assert list(results.summary().regret_low) == list(results.summary().regret_high)


def test_the_table_names_the_baseline_that_it_compares_with():
    noisy = {"type": "plain", "label": "noisy", "noise": {"epsilon": 0.1}}
    shown = str(results := run(small() | {"protocols": [noisy, "additive"]}))
    assert "vs noisy" in " ".join(summary_table(results).headings)
    assert "plain" not in shown


def test_a_protocol_that_is_correct_less_often_has_a_negative_difference():
    noisy = {"type": "additive", "label": "noisy", "noise": {"epsilon": 0.01}}
    channels = {"type": "bernoulli", "idle": [0.9, 0.1, 0.1]}
    results = run(small(runs=30, channels=channels, protocols=["plain", noisy]))
    correct = results.runs.groupby("protocol").correct.mean()
    row = results.summary().set_index("protocol").loc["noisy"]
    assert row.correct_diff == pytest.approx(correct["noisy"] - correct["plain"])
    assert row.correct_diff_low < row.correct_diff < row.correct_diff_high < 0
