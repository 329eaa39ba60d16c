"""What each protocol declares about its privacy is what the audit finds."""

import pytest

from specsim import load
from specsim.protocols.base import Protocol
from specsim.study.execution.audit import run_audit

SHARES = {"aggregators": 4, "threshold": 3}


@pytest.mark.parametrize(
    "settings",
    [
        {"type": "additive", "aggregators": 3},
        {"type": "threshold", **SHARES},
        {"type": "packed", "secrets_per_block": 2, **SHARES},
    ],
)
def test_that_many_aggregators_learn_no_sum_and_one_more_does(settings):
    channels = {"type": "bernoulli", "idle": [0.8, 0.6, 0.3]}
    experiment = {"runs": 2, "budget": 30, "channels": channels, "protocols": [settings]}
    [protocol] = load(experiment).points[0].scenario.protocols
    aggregators, nodes = protocol.private_against
    names = protocol.aggregator_names
    coalitions = [names[:aggregators], names[: aggregators + 1], ["comparator", *names[:nodes]]]
    audit = run_audit(load(experiment | {"audit": {"coalitions": coalitions}}), jobs=1).audit
    seen = dict(zip(audit.coalition, audit.sums_seen, strict=True))
    assert [seen["+".join(each)] > 0 for each in coalitions] == [False, True, True]


def test_a_plugin_that_says_nothing_is_not_taken_for_private():
    class Silent(Protocol):
        def nodes(self, plan): ...
        def roles(self, context): ...

    assert Silent.model_construct().private_against is None
