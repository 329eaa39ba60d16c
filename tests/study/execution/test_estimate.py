from contextlib import nullcontext

import pytest

from specsim import load
from specsim.cli.app import main
from specsim.study.execution import engines, estimate
from specsim.study.execution.estimate import NoEstimateError, Workload
from tests.running import run
from tests.study.samples import small

FLICKERING = [{"node": "aggregator-*", "mtbf": "1ms", "mttr": "1ms"}]


def test_the_time_is_that_of_the_study_although_outages_and_not_messages_take_it():
    experiment = load(small(runs=2, protocols=["additive"], outages=FLICKERING, patience="2s"))
    measured = run(experiment, jobs=1).runs["cpu_s"].sum()
    assert measured / 10 < Workload(experiment).seconds() < measured * 10


def test_trial_runs_that_do_not_end_are_stopped():
    endless = load(small(channels="wifi-bursts", use={"for": "1d"}, protocols=["local"]))
    with pytest.raises(NoEstimateError, match="were stopped after"):
        Workload(endless).seconds(patience=0.05)


def test_check_says_when_it_cannot_tell(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["check", "wang-zhu-1", "--set", "horizon=1e9"])
    assert "time:     cannot tell, since a run of" in capsys.readouterr().out


def test_a_short_and_simple_study_needs_no_trial_runs(monkeypatch):
    monkeypatch.delattr(estimate, "_stopwatch")
    experiment = load("quickstart", {"runs": 20})
    measured = run(experiment, jobs=1).runs["cpu_s"].sum()
    assert measured / 10 < Workload(experiment).seconds() < measured * 10


@pytest.mark.parametrize("runs", [3, 20, 41])
@pytest.mark.parametrize("timing", [{"from": "1h"}, {"mtbf": "1h", "mttr": "1s"}])
def test_the_repeats_without_faults_are_counted(runs, timing):
    experiment = load(small(runs=runs, outages=[{"node": "client"} | timing]))
    stored = run(experiment, jobs=1).store.execute("SELECT count(fault_free_bytes) FROM runs")
    assert stored == [(Workload(experiment).repeats,)]


def test_long_runs_that_the_formula_covers_are_not_tried(monkeypatch):
    tried = []

    def stopwatch(*_):
        return nullcontext(lambda series: tried.append(series.job.seconds) or series.job.seconds)

    monkeypatch.setattr(estimate, "_stopwatch", stopwatch)
    sweep = {"channels.count": [10, 500]}
    channels = {"type": "bernoulli", "idle": [0.8], "rest": 0.5}
    long = small(runs=100, budget=10**6, channels=channels, protocols=["threshold"], sweep=sweep)
    assert Workload(load(long)).seconds() > 100
    assert 0 < max(tried) < 0.2


@pytest.mark.parametrize(("on_disk", "start"), [(True, 1.2), (False, 16)])
def test_the_start_of_the_engine_counts(monkeypatch, on_disk, start):
    monkeypatch.setattr(engines, "_is_loaded", lambda: False)
    monkeypatch.setattr(engines, "_load_if_compiled", lambda: on_disk)
    assert Workload(load(small()), "compiled").seconds() == pytest.approx(start, abs=0.1)
    assert Workload(load(small())).seconds() < 0.1
