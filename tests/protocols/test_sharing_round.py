"""What the sharing protocols put on the wire."""

from collections import Counter, defaultdict

import pytest

import specsim
from specsim.crypto import PRIME, ShamirSharing
from specsim.crypto.polynomials import interpolate
from tests.scenarios import Recorder, mesh, outcome, outcomes, settings

PAPER = {"type": "threshold", "hide_rejections": False}


def watched(protocol="threshold", **changes):
    log = Recorder()
    return outcome(protocol, observer=log, **changes), log


def shares_by_user(log):
    shares = defaultdict(dict)
    for sent in log.of_kind("share"):
        shares[sent.body.round, sent.source][int(sent.target.split("-")[1])] = sent.body.value
    return shares


def test_users_send_real_shares_of_their_sum_or_of_the_reserved_value():
    _, log = watched(PAPER)
    totals, expected = Counter(), defaultdict(lambda: 2**60)
    for reading in log.readings:
        totals[reading.user] += reading.total
        expected[reading.round, reading.user] = totals[reading.user]
    shares = shares_by_user(log)
    assert len(shares) == 3 * 4
    for key, held in shares.items():
        polynomial = interpolate(held, PRIME)
        assert polynomial[0] == expected[key]
        assert all(polynomial[1:6])
        assert not any(polynomial[6:])


def test_with_cover_every_user_s_traffic_is_the_same():
    _, log = watched(topology=mesh(delay=0.25), cpu={"split": "7ms"})
    patterns = defaultdict(list)
    for sent in log.sent:
        for user, role in [(sent.source, "from"), (sent.target, "to")]:
            if user.startswith("user"):
                patterns[user].append((role, sent.size, round(sent.sent, 9)))
    assert len(patterns) == 4
    assert len({tuple(sorted(pattern)) for pattern in patterns.values()}) == 1


def test_without_cover_a_rejected_user_falls_silent():
    run, log = watched({"type": "threshold", "cover_traffic": False})
    rounds_sent = Counter(user for _, user in shares_by_user(log))
    assert [rounds_sent[f"user-{name[2:]}"] for name in run.rejected] == [1, 2, 3]


def test_batches_are_whole_sorted_by_label_and_wait_for_the_slowest_user():
    slow = [{"between": ["user-2", "aggregator-*"], "delay": "2s"}]
    _, log = watched(topology=mesh() | {"links": slow})
    batches = log.of_kind("batch")
    assert {tuple(sent.body.labels) for sent in batches} == {(0, 1, 2, 3)}
    assert min(sent.sent for sent in batches) == pytest.approx(2.16)


def test_nothing_follows_the_last_verdict_but_its_acknowledgement():
    run, log = watched(topology=mesh(delay=0.25))
    late = [sent for sent in log.sent if sent.sent >= run.duration_s - 1e-9]
    assert [(sent.source, sent.kind) for sent in late] == [("client", "ack")]


def test_ties_are_broken_apart_from_the_labels():
    """On always-idle channels, breaking ties by label would always reject label 0."""
    log = Recorder()
    channels = {"type": "bernoulli", "idle": [1, 1, 1]}
    runs = outcomes(
        PAPER | {"type": "additive"}, runs=150, observer=log, channels=channels, budget=4
    )
    labels = Counter(sent.body.rejected[0] for sent in log.of_kind("verdict"))
    for counts in (labels, Counter(run.chosen for run in runs)):
        assert len(counts) == 3
        assert min(counts.values()) > 30


def test_a_packed_block_at_full_size_shows_aggregator_1_its_total():
    protocol = {"type": "packed", "threshold": 4, "aggregators": 5}
    _, log = watched(protocol)
    first = next(sent for sent in log.of_kind("batch") if sent.source == "aggregator-1")
    assert first.body.shares == [sum(r.total for r in log.readings if r.round == 0)]


def test_cooperating_users_reach_the_comparator_only_as_channel_totals():
    _, log = watched(PAPER, users_per_channel=3, budget=300, topology="ideal")
    batches = {s.source: s.body for s in log.of_kind("batch") if s.body.round == 0}
    columns = zip(*(batches[f"aggregator-{x}"].shares for x in range(1, 7)), strict=True)
    rebuilt = [ShamirSharing(6, 10).combine(dict(enumerate(column, 1))) for column in columns]
    totals = Counter()
    for reading in log.readings:
        totals[reading.channel] += reading.total * (reading.round == 0)
    assert sorted(rebuilt) == sorted(totals.values())


def test_one_silent_user_silences_its_channel_and_no_partial_total_leaves():
    outages = [{"node": "user-2"}]
    run, log = watched(users_per_channel=3, budget=300, outages=outages, on_silent_user="drop")
    assert (run.status, run.rejected[0]) == ("degraded", "ch1")
    assert {len(sent.body.labels) for sent in log.of_kind("batch")} == {3}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"protocol": {"type": "threshold", "threshold": 11}}, "threshold: a threshold of 11"),
        ({"protocol": {"type": "threshold", "aggregators": 256}}, "aggregators: .*255"),
        ({"protocol": {"type": "threshold", "tolerate_liars": 3}}, "= 12 aggregators"),
        ({"protocol": {"type": "additive", "aggregators": 1}}, "aggregators: .*2"),
        ({"protocol": {"type": "additive", "grace": "40s"}}, "grace: .*below 30 s"),
        ({"protocol": {"type": "packed", "secrets_per_block": 7}}, "6 or fewer"),
        ({"protocol": "packed", "on_silent_user": "drop"}, "cannot decide without"),
        ({"protocol": "ring", "users_per_channel": 2}, "cannot add up"),
        ({"protocol": "plain", "liars": ["aggregator-1"]}, "no protocol here has aggregators"),
        ({"liars": ["aggregator-11"]}, "matches no node"),
        ({"budget": 4}, "budget: .*give 5 or more"),
        ({"channels": {"type": "uniform", "mean": [2**52, 0]}, "budget": 1000}, r"2\^59"),
        ({"protocol": {"type": "plain", "noise": {"epsilon": 1e-17}}}, r"epsilon: .*2\^59"),
    ],
)
def test_what_cannot_work_is_refused_before_it_starts(changes, message):
    with pytest.raises(specsim.InputError, match=message):
        specsim.load(settings(**changes))
