"""Any number of radios: who senses what, silent radios, liars and the median."""

from collections import Counter, defaultdict
from fractions import Fraction
from statistics import median

import pytest
import simpy

import specsim
from specsim.crypto import PRIME
from specsim.crypto.polynomials import interpolate
from specsim.simulation import simulate
from tests.scenarios import Recorder, mesh, outcome, outcomes, scenario

SHARING = {"type": "threshold", "aggregators": 3, "threshold": 2}
NETWORKED = ["plain", "additive", SHARING]
FLAWED = {"detector": {"type": "fixed", "detection": 0.7, "false_alarm": 0.3}}
MIXED = {"user-1": ["ch1", "ch2", "ch4"], "user-2": ["ch1", "ch3"], "user-3": ["ch1", "ch4"]}


def bernoulli(*idle):
    return {"type": "bernoulli", "idle": list(idle)}


@pytest.mark.parametrize(
    ("written", "teams"),
    [
        ({"users": 6}, ["15", "26", "3", "4"]),
        ({"users": 3}, ["1", "2", "3", "1"]),
        ({"users": 6, "users_per_channel": 3}, ["123", "456", "123", "456"]),
        ({"users": 3, "users_per_channel": 2}, ["12", "13", "23", "12"]),
        ({"users_per_channel": 2}, ["12", "34", "56", "78"]),
        ({"assignment": MIXED | {"user-4": "ch2"}}, ["123", "14", "2", "13"]),
    ],
)
def test_who_senses_what(written, teams):
    log = Recorder()
    outcome("plain", observer=log, algorithm="uniform", **written)
    sensed = sorted((reading.channel, reading.user) for reading in log.readings)
    assert sensed == [(f"ch{c}", f"user-{u}") for c, team in enumerate(teams, 1) for u in team]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"users": 2, "users_per_channel": 3}, "users: .* from 3 to 12 users"),
        ({"users": 13, "users_per_channel": 3}, "users: .* from 3 to 12 users"),
        ({"users": 401}, "users: .* limit of 100 users"),
        ({"assignment": {"user-1": ["ch1", "ch2"]}}, "no user senses ch3"),
        ({"assignment": {"user-2": "ch1"}}, "user-2: .* call it user-1"),
        ({"assignment": {"user-1": "ch9"}}, "no channel 'ch9'"),
        ({"assignment": {"user-1": ["ch1", "ch1"]}}, "given twice"),
        ({"assignment": MIXED, "users": 5}, "already says"),
        ({"users_per_channel": 50, "budget": 900, "on_silent_user": "continue"}, "smaller teams"),
        ({"protocol": "packed", "fusion": "median"}, "packed cannot take a median"),
        ({"fusion": "median", "users": 5}, "cannot take a median of unequal teams"),
        ({"fusion": "median", "on_silent_user": "continue"}, "median of the users that are left"),
        ({"protocol": "ring", "users": 2}, "ring cannot let any user sense any channels"),
        ({"protocol": "packed", "users": 5}, "unequal numbers"),
        ({"protocol": "centralized", "users": 8}, "cannot add up"),
        ({"protocol": "centralized", "on_silent_user": "continue"}, "on_silent_user to drop"),
        ({"liars": ["user-1"]}, "add `reports"),
        ({"liars": [{"node": "aggregator-1", "reports": "idle"}]}, "matches no node"),
    ],
)
def test_what_cannot_be_done_is_refused(written, message):
    with pytest.raises(specsim.InputError, match=message):
        scenario(**written)


def mean(sums):
    return Fraction(sum(sums), len(sums))


def assert_rejects_the_lowest(run, log, fuse):
    """In fractions, from the readings that were observed, without the users that were left out."""
    sums = defaultdict(Counter)
    for index, record in enumerate(run.history):
        for reading in log.readings:
            if reading.round == index:
                sums[reading.channel][reading.user] += reading.total
        gone = {user for since, user in log.left_out if since <= index}
        teams = {c: [v for u, v in sums[c].items() if u not in gone] for c in log.starts[index][1]}
        values = {channel: fuse(team) for channel, team in teams.items() if team}
        staying = [value for channel, value in values.items() if channel not in record.rejected]
        assert all(values.get(channel, -1) <= min(staying) for channel in record.rejected)


class Log(Recorder):
    def __init__(self):
        super().__init__()
        self.left_out = []

    def on_left_out(self, time, round_index, user):
        self.left_out.append((round_index, user))


@pytest.mark.parametrize(
    ("protocol", "fusion"), [("plain", "mean"), ("plain", "median"), (SHARING, "mean")]
)
def test_channels_are_compared_exactly_among_the_radios_that_are_left(protocol, fusion):
    settings = {"channels": bernoulli(0.5, 0.5, 0.5, 0.5), "sensing": FLAWED, "assignment": MIXED}
    outages = [{"node": "user-*", "count": 1, "from": 0.3}]
    built = scenario(
        protocol, **settings, fusion=fusion, on_silent_user="continue", outages=outages
    )
    for number in range(8):
        run = simulate(built, built.protocols[0], number, log := Log())
        assert run.status == ("degraded" if run.reason else "ok")
        assert run.pulls <= 100
        assert_rejects_the_lowest(run, log, {"mean": mean, "median": median}[fusion])


def test_a_larger_team_has_no_advantage_even_in_a_tie():
    runs = outcomes("local", 150, channels=bernoulli(1, 1, 1), users=4)
    assert all(32 < count < 68 for count in Counter(run.chosen for run in runs).values())


def test_unequal_teams_are_as_confident_as_one_radio_a_channel():
    settings = {"algorithm": "successive-elimination", "budget": 10**6}
    alone, teams = outcome("local", **settings), outcome("local", **settings, users=9)
    assert (teams.confident, teams.rejected, teams.rounds) == (True, alone.rejected, alone.rounds)


def test_a_channel_stays_in_while_one_of_its_radios_works():
    protocols = ["local", "plain", "additive", "threshold"]
    case = {"channels": bernoulli(0.9, 0.2, 0.1), "users_per_channel": 3, "protocols": protocols}
    case |= {"budget": 300, "outages": [{"node": "user-1"}]}

    def runs(policy):
        built = scenario(**case, on_silent_user=policy)
        return [simulate(built, protocol, 0) for protocol in built.protocols]

    local, *networked = runs("continue")
    assert (local.chosen, local.status) == ("ch1", "ok")
    ends = {(run.chosen, run.status, run.reason) for run in networked}
    assert ends == {("ch1", "degraded", "went on without: user-1")}
    assert {run.chosen for run in runs("drop")[1:]} == {"ch2"}


@pytest.mark.parametrize("protocol", NETWORKED)
def test_a_silent_radio_in_every_team_is_no_stall_but_all_radios_silent_is(protocol):
    case = {"users": 2, "users_per_channel": 2, "on_silent_user": "continue", "patience": 1}
    run = outcome(protocol, **case, outages=[{"node": "user-1"}], budget=4000)
    assert (run.status, run.chosen) == ("degraded", "ch1")
    run = outcome(protocol, **case, outages=[{"node": "user-*"}])
    assert (run.status, run.cause) == ("failed", "node-down")


def test_with_grace_a_radio_that_reaches_only_the_client_costs_just_its_channel():
    cut = [{"link": ["user-1", "aggregator-*"]}]
    run = outcome(SHARING | {"grace": "10s"}, users=8, on_silent_user="continue", outages=cut)
    assert (run.status, run.reason) == ("degraded", "dropped for silence: ch1")


def test_a_second_report_has_fresh_labels_and_shares_and_the_right_weights():
    case = {"users": 8, "on_silent_user": "continue", "outages": [{"node": "user-1"}]}
    relabelled = 0
    for number in range(4):
        built = scenario(SHARING, **case, algorithm="uniform")
        simulate(built, built.protocols[0], number, log := Recorder())
        sums = {reading.user: reading.total for reading in log.readings}
        shares, labels = defaultdict(dict), {}
        for sent in log.of_kind("share"):
            shares[sent.source, sent.epoch][int(sent.target[-1])] = sent.body.value
            labels[sent.source, sent.epoch] = sent.body.label
        for user, total in sums.items():
            first, second = (interpolate(shares[user, epoch], PRIME) for epoch in (1, 2))
            weight = 2 if user == "user-5" else 1
            assert (first[0] >> 2, second[0] >> 2) == (total, total * weight)  # above two pads
            assert first[1] != second[1]
            relabelled += labels[user, 1] != labels[user, 2]
    assert relabelled > 14


@pytest.mark.parametrize("protocol", ["local", "plain"])
def test_a_radio_senses_its_channels_one_after_another(protocol):
    sensing = {"slot": "10ms", "retune": "3ms"}
    run = outcome(protocol, users=1, algorithm="uniform", sensing=sensing, topology=mesh(delay=0))
    assert run.sensing_s == run.duration_s == pytest.approx(4 * 25 * 0.01 + 3 * 0.003)


def test_local_and_plain_read_changing_channels_at_the_same_times():
    channels = {"type": "markov", "mean_idle": [0.05] * 5, "mean_busy": [0.05] * 5}
    case = {"channels": channels, "users": 3, "users_per_channel": 2, "topology": mesh(delay=0)}
    case["sensing"] = FLAWED | {"retune": "20ms"}
    local, plain = (outcomes(protocol, 8, **case) for protocol in ("local", "plain"))
    assert [run.rejected for run in local] == [run.rejected for run in plain]


def test_with_cover_the_traffic_is_the_same_whichever_channels_are_still_in():
    def traffic(*idle, **protocol):
        case = {"users": 2, "sensing": {"retune": "3ms"}, "cpu": {"split": "1ms"}}
        outcome(SHARING | protocol, observer=(log := Recorder()), channels=bernoulli(*idle), **case)
        return sorted((round(s.sent, 9), s.source, s.target, s.size) for s in log.sent)

    one, other = (1, 0, 1, 0, 1), (0, 1, 0, 1, 0)
    assert traffic(*one) == traffic(*other)
    assert traffic(*one, cover_traffic=False) != traffic(*other, cover_traffic=False)


@pytest.mark.parametrize(("reports", "total"), [("idle", 25), ("busy", 0), ("inverted", None)])
def test_a_liar_falsifies_its_own_readings(reports, total):
    honest, lying = Recorder(), Recorder()
    outcome("plain", observer=honest, algorithm="uniform")
    liars = [{"node": "user-4", "reports": reports}]
    outcome("plain", observer=lying, algorithm="uniform", liars=liars)
    *others, true = (reading.total for reading in honest.readings)
    assert [r.total for r in lying.readings] == [*others, 25 - true if total is None else total]


def test_the_median_withstands_a_liar_that_fools_the_mean():
    case = {"channels": bernoulli(0.5, 0.6), "users_per_channel": 3, "budget": 6000}
    case["liars"] = [{"node": "user-1", "reports": "idle"}]
    for protocol in ("local", *NETWORKED):
        assert outcome(protocol, **case).chosen == "ch1"
    for protocol in ("local", "plain"):
        assert outcome(protocol, **case, fusion="median").chosen == "ch2"


@pytest.mark.parametrize("protocol", ["local", "plain"])
def test_a_host_is_told_who_asks_if_it_wants_to_know(protocol):
    def asked(wrap):
        calls, env = set(), simpy.Environment()
        experiment = {"budget": 9, "users": 2, "protocols": [protocol]}
        is_idle = wrap(lambda *arguments: calls.add(arguments) or True)
        env.run(specsim.select_channel(env, experiment, is_idle=is_idle, channels=list("abc")))
        return calls

    told = {("a", "user-1"), ("b", "user-2"), ("c", "user-1")}
    assert asked(lambda note: lambda name, radio: note(name, radio)) == told
    assert asked(lambda note: lambda name, *, user=None: note(name, user)) == told
    assert asked(lambda note: lambda name: note(name)) == {("a",), ("b",), ("c",)}
    assert asked(lambda note: lambda name, user=7: note(user)) == {(7,)}
