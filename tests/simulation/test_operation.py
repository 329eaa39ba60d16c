"""The cycle with frames, against closed forms and on spectra that can be worked out by hand."""

from math import exp, factorial

import numpy as np
import pytest

import specsim
from specsim.core.streams import Streams
from specsim.simulation.tracing.recorder import record_trace
from tests.scenarios import mesh, outcome, outcomes, scenario, settings
from tests.simulation.operations import Bursts, draw_operation, play_operation, recounted

ALWAYS_IDLE = {"type": "bernoulli", "idle": [1, 1, 1]}
QUICK = {"algorithm": "uniform", "budget": 3}


def markov(idle, busy, count=2):
    return {"type": "markov", "count": count, "mean_idle": idle, "mean_busy": busy}


def fixed(detection, false_alarm):
    return {"type": "fixed", "detection": detection, "false_alarm": false_alarm}


def returning(*times, busy=50):
    """Each channel's primary user returns at its time. A stay past 100 s wraps round to 0."""
    return {"type": "periodic", "period": 100, "busy": busy, "offset": list(times)}


def usage(use, protocol="local", **changes):
    return outcome(protocol, **QUICK | {"use": {"sense_every": 1} | use} | changes).usage


def frame_terms(idle, busy, n, slot=0.01):
    """The idle fraction, the correlation over a frame, and its idle slots after each reading."""
    p, r = idle / (idle + busy), exp(-slot / idle - slot / busy)
    g = r * (1 - r ** (n - 1)) / (1 - r)
    return p, r**n, (n - 1) * p + (1 - p) * g, p * (n - 1 - g)


@pytest.mark.parametrize(
    ("idle", "busy", "n", "d", "f", "published"),
    [
        (8, 2, 100, 1, 0, (0.75135, 0.04065, 0.07436)),
        (8, 2, 100, 0.9, 0.1, (0.68028, 0.05232, 0.13759)),
        (0.05, 0.08, 4, 0.7, 0.2, None),
    ],
)
def test_one_channel_with_no_backup(idle, busy, n, d, f, published):
    p, big_r, a, c = frame_terms(idle, busy, n)
    u, seconds = p * (1 - f) + (1 - p) * (1 - d), 300 * n
    throughput = (p * (1 - f) * a + (1 - p) * (1 - d) * c) / n
    collisions = u * (n - 1) / n - throughput
    vacates = (u * (1 - u) - p * (1 - p) * (d - f) ** 2 * big_r) / (n * 0.01)
    assert published is None or (throughput, collisions, vacates) == pytest.approx(
        published, abs=1e-5
    )
    case = {"channels": markov(idle, busy), "sensing": {"detector": fixed(d, f)}}
    used = usage({"for": seconds, "sense_every": n / 100}, **case)
    assert used.throughput == pytest.approx(throughput, abs=0.01)
    assert (used.collisions, used.vacates / seconds) == pytest.approx(
        (collisions, vacates), rel=0.05
    )
    assert (used.handoffs, used.false_vacates > 0) == (0, f > 0)


@pytest.mark.parametrize(("idle", "busy", "n"), [(8, 2, 100), (0.05, 0.08, 4)])
def test_fresh_backups_for_the_client_and_for_the_hopping_one(idle, busy, n):
    p, big_r, a, _ = frame_terms(idle, busy, n)
    q, seconds = (1 - p) * (1 - big_r), 100 * n
    use = {"for": seconds, "sense_every": n / 100, "coexistence": {"networks": 1}}
    used = usage(use, channels=markov(idle, busy, 60), choose=59, budget=60)
    assert [used.throughput, used.hopping_throughput] == pytest.approx(
        [a / (n + q / p)] * 2, abs=0.008
    )
    assert used.handoffs / seconds == pytest.approx(q / (0.01 * (n + q / p)), rel=0.08)


@pytest.mark.parametrize(("n", "d"), [(100, 0.9), (5, 0.5)])
def test_the_time_to_vacate_after_a_lasting_return(n, d):
    """The verdict bars the channel until the primary user, who stays for 8 frames, has left."""
    frame, returns, period = n / 100, 800, 0.203137 * n
    channels = {"type": "periodic", "period": period, "busy": 8 * frame, "offset": [0, 0]}
    use = {
        "for": period * returns,
        "sense_every": frame,
        "regulation": {"non_occupancy": 8 * frame},
    }
    used = usage(use, channels=channels, sensing={"detector": fixed(d, 0)})
    colliding, silent = (n - 1) * 0.01 * (1 / d - 1 / 2), 0.01 * (1 / d - 1)
    assert used.collisions * period == pytest.approx(colliding, rel=0.08)
    assert used.vacate_mean_s == pytest.approx(colliding + silent, rel=0.08)


@pytest.mark.parametrize(("idle", "busy", "readings"), [(8, 2, 5), (2, 1, 2)])
def test_the_chance_of_passing_the_availability_check(idle, busy, readings):
    """The first transmission needs one more idle reading, which is that of its own frame."""
    p, big_r, *_ = frame_terms(idle, busy, 100)
    use = {"for": readings + 1, "sense_every": 1, "regulation": {"availability_check": readings}}
    # Users that report at random choose a channel whatever its state.
    blind = {"detector": fixed(0.5, 0.5)}
    use["regulation"]["heartbeat"] = True
    runs = outcomes("local", 300, channels=markov(idle, busy), sensing=blind, use=use, **QUICK)
    passed = np.mean([run.usage.throughput + run.usage.collisions > 0 for run in runs])
    assert passed == pytest.approx(p * (p + (1 - p) * big_r) ** readings, abs=0.07)


@pytest.mark.parametrize(("count", "f", "barred_frames"), [(9, 0.1, 900), (3, 0.02, 100)])
def test_false_alarms_bar_all_channels_as_erlang_s_formula_says(count, f, barred_frames):
    terms = [(f * barred_frames) ** k / factorial(k) for k in range(count + 1)]
    use = {"for": 400, "sense_every": 0.02, "regulation": {"non_occupancy": barred_frames * 0.02}}
    case = {"channels": {"type": "bernoulli", "idle": [1] * count}, "budget": count}
    used = usage(use, sensing={"detector": fixed(1, f)}, **case)
    # The hopping client transmits in half the slots, unless every channel is barred.
    assert 1 - 2 * used.hopping_throughput == pytest.approx(terms[-1] / sum(terms), abs=0.03)


def bursts(use, protocol="local", **changes):
    built = scenario(protocol, **QUICK | {"use": {"sense_every": 1} | use} | changes)
    seen = recounted(built)
    return [burst[1:] for burst in seen.bursts], seen.usage


def test_a_backup_costs_retuning_and_a_reading():
    case = {
        "channels": returning(1.5, 40, 0, busy=[50, 60.02, 50]),
        "choose": 2,
        "sensing": {"retune": 0.2},
    }
    sent, used = bursts({"for": 4, "confirm": 3}, **case | {"budget": 30})
    assert sent == [(0, 11, 110), (0, 111, 210), (1, 234, 333), (1, 334, 400)]
    assert (used.vacates, used.false_vacates, used.handoffs) == (1, 0, 1)
    assert (used.vacate_max_s, used.collisions) == pytest.approx((0.6, 60 / 400))


def test_confirming_trades_false_vacates_for_a_shorter_burst():
    case = {"channels": ALWAYS_IDLE, "sensing": {"detector": fixed(1, 0.3)}}
    used = usage({"for": 300, "sense_every": 0.04, "confirm": 2}, **case)
    assert used.throughput == pytest.approx((0.7 * 3 + 0.21 * 2) / 4, abs=0.01)
    assert used.false_vacates == used.vacates == pytest.approx(7500 * 0.91 * 0.09, rel=0.1)


def test_a_regulation_checks_closes_bars_and_scores():
    rules = {"availability_check": 2, "closing_time": 0.5, "non_occupancy": 20, "move_time": 1}
    use = {"for": 30, "regulation": rules}
    sent, used = bursts(use, channels=returning(3.5, 0, busy=[2, 99]))
    assert sent[:3] == [(0, 202, 301), (0, 302, 401), (0, 402, 452)]
    assert sent[3] == (0, 2702, 2801)
    assert (used.vacate_max_s, used.late_vacates, used.all_barred) == (pytest.approx(1.02), 1, 0)


def test_a_barred_channel_is_out_of_selections():
    use = {"for": 30, "reselect_every": 5, "regulation": {"non_occupancy": 12}}
    channels = {"type": "periodic", "period": [100, 0.1], "busy": [1, 0.02], "offset": [2, 0.05]}
    for protocol in ("local", "threshold"):
        used = usage(use, protocol, channels=channels, budget=40)
        assert [each.selected[0] for each in used.log] == ["ch1", "ch2", "ch2", "ch1", "ch1", "ch1"]


def test_the_time_in_which_every_channel_is_barred_is_counted():
    use = {"for": 20, "reselect_every": 2, "regulation": {"non_occupancy": 10}}
    used = usage(use, channels=returning(0, 0, busy=3))
    assert used.all_barred == pytest.approx(8 / 20, abs=0.01)


def test_a_primary_user_that_is_never_noticed_counts_as_a_late_vacate():
    use = {"for": 40, "regulation": {"move_time": 10}}
    used = usage(use, channels=returning(5, 5, busy=20), sensing={"detector": fixed(0, 0)})
    assert (used.vacates, used.late_vacates, used.vacate_max_s) == (0, 1, pytest.approx(20))


@pytest.mark.parametrize(
    ("use", "choose", "starts"),
    [
        ({"reselect_on": "vacating"}, 2, [0, 6.11, 16.13]),
        ({"reselect_on": "no-backup"}, 2, [0, 15.13]),
        ({"reselect_below": exp(-1)}, 1, [0, 11.11, 21.22]),
        ({"reselect_on": "vacating", "reselect_every": 8}, 1, [0, 6.11, 8, 16, 16.21]),
    ],
)
def test_triggers(use, choose, starts):
    """ch1 is taken at 5.5 s and ch2 at 14.5 s. The first selection ranks them in order."""
    channels = returning(5.5, 14.5, 0, busy=[50, 85.52, 100])
    used = usage(use | {"for": 22, "reselect_gap": 10}, channels=channels, choose=choose, budget=30)
    assert [each.start_s for each in used.log] == pytest.approx(starts, abs=0.02)


def test_a_client_whose_first_selection_failed_asks_for_another():
    outages = [{"node": "user-1", "until": 4}]
    use = {"for": 10, "reselect_on": "no-backup", "reselect_gap": 5}
    used = usage(use, "plain", channels=ALWAYS_IDLE, outages=outages, patience=1)
    assert [(each.trigger, each.status) for each in used.log] == [
        ("start", "failed"),
        ("no-backup", "failed"),
        ("no-backup", "ok"),
    ]
    assert used.total_bytes == sum(each.bytes for each in used.log)
    assert used.correct_selections == 1 / 3


def test_a_client_that_goes_down_stops_in_the_middle_of_a_frame():
    outages = [{"node": "client", "from": 1.5, "until": 2.7}]
    sent, used = bursts({"for": 3}, "plain", channels=ALWAYS_IDLE, outages=outages, topology=mesh())
    assert [burst[1:] for burst in sent] == [(2, 101), (102, 150), (271, 300)]
    assert (used.no_channel_s, used.hopping_throughput) == pytest.approx((1.21, 177 / 300))


def rivals(**own):
    channels = {"type": "bernoulli", "idle": [1, 0.8, 0]}
    use = {"for": 100, "reselect_every": 10, "coexistence": {"networks": 2, "pick": "best"} | own}
    return bursts(use, channels=channels, budget=150)[1]


def test_networks_in_step_clash_even_if_they_hear_and_staggered_ones_part():
    assert rivals(stagger=0, hear=False).clashes == pytest.approx(0.985)
    assert rivals(stagger=0).throughput == 0
    assert rivals(hear=False).clashes > 0.88
    apart = rivals()
    assert {(each.network, *each.selected) for each in apart.log} == {(1, "ch1"), (2, "ch2")}
    assert (apart.clashes, apart.fairness < 1) == (0, True)


def test_a_network_that_starts_late_is_scored_from_its_start():
    use = {"for": 100, "sense_every": 0.1, "coexistence": {"stagger": 90}}
    used = usage(use, channels={"type": "bernoulli", "idle": [1] * 3}, choose=2, budget=3)
    assert max(each.start_s for each in used.log) > 30
    assert used.hopping_throughput == pytest.approx(0.9, abs=0.01)  # a tenth is for readings
    assert used.no_channel_s < 0.1


def test_sticky_clients_draw_again_until_they_part():
    use = {"for": 100, "reselect_every": 5, "coexistence": {"stagger": 0, "hear": False}}
    channels = {"type": "bernoulli", "idle": [1, 1, 1, 0]}
    used = bursts(use, channels=channels, choose=3, budget=4)[1]
    assert used.throughput > 0.9 > 0.1 > used.clashes > 0


def test_rivals_share_the_transmitters_and_not_their_radios():
    built = scenario(space={})
    ours, theirs = (built.scene(Streams(0, 0, network=number)) for number in (0, 1))
    assert (ours.transmitters == theirs.transmitters).all()
    assert not np.isin([*ours.radios, ours.client], [*theirs.radios, theirs.client]).any()


@pytest.mark.parametrize("protocol", ["additive", "threshold", "packed", "blind"])
def test_every_secure_selection_decides_as_the_plain_algorithm(protocol):
    use = {"for": 12, "sense_every": 0.5, "reselect_every": 2}
    use |= {"coexistence": {"networks": 2, "hear": False}}
    secure, plain = (
        Bursts(scenario(it, use=use, budget=30)).outcomes for it in (protocol, "local")
    )
    rejected = [{key: each.rejected for key, each in own.items()} for own in (secure, plain)]
    assert rejected[0] == rejected[1]
    assert len(set(rejected[0].values())) > 2


@pytest.mark.parametrize("seed", [*range(5), 56])  # in 56, a count-down outlasts its round
def test_a_random_operation_ends_and_keeps_the_rules(seed):
    assert play_operation(draw_operation(seed)).selections >= 1


@pytest.mark.parametrize("use", [{"listen": True}, {}, {"sense_every": 0.5, "coexistence": {}}])
def test_a_trace_adds_up_to_the_columns(use):
    use = {"for": 30, "reselect_every": 4} | use
    built = scenario("plain", channels=markov(2, 1, 4), choose=2, use=use)
    used, traced = Bursts(built).usage, record_trace(built, built.protocols[0], 0).use
    for name in ("throughput", "collisions", "clashes", "hopping_throughput"):
        mean = np.average(getattr(traced, name), weights=traced.running)
        assert mean == pytest.approx(getattr(used, name), abs=1e-5)
    by_channel = [np.mean(own, 1) for each in traced.networks for own in each.channels.values()]
    totals = np.sum(by_channel, 0) / np.mean(traced.running or 1)
    assert totals == pytest.approx([used.throughput, used.collisions, used.clashes], abs=1e-5)
    assert np.mean([len(each.handoffs) for each in traced.networks]) == pytest.approx(used.handoffs)
    for name, own in traced.networks[0].channels.items():
        assert (np.array(own.collided) <= traced.busy[name]).all()


@pytest.mark.parametrize("seconds", [60, 180, 700.5])
def test_a_steady_client_is_level_in_a_trace(seconds):
    use = {"for": seconds, "sense_every": 1}
    built = scenario("local", **QUICK, channels=ALWAYS_IDLE, sensing={"slot": 0.1}, use=use)
    traced = record_trace(built, built.protocols[0], 0).use
    assert set(traced.throughput[1:-1]) == {0.9}
    assert traced.edges_s[-1] == pytest.approx(seconds)


def test_a_trace_of_few_frames_shows_each_reading():
    built = scenario("local", **QUICK, channels=ALWAYS_IDLE, use={"for": 5, "sense_every": 1})
    assert record_trace(built, built.protocols[0], 0).use.hopping_throughput.count(0) == 5


def test_a_study_of_operations_sweeps_and_resumes(tmp_path):
    use = {"for": 3, "regulation": "dfs-fcc", "reselect_every": 1, "coexistence": {}}
    sweep = {"use.coexistence.networks": [1, 2], "use.regulation.availability_check": [0, 0.2]}
    case = settings("local", use=use, sweep=sweep, channels=markov(2, 1, 3), budget=30)
    specsim.run(case | {"runs": 1}, out=tmp_path, jobs=1, report=False)
    resumed = specsim.run(case | {"runs": 2}, out=tmp_path, jobs=1, report=False)
    whole = specsim.run(case | {"runs": 2}, jobs=1)
    assert resumed.selections.equals(whole.selections)
    assert resumed.runs.drop(columns="cpu_s").equals(whole.runs.drop(columns="cpu_s"))
    correct = whole.selections.groupby([*sweep, "run"]).correct.mean()
    assert correct.tolist() == pytest.approx(whole.runs.correct_selections.tolist())


@pytest.mark.parametrize(
    ("use", "words"),
    [
        ({"coexistence": {}}, "use.coexistence: it needs frames"),
        ({"sense_every": "10ms"}, "use.sense_every: a frame must last from 2"),
        ({"sense_every": "50ms", "confirm": 5}, "use.confirm: .* give 4 or fewer"),
        ({"regulation": "cbrs", "listen": True}, "use.listen: "),
        ({"regulation": "dfs"}, "neither a known regulation"),
        ({"sense_every": 1, "coexistence": {"stagger": 11}}, "stagger: a network could start"),
    ],
)
def test_settings_that_cannot_work_are_refused(use, words):
    with pytest.raises(specsim.InputError, match=words):
        scenario(use={"for": 10} | use)
