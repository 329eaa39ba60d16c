"""What a summary says is true of the runs: their scores, their failures and their costs."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import simpy

import specsim
from tests.study.samples import small


def run(out=None, **changes):
    return specsim.run(small(**changes), jobs=1, out=out, report=False)


def said(results):
    return " ".join(results.verdict())


def idle(*fractions):
    return {"type": "bernoulli", "idle": list(fractions)}


def changing(start, at, to):
    return {"type": "changing", "start": start, "changes": [{"at": at, "to": to}]}


FIRST, SECOND = idle(1, 0.25), idle(0, 0.75)
# At noon ch1 is at its peak and never idle, though it is the better one over a day.
NOON = {"type": "daily", "base": [0, 0.25], "rise": [1, 0], "peaks": ["12h"], "width": "1h"}
NOON |= {"starts_at": "12h"}


@pytest.mark.parametrize(
    ("channels", "best", "best_idle"),
    [
        (changing(FIRST, "1h", SECOND), "ch1", 1),
        (changing(FIRST, "1ms", SECOND), "ch2", 0.75),
        (changing(SECOND, "1ms", changing(FIRST, "1h", SECOND)), "ch1", 1),
        (NOON, "ch2", 0.75),
        (changing(NOON, "1h", FIRST), "ch2", 0.75),
    ],
)
def test_a_choice_is_scored_by_the_channels_of_its_moment(channels, best, best_idle):
    results = run(channels=channels, runs=2, protocols=["local", "plain"])
    assert set(results.runs.best) == set(results.runs.chosen) == {best}
    assert results.runs.correct.all()
    assert not results.runs.regret.any()
    row = results.summary().iloc[0]
    assert (row.best, row.best_idle, row.chosen_idle) == (best, best_idle, best_idle)
    assert f"{best} was most often the best; the channels change, and 100%" in said(results)
    trace = results.traces[0].trace
    assert trace.best == max(trace.channels, key=lambda channel: channel.mean).name == best


def test_a_protocol_that_decides_after_a_change_is_scored_by_the_new_model():
    slow = {"type": "mesh", "link": {"delay": "1s"}}
    channels = changing(FIRST, "1.5s", SECOND)
    results = run(channels=channels, topology=slow, runs=1, protocols=["local", "plain"])
    rows = results.summary()[["chosen", "best", "correct", "regret", "chosen_idle"]]
    assert rows.to_numpy().tolist() == [["ch1", "ch1", 1, 0, 1], ["ch1", "ch2", 0, 0.75, 0]]


def test_channels_that_tie_only_after_the_run_are_not_said_to_tie():
    assert " tie " not in said(run(channels=changing(FIRST, "1h", idle(1, 1)), runs=1))


def test_a_policy_loses_in_each_slot_against_the_best_channel_of_that_slot():
    """In its start phase the policy takes the two channels in turn."""
    settings = {"runs": 1, "horizon": 400, "channels": changing(FIRST, "1s", idle(0, 0.5))}
    policies = [{"type": "dp-se", "epsilon": 0.01}]
    curve = specsim.run(settings | {"policies": policies}, jobs=1).curves
    losses = np.concatenate([np.tile([0, 0.75], 50), np.tile([0.5, 0], 150)])
    assert list(curve["mean"]) == pytest.approx(losses.cumsum()[curve.slot - 1])


def test_runs_that_were_scored_by_the_last_model_are_marked_and_made_again(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "format-1-changing", tmp_path / "old")
    old = specsim.read(folder)
    assert not old.runs.correct.any()
    assert "Run the experiment again" in said(old)
    new = run(runs=3, channels=changing(FIRST, "1h", SECOND), protocols=["local"])
    assert list(new.runs.correct) == [True] * 3
    assert "Run the experiment again" not in said(new)


def test_success_is_being_correct_and_in_time():
    topology = {"type": "mesh", "link": {"delay": "50ms", "jitter": "40ms"}}
    settings = {"runs": 40, "protocols": ["plain"], "topology": topology}
    untimed = run(**settings)
    runs, row = untimed.runs, untimed.summary().iloc[0]
    assert (row.success, row.success_low) == (row.correct, row.correct_low)
    deadline = float(runs.duration_s.median())
    timed = run(**settings, deadline=deadline)
    row = timed.summary().iloc[0]
    assert row.success == (runs.correct & (runs.duration_s <= deadline)).mean()
    assert 0 < row.success_low < row.success < min(row.success_high, row.correct, row.in_time)
    assert f"{row.success:.0%} of runs found it within" in said(timed)
    assert "success" in str(timed)


CUT = {"partition": ["user-1"]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, ""),
        ({"outages": [{"node": "aggregator-1"}]}, "node-down"),
        ({"outages": [CUT]}, "cut-off"),
        ({"liars": ["aggregator-1"]}, "wrong-shares"),
        ({"topology": {"type": "mesh", "link": {"delay": "9s"}}, "patience": "1s"}, "lost-or-slow"),
        ({"outages": [{"node": "user-1"}], "on_silent_user": "drop"}, "silent-user"),
    ],
)
def test_a_cause_is_stored_and_is_found_for_runs_that_lack_one(tmp_path, changes, cause):
    protocol = "plain" if "on_silent_user" in changes else "additive"
    results = run(tmp_path, runs=1, protocols=[protocol], **changes)
    assert list(results.runs.cause) == list(results.summary().cause) == [cause]
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as store:
        store.execute("ALTER TABLE runs DROP COLUMN cause")
    assert list(specsim.read(tmp_path).runs.cause) == [cause]


@pytest.mark.parametrize("protocol", ["local", "plain"])
def test_an_interrupt_is_a_cause(protocol):
    env = simpy.Environment()
    selection = specsim.select_channel(env, small(protocols=[protocol]))
    env.run(0.01)
    selection.interrupt()
    assert env.run(selection).cause == "interrupted"


def test_failures_are_counted_by_cause_whichever_nodes_were_down():
    sweep = {"outages": [[CUT], [{"node": "user-1"}], [{"node": "user-2"}]]}
    results = run(runs=2, protocols=["plain"], sweep=sweep)
    assert Counter(results.runs.cause) == {"node-down": 4, "cut-off": 2}
    assert "failed in 6 of 6 runs: 4 because a node was down" in said(results)
    assert "and 2 because nodes were cut off." in said(results)


@pytest.mark.parametrize(
    "faults",
    [
        {"outages": [{"node": "aggregator-1", "from": "10ms", "until": "3s"}]},
        {"outages": [{"node": "aggregator-1", "mtbf": "50ms", "mttr": "1s"}]},
        {"outages": [CUT | {"until": "3s"}]},
        {"liars": ["aggregator-1"]},
    ],
)
def test_the_price_of_secrecy_is_that_of_a_study_without_the_faults(faults):
    secure = {"type": "threshold", "tolerate_liars": 1} if "liars" in faults else "additive"
    settings = {"runs": 3, "protocols": ["plain", secure]}
    faulty, sound = run(**settings, **faults), run(**settings)
    row, clean = faulty.summary().iloc[1], sound.summary().iloc[1]
    assert row.fault_free_duration_ratio == pytest.approx(clean.duration_ratio)
    assert row.fault_free_bytes_ratio == pytest.approx(clean.bytes_ratio)
    assert row.fault_duration_ratio == pytest.approx(row.duration_s / clean.duration_s)
    [price] = (each for each in sound.verdict() if " sends " in each)
    assert f"Without faults, {price}" in faulty.verdict()


def test_a_store_without_fault_free_runs_says_that_its_ratios_include_the_faults(tmp_path):
    run(tmp_path, runs=1, outages=[{"node": "aggregator-1", "until": "3s"}])
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as store:
        for cost in ("duration_s", "messages", "bytes"):
            store.execute(f"ALTER TABLE runs DROP COLUMN fault_free_{cost}")
    old = specsim.read(tmp_path)
    assert old.summary().fault_free_duration_ratio.isna().all()
    assert "With the faults, additive" in said(old)
