"""The audit of radios with several channels, of unequal teams and of second reports."""

import pytest

from specsim.audit.attacks.attacker import READERS, Attacker, deduce
from specsim.audit.attacks.second_reports import subtract_reports
from specsim.audit.scoring import score
from tests.audit.rig import (
    THRESHOLD,
    Audit,
    aggregators,
    assert_blind,
    assert_every_sum_linked,
    record,
)

FLAWED = {"detector": {"type": "fixed", "detection": 0.8, "false_alarm": 0.2}}
SILENT = {"users_per_channel": 2, "on_silent_user": "continue", "sensing": FLAWED}


def scores(run, *members, readers=READERS):
    return score(Attacker(readers).attack(run.view(members)), run.truth, ())


@pytest.mark.parametrize("cover", [True, False])
def test_only_cover_keeps_an_eavesdropper_at_chance_when_radios_have_several_channels(cover):
    protocol = {"type": "additive", "cover_traffic": cover}
    audit = Audit(protocol, "eavesdropper", training_runs=14, users=3, sensing={"retune": "2ms"})
    found = audit.on(runs=6)["eavesdropper"]
    if cover:
        assert_blind(found)
    else:
        assert found.order_recovered > 0.1


@pytest.mark.parametrize(
    "radios", [{"users": 2}, {"users": 8}, {"users": 4, "users_per_channel": 2}]
)
def test_it_takes_the_threshold_to_open_the_sums_of_any_assignment(radios):
    found = Audit(THRESHOLD, aggregators(2), aggregators(3), training_runs=1, **radios).on(runs=1)
    assert_blind(found[aggregators(2)])
    assert_every_sum_linked(found[aggregators(3)])


@pytest.mark.parametrize(
    ("protocol", "members", "changes"),
    [
        ("centralized", ["server", "comparator"], {"users": 2}),
        ({"type": "paillier", "key_bits": 128}, ["server", "comparator"], {"users": 8}),
    ],
)
def test_those_who_read_the_reports_have_every_sum(protocol, members, changes):
    run = record(protocol, sensing=FLAWED, protocols=[protocol], **changes)
    found = scores(run, *members)
    assert (found.sums_linked, found.totals_linked) == (found.sums, found.totals)


@pytest.mark.parametrize("radios", [{"users": 14, "fusion": "median"}, {"users": 2}])
def test_the_client_of_plain_has_every_sum_of_any_assignment(radios):
    audit = Audit("plain", "client", training_runs=2, sensing=FLAWED, protocols=["plain"], **radios)
    found = audit.on(runs=2)["client"]
    assert (found.sums_linked, found.totals_linked) == (1, 1)


def test_for_a_median_the_comparator_has_every_sum_and_an_aggregator_gives_it_the_names():
    coalitions = "comparator", "comparator+aggregator-1", aggregators(2), aggregators(3), "client"
    median = {"fusion": "median", "users_per_channel": 3, "sensing": FLAWED}
    audit = Audit(THRESHOLD, *coalitions, training_runs=2, protocols=[THRESHOLD], **median)
    alone, helped, too_few, enough, client = audit.on(runs=1).values()
    assert (alone.sums_seen, alone.totals_seen, alone.sums_linked, client.sums_seen) == (1, 1, 0, 0)
    assert_blind(too_few)
    assert_every_sum_linked(helped)
    assert_every_sum_linked(enough)
    assert not audit.trained.notes


def test_the_comparator_recognises_a_larger_team_by_its_odd_total():
    def linked(users):
        runs = [record(THRESHOLD, run, users=users, sensing=FLAWED) for run in range(3)]
        return [deduce(run.view(["comparator"])).totals for run in runs], runs

    assert not any(any(totals) for totals in linked(12)[0])
    found = [
        (total, run.truth.totals[index, channel])
        for totals, run in zip(*linked(7), strict=True)
        for index, row in enumerate(totals)
        for channel, total in row.items()
    ]
    assert found
    assert all(claimed == true for claimed, true in found)


def test_a_radio_that_never_reported_gives_the_comparator_nothing_to_subtract():
    run = record(THRESHOLD, **SILENT, outages=[{"node": "user-1"}])
    view = run.view(["comparator"])
    assert len(view.first_reports.body)
    assert (0, 0) not in run.truth.sums
    assert 0 not in deduce(view).sums[0]
    found = scores(run, "comparator")
    assert found.totals_seen == found.totals
    assert scores(run, "aggregator-1", "aggregator-2").totals_seen == 0


def test_two_whole_reports_give_the_comparator_the_sum_of_the_radio_that_was_left_out():
    """user-1 reaches the aggregators but not the client, while a whole other team is down."""
    cut = {"link": ["user-1", "client"], "one_way": True}
    hasty = THRESHOLD | {"grace": "10s"}
    run = record(hasty, **SILENT, budget=2000, outages=[cut, {"node": ["user-3", "user-4"]}])
    view = run.view(["comparator"])
    assert deduce(view).sums[0][0] == run.truth.sums[0, 0]
    assert 0 not in deduce(view, [r for r in READERS if r is not subtract_reports]).sums[0]


def test_shared_noise_leaves_single_sums_only_to_those_who_can_reconstruct_them():
    protocol = THRESHOLD | {"noise": {"epsilon": 0.3, "shared": True}}
    run = record(protocol, users_per_channel=3, sensing=FLAWED)
    too_few = scores(run, "comparator", "aggregator-1", "aggregator-2").fractions()
    assert (too_few["totals_linked"], too_few["sums_seen"]) == (1, 0)
    assert scores(run, *aggregators(3).split("+")).fractions()["sums_linked"] == 1
