"""The audit of protocols that it knows nothing about."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.text import Text

import specsim
from specsim import report
from specsim.audit.coalitions import coalitions_of, is_covered
from specsim.cli.app import main
from specsim.plugins import PrivateAgainst
from specsim.study.analysis.audit_findings import findings
from tests.audit import own_protocols as own
from tests.audit.rig import TIED, Audit, assert_blind, assert_every_sum_linked, scenario
from tests.running import run_audit

FOUR = {"type": "bernoulli", "idle": [0.8, 0.6, 0.5, 0.3]}
TEAMS = {
    "users_per_channel": 3,
    "sensing": {"detector": {"type": "fixed", "detection": 0.9, "false_alarm": 0.1}},
}


def table_of(protocol, *coalitions, attacks=(), **settings):
    audit = {"coalitions": [each.split("+") for each in coalitions], "attacks": attacks}
    written = {"runs": 2, "budget": 100, "channels": FOUR, "protocols": [protocol], "audit": audit}
    return run_audit(specsim.load(written | settings), jobs=1).audit.set_index(
        "coalition", drop=False
    )


def test_plugins_in_a_loose_file_get_exact_answers_on_two_workers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(own.__file__, "loose.py")
    two, three = ["aggregator-1", "aggregator-2"], ["client", "user-1", "user-2"]
    threshold = {"type": "threshold", "aggregators": 3, "threshold": 2}
    written = TEAMS | {"runs": 2, "budget": 400, "channels": FOUR, "algorithm": "uniform"}
    written["protocols"] = ["clear", "masked", "shamir", threshold]
    written["audit"] = {"coalitions": [["client"], three, two[:1], two]}
    Path("own.yaml").write_text(json.dumps(written))
    with pytest.raises(SystemExit, match="0"):
        main(["audit", "own.yaml", "--plugin", "loose.py", "--jobs", "2", "--no-report"])
    table = pd.read_csv("results/own/audit.csv").set_index(["protocol", "coalition"])
    expected = {
        ("clear", "client"): (1, 1),
        ("masked", "client"): (0, 1),
        ("masked", "+".join(three)): (1 / 10, 1),
        **{(name, "aggregator-1"): (0, 0) for name in ("shamir", "threshold")},
        **{(name, "+".join(two)): (1, 1) for name in ("shamir", "threshold")},
    }
    assert {
        key: tuple(table.loc[key, ["sums_linked", "totals_linked"]]) for key in expected
    } == expected
    assert table.measured.all()
    for draw in (report.audit_heat_map, report.collusion):
        texts = [each.get_text() for each in draw(specsim.read("results/own")).findobj(Text)]
        assert {"†shamir", "threshold"} <= set(texts)
        assert any(text.startswith("† not built in") for text in texts)
    assert list(table.index[table.contradicts]) == [("clear", "client")]
    assert "The audit contradicts a declaration: clear declares" in capsys.readouterr().out


@pytest.mark.parametrize("protocol", [own.Clear(), own.Growth()])
def test_what_holds_in_the_first_round_is_carried_into_the_later_ones(protocol):
    audit = Audit(protocol, "client", training_runs=2)
    assert_every_sum_linked(audit.on(runs=2)["client"])
    assert_every_sum_linked(audit.on(TIED, runs=1)["client"])


def test_a_list_of_the_active_channels_is_followed_as_it_closes_up():
    two = "aggregator-1+aggregator-3"
    audit = Audit(own.Shamir(), "client", "aggregator-2", two, training_runs=2)
    found = audit.on(runs=2)
    assert_every_sum_linked(found["client"])
    assert_every_sum_linked(found[two])
    assert found["aggregator-2"].sums_seen == 0
    assert not audit.trained.notes


def test_sums_that_arrive_shuffled_are_found_and_linked_by_the_number_beside_them():
    assert_every_sum_linked(Audit(own.Shuffled(), "client", training_runs=2).on(runs=2)["client"])


def test_numbers_that_only_look_like_small_sums_are_not_claimed():
    audit = Audit(
        own.Clear(), "user-1", "eavesdropper", training_runs=2, budget=6, algorithm="uniform"
    )
    readers = audit.trained.attackers["user-1",].readers
    assert {each.field for r in readers for each in getattr(r, "bare", ())} <= {"Declared.total"}
    assert_blind(audit.on()["eavesdropper"])


@pytest.mark.parametrize("modulus", [2**32, 65537])
def test_a_protocol_may_state_its_modulus(modulus):
    audit = Audit(
        own.Masked(modulus=modulus), "client", training_runs=2, idle=FOUR["idle"], **TEAMS
    )
    found = audit.trained.audit(0).scores["client",]
    assert (found.sums_seen, found.totals_linked) == (0, found.totals)


def test_what_no_attack_can_read_is_not_measured_and_a_node_still_knows_its_output():
    table = table_of(own.Spelt(), "client", "eavesdropper", "user-1")
    client = table.loc["client"]
    assert table.measured.tolist() == [False, True, True]
    assert client[["sums_seen", "sums_linked", "totals_seen"]].isna().all()
    assert (client.names_choice, client.order_recovered) == (1, 1)
    assert "Undeclared" in client.note
    assert "not measured" in findings(list(table.itertuples()))[0]


@pytest.mark.parametrize("form", ["pad", "product", "xor"])
def test_a_leak_that_is_not_linear_does_not_pass_for_privacy(form):
    audit = Audit(own.Leaky(form=form), "aggregator-1", training_runs=1, algorithm="uniform")
    assert audit.trained.unmeasured == [("aggregator-1",)]


def test_masks_are_not_trusted_against_a_coalition_with_keys():
    audit = Audit(own.Keyed(), "client", training_runs=1, algorithm="uniform", users_per_channel=2)
    assert audit.trained.unmeasured == [("client",)]


def test_a_borrowed_type_of_message_is_read_like_any_other():
    audit = Audit(own.Borrowing(), "client", training_runs=1, algorithm="uniform")
    assert_every_sum_linked(audit.on(runs=1)["client"])


@pytest.mark.parametrize(("offset", "reads"), [(0, True), (1, False)])
def test_an_attack_of_the_users_own_measures_them_unless_it_is_wrong(offset, reads):
    client = table_of(own.Spelt(), "client", attacks=[own.ReadText(offset=offset)]).loc["client"]
    assert (client.measured, client.contradicts, client.sums_linked == 1) == (reads,) * 3
    assert ("read-text gave wrong sums" in client.note) != reads


def test_the_default_coalitions_put_a_declaration_to_the_test():
    class Boastful(own.Shamir):
        private_against = property(lambda self: PrivateAgainst(aggregators=2, nodes=0))

    protocol = Boastful()
    found = coalitions_of(scenario(), protocol)
    covered = [each for each in found if is_covered(each, protocol.private_against)]
    assert max(covered, key=len) == ("aggregator-1", "aggregator-2")
    assert ("client",) not in covered


def test_ties_contradict_no_declaration():
    tied = {"type": "bernoulli", "idle": TIED}
    server = table_of("centralized", "server", channels=tied).loc["server"]
    assert (server.sums_linked, server.contradicts) == (1, False)


@pytest.mark.parametrize("protocol", ["plain", "additive", {"type": "blind", "aggregators": 5}])
def test_a_choice_of_several_is_scored_against_its_own_chance(protocol):
    blind = "aggregator-1" if protocol != "plain" else "client"
    found = Audit(protocol, "client", blind, training_runs=2, choose=2).on(runs=2)
    assert found["client"].names_choice == 1
    if protocol != "plain":
        assert (found[blind].names_choice, found[blind].order_recovered) == (
            pytest.approx(2 / 6),
            0,
        )
