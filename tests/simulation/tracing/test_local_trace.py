import specsim
from specsim.simulation.tracing import recorder
from tests.study.samples import small


def traced(protocol):
    channels = {"type": "bernoulli", "idle": [n / 20 for n in range(1, 13)]}
    experiment = specsim.load(small(channels=channels, budget=2000, protocols=[protocol]))
    scenario = experiment.points[0].scenario
    trace = recorder.record_trace(scenario, scenario.protocols[0], 0)
    return [[mean for _, mean in channel.estimates] for channel in trace.channels]


def test_a_local_replay_takes_whole_rounds_and_finds_what_single_readings_give(monkeypatch):
    """A call for each channel in each round would grow with the square of the channels."""
    one_by_one = traced("plain")
    monkeypatch.setattr(recorder.Recorder, "on_reading", None)
    assert traced("local") == one_by_one
