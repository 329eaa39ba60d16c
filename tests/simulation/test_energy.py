"""Energy is power times time, and airtime is size over rate."""

import pytest

import specsim
from specsim.experiment import load
from specsim.report import cost_by_role
from specsim.simulation import simulate
from tests.network.rig import BOTH_NETWORKS, Rig, mesh

POWERS = {"transmit": "120mW", "receive": "40mW", "sense": "60mW"}
SETTINGS = {
    "budget": 300,
    "channels": {"type": "bernoulli", "idle": [0.9, 0.2, 0.1]},
    "topology": mesh(rate=8000),
    "energy": POWERS,
}


def outcome_of(protocol, **settings):
    scenario = load(SETTINGS | {"protocols": [protocol]} | settings).points[0].scenario
    return simulate(scenario, scenario.protocols[0], 0)


@pytest.mark.parametrize("network", BOTH_NETWORKS)
@pytest.mark.parametrize("protocol", ["local", "plain", "threshold"])
def test_a_run_on_a_mesh_matches_the_closed_form_and_is_the_same_run(protocol, network):
    topology = mesh(rate=8000, loss=0.2, **network)
    outcome = outcome_of(protocol, topology=topology)
    expected = outcome.bytes * 8 / 8000 * (0.12 + 0.04) + outcome.pulls * 0.01 * 0.06
    assert outcome.energy_j == pytest.approx(expected)
    for spent, cost in zip(outcome.energy, outcome.costs, strict=True):
        assert spent.transmit_j == pytest.approx(cost.bytes * 8 / 8000 * 0.12)
    without = outcome_of(protocol, topology=topology, energy=None)
    assert without.energy_j is None
    assert (without.history, without.costs) == (outcome.history, outcome.costs)


def test_a_relay_receives_and_transmits_at_the_rate_of_each_hop():
    slow = {"between": ["b", "hub"], "rate": 800}
    rig = Rig({"type": "star", "link": {"rate": 8000}, "links": [slow]})
    rig.send("a", "b")
    airtime = rig.run().network.airtime
    assert airtime.transmitting == pytest.approx({"a": 0.1, "hub": 1 + 0.048, "b": 0.48})
    assert airtime.receiving == pytest.approx({"a": 0.048, "hub": 0.1 + 0.48, "b": 1})


@pytest.mark.parametrize("network", BOTH_NETWORKS)
def test_retries_cost_their_sender_and_a_node_that_is_down_pays_nothing(network):
    rig = Rig(mesh(rate=8000, **network), outages=[{"node": "b", "until": 5}])
    rig.send("a", "b")
    airtime = rig.run().stop().network.airtime
    assert airtime.transmitting["a"] == pytest.approx(0.1 * len(rig.attempts))
    assert airtime.receiving["b"] == pytest.approx(0.1)
    assert len(rig.attempts) > 3


@pytest.mark.parametrize("end", [7.3, 21.7, 60])
def test_the_fast_path_counts_the_airtime_of_what_its_log_shows(end):
    flapping = {"node": ["a", "b"], "mtbf": 2, "mttr": 0.5}
    rig = Rig(mesh(rate=80_000, delay=0.2, jitter=0.1, loss=0.2), outages=[flapping])
    for tag in range(1200):
        rig.send("a", "b", at=tag // 40)
        rig.send("b", "a", at=tag // 40, size=20)
    airtime = rig.run(end).stop().network.airtime

    def was_up(node, time):
        return [True, *(up for at, name, up in rig.changes if name == node and at <= time)][-1]

    for node in "ab":
        sent = sum(each.size for each in rig.log if each.source == node)
        heard = sum(e.size for e in rig.log if e.target == node and was_up(node, e.ended))
        assert airtime.transmitting[node] == pytest.approx(sent / 10_000)
        assert airtime.receiving[node] == pytest.approx(heard / 10_000)


def test_a_role_overrides_the_common_powers_key_by_key():
    common = outcome_of("plain").energy[1]
    own = outcome_of("plain", energy=POWERS | {"user": {"transmit": 0, "sense": "0.12W"}}).energy[1]
    assert own == pytest.approx(("user-1", "user", 0, common.receive_j, 2 * common.sense_j))


@pytest.mark.parametrize(
    ("topology", "warns"),
    [
        ("ideal", True),
        (mesh({"between": ["user-*", "*"], "rate": 8000}), True),
        (mesh({"between": ["*", "*"], "rate": 8000}), False),
        ({"type": "star"}, True),
        ("lora", False),
    ],
)
def test_links_without_a_rate_get_a_warning(topology, warns):
    notes = load(SETTINGS | {"topology": topology}).notes
    assert any("without a `rate`" in note for note in notes) == warns


def test_the_tables_the_summary_and_the_figure_agree():
    star = {"type": "star", "link": {"rate": 8000}}
    sweep = {"energy": [POWERS, None]}
    results = specsim.run(
        SETTINGS | {"topology": star, "runs": 3, "protocols": ["plain"], "sweep": sweep}
    )
    mean, unknown = results.summary()["energy_j"]
    assert mean == pytest.approx(results.runs["energy_j"].mean())
    assert mean == pytest.approx(results.nodes["energy_j"].sum())
    assert unknown != unknown
    [relay] = results.nodes.query("role == 'relay'").itertuples()
    assert relay.transmit_j > 2 * relay.receive_j > 0
    assert f"{mean * 1000:.0f} mJ" in str(results)
    assert "Energy" in [ax.get_title("left") or ax.get_title() for ax in cost_by_role(results).axes]
