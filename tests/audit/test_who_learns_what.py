"""The threat model of docs/background/privacy.md, row by row."""

from functools import cache

import pytest

from specsim.audit.attacks.attacker import Attacker
from specsim.audit.scoring import score
from tests.audit.rig import (
    ALL_BUT_THE_LAST,
    APART,
    CHANCE,
    PACKED,
    THRESHOLD,
    TIED,
    TOLD,
    Audit,
    aggregators,
    assert_blind,
    assert_every_sum_linked,
    record,
)

AROUND_THE_COMPARATOR = ("client", "comparator", "comparator+aggregator-2", "client+comparator")
AUDITS = {
    "threshold": (THRESHOLD, aggregators(2), aggregators(3), *AROUND_THE_COMPARATOR),
    "additive": (
        "additive",
        "aggregator-1",
        "aggregator-2",
        aggregators(2),
        *AROUND_THE_COMPARATOR,
    ),
    "no cover": (
        THRESHOLD | {"cover_traffic": False},
        "aggregator-3",
        "eavesdropper",
        "comparator+eavesdropper",
    ),
    "told": (THRESHOLD | TOLD, "client"),
    "packed": (PACKED, aggregators(2), "client+aggregator-4"),
    "packed-2": (PACKED | {"threshold": 4, "secrets_per_block": 2}, aggregators(2), aggregators(3)),
}


@cache
def trained(name):
    return Audit(*AUDITS[name], training_runs=12)


@pytest.fixture(scope="module", params=[APART, TIED], ids=["apart", "tied"])
def idle(request):
    return request.param


@pytest.fixture(scope="module")
def audit(idle):
    return cache(lambda name: trained(name).on(idle))


def test_too_few_aggregators_learn_nothing(audit):
    assert_blind(audit("threshold")[aggregators(2)])
    assert_blind(audit("additive")["aggregator-1"])
    assert_blind(audit("additive")["aggregator-2"])


def test_enough_aggregators_link_every_sum(audit):
    assert_every_sum_linked(audit("threshold")[aggregators(3)])
    assert_every_sum_linked(audit("additive")[aggregators(2)])


@pytest.mark.parametrize("coalition", ["aggregator-3", "eavesdropper"])
def test_without_cover_silence_shows_all_but_the_last_rejection(audit, coalition):
    found = audit("no cover")[coalition]
    assert (found.order_recovered, found.names_choice) == (ALL_BUT_THE_LAST, 0.5)
    assert found.sums_seen == 0


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cpu": "small-device", "topology": {"type": "mesh", "link": {"delay": 0.02, "loss": 0.1}}},
    ],
    ids=["lan", "cpu and loss"],
)
def test_with_cover_the_eavesdropper_is_at_chance(settings):
    eavesdropping = Audit(THRESHOLD, "eavesdropper", **settings)
    assert_blind(eavesdropping.on(APART)["eavesdropper"])
    assert_blind(eavesdropping.on(TIED)["eavesdropper"])


@pytest.mark.parametrize("protocol", ["threshold", "additive"])
def test_the_comparator_sees_sums_without_names(audit, protocol):
    found = audit(protocol)["comparator"]
    assert (found.sums_seen, found.sums_linked) == (1, 0)
    assert (found.names_choice, found.order_recovered) == (CHANCE, 0)


@pytest.mark.parametrize("protocol", ["threshold", "additive"])
def test_one_aggregator_gives_the_comparator_the_names(audit, protocol):
    found = audit(protocol)["comparator+aggregator-2"]
    assert_every_sum_linked(found)
    assert found.names_choice == 1


@pytest.mark.parametrize("protocol", ["threshold", "additive"])
def test_the_client_has_the_choice_and_no_sum_even_if_all_tie(audit, protocol, idle):
    """It drew the tie orders, so it can foresee the rejections as far as those decide them."""
    found = audit(protocol)["client"]
    assert (found.names_choice, found.sums_seen) == (1, 0)
    assert found.order_recovered == 1 if idle == TIED else found.order_recovered < 0.35


def test_a_client_that_is_told_the_rejections_has_the_sums_that_tie(audit, idle):
    found = audit("told")["client"]
    assert (found.names_choice, found.order_recovered) == (1, 1)
    assert found.sums_seen == found.sums_linked == (idle == TIED)


def test_full_blocks_fall_to_one_aggregator_less_than_the_threshold(audit):
    assert audit("packed")[aggregators(2)].sums_linked > 0.2


def test_five_aggregators_solve_the_papers_blocks_of_six(idle):
    found = Audit("packed", aggregators(5), training_runs=2).on(idle, runs=2)
    assert_every_sum_linked(found[aggregators(5)])


def test_a_block_of_twelve_falls_to_eleven_aggregators():
    run = record(
        {"type": "packed", "aggregators": 12, "threshold": 12}, idle=[0.5] * 12, algorithm="uniform"
    )
    found = score(Attacker().attack(run.view(aggregators(11).split("+"))), run.truth, ())
    assert found.sums_linked == found.sums == 12


def test_the_client_of_packed_unmasks_one_aggregators_shares(audit):
    assert_every_sum_linked(audit("packed")["client+aggregator-4"])


def test_smaller_blocks_hold_against_m_minus_k_aggregators_and_no_more(audit):
    assert_blind(audit("packed-2")[aggregators(2)])
    assert audit("packed-2")[aggregators(3)].sums_linked > 0.2


def test_the_plain_client_knows_all_even_when_it_breaks_ties(idle):
    found = Audit("plain", "client", training_runs=2).on(idle)["client"]
    assert_every_sum_linked(found)
    assert (found.names_choice, found.order_recovered) == (1, 1)


@pytest.mark.parametrize("protocol", ["centralized", {"type": "paillier", "key_bits": 128}])
def test_a_server_has_the_order_and_needs_a_key_for_sums_that_differ(protocol, idle):
    found = Audit(protocol, "server", "comparator", "server+comparator", training_runs=2).on(
        idle, 2
    )
    server, comparator = found["server"], found["comparator"]
    assert (server.names_choice, server.order_recovered, server.sums_seen) == (1, 1, idle == TIED)
    assert (comparator.sums_seen, comparator.sums_linked, comparator.names_choice) == (1, 0, CHANCE)
    assert_every_sum_linked(found["server+comparator"])


def test_any_user_gives_the_server_the_aes_key():
    assert_every_sum_linked(
        Audit("centralized", "server+user-3", training_runs=2).on()["server+user-3"]
    )


def test_the_token_shows_a_user_some_sums_and_its_path_shows_who_loses_a_tie():
    ring = Audit("ring", "user-1", "eavesdropper", "client")
    apart = ring.on(APART)
    assert 0 < apart["user-1"].sums_linked == apart["user-1"].sums_seen < 0.5
    assert (apart["client"].names_choice, apart["client"].sums_seen) == (1, 0)
    assert ring.on(TIED)["eavesdropper"].names_choice == 1


def test_a_user_knows_only_whether_it_reached_the_last_round():
    """Over the six places in which it can finish, that is 1/K + (K - 2) / (K (K - 1))."""
    run = record("additive")
    named = [
        score(Attacker().attack(run.view([user])), run.truth, {number}).named
        for number, user in enumerate(run.public.plan.users)
    ]
    assert sum(named) / 6 == pytest.approx(1 / 6 + 4 / 30)


def test_the_client_gives_the_comparator_the_names(audit):
    assert_every_sum_linked(audit("additive")["client+comparator"])


def test_without_cover_silence_links_each_losers_sum(audit):
    found = audit("no cover")["comparator+eavesdropper"]
    assert found.sums_seen == 1
    assert 4 / 20 <= found.sums_linked < 1
