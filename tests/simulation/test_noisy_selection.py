import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from specsim.experiment.scenarios import Selection
from specsim.simulation import Observer, simulate

NETWORKED = ["plain", "additive", "threshold", "packed", "centralized", "ring", "paillier"]


def selection(channels, budget, epsilon, protocols=({"type": "local"},), **settings):
    noise = {"noise": {"epsilon": epsilon}} if epsilon else {}
    if isinstance(channels, list):
        channels = {"type": "bernoulli", "idle": channels}
    written = {"channels": channels, "budget": budget, "topology": "mesh"}
    written["protocols"] = [protocol | noise for protocol in protocols]
    return Selection.model_validate(written | settings)


def assert_error_rate(scenario, runs, expected):
    errors = sum(not simulate(scenario, scenario.protocols[0], run).correct for run in range(runs))
    assert stats.binomtest(errors, runs, expected).pvalue > 1e-4, errors / runs


class Totals(Observer):
    def __init__(self):
        self.by_round = {}

    def on_reading(self, reading):
        self.by_round.setdefault(reading.round, {})[reading.channel] = reading.total


def reported(scenario, run):
    """What each channel's user reported, by round."""
    totals = Totals()
    simulate(scenario, scenario.protocols[0], run, totals)
    return totals.by_round


def test_one_reading_each_of_a_free_and_a_busy_channel_errs_as_the_closed_form_says():
    assert_error_rate(selection([1, 0], 4, 1), 1000, 1 / (1 + math.e))


@pytest.mark.parametrize(
    ("algorithm", "epsilon", "expected"),
    [
        ("successive-rejects", 1, 0.199),
        ("successive-rejects", 0.1, 0.699),
        ("sequential-halving", 1, 0.257),
        ("sequential-halving", 0.1, 0.637),
    ],
)
def test_error_rates_on_experiment_4_of_audibert(algorithm, epsilon, expected):
    """The expected rates are those of 100,000 runs of a separate implementation."""
    idle = [0.5, 0.42, 0.4, 0.4, 0.35, 0.35]
    assert_error_rate(selection(idle, 600, epsilon, algorithm=algorithm), 400, expected)


def test_a_reported_sum_is_e_to_the_epsilon_times_as_likely_under_a_neighbouring_reading():
    """Each user takes one reading, which is 1 on half of the channels and 0 on the others."""
    scenario = selection([1, 0] * 500, 1000, 0.7, algorithm="uniform")
    totals = np.array([list(reported(scenario, run)[0].values()) for run in range(20)])
    if_idle, if_busy = Counter(totals[:, ::2].flat), Counter(totals[:, 1::2].flat)
    losses = [math.log(if_idle[total] / if_busy[total]) for total in (-1, 0, 1, 2)]
    assert losses == pytest.approx([-0.7, -0.7, 0.7, 0.7], abs=0.15)


def test_each_round_adds_one_fresh_draw_to_its_new_readings():
    scenario = selection([0] * 400, 36_000, 0.5, algorithm="sequential-halving")
    first, second = (reported(scenario, 0)[index] for index in (0, 1))
    assert np.mean([first[channel] == second[channel] for channel in second]) < 0.3
    scenario = selection([0] * 60, 60_000, 0.5)
    draws = [total for totals in reported(scenario, 0).values() for total in totals.values()]
    assert np.var(draws) == pytest.approx(stats.dlaplace(0.5).var(), rel=0.2)


def test_the_noise_follows_the_range_of_a_reading():
    channels = {"type": "uniform", "mean": [1000] * 2000, "spread": 50}
    noisy, clean = (
        list(reported(selection(channels, 4000, epsilon, algorithm="uniform"), 0)[0].values())
        for epsilon in (2, None)
    )
    assert abs(np.subtract(noisy, clean)).mean() == pytest.approx(100 / 2, rel=0.1)


@pytest.mark.parametrize(
    ("type", "users"), [*((type, 1) for type in NETWORKED), ("plain", 3), ("threshold", 3)]
)
def test_every_protocol_rejects_what_local_rejects_although_sums_turn_negative(type, users):
    protocol = {"type": type}
    if type == "paillier":
        pytest.importorskip("phe")
        protocol["key_bits"] = 512
    idle = [0.9, 0.6, 0.4, 0.2, 0.1]
    noisy = selection(idle, 100, 0.05, [{"type": "local"}, protocol], users_per_channel=users)
    noisy.check()
    for run in range(4):
        local, networked = (simulate(noisy, protocol, run) for protocol in noisy.protocols)
        assert (networked.status, networked.rejected) == ("ok", local.rejected)
    assert min(min(reported(noisy, run)[0].values()) for run in range(4)) < 0
