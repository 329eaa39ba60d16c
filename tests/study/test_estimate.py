import pytest

from specsim import load
from specsim.cli.app import main
from specsim.study import run
from specsim.study.execution.estimate import NoEstimateError, processor_seconds
from tests.study.samples import small

FLICKERING = [{"node": "aggregator-*", "mtbf": "1ms", "mttr": "1ms"}]


def test_the_time_is_that_of_the_study_although_outages_and_not_messages_take_it():
    experiment = load(small(runs=2, protocols=["additive"], outages=FLICKERING, patience="2s"))
    measured = run(experiment, jobs=1).runs["cpu_s"].sum()
    assert measured / 10 < processor_seconds(experiment) < measured * 10


def test_trial_runs_that_do_not_end_are_stopped():
    endless = load(small(channels="wifi-bursts", use={"for": "1d"}, protocols=["local"]))
    with pytest.raises(NoEstimateError, match="were stopped after"):
        processor_seconds(endless, patience=0.05)


def test_check_says_when_it_cannot_tell(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["check", "wang-zhu-1", "--set", "horizon=1e9"])
    assert "time:     cannot tell, since a run of" in capsys.readouterr().out
