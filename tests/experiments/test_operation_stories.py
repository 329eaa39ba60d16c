"""Each experiment on continuous operation shows what its guide says."""

from statistics import fmean

from specsim.experiment import load
from specsim.simulation import simulate


def usages(name, changes, runs):
    """For each sweep point, what came of each run without a network."""
    scenarios = [point.scenario for point in load(name, {"protocols": ["local"]} | changes).points]
    return [[simulate(it, it.protocols[0], run).usage for run in range(runs)] for it in scenarios]


def throughput(runs):
    return fmean(each.throughput for each in runs)


def test_selecting_too_often_and_too_seldom_both_lose_throughput():
    often, best, _, seldom = map(throughput, usages("how-often-to-reselect", {}, runs=4))
    assert best > max(often, seldom) + 0.05


def test_a_radar_is_vacated_in_time_and_false_alarms_need_confirming():
    [confirmed] = usages("radar-returns", {"use.for": "30min"}, runs=2)
    [hasty] = usages("radar-returns", {"use.for": "10min", "use.confirm": 1}, runs=1)
    times = [each.vacate_mean_s for each in confirmed if each.vacate_mean_s]
    assert 1 < fmean(times) < 1.2  # the closing time, and half a frame
    assert throughput(hasty) < 0.05 < 0.7 < throughput(confirmed)


def test_networks_that_start_together_and_take_the_best_channel_clash():
    rude = {"use.coexistence": {"hear": False, "stagger": 0, "pick": "best"}}
    on_recording = {"channels": "synthetic-scan", "use.for": "4min"}
    [polite], [together] = (usages("three-networks", on_recording | it, 2) for it in ({}, rude))
    assert fmean(each.clashes for each in polite) < 0.05
    assert throughput(together) < throughput(polite) - 0.2
