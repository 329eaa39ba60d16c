"""The experiments on networks show what their descriptions say."""

import pytest
from scipy.stats import binomtest

import specsim
from specsim.simulation import simulate


def outcomes(name, **overrides):
    scenario = specsim.load(name, overrides).points[0].scenario
    return {protocol.label: simulate(scenario, protocol, 0) for protocol in scenario.protocols}


def test_the_chance_of_finishing_is_binomial():
    point = specsim.load("how-many-aggregators", {"outages.0.availability": 0.7}).points[0]
    protocol = point.scenario.protocol("2-of-3")
    finished = sum(simulate(point.scenario, protocol, run).status == "ok" for run in range(200))
    assert binomtest(finished, 200, 0.7**3 + 3 * 0.7**2 * 0.3).pvalue > 0.01


def test_a_long_partition_stops_only_those_that_need_the_annex():
    found = outcomes("partition", **{"outages.0.until": 60})
    assert [label for label in found if found[label].status == "ok"] == ["plain", "4-of-6"]
    assert "cut off: aggregator-1, aggregator-4" in found["5-of-6"].reason


def test_far_aggregators_raise_the_cost_of_secrecy():
    near, far = (
        simulate(point.scenario, point.scenario.protocol("additive"), 0).duration_s
        - simulate(point.scenario, point.scenario.protocol("plain"), 0).duration_s
        for point in specsim.load("backbone").points
    )
    assert 0 < near < far


def test_on_lora_the_time_beyond_sensing_is_mostly_air_time():
    outcome = outcomes("lora-control", algorithm="sequential-halving")["6-of-10"]
    air_time = 8 * outcome.bytes / 5500
    assert outcome.duration_s - outcome.sensing_s == pytest.approx(air_time, rel=0.1)
