from itertools import combinations
from random import Random

import pytest

from specsim.protocols.roles import User
from specsim.simulation import simulate
from tests.scenarios import Recorder, mesh, outcome, outcomes, scenario

DELAYED = mesh(delay=0.125)
UNHARMED_S = 0.31 + 12 * 0.125


def dead(*nodes, **times):
    return [{"node": node, **times} for node in nodes]


def aggregators(numbers):
    return [f"aggregator-{number}" for number in numbers]


def test_six_of_ten_loses_no_time_with_any_four_aggregators_dead():
    expected = outcome("local").rejected
    for numbers in combinations(range(1, 11), 4):
        run = outcome(topology=DELAYED, outages=[{"node": aggregators(numbers)}])
        assert (run.status, run.rejected) == ("ok", expected)
        assert run.duration_s == pytest.approx(UNHARMED_S)


def test_six_of_ten_fails_and_says_why_with_five_dead():
    names = aggregators([2, 3, 5, 7, 10])
    run = outcome(topology=DELAYED, outages=dead(*names, **{"from": "0.7s"}))
    assert (run.status, run.chosen, run.correct, run.regret) == ("failed", None, False, None)
    assert run.reason == (
        "round 2: no progress for 30 s; it needs 6 aggregators and had 5 of 10; "
        f"down: {', '.join(names)}"
    )
    assert run.duration_s == pytest.approx(0.21 + 7 * 0.125 + 30)
    assert (run.rounds, len(run.rejected)) == (1, 1)


def test_the_six_aggregators_may_differ_from_label_to_label():
    """Each user is cut off from another four, so no aggregator ever has a whole batch."""
    cuts = [[1, 2, 3, 4], [4, 5, 6, 7], [7, 8, 9, 10], [1, 5, 9, 10]]
    links = [
        {"between": [f"user-{user}", aggregators(cut)], "loss": 1}
        for user, cut in enumerate(cuts, 1)
    ]
    run = outcome({"type": "threshold", "grace": "10s"}, topology=DELAYED | {"links": links})
    assert (run.status, run.rejected) == ("ok", outcome("local").rejected)
    assert run.duration_s == pytest.approx(UNHARMED_S + 3 * 10)


def test_a_dead_aggregator_draws_no_retries_after_its_round():
    for cover in (True, False):
        protocol = {"type": "threshold", "cover_traffic": cover}
        changes = {"topology": DELAYED, "outages": dead("aggregator-1"), "sensing": {"slot": "1h"}}
        assert outcome(protocol, **changes).retransmissions <= 3 * 4  # one a user and round


def test_additive_waits_out_an_outage_that_is_shorter_than_patience():
    run = outcome("additive", outages=dead("aggregator-2", until="20s"))
    assert run.status == "ok"
    assert 20 < run.duration_s < 21.5


def test_a_rejected_user_that_is_down_costs_grace_each_round():
    first_out = outcome("local").rejected[0].replace("ch", "user-")
    protocol = {"type": "threshold", "grace": "2s"}
    run = outcome(protocol, topology=DELAYED, outages=dead(first_out, **{"from": "0.6s"}))
    assert (run.status, run.duration_s) == ("ok", pytest.approx(UNHARMED_S + 2 * 2))


@pytest.mark.parametrize("policy", ["fail", "drop", "continue"])
def test_without_grace_a_rejected_user_that_is_down_is_silent_like_any_other(policy):
    first_out = outcome("local").rejected[0].replace("ch", "user-")
    outages = dead(first_out, **{"from": "0.6s"})
    run = outcome(topology=DELAYED, outages=outages, on_silent_user=policy)
    if policy == "fail":
        assert run.cause == "node-down"
    else:
        assert (run.status, run.rejected) == ("ok", outcome("local").rejected)
        assert run.duration_s == pytest.approx(UNHARMED_S + 15, abs=0.5)


def test_drop_waits_until_some_team_is_whole():
    outages = dead("user-[1357]", until="20s") + dead("user-8")
    run = outcome(users_per_channel=2, outages=outages, on_silent_user="drop")
    assert (run.status, run.reason) == ("degraded", "dropped for silence: ch4")


@pytest.mark.parametrize("topology", ["lan", "star", mesh(delay=0.1, loss=0.3)])
def test_a_protocol_that_never_answers_is_deadlocked(monkeypatch, topology):
    monkeypatch.setattr(User, "_sensed", lambda self, readings: None)
    run = outcome("plain", topology=topology)
    assert (run.status, run.cause) == ("failed", "deadlock")
    assert "lost" not in run.reason


def test_sensing_and_slow_transmission_are_progress():
    run = outcome(sensing={"slot": "1min"}, topology=mesh(rate=100), patience="1s")
    assert (run.status, run.retransmissions) == ("ok", 0)


def test_patience_runs_from_when_the_last_sensing_stopped():
    outages = dead("user-*", **{"from": "100s"})
    run = outcome("plain", sensing={"slot": "1h"}, topology="ideal", outages=outages)
    assert (run.status, run.duration_s, run.pulls) == ("failed", pytest.approx(130), 0)


def test_total_loss_fails_without_blaming_a_node():
    run = outcome(topology=mesh(loss=1))
    assert "no node was down" in run.reason
    assert run.duration_s == pytest.approx(30)


def test_a_user_takes_no_reading_while_it_is_down():
    """Both channels are busy from 1 s to 3 s, which is when user-1 is down."""
    channels = {"type": "periodic", "period": "10s", "busy": ["2s", "2s"], "offset": "1s"}
    log = Recorder()
    changes = {"algorithm": "uniform", "budget": 400, "topology": "ideal", "observer": log}
    outages = dead("user-1", **{"from": "1s", "until": "3s"})
    run = outcome("plain", channels=channels, outages=outages, **changes)
    assert {r.user: r.total for r in log.readings} == {"user-1": 200, "user-2": 100}
    assert (run.duration_s, run.sensing_s) == pytest.approx((4, 2))


@pytest.mark.parametrize("protocol", ["plain", "threshold", "centralized"])
def test_dropped_channels_stay_out_and_the_round_rejects_down_to_its_plan(protocol):
    outages = dead("user-1", "user-3", until="26s")
    run = outcome(protocol, outages=outages, on_silent_user="drop", budget=4000)
    assert [record.rejected for record in run.history] == [("ch1", "ch3"), (), ("ch4",)]
    assert (run.status, run.chosen, run.correct) == ("degraded", "ch2", False)
    assert run.reason == "dropped for silence: ch1, ch3"


def test_drop_does_not_decide_without_enough_aggregators():
    run = outcome(outages=dead(*aggregators(range(1, 6))), on_silent_user="drop")
    assert (run.status, run.rejected) == ("failed", ())


@pytest.mark.parametrize("protocol", ["threshold", "additive", "packed"])
@pytest.mark.parametrize("node", ["comparator", "comparator-2"])
def test_either_comparator_may_die_at_any_moment(protocol, node):
    for start in (0, 0.3, 0.55, 0.7, 1.1, 1.6):
        outages = dead(node, **{"from": start})
        run = outcome({"type": protocol, "comparators": 2}, topology=DELAYED, outages=outages)
        assert (run.status, run.duration_s) == ("ok", pytest.approx(UNHARMED_S))


@pytest.mark.parametrize("kind", ["threshold", "packed"])
def test_tolerated_liars_change_nothing_and_exactly_those_heard_are_named(kind):
    protocol = {"type": kind, "aggregators": 8, "threshold": 3, "tolerate_liars": 2}
    expected, named = outcomes("local", runs=25), 0
    for run in range(25):
        *liars, down = aggregators(Random(run).sample(range(1, 9), 3))
        built = scenario(protocol, liars=liars, outages=dead(down), topology="cellular")
        log = Recorder()
        result = simulate(built, built.protocols[0], run, log)
        assert (result.status, result.rejected) == ("ok", expected[run].rejected)
        verdicts = log.of_kind("paddedverdict") + log.of_kind("verdict")
        decided = {s.body.round: s.sent for s in verdicts if s.attempt == 0}
        heard = [s for s in log.of_kind("batch") if s.fate == "delivered"]
        in_time = {s.source for s in heard if s.ended <= decided[s.body.round]}
        assert set(result.liars) == in_time & set(liars)
        named += len(result.liars)
    assert named > 25


def test_an_untolerated_liar_fails_the_run_and_the_reason_says_so():
    liar = {"liars": ["aggregator-1"], "topology": "ideal"}
    assert all("corrupt value" in run.reason for run in outcomes(runs=10, **liar))
    runs = outcomes({"type": "threshold", "hide_rejections": False}, runs=80, **liar)
    assert {run.status for run in runs} == {"failed"}
    wrong = [run for run in runs if not run.matches_plain]
    assert wrong
    assert all("a wrong decision" in run.reason for run in wrong)
    assert all("wrong shares" in run.reason and run.liars == () for run in runs)


def test_more_liars_than_the_aggregators_can_outvote_stall_the_run():
    protocol = {"type": "threshold", "aggregators": 5, "threshold": 3, "tolerate_liars": 1}
    run = outcome(protocol, liars=[{"node": "aggregator-*", "count": 2}])
    assert (run.status, run.rejected, run.liars) == ("failed", (), ())
    assert "wrong shares" in run.reason


def test_a_liar_lies_only_for_its_time():
    assert outcome(liars=[{"node": "aggregator-*", "from": "1h"}]).status == "ok"


@pytest.mark.parametrize("topology", ["lan", "star"])
def test_a_vast_patience_runs_out_after_few_retries(topology):
    run = outcome("plain", topology=topology, outages=dead("user-1"), patience=1e9)
    assert (run.status, run.duration_s) == ("failed", pytest.approx(1e9))
    assert 100 < run.retransmissions < 2000


@pytest.mark.parametrize("kind", ["mesh", "star"])
def test_a_transmission_may_outlast_patience_by_far(kind):
    run = outcome("plain", topology={"type": kind, "link": {"rate": 0.01}}, patience="1ms")
    assert (run.status, run.retransmissions) == ("ok", 0)


def test_one_that_is_cut_off_is_named_among_many():
    run = outcome(
        "plain",
        channels={"type": "bernoulli", "idle": [0.5] * 300},
        budget=300,
        algorithm="uniform",
        outages=[{"partition": ["user-7", "user-250"]}],
    )
    assert run.reason.endswith("cut off: user-7, user-250; outages: partition user-7, user-250")


def test_the_reason_names_the_site_that_is_down():
    outages = [{"site": "hub", "from": 0.1}, {"link": ["hub", "user-1"], "until": 0.05}]
    run = outcome("plain", topology="star", outages=outages)
    assert "; cut off: " in run.reason
    assert run.reason.endswith("; outages: site hub")


@pytest.mark.parametrize(("hide", "reason"), [(False, "wrong decision"), (True, "corrupt value")])
def test_a_verdict_on_corrupt_cover_traffic_fails_the_run(hide, reason):
    """With a user dropped, a liar can make a rejected channel's dummy pass for a sum."""
    runs = outcomes(
        {"type": "threshold", "aggregators": 2, "threshold": 2, "grace": "10s"}
        | {"hide_rejections": hide},
        runs=60,
        channels={"type": "bernoulli", "idle": [1, 1, 0]},
        topology=DELAYED,
        on_silent_user="drop",
        outages=dead("user-1", **{"from": "0.75s"}),
        liars=[{"node": "aggregator-1", "from": "0.75s"}],
    )
    assert {run.status for run in runs} <= {"failed", "degraded"}
    assert any(reason in run.reason for run in runs)
