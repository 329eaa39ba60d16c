"""`select_channel` inside a host's model."""

import numpy as np
import pandas as pd
import pytest
import simpy

import specsim
from tests.scenarios import Recorder, mesh, outcome, outcomes, settings

DELAYED = mesh(delay=0.125)


def test_many_selections_start_at_any_time_and_run_side_by_side(monkeypatch):
    env, results = simpy.Environment(initial_time=500), {}
    changes = {"topology": mesh(delay=0.1, jitter=0.1, loss=0.1)}
    changes["outages"] = [{"node": "aggregator-*", "mtbf": "2s", "mttr": "1s"}]
    experiment = specsim.load(settings(**changes))

    def radio(run):
        yield env.timeout(run * 0.3)
        started = env.now
        results[run] = yield specsim.select_channel(env, experiment, run=run)
        assert env.now - started == pytest.approx(results[run].duration_s)

    for run in range(6):
        env.process(radio(run))
    run_host = env.run
    monkeypatch.setattr(env, "run", None)
    run_host()
    for run, alone in enumerate(outcomes(runs=6, **changes)):
        assert (results[run].rejected, results[run].bytes) == (alone.rejected, alone.bytes)
        assert results[run].duration_s == pytest.approx(alone.duration_s)


@pytest.mark.parametrize("protocol", ["local", "threshold"])
@pytest.mark.parametrize("topology", ["lan", "star"])
@pytest.mark.parametrize("when", [0, 0.001, 5, 17])
def test_an_interrupt_ends_it_at_once_and_no_event_follows(protocol, topology, when, monkeypatch):
    env = simpy.Environment()
    case = settings(protocol, sensing={"slot": "1s"}, topology=topology)
    selection = specsim.select_channel(
        env, case | {"outages": [{"node": "*", "mtbf": 99, "mttr": 1}]}
    )
    if when:
        env.run(when)
    selection.interrupt("the radar is back")
    result = env.run(selection)
    assert (result.status, result.duration_s, result.chosen) == ("failed", when, None)
    assert result.reason.endswith("interrupted: the radar is back")
    monkeypatch.setattr(env, "schedule", lambda *_, **__: pytest.fail("an event was made"))
    env.run()
    assert env.now <= when + max(0.05, when / 8)


@pytest.mark.parametrize("protocol", ["local", "additive"])
def test_the_host_s_channels_are_asked_slot_by_slot(protocol):
    env, asked = simpy.Environment(initial_time=100), []

    def is_idle(channel):
        asked.append((channel, env.now))
        return channel == "b"

    case = {"budget": 6, "algorithm": "uniform", "topology": DELAYED, "protocols": [protocol]}
    result = env.run(specsim.select_channel(env, case, is_idle=is_idle, channels=["a", "b"]))
    began = 100.125 if protocol == "additive" else 100
    for channel in "ab":
        times = [time for name, time in asked if name == channel]
        assert times == pytest.approx([began + 0.01, began + 0.02, began + 0.03])
    assert (result.chosen, result.pulls, result.best, result.correct) == ("b", 6, None, None)


@pytest.mark.parametrize("answer", [None, "busy", 0.3, np.nan, pd.NA, np.ma.masked, np.ones(2)])
def test_the_host_must_answer_with_a_truth_value(answer):
    env, answers = simpy.Environment(), {"a": np.True_, "b": 0, "c": np.array(1.0), "d": answer}
    selection = specsim.select_channel(
        env, settings("plain"), is_idle=answers.get, channels=[*answers]
    )
    with pytest.raises(specsim.InputError, match="for 'd'; return True or False"):
        env.run(selection)


def test_the_detector_applies_to_the_host_s_channels():
    env, log = simpy.Environment(), Recorder()
    sensing = {"detector": {"type": "fixed", "detection": 0.9, "false_alarm": 0.3}}
    case = settings("plain", budget=8000, algorithm="uniform", sensing=sensing)
    env.run(specsim.select_channel(env, case, is_idle=lambda name: name == "ch1", observer=log))
    shares = {reading.channel: reading.total / reading.count for reading in log.readings}
    assert shares == pytest.approx({"ch1": 0.7, "ch2": 0.1, "ch3": 0.1, "ch4": 0.1}, abs=0.04)


def test_the_host_s_failures_act_like_scheduled_outages():
    env, log = simpy.Environment(), Recorder()
    selection = specsim.select_channel(env, settings("additive", topology=DELAYED), observer=log)
    env.run(0.3)
    selection.take_down("aggregator-1")
    env.run(5)
    selection.bring_up("aggregator-1")
    outages = [{"node": "aggregator-1", "from": 0.3, "until": 5}]
    assert env.run(selection) == outcome("additive", topology=DELAYED, outages=outages)
    assert log.changes == [(0.3, "aggregator-1", False), (5, "aggregator-1", True)]
    with pytest.raises(specsim.InputError, match="did you mean 'aggregator-1'"):
        selection.take_down("agregator-1")


@pytest.mark.parametrize("topology", ["lora", "star"])
def test_failures_after_the_end_do_nothing(topology):
    env, log = simpy.Environment(), Recorder()
    selection = specsim.select_channel(env, settings(topology=topology), observer=log)
    env.run()
    selection.take_down("comparator")
    selection.bring_up("comparator")
    assert (env.peek(), log.changes) == (float("inf"), [])


@pytest.mark.parametrize("protocol", ["local", "ring"])
def test_an_observer_hears_of_rounds_and_rejections_as_they_happen(protocol):
    env, heard_at = simpy.Environment(initial_time=7), []

    class Live(Recorder):
        def on_round_end(self, round_index, record):
            heard_at.append(env.now - 7)

    log = Live()
    result = env.run(specsim.select_channel(env, settings(protocol), observer=log))
    assert heard_at == pytest.approx([record.end_s for record in result.history])
    assert tuple(channel for _, channel in log.rejections) == result.rejected
    assert [len(active) for _, active in log.starts] == [4, 3, 2]


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, {"protocol": "treshold"}, "did you mean 'threshold'"),
        ({"sweep": {"budget": [50, 60]}}, {"point": 2}, "no point 2; give 0 to 1"),
        ({}, {"channels": ["a", "b"]}, "give `is_idle`"),
        ({}, {"channels": ["a", "a"], "is_idle": bool}, "each given once"),
        ({}, {"channels": [1, 2], "is_idle": {2}.__contains__}, "write `channels` as text"),
    ],
)
def test_a_host_s_mistakes_are_named(changes, arguments, message):
    with pytest.raises(specsim.InputError, match=message):
        specsim.select_channel(simpy.Environment(), settings(**changes), **arguments)


def test_without_a_label_it_runs_the_first_protocol():
    env, case = simpy.Environment(), settings(protocols=["additive", "plain"])
    assert env.run(specsim.select_channel(env, case)) == outcome("additive")


@pytest.mark.parametrize("kind", ["mesh", "star"])
def test_an_observer_may_take_down_the_node_that_it_hears_of(kind):
    env, sent = simpy.Environment(), []

    class Saboteur(specsim.Observer):
        def on_reading(self, reading):
            if (reading.user, reading.round) == ("user-2", 0):
                selection.take_down("user-2")
                env.timeout(5).callbacks.append(lambda _: selection.bring_up("user-2"))

        def on_message(self, transmission):
            if transmission.source == "user-2" and not transmission.acknowledgement:
                sent.append(transmission.sent)

    slow = {"type": kind, "link": {"rate": "1Mbit/s"}}
    selection = specsim.select_channel(env, settings(topology=slow), observer=Saboteur())
    result = env.run(selection)
    assert (result.status, result.rejected) == ("ok", outcome("local").rejected)
    assert min(sent) > 5


@pytest.mark.parametrize("protocol", ["local", "threshold"])
def test_the_host_s_channels_may_interrupt(protocol):
    env = simpy.Environment()

    def is_idle(channel):
        if env.now >= 3:
            selection.interrupt("radar")
        return True

    case = settings(protocol, sensing={"slot": "1s"}, topology="ideal")
    selection = specsim.select_channel(env, case, is_idle=is_idle)
    result = env.run(selection)
    assert (result.status, result.duration_s) == ("failed", 3)
    assert result.reason.endswith("interrupted: radar")


def test_it_starts_at_a_calendar_time_but_not_where_slots_vanish():
    env = simpy.Environment(1.8e9)
    result = env.run(specsim.select_channel(env, settings(topology=DELAYED)))
    assert result.duration_s == pytest.approx(outcome(topology=DELAYED).duration_s, abs=1e-4)
    with pytest.raises(specsim.InputError, match="too large to count slots"):
        specsim.select_channel(simpy.Environment(1.8e18), settings())


def test_a_sweep_gives_its_first_point_unless_another_is_asked_for():
    env, swept = simpy.Environment(), specsim.load(settings(sweep={"budget": [50, 600]}))
    assert env.run(specsim.select_channel(env, swept)).pulls == outcome(budget=50).pulls
    assert env.run(specsim.select_channel(env, swept, point=1)).pulls == outcome(budget=600).pulls


@pytest.mark.parametrize("arguments", [{}, {"run": 0}])
@pytest.mark.parametrize(
    ("protocol", "kind", "field"), [("threshold", "share", "value"), ("blind", "report", "parts")]
)
def test_two_selections_in_one_environment_hide_the_same_sums_differently(
    protocol, kind, field, arguments
):
    env, case, sent = simpy.Environment(), settings(protocol), []
    for log in (Recorder(), Recorder()):
        env.run(specsim.select_channel(env, case, is_idle=bool, observer=log, **arguments))
        sent.append({str(getattr(each.body, field)) for each in log.of_kind(kind)})
    assert sent[0]
    assert sent[0].isdisjoint(sent[1])


def test_the_calls_in_an_environment_are_the_runs_of_the_experiment_in_turn():
    env, case = simpy.Environment(), settings("local")
    found = [env.run(specsim.select_channel(env, case)).rejected for _ in range(6)]
    assert found == [each.rejected for each in outcomes("local", runs=6)]
    assert len(set(found)) > 1


def test_protocols_that_are_given_one_run_meet_the_same_readings():
    env, case = simpy.Environment(), settings(protocols=["plain", "threshold"], budget=20)
    for run in range(6):
        plain, shared = (
            env.run(specsim.select_channel(env, case, label, run)).rejected
            for label in ("plain", "threshold")
        )
        assert plain == shared
