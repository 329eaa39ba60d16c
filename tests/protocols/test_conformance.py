"""Every registered protocol is tested by being registered."""

from copy import deepcopy

import pytest

from specsim import InputError, load, testing
from specsim.core.streams import Streams
from specsim.protocols.additive import Additive
from specsim.protocols.base import PROTOCOLS, Protocol
from specsim.protocols.context import Context
from specsim.protocols.plain import PlainClient, PlainUser
from specsim.protocols.support import ABILITIES, MEETS_LIARS, SUPPORT
from specsim.simulation.reference import WrongDecisionError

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
    start_selection = testing.start_selection

    def leaking(episode):
        run = start_selection(episode)
        run.roles["client"].hint = hide(part(episode.scenario.spectrum))
        return run

    monkeypatch.setattr(testing, "start_selection", leaking)
    with pytest.raises(AssertionError, match=r"client holds (the true means|a \w*Spectrum)"):
        PlainSuite().test_roles_hold_nothing_that_they_were_not_sent()


def test_the_suite_catches_a_listener_or_radio_that_leads_to_the_simulator(monkeypatch):
    monkeypatch.setattr("specsim.simulation.networked_run._opaque", lambda method: method)
    with pytest.raises(AssertionError, match="client holds"):
        PlainSuite().test_roles_hold_nothing_that_they_were_not_sent()


def test_the_suite_catches_backups_that_are_not_in_the_declared_order(monkeypatch):
    monkeypatch.setattr(PlainClient, "announce", lambda c, *got: c.listener.choose(*sorted(got)))
    with pytest.raises(AssertionError, match="not best first"):
        PlainSuite().test_chooses_and_orders_several_channels_if_it_declares_that()
    monkeypatch.setattr("specsim.protocols.plain.Plain.orders_choice", False)
    PlainSuite().test_chooses_and_orders_several_channels_if_it_declares_that()


def test_the_suite_catches_an_operation_that_is_not_declared(monkeypatch):
    monkeypatch.setattr(PlainUser, "forget", lambda user: user.compute("sign"))
    with pytest.raises(AssertionError, match=r"does not declare \['sign'\] for the user"):
        PlainSuite().test_rejects_what_local_rejects()


@pytest.mark.parametrize("ability", [*ABILITIES, MEETS_LIARS], ids=lambda each: each.flag)
def test_each_flag_alone_decides_whether_its_example_is_refused(monkeypatch, ability):
    settings = {"budget": 90, "channels": {"type": "bernoulli", "idle": [0.5] * 4}}
    settings |= {"protocols": ["additive"], **ability.example}
    monkeypatch.setattr(Additive, "takes_median", True)
    load(settings)
    monkeypatch.setattr(Additive, ability.flag, False)
    with pytest.raises(InputError, match=f"additive cannot {ability.action}"):
        load(settings)


def test_every_flag_of_support_is_in_the_table():
    flags = {name for name in Protocol.__class_vars__ if isinstance(getattr(Protocol, name), bool)}
    assert flags - {"networked", "differs_from_plain"} == {each.flag for each in SUPPORT}


@pytest.mark.parametrize("entry", REGISTERED, ids=lambda entry: entry["type"])
def test_roles_that_share_no_object_and_no_seed_decide_as_local_does(monkeypatch, entry):
    """As in processes of their own: each has its node, its radio, and a copy of its keys."""

    def apart(protocol, whole):
        keys = protocol.deal(whole.plan, Streams(99, 0))
        for seed, (name, node) in enumerate(whole.nodes.items(), 100):
            radios = {name: whole.radios[name]} if name in whole.radios else {}
            ties = whole.tie_orders if name in ("client", "server") else None
            own = Streams(seed, 0), whole.costs, deepcopy(keys.get(name, {}))
            yield protocol.role(
                Context(whole.plan, {name: node}, radios, whole.listener, ties, *own), name
            )

    monkeypatch.setattr(Protocol, "roles", apart)
    suite = testing.ProtocolConformance()
    suite.protocol = entry
    suite.test_draws_the_same_noise_as_local()
