"""What the client of `threshold` and `additive` is told of the rejections."""

from collections import Counter, defaultdict
from itertools import product

import pytest
from scipy import stats

from specsim import engine
from specsim.crypto import PRIME
from specsim.protocols.encoding import COVER, Encoding
from specsim.protocols.pads import UserPads
from specsim.simulation import simulate
from tests.scenarios import Recorder, mesh, outcome, outcomes, scenario

FIVE = {"channels": {"type": "bernoulli", "idle": [0.9, 0.7, 0.5, 0.3, 0.1]}, "topology": "ideal"}
UNEQUAL = {"users": 7, "budget": 200}
SMALL = {"type": "threshold", "aggregators": 3, "threshold": 2}


def logs(protocol="additive", runs=1, **changes):
    built = scenario(protocol, **FIVE | changes)
    for run in range(runs):
        log = Recorder()
        yield simulate(built, built.protocols[0], run, log), log


def chance_of_the_bits(runs=50, **changes):
    """The p-value of: whenever a user leaves, all the bits that the client hands it are uniform."""
    seen = defaultdict(Counter)
    for _, log in logs(runs=runs, **changes):
        channel_of = {reading.user: reading.channel for reading in log.readings}
        bits = defaultdict(list)
        for sent in log.of_kind("order"):
            bits[sent.target].append(sent.body.bit)
        for user, own in bits.items():
            rounds_in = sum(channel_of[user] in active for _, active in log.starts)
            seen[rounds_in][tuple(own[1:])] += 1
    patterns = list(product([False, True], repeat=3))
    assert len(seen) == 4
    return min(stats.chisquare([each[p] for p in patterns]).pvalue for each in seen.values())


TEAMS = [{}, UNEQUAL, {"users_per_channel": 3, "budget": 200, "fusion": "median"}]


@pytest.mark.parametrize("changes", TEAMS)
def test_the_bits_that_the_client_hands_on_do_not_depend_on_who_leaves(changes):
    assert chance_of_the_bits(**changes) > 0.001


def zero_pads(patch):
    patch.setattr(UserPads, "draw", lambda pads, bits: 0)


def one_pad_for_all_rounds(patch):
    draw = UserPads.draw
    patch.setattr(UserPads, "draw", lambda p, bits: vars(p).setdefault("kept", draw(p, bits)))


def dummies_without_pads(patch):
    encode = Encoding.encode
    patch.setattr(Encoding, "encode", lambda e, o, total, pad: encode(e, o, total, pad * o.active))


@pytest.mark.parametrize("plant", [zero_pads, one_pad_for_all_rounds, dummies_without_pads])
def test_faulty_pads_are_caught(monkeypatch, plant):
    plant(monkeypatch)
    assert chance_of_the_bits(runs=30) < 1e-6


def test_a_rejected_user_that_returns_is_caught(monkeypatch):
    stays = UserPads.stays
    monkeypatch.setattr(UserPads, "stays", lambda p, was, o: not was.active or stays(p, was, o))
    run = outcome("additive", **FIVE)
    assert (run.status, run.rounds) == ("failed", 2)


@pytest.mark.parametrize(
    "changes",
    [
        *TEAMS,
        {"choose": 3},
        {"users": 2},
        {"users": 4, "users_per_channel": 3, "budget": 300},
        {"users_per_channel": 40, "budget": 800},
        {"algorithm": "uniform", "choose": 2},
        {"algorithm": "sequential-halving"},
        {"algorithm": "accepts-and-rejects", "choose": 3},
        {"algorithm": "successive-elimination", "budget": 900, "tolerance": 0.3},
        {"channels": {"type": "uniform", "mean": [-3, -5, 0, -4], "spread": 4}},
        {"on_silent_user": "drop", "outages": [{"node": "user-1", "from": "0.15s"}]},
        {"on_silent_user": "drop", "outages": [{"node": "user-5", "from": "0.25s"}]},
        {"on_silent_user": "continue", "outages": [{"node": "user-1", "from": "0.1s"}]} | UNEQUAL,
    ],
)
def test_pads_change_no_decision_and_keep_the_order_of_the_choice(changes):
    for run, (hidden, log) in enumerate(logs(SMALL, runs=2, **changes)):
        built = scenario(SMALL | {"hide_rejections": False}, **FIVE | changes)
        told = simulate(built, built.protocols[0], run)
        for column in ("status", "reason", "rejected", "selected", "messages", "pulls"):
            assert getattr(hidden, column) == getattr(told, column)
        assert len(log.of_kind("paddedverdict")) == hidden.rounds - 1


def test_the_last_verdict_names_all_but_the_choice_in_order_of_label():
    for _, log in logs(runs=5, choose=2):
        [last] = (sent.body for sent in log.of_kind("verdict"))
        assert list(last.rejected) == sorted({0, 1, 2, 3, 4}.difference(last.accepted))
        assert len(last.accepted) == 2


def test_the_pads_do_not_show_the_comparator_how_large_a_team_is():
    second_seats = defaultdict(list)
    for _, log in logs(runs=30, **UNEQUAL):
        elements, sizes = Counter(), {}
        for share in (sent.body for sent in log.of_kind("share")):
            elements[share.round, share.label] += share.value
            sizes[share.round, share.label] = share.team
        for key, element in elements.items():
            second_seats[sizes[key]].append(element % PRIME >> 1 & 1)
    assert sorted(second_seats) == [1, 2]
    for bits in second_seats.values():
        assert stats.binomtest(sum(bits), len(bits)).pvalue > 0.001


def test_a_user_that_was_down_while_its_verdict_was_sent_stays_out():
    """With `grace`, rounds go on without it, and the bit that stands in for its own is random."""
    down = [{"node": "user-5", "from": "0.13s", "until": "0.45s"}]
    changes = {"topology": mesh(delay=0.001), "outages": down}
    bits = Counter()
    for run, log in logs(SMALL | {"grace": "10ms"}, runs=12, budget=150, **changes):
        if run.rejected[0] == "ch5":
            assert run.status == "ok"
            assert [r.round for r in log.readings if r.user == "user-5"] == [0]
            bits.update(s.body.bit for s in log.of_kind("order") if s.target == "user-5")
    assert min(bits[False], bits[True]) > 5


@pytest.mark.parametrize(
    ("protocol", "changes", "cause"),
    [
        ({"cover_traffic": False}, {}, "has no cover traffic"),
        ({}, {"users_per_channel": 60, "budget": 1200}, "too large for pads"),
        ({}, {"channels": {"type": "uniform", "mean": [2**52, 1, 2, 0]}, "budget": 330}, "large"),
    ],
)
def test_without_pads_the_verdict_is_sorted_and_the_summary_says_so(protocol, changes, cause):
    protocol, changes = {"type": "additive"} | protocol, changes | {"algorithm": "uniform"}
    [note] = scenario(protocol, **FIVE | changes).notes()
    assert cause in note
    assert "its client learns in which round each channel leaves" in note
    plain = outcomes("local", runs=3, **FIVE | changes)
    for (run, log), expected in zip(logs(protocol, runs=3, **changes), plain, strict=True):
        [verdict] = (sent.body for sent in log.of_kind("verdict"))
        assert verdict.rejected == sorted(verdict.rejected)
        assert run.rejected == expected.rejected


@pytest.mark.parametrize("name", ["threshold", "additive"])
def test_the_default_has_pads_no_note_and_the_compiled_engine(name):
    built = scenario(name)
    [protocol] = built.protocols
    assert (protocol.encoding(built.plan).pad_bits, built.notes()) == (1, [])
    assert engine.obstacle(built, protocol) is None


def test_an_element_is_twice_the_sum_or_the_dummy_plus_the_pad():
    built = scenario()
    decode = built.protocols[0].encoding(built.plan).decode
    assert [decode(e) for e in (14, 15, PRIME - 6, PRIME - 5)] == [(7, 0), (7, 1), (-3, 0), (-3, 1)]
    assert [decode(COVER + extra)[0] for extra in (-1, 0, 1, 2)] == [None, COVER, COVER, None]
    assert [decode(element)[0] for element in (2 * 10**9, 2**50)] == [10**9, None]


@pytest.mark.parametrize(("policy", "leaks"), [("drop", False), ("continue", True)])
def test_a_second_report_has_a_new_total_only_under_continue_and_the_summary_says_so(policy, leaks):
    """The shares of user-1 arrive, but neither its word that it is present nor the verdict does."""
    cuts = [{"link": ["user-1", "client"], "one_way": True}]
    cuts += [{"link": ["comparator", "client"], "one_way": True, "until": "16s"}]
    changes = {"users": 10, "on_silent_user": policy, "outages": cuts, "algorithm": "uniform"}
    [(run, log)] = logs(**changes)
    teams = defaultdict(set)
    for sent in log.of_kind("share"):
        teams[sent.epoch, sent.body.label].add(sent.source)
    first, second = ([team for (e, _), team in teams.items() if e == epoch] for epoch in (1, 2))
    assert run.status == "degraded"
    assert second
    assert any(team not in first for team in second) == leaks
    notes = scenario("additive", **FIVE | changes).notes()
    assert any("may learn that user's sum" in note for note in notes) == leaks
