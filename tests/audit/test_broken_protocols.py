"""An audit that cannot fail is worthless."""

import pytest

from specsim.audit.training import train_attackers, training_runs_for
from specsim.protocols.additive import Additive
from specsim.protocols.messages import Order
from specsim.protocols.secret_sharing import SharingClient
from tests.audit import broken as flaws
from tests.audit.broken import broken
from tests.audit.rig import (
    ALL_BUT_THE_LAST,
    APART,
    TIED,
    TOLD,
    Audit,
    aggregators,
    assert_every_sum_linked,
    scenario,
)


def found(protocol, coalition, idle=APART, **settings):
    return Audit(protocol, coalition, **settings).on(idle)[coalition]


@pytest.mark.parametrize("idle", [APART, TIED, [0.0] * 6])
def test_one_polynomial_for_all_gives_one_aggregator_everything(idle):
    protocol = broken(flaws.OnePolynomialForAll)
    assert_every_sum_linked(found(protocol, "aggregator-2", idle, training_runs=4))


@pytest.mark.parametrize(
    "protocol",
    [broken(flaws.OnePolynomialEach, **TOLD), broken(flaws.OneMaskEach, base=Additive, **TOLD)],
)
def test_randomness_that_a_user_reuses_opens_its_sums_once_it_sends_a_dummy(protocol):
    learned = found(protocol, "aggregator-2", training_runs=4)
    # The four that leave before the last round have 1 + 2 + 3 + 4 of the 20 sums.
    assert (learned.sums_linked, learned.order_recovered) == (0.5, ALL_BUT_THE_LAST)


def test_a_reused_polynomial_without_dummies_still_shows_the_ranking():
    protocol = broken(flaws.OnePolynomialForAll, cover_traffic=False)
    assert (
        found(protocol, "aggregator-1", [1, 0.5, 0.4, 0.3, 0.2, 0], training_runs=4).names_choice
        == 1
    )


def test_a_polynomial_of_too_low_a_degree_falls_to_too_few():
    assert_every_sum_linked(found(broken(flaws.ShortPolynomial), aggregators(2), training_runs=4))


@pytest.mark.parametrize(
    "protocol",
    [
        broken(client=flaws.Unshuffled),
        broken(client=flaws.Unshuffled, cover_traffic=False),
        broken(client=flaws.Rotated),
    ],
    ids=["unshuffled", "unshuffled without cover", "rotated"],
)
def test_labels_that_are_not_shuffled_give_the_comparator_the_names(protocol):
    learned = found(protocol, "comparator")
    assert_every_sum_linked(learned)
    assert learned.names_choice == 1


def test_batches_in_order_of_arrival_give_the_comparator_the_names():
    steady = {"type": "mesh", "link": {"delay": "1ms", "rate": "1Mbit/s"}}
    assert_every_sum_linked(found(broken(aggregator=flaws.Unsorted), "comparator", topology=steady))


@pytest.mark.parametrize("eager", [flaws.Eager, flaws.EagerWithOwnBatch])
def test_forwarding_at_once_lets_an_eavesdropper_name_the_comparators_sums(eager):
    learned = found(broken(aggregator=eager), "comparator+eavesdropper", training_runs=2)
    assert learned.sums_linked > 0.9


@pytest.mark.parametrize(
    ("protocol", "coalition"),
    [
        (broken(flaws.ShortDummies), "eavesdropper"),
        (broken(flaws.ShortDummies), "aggregator-1"),
        (broken(flaws.HastyDummies, **TOLD), "eavesdropper"),
        (broken(flaws.FreeDummies), "eavesdropper"),
        (broken(flaws.BackwardDummies), "eavesdropper"),
        (broken(client=flaws.ActiveFirst, **TOLD), "aggregator-1"),
    ],
    ids=["size", "size at an aggregator", "no wait", "no cpu time", "send order", "label range"],
)
def test_dummies_that_differ_in_any_way_show_who_is_out(protocol, coalition):
    learned = found(protocol, coalition, cpu={"split": "50us"}, training_runs=10)
    assert learned.order_recovered > 0.7
    assert learned.names_choice >= 0.25


def test_pads_do_not_save_a_user_that_reuses_its_polynomial():
    assert found(broken(flaws.OnePolynomialEach), "aggregator-2", training_runs=4).sums_linked > 0.1


@pytest.mark.parametrize("user", [flaws.ZeroPads, flaws.OnePadForAllRounds])
def test_pads_that_are_not_fresh_show_the_client_who_leaves(user):
    assert found(broken(user), "client", training_runs=12).order_recovered > 0.5


def test_ties_that_are_broken_by_label_show_an_aggregator_who_leaves():
    learned = found(broken(client=flaws.LabelsBreakTies), "aggregator-1", TIED)
    assert learned.order_recovered > 0.7


def test_whoever_can_name_every_rejection_of_many_names_the_choice():
    protocol, setting = broken(client=flaws.LabelsBreakTies), scenario([1.0] * 30, budget=300)
    trained = train_attackers(setting, protocol, [("aggregator-1",)], 2)
    for run in range(2):
        learned = trained.audit(run).scores["aggregator-1",].fractions()
        assert learned["order_recovered"] == learned["names_choice"] == 1


def test_a_leak_that_shows_once_a_run_is_found_among_many_channels():
    setting = scenario([1.0] * 30, algorithm="uniform", budget=300)
    trained = train_attackers(setting, broken(client=flaws.LabelsBreakTies), [("aggregator-1",)])
    assert trained.audit(0).scores["aggregator-1",].fractions()["names_choice"] == 1


def test_a_leak_in_the_last_of_many_rounds_is_found_in_a_built_in_protocol(monkeypatch):
    """That round gives one example a run, so 20 training runs would be too few for any leak."""
    end_round, setting = SharingClient.end_round, scenario([0.5] * 16, budget=5000)

    def with_one_more_order(client, rejected, *others):
        """It goes to each user in turn, which tells nothing, but at last to the runner-up."""
        index = client.round_index
        [user] = client.users_of(rejected if index == 14 else [index])
        client.node.send(user, Order(index, 0, readings=0, afresh=False, active=False, senders=0))
        client.node.after(0.1, lambda: end_round(client, rejected, *others))

    monkeypatch.setattr(SharingClient, "end_round", with_one_more_order)
    monkeypatch.setattr("specsim.audit.training._ENOUGH_ROWS", 0)  # as with many more channels
    protocol = Additive(type="additive", **TOLD)
    trained = train_attackers(setting, protocol, [("eavesdropper",)], training_runs_for(2))
    assert trained.attackers["eavesdropper",].last.flawless == 1


def test_a_faint_leak_in_every_round_is_found():
    """Jitter hides most of the processor time that the dummies save."""
    jitter = {"type": "mesh", "link": {"delay": "5ms", "jitter": "5ms"}}
    setting = scenario([0.7] * 24, budget=5000, cpu={"additive_split": "800us"}, topology=jitter)
    protocol = broken(flaws.FreeDummies, base=Additive)
    [attacker] = train_attackers(setting, protocol, [("aggregator-1",)], 13).attackers.values()
    assert 0.01 < attacker.early.r_squared < 0.06
