"""A quick sample. `python -m benchmarks.engines` compares as many cases as you like."""

import numpy as np
import pytest

import specsim
from specsim import engine
from specsim.crypto.field import PRIME, signed
from specsim.crypto.sharing import AdditiveSharing, ShamirSharing
from specsim.engine.network import CompiledNetwork
from specsim.engine.shares import BulkSharing
from specsim.protocols.messages import Order
from specsim.simulation.reference import WrongDecisionError
from specsim.study.execution.engines import load_engine
from tests.engine.cases import compare, draw_scenario, draw_unusual_scenario
from tests.scenarios import mesh, scenario, settings


def test_both_engines_give_identical_outcomes():
    scenarios = [draw_scenario(seed) for seed in range(200)]
    outcomes = [compare(each) for each in scenarios]
    assert {each.cause for each in outcomes} == {"", "node-down", "lost-or-slow"}
    assert {each.protocols[0].type for each in scenarios} == {"plain", "additive", "threshold"}


def test_they_agree_on_unusual_settings():
    scenarios = [draw_unusual_scenario(seed) for seed in range(40)]
    quick = [each for each in scenarios if each.patience <= 1 and each.slot < 0.1]
    outcomes = [compare(each, run=1) for each in quick]
    assert {each.status for each in outcomes} == {"ok", "failed"}


def test_the_comparison_sees_one_byte_more(monkeypatch):
    start = CompiledNetwork.start_client

    def start_with_a_byte(network):
        network.nodes["bytes"][-1] = 1
        start(network)

    monkeypatch.setattr(CompiledNetwork, "start_client", start_with_a_byte)
    with pytest.raises(AssertionError, match="costs"):
        compare(scenario())


def test_they_agree_when_arrays_grow_and_random_numbers_run_out():
    channels = {"type": "bernoulli", "idle": [0.8] + [0.7] * 39}
    outages = [{"node": "aggregator-*", "count": 3, "mtbf": 2, "mttr": 1}]
    network = mesh(delay=0.02, jitter=0.01, loss=0.1, rate=1e6)
    keys = {"budget": 600, "outages": outages, "energy": {"transmit": 2, "receive": 1}}
    outcome = compare(scenario(channels=channels, topology=network, **keys))
    assert outcome.status == "ok"
    assert outcome.retransmissions > 1000


def test_they_agree_that_an_aggregator_that_comes_back_waits_a_whole_grace():
    """Its last share comes 2 s after the one before it, and 0.7 s after its outage."""
    slow = {"user-2": 0.2, "user-4": 2.2}
    links = [{"between": [user, "aggregator-1"], "delay": delay} for user, delay in slow.items()]
    settings = {
        "algorithm": "uniform",
        "budget": 4,
        "topology": mesh(delay=0.01) | {"links": links},
    }
    additive = {"type": "additive", "grace": 1}

    def bytes_sent(back):
        outages = [{"node": "aggregator-1", "from": 0.5, "until": back}]
        costs = compare(scenario(additive, **settings, outages=outages)).costs
        return next(cost.bytes for cost in costs if cost.node == "aggregator-1")

    assert bytes_sent(back=1.5) < bytes_sent(back=1.0)  # one batch against two


def test_they_agree_that_sensing_after_an_outage_is_progress():
    """The user senses alone from 1 s to 1.8 s, which is longer than `patience`."""
    outages = [{"node": "user-1", "from": 0.1, "until": 0.9}]
    settings = {"algorithm": "uniform", "budget": 400, "patience": 0.5, "outages": outages}
    outcome = compare(scenario("plain", **settings, topology=mesh(delay=0.01)))
    assert (outcome.status, outcome.duration_s) == ("ok", pytest.approx(1.82))


def test_they_agree_to_give_up_on_a_node_that_is_never_up_for_a_whole_message():
    outages = [{"node": "client", "mtbf": 0.01, "mttr": 0.01}]
    outcome = compare(scenario("plain", topology=mesh(rate=100), outages=outages, patience=1))
    assert (outcome.cause, outcome.duration_s) == ("node-down", pytest.approx(21, rel=0.15))


def test_they_agree_to_wait_for_a_node_that_finishes_a_message_now_and_then():
    """Each order takes about 100 tries, so those of the first round take far more than 1,000."""
    channels = {"type": "bernoulli", "idle": [0.5] * 20}
    keys = {"channels": channels, "budget": 200, "algorithm": "uniform", "patience": 20}
    outages = [{"node": "client", "mtbf": 1, "mttr": 0.001}]
    outcome = compare(scenario("plain", topology=mesh(rate=100), outages=outages, **keys))
    assert outcome.status == "ok"
    assert outcome.history[0].end_s > 1200


def test_they_agree_that_an_acknowledgement_is_unheard_if_it_ends_as_an_outage_begins():
    """A byte takes 1/1024 s, so all times are exact."""
    keys = {"topology": mesh(delay=0.25, rate=8192), "energy": {"receive": 1024}}
    ends_at = 0.5 + (Order(0, 0, 0, False, False, 0).size + 2 * 48) / 1024

    def bytes_heard(down_at):
        outages = [{"node": "client", "from": down_at}]
        outcome = compare(scenario("plain", **keys, outages=outages, patience=1))
        return outcome.energy[0].receive_j

    assert [bytes_heard(ends_at), bytes_heard(ends_at + 2**-20)] == [0, 48]


def test_they_agree_on_a_recording_and_on_rewards(tmp_path):
    sweeps = np.random.default_rng(0).choice([-100, -60], (50, 4))
    rows = [
        f"2024-01-01, 10:00:{second:02}, 1000000, 1400000, 100000, 1, {', '.join(map(str, row))}"
        for second, row in enumerate(sweeps)
    ]
    (tmp_path / "sweeps.csv").write_text("\n".join(rows))
    recording = {"type": "recording", "file": str(tmp_path / "sweeps.csv"), "threshold": "-80dBm"}
    outages = [{"node": "user-2", "from": 1.5, "until": 4}]
    for reward in ("idle", "headroom"):
        built = scenario(channels=recording, outages=outages, sensing={"reward": reward})
        assert compare(built).status == "ok"
    assert compare(scenario(channels={"type": "uniform", "mean": [-5, 0, 3]})).status == "ok"


@pytest.mark.parametrize(("shamir", "needed"), [(True, 1), (True, 4), (True, 7), (False, 7)])
def test_shares_are_those_of_the_real_schemes(shamir, needed):
    generator = np.random.default_rng(0)
    bulk = BulkSharing(shamir, needed, 7, generator)
    real = ShamirSharing(needed, 7) if shamir else AdditiveSharing(7)
    secrets = np.array([0, 0, -1, 2**59, -(2**59), 2**60, *generator.integers(PRIME, size=50)])
    expected = (secrets % PRIME).tolist()
    holders = np.array([generator.permutation(7)[:needed] + 1 for _ in secrets])
    shares = bulk.split(secrets)
    pairs = zip(shares.tolist(), holders.tolist(), strict=True)
    assert [real.combine({x: row[x - 1] for x in xs}) for row, xs in pairs] == expected
    rebuilt = bulk.combine(np.array([real.split(each) for each in expected]), holders)
    assert rebuilt.tolist() == list(map(signed, expected))
    assert needed == 1 or not set(shares[0]) & set(shares[1])


def test_the_shares_must_give_the_sums(monkeypatch):
    split = BulkSharing.split
    monkeypatch.setattr(BulkSharing, "split", lambda self, secrets: split(self, -secrets))
    built = scenario()
    with pytest.raises(WrongDecisionError, match="round 1"):
        engine.simulate(built, built.protocols[0], 0)


def test_a_folder_can_hold_runs_of_both_engines(tmp_path, monkeypatch):
    made, simulate = [], engine.simulate
    load_engine()
    monkeypatch.setattr(engine, "simulate", lambda *run: made.append(run[2]) or simulate(*run))
    experiment = settings(outages=[{"node": "aggregator-1"}], topology=mesh(loss=0.1))
    specsim.run(experiment | {"runs": 2}, out=tmp_path, report=False, engine="simpy")
    mixed = specsim.run(experiment | {"runs": 4}, out=tmp_path, report=False, engine="compiled")
    assert set(made) == {2, 3}
    stored = specsim.read(tmp_path).engines
    assert set(zip(stored.run, stored.engine, strict=True)) == {
        *((run, "simpy") for run in (0, 1)),
        *((run, "compiled") for run in (2, 3)),
    }
    reference = specsim.run(experiment | {"runs": 4}, engine="simpy")
    assert mixed.runs.drop(columns="cpu_s").equals(reference.runs.drop(columns="cpu_s"))
