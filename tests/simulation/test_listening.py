"""A client that senses before it transmits, and falls back on its backups."""

from itertools import permutations

import numpy as np
import pytest

from specsim.report import channel_use
from specsim.report.figures.run.time_series import headline
from specsim.simulation.tracing.recorder import record_trace
from specsim.simulation.usage import Access
from tests.scenarios import outcome, scenario

CASE = {"channels": {"type": "bernoulli", "idle": [0.5, 0.8, 0]}, "budget": 600, "choose": 2}


def usage(listen, **changes):
    used = outcome("local", use={"for": 400, "listen": listen}, **CASE | changes).usage
    return used, 1 - used.no_channel_s / 400


def test_listening_uses_the_backup_and_ends_collisions():
    deaf, share = usage(False)
    assert (deaf.throughput, deaf.collisions) == pytest.approx((0.8 * share, 0.2 * share), abs=0.01)
    used, _ = usage(True)
    assert used.no_channel_s == deaf.no_channel_s
    assert used.throughput == pytest.approx(0.9 * share, abs=0.01)
    assert used.oracle_throughput == pytest.approx(0.9, abs=0.01)
    assert used.random_throughput == pytest.approx((0.9 + 0.8 + 0.5) / 3, abs=0.01)
    assert used.collisions == used.oracle_collisions == used.random_collisions == 0


def test_the_client_listens_with_the_detector_s_errors():
    detector = {"type": "fixed", "detection": 0.7, "false_alarm": 0.1}
    used, share = usage(True, sensing={"detector": detector})
    passes_first = 0.8 * 0.1 + 0.2 * 0.7
    assert used.throughput / share == pytest.approx(0.9 * (0.8 + passes_first * 0.5), abs=0.01)
    assert used.collisions / share == pytest.approx(0.3 * (0.2 + passes_first * 0.5), abs=0.005)


def test_the_random_client_is_the_mean_over_all_orders():
    access, idle = Access(3, 0.9, 0.2), np.tril(np.ones((5, 4), np.int64), -1)
    each = [access.in_order(idle, np.array([order])) for order in permutations(range(4), 3)]
    assert access.at_random(idle) == pytest.approx(np.mean(each, axis=0))


def test_the_figures_show_the_backups_of_an_adaptive_run():
    use = {"for": 60, "listen": True}
    built = scenario("local", use=use, algorithm="successive-elimination", **CASE)
    trace = record_trace(built, built.protocols[0], 0)
    assert "chose ch2, ch1 in" in headline(trace)
    assert len(trace.channels[0].estimates) == trace.rounds
    held = channel_use(trace).axes[-1]
    assert [label.get_text() for label in held.get_yticklabels()] == ["ch1", "ch2"]
