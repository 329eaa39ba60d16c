from itertools import islice

import numpy as np
import pytest
import simpy
from pydantic import ValidationError

from specsim.core.errors import SettingError
from specsim.core.streams import Streams
from specsim.network.delivery.base import NetworkContext
from specsim.network.faults.injector import OutagePlan
from specsim.network.faults.settings import NodeFault, Outage
from specsim.network.timers import Clock
from specsim.network.topology.base import TOPOLOGIES
from tests.network.rig import Rig, mesh, numbered

AGGREGATORS = numbered("aggregator", 6)
RANDOM = {"node": "aggregator-*", "mtbf": 3, "mttr": 1}


def down(rig):
    return {name for name, node in rig.nodes.items() if not node.up}


@pytest.mark.parametrize("timing", [{"mtbf": 3, "mttr": 1}, {"availability": 0.75, "mttr": 1}])
def test_random_intervals_have_the_given_means(timing):
    intervals = np.array(
        list(islice(Outage(node="a", **timing).intervals(np.random.default_rng(0)), 5000))
    )
    assert np.mean(intervals[:, 1] - intervals[:, 0]) == pytest.approx(1, rel=0.05)
    assert np.mean(intervals[1:, 0] - intervals[:-1, 1]) == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("timing", [{"mtbf": 3, "mttr": 1}, {"availability": "75%"}])
def test_nodes_start_in_the_stationary_state(timing):
    rig = Rig(mesh(), numbered("user", 1500), [{"node": "*"} | timing])
    assert len(down(rig)) / 1500 == pytest.approx(0.25, abs=0.035)


@pytest.mark.parametrize(("availability", "expected"), [(0, {"a"}), (1, set())])
@pytest.mark.parametrize("mttr", [None, 1])
def test_availability_can_be_swept_to_its_ends(availability, expected, mttr):
    outage = {"node": "a", "availability": availability, "mttr": mttr}
    assert down(Rig(mesh(), outages=[outage]).run()) == expected


def test_random_outages_keep_within_their_window():
    rig = Rig(mesh(), AGGREGATORS, [RANDOM | {"from": 10, "until": 30}]).run()
    assert len(rig.changes) > 20
    assert all(10 <= time <= 30 for time, _, _ in rig.changes)
    assert not down(rig)


def test_an_outage_of_no_length_never_happens():
    assert Rig(mesh(), outages=[{"node": "a", "from": 2, "until": 2}]).run().changes == []


def test_a_node_has_the_same_outages_whatever_other_nodes_there_are():
    few, many = (Rig(mesh(), nodes, [RANDOM]).run(30) for nodes in (AGGREGATORS[1:3], AGGREGATORS))
    assert few.changes
    assert few.changes == [change for change in many.changes if change[1] in few.nodes]


def test_nodes_that_fail_together_share_their_times():
    rig = Rig(mesh(), AGGREGATORS, [RANDOM | {"together": True}]).run(30)
    assert len(rig.changes) == 6 * len({time for time, _, _ in rig.changes}) > 0


def test_a_larger_count_strikes_the_same_nodes_and_more():
    def struck(count, seed=0):
        return down(Rig(mesh(), AGGREGATORS, [{"node": "aggregator-*", "count": count}], seed))

    assert [len(struck(count)) for count in range(7)] == list(range(7))
    assert all(struck(count) < struck(count + 1) for count in range(6))
    assert set().union(*(struck(1, seed) for seed in range(40))) == set(AGGREGATORS)


def test_a_count_of_links_counts_each_link_once():
    rig = Rig(mesh(), "abc", [{"link": ["*", "*"], "count": 3}])
    assert [name for _, name, _ in rig.changes] == ["link a ↔ b", "link a ↔ c", "link b ↔ c"]


def test_a_node_fault_chooses_among_those_that_match():
    fault = NodeFault(node=["aggregator-[12]", "client"], count=2)
    chosen = fault.chosen(["client", *AGGREGATORS], np.random.default_rng(0))
    assert len(chosen) == 2
    assert set(chosen) < {"client", "aggregator-1", "aggregator-2"}
    with pytest.raises(SettingError, match="2 is more than the 1 that match"):
        NodeFault(node="client", count=2).check(["client"])


def test_a_plan_keeps_its_place_from_one_network_to_the_next():
    env, outages = simpy.Environment(), [Outage(**RANDOM), Outage(node="absent")]
    plan, whole = (
        OutagePlan(outages, AGGREGATORS, Streams(0, 0)),
        Rig(mesh(), AGGREGATORS, [RANDOM]),
    )
    for selection in range(1, 12):
        env.run(7 * selection)
        context = NetworkContext(Clock(env, origin=0), AGGREGATORS, Streams(0, 0, selection), 30)
        network = TOPOLOGIES.build("mesh").connect(context, outages)
        plan.apply(network)
        assert down(network) == down(whole.run(env.now))
        env.run(env.now + 2)
        assert down(network) == down(whole.run(env.now))
        network.clock.stop()


@pytest.mark.parametrize(
    ("outage", "message"),
    [
        ({}, "one of node, site, link, partition"),
        ({"node": "a", "site": "b"}, "one of node"),
        ({"node": "a", "from": 3, "until": 2}, "ends before it begins"),
        ({"node": "a", "mtbf": 3}, "needs `mttr`"),
        ({"node": "a", "mttr": 3}, "needs `mtbf`"),
        ({"node": "a", "mtbf": 3, "mttr": 1, "availability": 0.5}, "not both"),
        ({"node": "a", "mtbf": "1ns", "mttr": "1ns"}, "1,000 times a second"),
        ({"node": "a", "one_way": True}, "only a link or a partition"),
        ({"partition": "a", "count": 1}, "has no count"),
        ({"link": "a-b"}, "a link has two ends"),
        ({"node": "a", "untill": 2}, "did you mean 'until'"),
    ],
)
def test_an_impossible_outage_is_refused(outage, message):
    with pytest.raises(ValidationError, match=message):
        Outage.model_validate(outage)


@pytest.mark.parametrize(
    "outage",
    [RANDOM, {"link": ["a", ["b", 3]], "one_way": True, "from": "2s"}, {"partition": ["a", "b*"]}],
)
def test_outages_round_trip(outage):
    outage = Outage.model_validate(outage)
    assert Outage.model_validate(outage.model_dump(mode="json", exclude_none=True)) == outage
