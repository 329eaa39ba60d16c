"""Every registered protocol is tested by being registered."""

import pytest

from specsim import testing
from specsim.protocols.base import PROTOCOLS
from specsim.protocols.plain import PlainClient, PlainUser
from specsim.simulation.networked_run import WrongDecisionError

QUICK_SETTINGS = {"paillier": {"key_bits": 128}}
VARIANTS = [
    {"type": "threshold", "aggregators": 4, "threshold": 2, "cover_traffic": False},
    {"type": "threshold", "aggregators": 4, "threshold": 2, "comparators": 2, "tolerate_liars": 1},
    {"type": "packed", "aggregators": 5, "threshold": 4, "secrets_per_block": 3}
    | {"cover_traffic": False},
]
REGISTERED = [{"type": name} | QUICK_SETTINGS.get(name, {}) for name in PROTOCOLS.names()]


class TestEveryProtocol(testing.ProtocolConformance):
    @pytest.fixture(autouse=True, params=REGISTERED + VARIANTS, ids=lambda entry: entry["type"])
    def _each(self, request):
        self.protocol = request.param


class PlainSuite(testing.ProtocolConformance):
    protocol = "plain"


def test_the_suite_catches_a_protocol_that_breaks_ties_its_own_way(monkeypatch):
    monkeypatch.setattr(
        "specsim.bandits.algorithms.rules.ranked",
        lambda sums, tie_order: sorted(sums, key=sums.get),
    )
    with pytest.raises(WrongDecisionError, match="where the plain algorithm has"):
        PlainSuite().test_rejects_what_local_rejects()


def test_the_suite_catches_a_role_that_holds_another(monkeypatch):
    def roles(self, context):
        client = PlainClient(context, "client")
        client.friends = {"all": [PlainUser(context, name) for name in context.plan.users]}
        return [client, *client.friends["all"]]

    monkeypatch.setattr("specsim.protocols.plain.Plain.roles", roles)
    with pytest.raises(AssertionError, match="client holds a PlainUser"):
        PlainSuite().test_roles_hold_nothing_that_they_were_not_sent()


@pytest.mark.parametrize(
    "hide",
    [lambda truth: truth, lambda truth: truth.__repr__, lambda truth: lambda: truth],
    ids=["attribute", "bound method", "closure"],
)
@pytest.mark.parametrize("part", [lambda spectrum: spectrum, lambda spectrum: spectrum.means])
def test_the_suite_catches_a_role_that_can_reach_the_true_means(monkeypatch, part, hide):
    build_run = testing.build_run

    def leaking(world):
        run = build_run(world)
        run.roles["client"].hint = hide(part(world.scenario.spectrum))
        return run

    monkeypatch.setattr(testing, "build_run", leaking)
    with pytest.raises(AssertionError, match=r"client holds (the true means|a \w*Spectrum)"):
        PlainSuite().test_roles_hold_nothing_that_they_were_not_sent()


def test_the_suite_catches_a_listener_or_radio_that_leads_to_the_simulator(monkeypatch):
    monkeypatch.setattr("specsim.simulation.networked_run._opaque", lambda method: method)
    with pytest.raises(AssertionError, match="client holds"):
        PlainSuite().test_roles_hold_nothing_that_they_were_not_sent()
