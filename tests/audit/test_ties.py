"""What rejections give away about sums that tie, and the warning about split batches."""

import pytest

from specsim.audit.attacks.attacker import Attacker
from specsim.audit.scoring import score
from specsim.protocols.messages import Batch
from tests.audit.rig import TIED, TOLD, record, scenario

ADDITIVE = {"type": "additive", **TOLD}


def claims_of(run, member):
    return Attacker().attack(run.view([member]))


@pytest.mark.parametrize(
    ("protocol", "member", "settings"),
    [
        (ADDITIVE, "client", {}),
        (ADDITIVE, "client", {"algorithm": "uniform"}),
        (ADDITIVE, "client", {"algorithm": "sequential-halving"}),
        (ADDITIVE, "client", {"users_per_channel": 2}),
        ("ring", "server", {}),
    ],
)
def test_whoever_drew_the_tie_order_finds_the_always_idle_users(protocol, member, settings):
    run = record(protocol, idle=[1.0] * 12 + [0.5, 0.3], budget=1200, **settings)
    each, first = settings.get("users_per_channel", 1), run.public.readings_in_sum[0]
    idle = {
        sensor for (index, sensor), value in run.truth.sums.items() if (index, value) == (0, first)
    }
    claimed = {sensor for index, _, sensor in claims_of(run, member).sums if index == 0}
    assert len(idle) == 12 * each
    assert claimed == idle


@pytest.mark.parametrize("algorithm", ["successive-rejects", "sequential-halving", "uniform"])
def test_hidden_rejections_leave_the_attack_on_ties_nothing(algorithm):
    run = record("threshold", idle=[1.0] * 12 + [0.5, 0.3], budget=1200, algorithm=algorithm)
    assert not claims_of(run, "client").sums


@pytest.mark.parametrize("protocol", ["additive", {"type": "blind", "aggregators": 5}])
def test_with_one_reading_a_channel_the_choice_and_the_tie_order_give_sums_away(protocol):
    runs = [record(protocol, run, budget=6, algorithm="uniform") for run in range(6)]
    claims = [(claim, run.truth) for run in runs for claim in claims_of(run, "client").sums]
    assert claims
    assert all(truth.sums[index, owner] == value for (index, value, owner), truth in claims)


def test_ties_at_zero_are_mistaken_for_idle_and_earn_nothing():
    run = record(ADDITIVE, idle=[0.0] * 6)
    assert score(claims_of(run, "client"), run.truth, ()).fractions()["sums_seen"] == 0


def test_five_tied_channels_are_too_few_to_tell_from_chance():
    assert not claims_of(record(ADDITIVE, idle=[1.0] * 5), "client").sums


@pytest.mark.parametrize("protocol", ["plain", {"type": "blind", "aggregators": 5}])
def test_a_rejected_user_that_is_always_idle_learns_that_every_survivor_is(protocol):
    run = record(protocol, idle=TIED)
    [loser] = run.truth.rejected[1]
    found = score(claims_of(run, f"user-{loser + 1}"), run.truth, {loser})
    # The four that stay after the second round have a sum in that round and in the first.
    assert (found.sums_seen, found.sums_linked) == (4 + 4, 0)


def test_a_surviving_user_that_is_always_busy_learns_that_every_loser_is():
    run = record("plain", idle=[0.0] * 6)
    [user] = run.truth.rejected[1]
    assert score(claims_of(run, f"user-{user + 1}"), run.truth, {user}).sums_seen == 1


@pytest.mark.parametrize(("grace", "splits"), [("300ms", True), ("1.1s", False), (None, False)])
def test_a_grace_that_an_aggregators_outage_outlasts_gets_a_warning(grace, splits):
    protocol = {"type": "additive", "grace": grace}
    outage = {"node": "aggregator-1", "from": "0.1s", "until": "4.5s"}
    settings = {"topology": "cellular", "outages": [outage], "protocols": [protocol]}
    assert any("`grace` of 'additive'" in note for note in scenario(**settings).notes()) == splits
    sent = (
        packet.body for n in range(8) for packet in record(protocol, n, **settings).transmissions
    )
    assert any(isinstance(body, Batch) and len(body.labels) < 6 for body in sent) == splits


def test_the_warning_counts_the_round_trip_of_a_slow_link():
    slow = {"type": "mesh", "links": [{"between": ["user-1", "*"], "delay": "1s"}]}
    [note] = scenario(topology=slow, protocols=[{"type": "threshold", "grace": "3s"}]).notes()
    assert "is 3 s, and a retry can take 4 s" in note
