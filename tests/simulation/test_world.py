"""What lasts from one selection to the next, and what networks of one world share."""

import numpy as np
import pytest
import simpy

import specsim
from specsim.core.streams import Streams
from specsim.simulation.episode import Episode
from specsim.simulation.run import start_selection
from specsim.simulation.world import SecondaryNetwork
from tests.scenarios import Recorder, mesh, outcome, scenario, settings

MARKOV = {"type": "markov", "mean_idle": [1, 2, 3], "mean_busy": [2, 2, 2]}
STREAMS = Streams(0, 0)


def test_an_outage_goes_by_the_time_of_the_world():
    outages = [{"node": "user-1", "from": 10, "until": 15}]
    built = scenario("plain", outages=outages, topology=mesh(delay=0.01))
    secondary = SecondaryNetwork.alone(built, built.protocols[0], STREAMS)
    changes = []
    secondary.watch_outages(lambda *change: changes.append((secondary.world.elapsed, *change)))
    first = start_selection(Episode(secondary)).complete()
    secondary.world.env.run(12)
    second = start_selection(Episode(secondary)).complete()
    assert first.duration_s < 1
    assert 3 < second.duration_s < 5
    assert changes == [(10, "user-1", False), (15, "user-1", True)]


def test_a_host_s_selections_read_the_channels_that_it_can_ask_about():
    env, seen, states = simpy.Environment(50), Recorder(), []
    world = specsim.SharedWorld(env, settings("local", channels=MARKOV, algorithm="uniform"))
    for _ in range(20):
        world.select_channel(observer=seen)
        for _ in range(40):
            states.append([world.is_idle(name) for name in world.channels])
            env.run(50 + len(states) / 100)
    expected = np.reshape(states, (20, 40, 3))[:, :33].sum(1)
    assert [each.total for each in seen.readings] == expected.ravel().tolist()
    assert len(np.unique(expected, axis=0)) > 5


def test_a_host_s_selections_meet_one_set_of_outages_even_at_once():
    env, watchers = simpy.Environment(), [Recorder(), Recorder(), Recorder()]
    outages = [{"node": "user-1", "mtbf": 0.3, "mttr": 0.1}]
    case = settings(budget=2000, outages=outages, protocols=["plain", "additive"])
    world = specsim.SharedWorld(env, case)
    env.run(100)
    labels = ["plain", "plain", "additive"]
    started = [
        world.select_channel(it, observer=own) for it, own in zip(labels, watchers, strict=True)
    ]
    env.run(env.all_of(started))
    first, *others = ([change for change in own.changes if change[0] < 105] for own in watchers)
    assert len(first) > 10
    assert first[0][0] >= 100
    for other in others:
        assert [time for time, *_ in other] == pytest.approx([time for time, *_ in first])
    assert watchers[0].readings != watchers[1].readings


@pytest.mark.parametrize("wrong", [{"point": 0.0}, {"run": -1}, {"run": 1.5}, {"is_idle": [1]}])
def test_a_host_s_bad_argument_is_named(wrong):
    with pytest.raises(specsim.InputError, match=next(iter(wrong))):
        specsim.select_channel(simpy.Environment(), settings(), **wrong)


def scenes(times, **space):
    built = scenario("local", users=40, space=space)
    secondary = SecondaryNetwork.alone(built, built.protocols[0], STREAMS)
    for time in times:
        secondary.world.env.run(time)
        yield Episode(secondary).scene


def test_users_walk_at_their_speed_on_paths_that_do_not_depend_on_the_selections():
    walked = np.array([each.radios for each in scenes(range(1, 201), speed="36km/h")])
    steps = np.linalg.norm(np.diff(walked, axis=0), axis=2)
    assert (np.median(steps), steps.max()) == pytest.approx((10, 10))
    assert 0 <= walked.min() < walked.max() <= 1000
    [at_once] = scenes([200], speed=10)
    assert at_once.radios == pytest.approx(walked[-1])


def test_shadowing_forgets_with_the_distance_walked():
    shadows = np.array([each.shadows for each in scenes(range(5, 255, 5), speed=10, shadowing=8)])
    assert shadows.std() == pytest.approx(8, rel=0.05)
    correlation = np.corrcoef(shadows[1:].ravel(), shadows[:-1].ravel())[0, 1]
    assert correlation == pytest.approx(np.exp(-1), abs=0.04)


@pytest.mark.parametrize(("speed", "causes"), [(0, {""}), (20, {"", "cut-off"})])
def test_users_can_walk_out_of_a_geometric_network(speed, causes):
    used = outcome(
        "plain",
        space={"speed": speed},
        topology={"type": "geometric", "relays": 2, "range": 450},
        patience=1,
        use={"for": 400, "reselect_every": 20},
    ).usage
    assert {each.cause for each in used.log} == causes
