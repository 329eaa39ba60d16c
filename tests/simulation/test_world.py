"""What lasts from one selection to the next, and what networks of one world share."""

from dataclasses import replace

import pytest

from specsim.core.streams import Streams
from specsim.simulation import simulate
from specsim.simulation.episode import Episode
from specsim.simulation.run import operate, start_selection
from specsim.simulation.world import SecondaryNetwork, World
from tests.scenarios import mesh, scenario

MARKOV = {"type": "markov", "mean_idle": [1, 2, 3], "mean_busy": [2, 2, 2]}
STREAMS = Streams(0, 0)


@pytest.mark.parametrize("protocol", ["local", "threshold"])
def test_a_process_can_watch_the_selections_start_on_schedule(protocol):
    built = scenario(protocol, use={"for": 30, "reselect_every": 10})
    secondary = SecondaryNetwork.alone(built, built.protocols[0], STREAMS)
    env, started = secondary.world.env, []
    operation = env.process(operate(secondary, built.use))
    for time in (9.999, 10.001, 19.999, 20.001):
        env.run(time)
        started.append(secondary.selections)
    assert started == [1, 2, 2, 3]
    assert (env.run(operation).usage.selections, env.now) == (3, 30)


def test_networks_that_share_a_world_each_run_as_they_would_alone():
    built = scenario(
        channels=MARKOV,
        protocols=["local", "plain", "threshold"],
        topology=mesh(delay=0.02, loss=0.1),
        outages=[{"node": "client", "mtbf": 5, "mttr": 1}],
        use={"for": 20, "reselect_every": 4},
    )
    world = World(built.spectrum, STREAMS)
    networks = [SecondaryNetwork(world, built, each, STREAMS) for each in built.protocols]
    operations = [world.env.process(operate(each, built.use)) for each in networks]
    world.env.run(world.env.all_of(operations))
    alone = [simulate(built, each, 0) for each in built.protocols]
    assert [each.value for each in operations] == alone


def test_a_network_with_other_streams_meets_the_same_primary_users():
    built = scenario("local", channels=MARKOV, use={"for": 20})
    world, protocol = World(built.spectrum, STREAMS), built.protocols[0]
    rival = SecondaryNetwork(world, built, protocol, replace(STREAMS, run=1))
    shared = world.run(world.env.process(operate(rival, built.use))).usage.oracle_throughput
    own, other = (simulate(built, protocol, run).usage.oracle_throughput for run in (0, 1))
    assert own == shared != other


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
