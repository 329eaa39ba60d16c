"""What each protocol declares about its privacy is what the audit finds."""

from itertools import combinations

import pytest

from specsim import load
from specsim.network.names import role_of
from specsim.protocols.base import PROTOCOLS, Protocol
from tests.running import run_audit

SETTINGS = {
    "additive": {"aggregators": 3},
    "threshold": {"aggregators": 4, "threshold": 3},
    "packed": {"aggregators": 4, "threshold": 3, "secrets_per_block": 2},
    "blind": {"aggregators": 3, "threshold": 2},
    "paillier": {"key_bits": 128},
}
WITH_HELPERS = [name for name in PROTOCOLS.names() if name not in ("local", "plain")]


@pytest.mark.parametrize("name", WITH_HELPERS)
def test_no_coalition_of_the_declared_size_learns_a_sum_and_a_larger_one_does(name):
    if name == "paillier":
        pytest.importorskip("phe")
    channels = {"type": "bernoulli", "idle": [0.8, 0.6, 0.3]}
    settings = {"type": name, **SETTINGS.get(name, {})}
    experiment = {"runs": 2, "budget": 30, "channels": channels, "protocols": [settings]}
    scenario = load(experiment).points[0].scenario
    [protocol] = scenario.protocols
    helpers = [n for n in protocol.nodes(scenario.plan) if role_of(n) not in ("client", "user")]
    relays = [node for node in helpers if role_of(node) != "comparator"]
    comparing = ["user-1"] if name == "ring" else []
    claims = list(zip((relays, helpers + comparing), protocol.private_against, strict=True))
    safe = [each for pool, size in claims for each in combinations(pool, size) if each]
    larger = [pool[-size - 1 :] for pool, size in claims if size < len(pool)]
    if name == "blind":  # it alone is said to hold with the client too
        safe += [("client", *each) for each in safe]
    coalitions = list(dict.fromkeys(map(tuple, [*safe, *larger])))
    audit = run_audit(load(experiment | {"audit": {"coalitions": coalitions}}), jobs=1).audit
    seen = dict(zip(audit.coalition, audit.sums_seen, strict=True))
    assert safe
    assert [each for each in safe if seen["+".join(each)] > 0] == []
    assert [each for each in larger if seen["+".join(each)] == 0] == []


@pytest.mark.parametrize("name", ["centralized", "ring"])
def test_the_declaration_does_not_cover_what_ties_show_a_server(name):
    experiment = {"runs": 1, "budget": 60, "protocols": [name]}
    experiment |= {"channels": {"type": "bernoulli", "idle": [1] * 6}}
    audit = run_audit(load(experiment | {"audit": {"coalitions": [["server"]]}}), jobs=1).audit
    assert (PROTOCOLS.build(name).private_against.aggregators, *audit.sums_linked) == (1, 1)


@pytest.mark.parametrize("name", ["local", "plain"])
def test_sums_in_the_clear_are_private_against_nobody(name):
    assert PROTOCOLS.build(name).private_against == (0, 0)


def test_a_plugin_that_says_nothing_is_not_taken_for_private():
    class Silent(Protocol):
        def nodes(self, plan): ...
        def roles(self, context): ...

    assert Silent.model_construct().private_against is None
