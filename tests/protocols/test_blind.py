"""`blind` as roles on a network. tests/crypto/test_ranking.py checks its arithmetic."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

import specsim
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.crypto import ranking, small_field
from specsim.protocols import blind
from specsim.simulation import Observer, simulate
from specsim.simulation.episode import Episode
from specsim.simulation.reference import WrongDecisionError
from specsim.simulation.run import start_selection
from specsim.simulation.world import SecondaryNetwork

SMALL = {"type": "blind", "aggregators": 3, "threshold": 2}
ROUGH = {"type": "mesh", "link": {"delay": "5ms", "jitter": "40ms", "loss": 0.15}}


def load(protocol="blind", idle=(0.2, 0.9, 0.6, 0.4), **changes):
    channels = {"type": "bernoulli", "idle": list(idle)}
    return specsim.load({"budget": 200, "channels": channels, "protocols": [protocol]} | changes)


def scenario_of(*arguments, **changes):
    return load(*arguments, **changes).points[0].scenario


def run(scenario, number=0, observer=None):
    return simulate(scenario, scenario.protocols[0], number, observer)


class Tap(Observer):
    def __init__(self):
        self.packets, self.readings = [], []

    def on_message(self, transmission):
        self.packets.append(transmission)

    def on_reading(self, reading):
        self.readings.append(reading)

    def bodies(self, kind):
        return [packet.body for packet in self.packets if isinstance(packet.body, kind)]


def assert_decides_as_local(number):
    """Two of seven aggregators are down at any time, and the last two never come back."""
    draw = Random(number)
    names, shift = [f"aggregator-{x}" for x in draw.sample(range(1, 8), 4)], draw.uniform(0, 1.5)
    scenario = scenario_of(
        idle=[draw.choice([0, 0, 0.5, 1]) for _ in range(4)],
        budget=draw.choice([9, 210, 230]),
        topology=ROUGH,
        outages=[{"node": names[:2], "until": shift}, {"node": names[2:], "from": shift}],
        protocols=["blind", "local"],
    )
    ours, local = (simulate(scenario, protocol, number) for protocol in scenario.protocols)
    assert ours.status == "ok", ours.reason
    assert (ours.rejected, ours.chosen, ours.pulls) == (local.rejected, local.chosen, local.pulls)


def test_it_decides_as_local_with_ties_reordering_duplicates_and_shifting_outages():
    for number in range(10):
        assert_decides_as_local(number)


def ties_broken_by_name(monkeypatch):
    tie_bits = ranking.tie_bits
    monkeypatch.setattr(ranking, "tie_bits", lambda order: tie_bits(np.arange(len(order))))


def too_few_shares(monkeypatch):
    class Lacking(blind.Setup):
        def __init__(self, *given):
            super().__init__(*given)
            self.quorum = 4

    monkeypatch.setattr(blind, "Setup", Lacking)


def rejected_users_report_a_sum_of_zero(monkeypatch):
    encode = ranking.encode
    monkeypatch.setattr(ranking, "encode", lambda own, total, pad: encode(own, total or 0, pad))


def unbuffered_steps(monkeypatch):
    receive = blind.BlindAggregator.receive

    def only_the_present_step(self, sender, body):
        if isinstance(body, blind.Bundle) or (self._work and body.step == self._step):
            receive(self, sender, body)

    monkeypatch.setattr(blind.BlindAggregator, "receive", only_the_present_step)


@pytest.mark.parametrize(
    ("fault", "sign"),
    [
        (ties_broken_by_name, "where the plain algorithm has"),
        (too_few_shares, "where the plain algorithm has"),
        (rejected_users_report_a_sum_of_zero, "where the plain algorithm has"),
        (unbuffered_steps, "no progress"),
    ],
)
def test_that_comparison_catches_a_planted_fault(monkeypatch, fault, sign):
    fault(monkeypatch)
    with pytest.raises((WrongDecisionError, AssertionError), match=sign):
        test_it_decides_as_local_with_ties_reordering_duplicates_and_shifting_outages()


def test_any_two_of_seven_aggregators_may_be_dead_and_cost_no_time():
    settings = {"idle": [0.3, 0.8], "topology": {"type": "mesh", "link": {"delay": "20ms"}}}
    whole = run(scenario_of(**settings))
    for pair in combinations(range(1, 8), 2):
        dead = [{"node": [f"aggregator-{x}" for x in pair]}]
        outcome = run(scenario_of(outages=dead, **settings))
        assert (outcome.status, outcome.chosen) == ("ok", whole.chosen)
        assert outcome.duration_s == pytest.approx(whole.duration_s)


def test_three_dead_aggregators_fail_the_run_which_says_why():
    outcome = run(scenario_of(outages=[{"node": "aggregator-[247]"}]))
    assert outcome.status == "failed"
    assert "it needs 5 aggregators and had 4 of 7; down: aggregator-2" in outcome.reason


@pytest.mark.parametrize(
    ("algorithm", "budget", "steps"),
    [("successive-rejects", 60, [2] * 7), ("sequential-halving", 600, [4, 3, 3])],
)
def test_a_round_takes_its_steps_and_four_more_delays(algorithm, budget, steps):
    mesh = {"type": "mesh", "link": {"delay": 1}}
    scenario = scenario_of(
        SMALL, [0.5] * 8, algorithm=algorithm, budget=budget, merge_phases=False, topology=mesh
    )
    outcome = run(scenario)
    assert outcome.duration_s - outcome.sensing_s == pytest.approx(sum(steps) + 4 * len(steps))
    assert outcome.messages == scenario.protocols[0].messages(scenario.plan)


@pytest.mark.parametrize("protocol", [SMALL, "ring"])
def test_the_client_transmits_on_the_better_of_its_two_channels(protocol):
    scenario = scenario_of(protocol, [0.5, 0.1, 0.95], choose=2, use={"for": "100s"})
    outcome = run(scenario)
    assert (outcome.status, outcome.selected) == ("ok", ("ch3", "ch1"))
    assert outcome.usage.collisions == pytest.approx(0.05, abs=0.01)
    assert outcome.messages == scenario.protocols[0].messages(scenario.plan)


@pytest.mark.parametrize(
    ("silent", "since", "status", "chosen"),
    [
        ("user-1", 0.9, "ok", "ch4"),  # It had been rejected.
        ("user-4", 0.9, "degraded", "ch3"),
        ("user-[234]", 0, "degraded", "ch1"),
        ("user-[234]", 0.9, "failed", None),
    ],
)
def test_dropped_users_stay_out_and_every_round_is_played(silent, since, status, chosen):
    scenario = scenario_of(
        SMALL,
        [0, 0.4, 0.7, 1],
        budget=500,
        on_silent_user="drop",
        outages=[{"node": silent, "from": since, "until": 16}],
    )
    outcome = run(scenario, observer=(tap := Tap()))
    assert (outcome.status, outcome.chosen, outcome.rounds) == (status, chosen, 3)
    assert outcome.matches_plain
    assert ("every channel that was still active was dropped" in outcome.reason) == (not chosen)
    rosters = {(bundle.round, tuple(bundle.roster)) for bundle in tap.bodies(blind.Bundle)}
    assert len(rosters) == 3


def test_a_report_that_comes_after_the_roster_is_closed_makes_no_second_one():
    links = [{"between": ["aggregator-*", "aggregator-*"], "delay": "1.5s"}]
    scenario = scenario_of(
        SMALL,
        topology={"type": "mesh", "link": {"delay": "1ms"}, "links": links},
        patience=4,
        on_silent_user="drop",
        outages=[{"node": "user-2", "until": 2.5}],
    )
    assert run(scenario, observer=(tap := Tap())).status == "degraded"
    assert {report.round for report in tap.bodies(blind.Report) if report.channel == 1} == {0}
    assert {tuple(bundle.roster) for bundle in tap.bodies(blind.Bundle)} == {(0, 2, 3)}


def test_without_drop_a_rejected_user_is_waited_for_too():
    outages = [{"node": "user-1", "from": 0.9}]
    outcome = run(scenario_of(SMALL, [0, 0.4, 0.7, 1], budget=500, outages=outages))
    assert (outcome.status, outcome.rejected) == ("failed", ("ch1",))


def test_different_sums_give_the_same_traffic_and_work():
    seen = []
    for idle in ([0, 0.3, 0.6, 1], [1, 1, 0, 0.5]):
        scenario = scenario_of(idle=idle, topology=ROUGH, cpu="small-device")
        outcome = run(scenario, observer=(tap := Tap()))
        packets = [(p.source, p.target, p.size, p.sent, p.ended) for p in tap.packets]
        seen.append((outcome.rejected, packets, outcome.costs))
    assert seen[0][0] != seen[1][0]
    assert seen[0][1:] == seen[1][1:]
    assert outcome.compute_s > 0


@pytest.mark.parametrize("algorithm", ["successive-rejects", "sequential-halving"])
def test_radios_with_several_channels_decide_as_local_and_their_traffic_shows_nothing(algorithm):
    seen = []
    for idle in ([0, 0.3, 0.6, 1, 0.6], [1, 1, 0, 0.5, 0.2]):
        settings = {"users": 2, "algorithm": algorithm, "sensing": {"retune": "3ms"}}
        scenario = scenario_of(idle=idle, topology=ROUGH, protocols=[SMALL, "local"], **settings)
        ours, local = (
            run(scenario, observer=(tap := Tap())),
            simulate(scenario, scenario.protocols[1], 0),
        )
        assert (ours.status, ours.rejected, ours.pulls) == ("ok", local.rejected, local.pulls)
        assert ours.messages == scenario.protocols[0].messages(scenario.plan)
        seen.append([(p.source, p.target, p.size, p.sent, p.ended) for p in tap.packets])
    assert seen[0] == seen[1]


def test_a_silent_radio_loses_all_its_channels():
    settings = {"users": 2, "on_silent_user": "drop", "outages": [{"node": "user-2"}]}
    outcome = run(scenario_of(SMALL, [0, 1, 0.7, 1], **settings))
    assert (outcome.status, outcome.rejected) == ("degraded", ("ch2", "ch4", "ch1"))


def test_m_aggregators_read_a_sum_and_fewer_lack_a_mask_key():
    scenario, tap = scenario_of({"type": "blind", "aggregators": 5}), Tap()
    secondary = SecondaryNetwork.alone(scenario, scenario.protocols[0], Streams(0, 0))
    built = start_selection(Episode(secondary, tap))
    built.complete()
    keys = {x: built.roles[f"aggregator-{x}"].keys for x in range(1, 6)}
    report = next(each for each in tap.bodies(blind.Report) if (each.round, each.channel) == (0, 0))
    setup = built.roles["client"].setup
    [total] = [r.total for r in tap.readings if (r.round, r.user) == (0, "user-1")]
    truth = ranking.encode(setup.circuits[0], total, [])

    def reads(xs):
        parts = (
            small_field.seal(report.parts[x - 1], keys[x][f"seal 0 {x}"], setup.nonce(0))
            for x in xs
        )
        shares = {x: small_field.from_bytes(part, 251) for x, part in zip(xs, parts, strict=True)}
        return np.array_equal(small_field.combine(shares, 251)[: len(truth)], truth)

    def mask_keys(xs):
        return {key for x in xs for name, key in keys[x].items() if name.startswith("mask")}

    assert not built.roles["client"].keys
    assert all(reads(xs) and len(mask_keys(xs)) == 10 for xs in combinations(keys, 3))
    assert all(not reads(xs) and len(mask_keys(xs)) == 9 for xs in combinations(keys, 2))
    assert scenario.protocols[0].private_against == (2, 2)


def test_the_tie_order_and_the_choice_show_the_client_some_sums():
    """With one reading each, a channel that would have won a tie against the choice was busy."""
    scenario, named = scenario_of(SMALL, [0.5] * 8, budget=8, algorithm="uniform"), []
    for number in range(10):
        secondary = SecondaryNetwork.alone(scenario, scenario.protocols[0], Streams(0, number))
        built = start_selection(Episode(secondary, tap := Tap()))
        chosen = built.complete().chosen
        ties = {f"ch{c}": rank for c, rank in enumerate(built.roles["client"].tie_order, 1)}
        named += [each.total for each in tap.readings if ties[each.channel] > ties[chosen]]
    assert set(named) == {0}


def test_no_stream_or_pad_serves_twice_across_rounds_and_selections(monkeypatch):
    uses, pads = [], []

    def spy(module, name, note):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: note(real(*given), *given))

    monkeypatch.setattr(blind.Setup, "streams_kept", 0)
    spy(blind, "seal", lambda sealed, _, key, nonce: uses.append((key, nonce)) or sealed)
    spy(blind, "expand", lambda stream, key, nonce, *_: uses.append((key, nonce)) or stream)
    spy(ranking, "draw_pad", lambda pad, *_: pads.append(pad.tobytes()) or pad)
    assert run(scenario_of(SMALL, use={"for": 4, "reselect_every": 2})).usage.selections == 2
    # Each key has two holders, who each use it once in each of 2 x 3 rounds.
    assert {uses.count(use) for use in uses} == {2}
    assert (len({key for key, _ in uses}), len(set(uses))) == (4 * 3 + 3, 15 * 6)
    assert len(set(filter(any, pads))) == 4 * 2 * 2


def test_a_time_in_nanoseconds_can_number_a_selection_so_that_a_restart_repeats_no_nonce():
    scenario = scenario_of(SMALL)
    setups = (scenario.protocols[0].setup(scenario.plan, n) for n in (0, 2**32, 2**63, 2**63 + 1))
    assert len({setup.nonce(index) for setup in setups for index in range(3)}) == 12


@pytest.mark.parametrize(
    ("own", "changes", "message"),
    [
        ({"threshold": 1}, {}, "every aggregator would see the sums"),
        ({"aggregators": 4}, {}, r"needs 2 \* 3 - 1 = 5 aggregators, and there are 4"),
        ({"aggregators": 33}, {}, "limit of 500 keys"),
        ({"cover_traffic": False}, {}, "every user must send"),
        ({"tolerate_liars": 3}, {}, r"1 \+ tolerate_liars = 8 aggregators, and there are 7"),
        ({}, {"users_per_channel": 2}, "cannot add up the sums"),
        ({}, {"users": 6}, "cannot add up the sums"),
        ({}, {"algorithm": "accepts-and-rejects"}, "cannot follow an algorithm"),
        ({}, {"idle": [0.5] * 5000, "budget": 10**5, "algorithm": "uniform"}, "GB of memory"),
    ],
)
def test_what_it_cannot_do_is_refused(own, changes, message):
    with pytest.raises(InputError, match=message):
        load({"type": "blind"} | own, **changes)
