from dataclasses import replace

import pytest
from pydantic import create_model

import specsim
from specsim import InputError
from specsim.designer.families import SearchSpace
from specsim.designer.variants import describe
from specsim.experiment.experiment import read_raw
from specsim.study.execution.engines import Engines

QUESTION = {
    "budget": 60,
    "algorithm": "uniform",
    "channels": {"type": "bernoulli", "idle": [0.9, 0.5, 0.2]},
    "design": {"success": "90%", "private_against": {"aggregators": 2}},
}


def space(**settings):
    return SearchSpace(read_raw(QUESTION).changed(settings))


def protocols(found):
    return {describe(family[0].protocol) for family in found.families}


def first(**settings):
    return space(**{"protocols": ["additive"]} | settings).families[0][0]


def test_it_tries_what_is_just_private_enough_with_a_spare():
    found = space()
    assert protocols(found) == {
        "additive (N=3)",
        *(f"threshold (m=3, N={n})" for n in (3, 4)),
        *(f"packed (m=4, N={n}, k=2)" for n in (4, 5)),
        *(f"blind (m=3, N={n})" for n in (5, 6)),
    }
    assert {each.type for each in found.not_private} == {"plain", "centralized", "ring"}
    assert (found.families[0].budgets[0], found.families[0].budgets[-1]) == (3, 60)


def test_only_blind_is_private_against_nodes():
    found = space(**{"design.private_against": {"nodes": 2}})
    assert protocols(found) == {"blind (m=3, N=5)", "blind (m=3, N=6)"}


@pytest.mark.parametrize("liar", ["aggregator-1", {"node": "user-1", "deceives": "aggregator-1"}])
def test_against_wrong_shares_blind_gets_enough_aggregators_to_survive_them(liar):
    found = space(liars=[liar], **{"design.private_against": {"nodes": 2}})
    sizes = ["N=5", "N=6", "N=7, e=1", "N=8, e=1", "N=9, e=2", "N=10, e=2"]
    assert protocols(found) == {f"blind (m=3, {size})" for size in sizes}


def test_what_is_written_stays_and_outages_bring_a_standby():
    found = space(
        protocols=[{"type": "threshold", "aggregators": 7}],
        outages=[{"node": "comparator", "availability": 0.9}],
    )
    assert protocols(found) == {"threshold (m=3, N=7)", "threshold (m=3, N=7, standby)"}


def test_invalid_combinations_are_counted_and_spare_the_other_protocols_of_their_point():
    found = space(
        protocols=[{"type": "additive", "aggregators": 3}, {"type": "threshold", "threshold": 3}],
        sweep={"protocols.threshold.aggregators, budget": [[2, 30], [3, 60], [4, 60]]},
    )
    assert sorted((f[0].protocol.type, *f.budgets) for f in found.families) == [
        *[("additive", 30), ("additive", 60)],
        *[("threshold", 60)] * 2,
    ]
    [(reason, count)] = found.invalid.items()
    assert count == 1
    assert "a threshold of 3 needs as many aggregators" in reason


def test_a_candidate_keeps_only_the_faults_and_links_of_its_own_nodes():
    candidate = first(
        protocols=["additive", "threshold", "centralized"],
        outages=[{"node": ["aggregator-9", "aggregator-1"]}, {"link": ["server", "client"]}],
        topology={"type": "mesh", "links": [{"between": ["client", "server"], "delay": 1}]},
    )
    assert [outage.node for outage in candidate.scenario.outages] == [("aggregator-1",)]
    assert candidate.scenario.topology.links == ()
    assert set(candidate.unmatched) == {"server", "aggregator-9"}


@pytest.mark.parametrize(
    "settings",
    [{"channels": "wifi-bursts"}, {"on_silent_user": "drop"}, {"liars": ["aggregator-1"]}],
)
def test_local_stands_in_only_where_no_network_can_change_a_choice(settings):
    assert first(**settings).without_network() is None


@pytest.mark.parametrize("section", [None, "sensing", "space"])
def test_local_does_not_stand_in_where_a_setting_that_the_designer_does_not_know_is_used(section):
    candidate = first(space={"shadowing": 3})
    scenario = candidate.scenario
    known = getattr(scenario, section) if section else scenario
    extended = create_model("Extended", __base__=type(known), jammers=(int, 0))
    for jammers in (0, 1):
        new = extended.model_construct(**dict(known), jammers=jammers)
        changed = scenario.model_copy(update={section: new}) if section else new
        assert (replace(candidate, scenario=changed).without_network() is None) == bool(jammers)


def test_local_keeps_the_noise():
    noisy = first(protocols=[{"type": "additive", "noise": {"epsilon": 1}}])
    assert noisy.without_network().protocol.noise == noisy.protocol.noise is not None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"design": None}, "design: this key is missing"),
        ({"design.success": "100%"}, "design.success: .* at most 99.99%"),
        ({"design.max_runs": 50}, "give 200 or more"),
        ({"design.minimize": "energy"}, "design.minimize: it needs the power"),
        ({"design.private_against": {"aggregator": 1}}, "did you mean 'aggregators'"),
        ({"outages": [{"node": "agregator-1"}]}, "matches no node"),
        ({"protocols": [{"aggregators": 3}]}, "type"),
        ({"sweep": {"budgett": [30, 60]}}, "did you mean 'budget'"),
        ({"sweep": {"budget": [1, 2]}}, "too few readings"),
        ({"protocols": [{}]}, "protocols.0: a protocol needs a `type`"),
        *(({"protocols": [it]}, "^protocols.0") for it in (None, 3, ["plain"], {"type": ["a"]})),
    ],
)
def test_a_bad_question_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        space(**settings)


def test_the_question_is_no_part_of_a_runs_identity():
    asked, plain = specsim.load(QUESTION), specsim.load(QUESTION, {"design": None})
    assert (asked.identity, asked.to_yaml()) == (plain.identity, plain.to_yaml())
    assert "specsim design" in asked.notes[0]


def test_a_long_search_moves_to_the_compiled_engine_where_that_covers_it():
    engines, covered, other = Engines(), first(), first(on_silent_user="drop")

    def engine_of(candidate):
        return engines.kind(candidate.scenario, candidate.protocol).engine

    engines.expect(covered.scenario, covered.protocol, 100)
    assert engine_of(covered) == "simpy"
    engines.expect(covered.scenario, covered.protocol, 10**7)
    assert (engine_of(covered), engine_of(other)) == ("compiled", "simpy")


@pytest.mark.parametrize("threshold", [7, 12])
def test_the_aggregators_follow_a_written_threshold(threshold):
    found = space(protocols=[{"type": "threshold", "threshold": threshold}])
    assert protocols(found) == {f"threshold (m={threshold}, N={threshold + n})" for n in (0, 1)}


def test_the_threshold_follows_written_aggregators():
    found = space(protocols=[{"type": "threshold", "aggregators": 4}])
    assert protocols(found) == {"threshold (m=3, N=4)"}


def test_a_liar_whose_role_a_candidate_lacks_is_named():
    found = space(protocols=["plain", "additive"], liars=["aggregator-1"], design={"success": 0.9})
    unmatched = {family[0].protocol.type: family[0].unmatched for family in found.families}
    assert unmatched == {"plain": ("aggregator-1",), "additive": ()}
