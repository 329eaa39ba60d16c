"""What a rule and a choice of several channels cost, and which protocols take them."""

import pytest

import specsim
from specsim import InputError
from specsim.protocols.baselines import BaselineClient
from specsim.protocols.plain import Plain, PlainClient
from specsim.protocols.ring import Ring
from specsim.simulation.reference import WrongDecisionError
from tests.scenarios import Recorder, outcome, scenario, settings


def sizes(kind, protocol, **changes):
    log = Recorder()
    outcome(protocol, observer=log, **changes)
    return [sent.size for sent in log.of_kind(kind)]


@pytest.mark.parametrize(("protocol", "kind"), [("additive", "notice"), ("centralized", "lineup")])
def test_a_rule_costs_its_bytes_in_place_of_the_number_to_keep(protocol, kind):
    fixed = sizes(kind, protocol)[0]
    assert sizes(kind, protocol, choose=2)[0] == fixed + 2
    assert sizes(kind, protocol, algorithm="successive-elimination")[0] == fixed - 2 + 1 + 3 * 8


def test_an_accepted_user_keeps_up_the_cover_traffic():
    channels = {"type": "bernoulli", "idle": [1, 0.2, 0.2, 0.1]}
    log = Recorder()
    run = outcome(
        "additive", algorithm="accepts-and-rejects", choose=2, channels=channels, observer=log
    )
    assert (run.chosen, log.starts[1][1]) == ("ch1", ["ch2", "ch3", "ch4"])
    assert sum(sent.source == "user-1" for sent in log.of_kind("share")) == 2 * run.rounds


@pytest.mark.parametrize(
    ("capability", "changes", "message"),
    [
        ("chooses_several", {"choose": 2}, "cannot choose more than one"),
        ("applies_rules", {"algorithm": "accepts-and-rejects"}, "cannot follow an algorithm"),
    ],
)
def test_a_protocol_is_given_only_what_it_declares(monkeypatch, capability, changes, message):
    monkeypatch.delattr(Plain, capability)
    with pytest.raises(InputError, match=message):
        scenario("plain", **changes)


def test_a_protocol_may_declare_that_it_decides_otherwise(monkeypatch):
    def by_name(self, reports, silent):
        self.end_round(sorted(reports)[: len(reports) - self.round.keep])

    monkeypatch.setattr(PlainClient, "compare", by_name)
    with pytest.raises(WrongDecisionError):
        outcome("plain")
    monkeypatch.setattr(Plain, "differs_from_plain", True)
    run = outcome("plain")
    assert (run.status, run.chosen, run.matches_plain) == ("ok", "ch4", False)
    assert [record.active for record in run.history] == [4, 3, 2]
    rising = {"type": "bernoulli", "idle": [0, 1]}
    assert outcome("plain", channels=rising).matches_plain


def test_results_hold_the_selection_and_the_confidence(tmp_path):
    channels = {"type": "bernoulli", "idle": [0, 0.8, 1, 0.1]}
    case = settings(
        channels=channels, choose=2, budget=2000, runs=3, protocols=["plain", "additive"]
    )
    sweep = {"algorithm": ["uniform", "successive-elimination"]}
    specsim.run(case | {"sweep": sweep}, jobs=1, out=tmp_path, report=False)
    results = specsim.read(tmp_path)
    assert set(results.runs.selected) == {"ch3|ch2"}
    assert list(results.runs.confident) == [None] * 6 + [True] * 6
    assert list(results.summary().confident.fillna(-1)) == [-1, -1, 1, 1]
    assert "100% of runs found the best 2 channels" in " ".join(results.verdict())


def choose_in_order_of_name(client, sender, body):
    client.listener.choose(*sorted(body.channels))


def test_backups_in_no_order_agree_with_plain_and_are_named_in_the_summary(monkeypatch):
    monkeypatch.delattr(Ring, "orders_choice")
    monkeypatch.setattr(BaselineClient, "receive", choose_in_order_of_name)
    channels = {"type": "bernoulli", "idle": [0, 0.8, 1, 0.1]}
    case = settings(channels=channels, choose=2, runs=2, protocols=["plain", "ring"])
    with pytest.warns(specsim.ExperimentWarning, match="'ring' does not declare"):
        results = specsim.run(case, jobs=1, report=False)
    assert list(results.runs.selected) == ["ch3|ch2"] * 2 + ["ch2|ch3"] * 2
    assert list(results.summary().agreement) == [1, 1]
    assert " ".join(str(results).split()).count("its backups are unordered") == 1


def test_the_audit_refuses_what_it_cannot_score():
    from tests.running import run_audit

    with pytest.raises(InputError, match=r"^algorithm: .*audit"):
        run_audit(specsim.load(settings(algorithm="successive-elimination")), jobs=1)
