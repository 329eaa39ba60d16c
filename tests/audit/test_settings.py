"""The audit beyond the plain case: other schedules, networks, users and faults."""

import math

import pytest

from specsim.audit.coalitions import coalitions_of, short_name
from specsim.protocols.base import PROTOCOLS
from tests.audit.rig import (
    ALL_BUT_THE_LAST,
    PACKED,
    THRESHOLD,
    Audit,
    aggregators,
    assert_blind,
    assert_every_sum_linked,
    scenario,
)

LOSSY = {"type": "mesh", "link": {"delay": "20ms", "jitter": "10ms", "loss": 0.1}}


@pytest.mark.parametrize(
    ("own", "settings"),
    [
        ({"noise": {"epsilon": 0.2}}, {}),
        ({"comparators": 2}, {}),
        ({}, {"algorithm": "sequential-halving"}),
        ({}, {"algorithm": "uniform"}),
        ({}, {"budget": 9, "merge_phases": False}),
        ({}, {"channels": {"type": "uniform", "mean": [-9000, 0, 5, 7, 70, 900], "spread": 50}}),
        ({"aggregators": 5, "tolerate_liars": 1}, {"liars": ["aggregator-1"]}),
    ],
    ids=["noise", "standby", "halving", "uniform", "empty rounds", "rewards", "liar"],
)
def test_the_threshold_is_sharp(own, settings):
    last = "comparator-2" if "comparators" in own else "comparator"
    audit = Audit(
        THRESHOLD | own, aggregators(2), aggregators(3), last, training_runs=2, **settings
    )
    found = audit.on(runs=2)
    assert_blind(found[aggregators(2)])
    assert_every_sum_linked(found[aggregators(3)])
    assert (found[last].sums_seen, found[last].sums_linked) == (1, 0)
    assert not audit.trained.notes


def test_the_comparator_has_only_the_totals_of_users_who_sense_together():
    coalitions = "comparator+aggregator-1", aggregators(3), "comparator+aggregator-1+user-1"
    found = Audit(THRESHOLD, *coalitions, training_runs=2, users_per_channel=2).on(runs=2)
    together, enough, with_a_user = (found[coalition] for coalition in coalitions)
    assert (together.sums_seen, together.totals_linked) == (0, 1)
    assert_every_sum_linked(enough)
    assert 0 < with_a_user.sums_linked <= 5 / 35  # its partner's, in five rounds at most


def test_noise_does_not_save_full_blocks():
    noisy = PACKED | {"aggregators": 8, "threshold": 6, "noise": {"epsilon": 1}}
    coalition = "+".join(f"aggregator-{number}" for number in range(4, 9))
    assert_every_sum_linked(Audit(noisy, coalition, training_runs=2).on(runs=2)[coalition])


@pytest.mark.parametrize("hub", ["aggregator-1", "comparator"])
def test_silence_shows_through_loss_and_to_a_node_that_relays(hub):
    star = LOSSY | {"type": "star", "hub": hub}
    protocol = {"type": "additive", "cover_traffic": False}
    audit = Audit(protocol, "eavesdropper", hub, training_runs=8, topology=star)
    found = audit.on()
    assert found["eavesdropper"].order_recovered == ALL_BUT_THE_LAST
    assert found[hub].order_recovered == pytest.approx(4 / 5, abs=0.02)


def test_silence_shows_when_a_round_of_the_ring_takes_several_passes():
    assert scenario(budget=14).plan.active_counts() == [6, 4, 2]
    found = Audit("ring", "eavesdropper", budget=14).on()["eavesdropper"]
    assert found.order_recovered > 0.7


def test_a_short_grace_lets_an_eavesdropper_name_late_shares():
    coalition = "comparator+eavesdropper"
    patient, hasty = (
        Audit(THRESHOLD | grace, coalition, training_runs=2, topology=LOSSY).on(runs=2)[coalition]
        for grace in ({}, {"grace": "5ms"})
    )
    assert patient.sums_linked == 0
    assert hasty.sums_linked > 0.1


@pytest.mark.parametrize(
    "settings",
    [
        {"topology": "satellite", "patience": 3, "outages": [{"node": "user-1", "until": 1}]},
        {"outages": [{"node": "user-1", "until": 14}]},
        {"outages": [{"node": "user-1", "until": 14}], "on_silent_user": "drop"},
        {"outages": [{"node": "user-1", "until": 14}], "on_silent_user": "continue"},
    ],
)
def test_by_default_a_late_share_is_not_forwarded_alone(settings):
    coalition = "comparator+eavesdropper"
    found = Audit(THRESHOLD, coalition, training_runs=2, **settings).on(runs=2)[coalition]
    assert (found.sums_seen, found.sums_linked) == (1, 0)


def test_a_run_that_fails_has_no_choice_and_has_leaked_all_the_same():
    outages = [{"node": "comparator", "from": "0.25s"}]
    audit = Audit("additive", aggregators(2), training_runs=2, outages=outages, patience=2)
    found = audit.on(runs=2)[aggregators(2)]
    assert math.isnan(found.names_choice)
    assert_every_sum_linked(found)


def test_local_has_nothing_to_see():
    audit = Audit("local", "eavesdropper")
    assert_blind(audit.on()["eavesdropper"])
    assert audit.trained.notes == ["this protocol has no network, so there are no messages to see"]


@pytest.mark.parametrize("name", sorted(set(PROTOCOLS.names()) - {"local"}))
def test_default_coalitions_cover_every_role(name):
    setting, protocol = scenario(), PROTOCOLS.build(name)
    alone = {members[0] for members in coalitions_of(setting, protocol) if len(members) == 1}
    roles = {node.split("-")[0] for node in [*protocol.nodes(setting.plan), "eavesdropper"]}
    assert {member.split("-")[0] for member in alone} == roles


@pytest.mark.parametrize(
    ("protocol", "sizes"),
    [
        ("threshold", {1, 2, 3, 4, 5, 6}),
        (THRESHOLD | {"threshold": 1}, {1}),
        (PACKED | {"threshold": 1}, {1}),
        (
            PACKED | {"aggregators": 50, "threshold": 30, "secrets_per_block": 9},
            {1, 21, 22, 29, 30},
        ),
    ],
)
def test_default_coalitions_lie_on_both_sides_of_each_bound(protocol, sizes):
    found = coalitions_of(scenario(), PROTOCOLS.build(protocol))
    assert {len(c) for c in found if all(m.startswith("aggregator") for m in c)} == sizes


def test_an_outage_does_not_make_the_default_coalitions_seem_harmless():
    outages = [{"node": ["aggregator-1", "aggregator-3"]}]
    protocol = THRESHOLD | {"aggregators": 5}
    defaults = coalitions_of(scenario(outages=outages), PROTOCOLS.build(protocol))
    names = {short_name(name): name for name in map("+".join, defaults)}
    worst = names["aggregator-2+aggregator-4..5"], names["comparator+aggregator-2"]
    for found in Audit(protocol, *worst, training_runs=2, outages=outages).on(runs=1).values():
        assert_every_sum_linked(found)


@pytest.mark.parametrize(
    "outages",
    [
        [{"node": ["aggregator-1", "user-1"]}],
        [{"site": ["aggregator-1", "user-1"]}],
        [{"partition": ["aggregator-1", "user-1"]}],
        [{"link": ["aggregator-1", "user-*"]}, {"link": ["client", "user-1"]}],
        [{"node": "*-*", "mtbf": "1h", "mttr": "1s"}, {"node": "*-1"}],
    ],
)
def test_no_default_coalition_has_a_node_that_is_cut_off_where_another_would_do(outages):
    defaults = coalitions_of(scenario(outages=outages), PROTOCOLS.build(THRESHOLD))
    assert {("user-2",), ("aggregator-2", "aggregator-3", "aggregator-4")} <= set(defaults)
    assert not {"user-1", "aggregator-1"} & set().union(*defaults)


def test_a_protocol_gets_the_listed_coalitions_that_it_has_once_each():
    listed = [["client", "client"], ["client"], ["comparator", "aggregator-1"], ["aggregator-3"]]
    setting = scenario(audit={"coalitions": listed})
    assert coalitions_of(setting, setting.protocol("plain")) == [("client",)]
    assert len(coalitions_of(setting, setting.protocol("additive"))) == 2
    assert len(coalitions_of(setting, setting.protocol("threshold"))) == 3
