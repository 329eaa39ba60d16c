"""A client that senses before it transmits, and falls back on its backups."""

from itertools import permutations

import numpy as np
import pytest

from specsim.report import channel_use
from specsim.report.figures.run.space_map import space_map
from specsim.report.figures.run.time_series import headline
from specsim.simulation.operation.steady import Listening
from specsim.simulation.tracing.recorder import record_trace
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
    assert used.hopping_throughput == pytest.approx(0.9, abs=0.01)
    assert used.collisions == used.oracle_collisions == used.random_collisions == 0


def test_the_client_listens_with_the_detector_s_errors():
    detector = {"type": "fixed", "detection": 0.7, "false_alarm": 0.1}
    used, share = usage(True, sensing={"detector": detector})
    passes_first = 0.8 * 0.1 + 0.2 * 0.7
    assert used.throughput / share == pytest.approx(0.9 * (0.8 + passes_first * 0.5), abs=0.01)
    assert used.collisions / share == pytest.approx(0.3 * (0.2 + passes_first * 0.5), abs=0.005)


@pytest.mark.parametrize(("takes_busy", "error"), [([0.2] * 4, 1e-9), ([0, 0.1, 0.5, 1], 0.02)])
def test_the_random_and_hopping_clients_are_means_over_all_orders(takes_busy, error):
    client = Listening(np.full(4, 0.9), np.array(takes_busy), choose=2)
    states = np.tile(np.tril(np.ones((5, 4), np.int64), -1), (2000, 1))
    each = [client.in_order(states[:, order], order) for order in map(list, permutations(range(4)))]
    found = client.at_random(states, np.random.default_rng(0))
    assert found == pytest.approx(np.mean(each, 0).cumsum(0)[[1, 3]], rel=error)


@pytest.mark.parametrize("senses", [{"listen": True}, {"sense_every": "20ms"}])
def test_a_client_that_is_far_from_a_transmitter_misses_it(senses):
    """The users stand by the transmitters, and hear them well."""

    def collisions(client):
        space = {
            "transmitters": [{"channel": name, "at": [0, 0]} for name in ("ch1", "ch2")],
            "positions": {"user-1": [0, 5], "user-2": [5, 0], "client": client},
        }
        channels = {"type": "bernoulli", "idle": [0.3, 0]}
        return outcome(
            "local", channels=channels, space=space, use={"for": 100} | senses
        ).usage.collisions

    near, far = (0, 0.9 * 0.7) if "listen" in senses else (0.27 * 0.7 / 2, 0.9 * 0.7 / 2)
    assert (collisions([5, 5]), collisions([1e5, 0])) == pytest.approx((near, far), abs=0.015)


@pytest.mark.parametrize("listen", [True, False])
def test_the_map_shows_a_client_that_senses(listen):
    space, use = {"positions": {"client": [30, 40]}}, {"for": 1, "listen": listen}
    built = scenario("local", space=space, use=use)
    [ax] = space_map(record_trace(built, built.protocols[0], 0)).axes
    marks = [each.get_xydata().tolist() for each in ax.lines if each.get_label() == "client"]
    assert marks == [[[30, 40]]] * listen


def test_the_figures_show_the_backups_of_an_adaptive_run():
    use = {"for": 60, "listen": True}
    built = scenario("local", use=use, algorithm="successive-elimination", **CASE)
    trace = record_trace(built, built.protocols[0], 0)
    assert "chose ch2, ch1 in" in headline(trace)
    assert len(trace.channels[0].estimates) == trace.rounds
    marks = {each.get_label(): each.get_ydata() for each in channel_use(trace).axes[0].lines}
    assert (list(marks["chosen"]), list(marks["backup"])) == ([1], [0])
