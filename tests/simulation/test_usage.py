"""Using the chosen channel, on spectra whose answer can be worked out by hand."""

import pytest

from specsim.core.errors import InputError
from tests.scenarios import mesh, outcome, outcomes

# ch1 is idle for the first 10 s of every 20, and ch2 for the second 10.
TAKING_TURNS = {"type": "periodic", "period": "20s", "busy": "10s", "offset": ["10s", "0s"]}


def usage(protocol="plain", delay=0.25, **changes):
    """A selection senses for 0.5 s, and takes two delays more under `plain`."""
    case = {"channels": TAKING_TURNS, "algorithm": "uniform", "topology": mesh(delay=delay)}
    return outcome(protocol, **case | changes).usage


def test_a_choice_goes_stale_until_the_next_selection_ends():
    used = usage(use={"for": "40s", "reselect_every": "10s"})
    switches = [(each.end_s, *each.selected) for each in used.log]
    assert switches == [(1, "ch1"), (11, "ch2"), (21, "ch1"), (31, "ch2")]
    assert (used.no_channel_s, used.selections, used.failed_selections) == (1, 4, 0)
    assert (used.throughput, used.collisions) == (36 / 40, 3 / 40)
    assert (used.oracle_throughput, used.random_throughput) == (1, 0.5)
    assert (used.handoffs, used.hopping_throughput, used.vacates) == (3, 0.5, None)


def test_a_slower_protocol_collides_for_longer():
    used = usage("threshold", use={"for": "40s", "reselect_every": "10s"})
    assert (used.no_channel_s, used.collisions) == (1.5, 3 * 1.5 / 40)


def test_without_reselection_the_first_choice_is_kept():
    used = usage("local", use={"for": "40s"})
    assert (used.selections, used.throughput, used.oracle_throughput) == (1, 19.5 / 40, 0.5)


def test_a_selection_that_overruns_delays_the_next():
    used = usage(delay=2, use={"for": "14s", "reselect_every": "1s"})
    assert [each.end_s for each in used.log] == [4.5, 9, 13.5, 18]


def test_a_failed_selection_leaves_the_client_where_it_was():
    outages = [{"node": "user-1", "from": "9s", "until": "19s"}]
    used = usage(use={"for": "40s", "reselect_every": "10s"}, outages=outages, patience="2s")
    assert (used.selections, used.failed_selections) == (4, 1)
    assert used.correct_selections == 3 / 4
    assert (used.throughput, used.collisions) == (28 / 40, 11 / 40)


def test_a_client_that_is_down_does_not_transmit():
    used = usage(use={"for": "10s"}, outages=[{"node": "client", "from": "4s", "until": "7s"}])
    assert (used.no_channel_s, used.throughput) == (4, 0.6)


@pytest.mark.parametrize(
    ("more", "hopping"), [({}, 0.35), ({"listen": True}, 0.7), ({"sense_every": "1s"}, 0.69)]
)
def test_the_hopping_client_is_down_whenever_ours_is(more, hopping):
    use, down = {"for": "10s", "reselect_every": "5s"} | more, {"node": "client"}
    used = usage(use=use, outages=[down | {"from": "4s", "until": "7s"}])
    assert used.hopping_throughput == pytest.approx(hopping, abs=0.004)
    used = usage(use=use, outages=[down])
    assert (used.hopping_throughput, used.hopping_collisions) == (0, 0)
    assert used.oracle_throughput in (1, None)


def test_on_steady_channels_throughput_is_the_idle_share_of_the_choice():
    for run in outcomes("local", runs=3, budget=1000, use={"for": "10min"}):
        share = {"ch1": 0.8, "ch3": 0.7}[run.chosen]
        assert run.usage.throughput == pytest.approx(share * (1 - run.duration_s / 600), abs=0.01)
        assert run.usage.random_throughput == pytest.approx(0.6, abs=0.01)


def test_rewards_cannot_be_transmitted_on():
    with pytest.raises(InputError, match="use: these channels give rewards"):
        outcome(channels={"type": "uniform", "mean": [1, 2]}, use={"for": "1s"})
