"""The audit of `blind`, 3 of 5: m aggregators see all, fewer see nothing, and faults show."""

from functools import cache

import numpy as np
import pytest

import specsim
from specsim.audit.attacks.attacker import Attacker
from specsim.audit.coalitions import coalitions_of, short_name
from specsim.audit.limits import check_audit_cost
from specsim.audit.scoring import score
from specsim.core.errors import InputError
from specsim.crypto import ranking
from specsim.crypto.masks import Masks, groups
from specsim.crypto.small_field import split
from specsim.protocols import blind
from tests.audit.rig import (
    ALL_BUT_THE_LAST,
    APART,
    TIED,
    Audit,
    aggregators,
    assert_blind,
    record,
    scenario,
)

BLIND = {"type": "blind", "aggregators": 5, "threshold": 3}
TOO_FEW = f"eavesdropper+{aggregators(2)}"
WITH_CLIENT = f"client+{TOO_FEW}"


@cache
def trained():
    return Audit(BLIND, TOO_FEW, WITH_CLIENT, training_runs=12)


def deduced(coalition, **settings):
    run = record(**{"protocol": BLIND} | settings)
    return score(Attacker().attack(run.view(coalition.split("+"))), run.truth, ()).fractions()


@pytest.mark.parametrize("idle", [APART, TIED])
def test_too_few_are_at_chance_and_with_the_client_they_see_no_sum(idle):
    found = trained().on(idle, runs=2)
    assert_blind(found[TOO_FEW])
    assert (found[WITH_CLIENT].sums_seen, found[WITH_CLIENT].names_choice) == (0, 1)
    assert trained().trained.notes == []
    if idle == TIED:  # its own tie orders then give the order of rejection
        assert found[WITH_CLIENT].order_recovered == 1


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"protocol": BLIND | {"aggregators": 7, "tolerate_liars": 1}, "liars": ["aggregator-1"]},
        {"idle": TIED},
        {"users": 2, "algorithm": "sequential-halving", "budget": 2000},
        {"protocol": BLIND | {"noise": {"epsilon": 0.5}}},
    ],
    ids=["apart", "a liar", "tied", "several channels", "signed sums"],
)
def test_any_m_aggregators_see_all(settings):
    assert set(deduced("aggregator-2+aggregator-4+aggregator-5", **settings).values()) == {1}


def short_polynomials(monkeypatch):
    monkeypatch.setattr(blind, "split", lambda own, m, *rest: split(own, m - 1, *rest))


def no_seals(monkeypatch):
    monkeypatch.setattr(blind, "seal", lambda part, key, nonce: part)


def no_masks(monkeypatch):
    monkeypatch.setattr(Masks, "take", lambda self, shape: (np.zeros(shape, int),) * 2)
    monkeypatch.setattr(Masks, "random", lambda self, shape: np.ones(shape, int))


def no_key_for_the_coalitions_own_group(monkeypatch):
    monkeypatch.setattr(blind, "groups", lambda m, n: groups(m, n)[1:])


def no_pads(monkeypatch):
    monkeypatch.setattr(ranking, "draw_pad", lambda own, _=None: np.zeros(own.pad_length, int))


def one_pad_for_all(monkeypatch):
    def draw_pad(circuit, _=None):
        return np.full(circuit.pad_length, 0 if circuit.public else 7)

    monkeypatch.setattr(ranking, "draw_pad", draw_pad)


@pytest.mark.parametrize(
    ("fault", "coalition", "column"),
    [
        (short_polynomials, aggregators(2), "sums_linked"),
        (no_seals, "client", "sums_linked"),
        (no_masks, "aggregator-1", "order_recovered"),
        (no_key_for_the_coalitions_own_group, aggregators(2), "order_recovered"),
        (no_pads, "client", "order_recovered"),
        (one_pad_for_all, "client", "order_recovered"),
    ],
)
def test_a_planted_fault_gives_too_few_everything(monkeypatch, fault, coalition, column):
    assert deduced(coalition)[column] < 0.5
    fault(monkeypatch)
    assert deduced(coalition)[column] == 1


def test_the_check_for_liars_shows_too_few_nothing_and_missing_masks_are_still_found(monkeypatch):
    checking = BLIND | {"aggregators": 7, "tolerate_liars": 1}
    audit = Audit(checking, TOO_FEW, training_runs=4)
    assert_blind(audit.on(runs=1)[TOO_FEW])
    assert not audit.trained.notes
    no_masks(monkeypatch)
    assert deduced("aggregator-1", protocol=checking)["order_recovered"] == 1


def test_rejected_users_that_do_not_wait_show_the_eavesdropper_who_is_out(monkeypatch):
    receive = blind.BlindUser.receive

    def hasty(self, sender, body):
        if any(self._stays(channel, body) for channel in self.totals):
            receive(self, sender, body)
        else:
            self.totals = {}
            self._sensed(body, {})

    monkeypatch.setattr(blind.BlindUser, "receive", hasty)
    found = Audit(BLIND, "eavesdropper", training_runs=6).on(runs=2)["eavesdropper"]
    assert found.order_recovered == ALL_BUT_THE_LAST


def test_a_run_of_few_but_large_messages_is_too_much_for_an_audit():
    channels = {"type": "bernoulli", "idle": [0.8], "rest": 0.5, "count": 300}
    written = {"budget": 10**6, "channels": channels, "protocols": ["blind"]}
    with pytest.raises(InputError, match="shares, and an audit takes at most"):
        check_audit_cost(specsim.load(written))


def test_the_count_of_shares_is_near_the_bytes_that_a_run_holds():
    run = record(BLIND, idle=[0.5] * 40, algorithm="sequential-halving", budget=20_000)
    bodies = (packet.body for packet in run.transmissions if not packet.acknowledgement)
    held = sum({id(body): body.size for body in bodies}.values())
    assert 0.5 < run.public.protocol.shares(run.public.plan) / held < 1.2


def test_the_default_coalitions_reach_the_limits_of_what_is_claimed():
    setting = scenario(protocols=["blind"])
    names = {short_name("+".join(each)) for each in coalitions_of(setting, *setting.protocols)}
    assert names >= {"client", "aggregator-1..3", "client+eavesdropper+aggregator-1..2"}
