"""Nodes, time, messages and bytes against their closed forms."""

import pytest

import specsim
from tests.scenarios import Recorder, mesh, outcome, scenario, settings

PAILLIER = {"type": "paillier", "key_bits": 256}
ROUNDS, SLOTS, DELAY = 3, 31, 0.125  # 4 channels and a budget of 100: 16, 21 and 31 readings


@pytest.mark.parametrize(
    ("protocol", "nodes", "delays"),
    [
        ("local", 1, 0),
        ("plain", 4 + 1, 2 * ROUNDS),
        ("additive", 4 + 4, 4 * ROUNDS),
        ("threshold", 4 + 10 + 2, 4 * ROUNDS),
        ("packed", 4 + 10 + 2, 4 * ROUNDS),
        ("centralized", 4 + 3, 4 * ROUNDS + 2),
        (PAILLIER, 4 + 3, 4 * ROUNDS + 2),
        ("ring", 4 + 2, (5 + 4 + 3) + 2),
    ],
)
def test_node_counts_and_durations(protocol, nodes, delays):
    run = outcome(protocol, topology=mesh(delay=DELAY))
    assert (run.nodes, run.rounds, run.pulls) == (nodes, ROUNDS, 16 + 21 + 2 * 31)
    assert run.sensing_s == pytest.approx(SLOTS * 0.01)
    assert run.duration_s == pytest.approx(SLOTS * 0.01 + delays * DELAY, rel=1e-12)
    assert run.retransmissions == 0


@pytest.mark.parametrize("budget", [12, 500])
@pytest.mark.parametrize(
    "protocol",
    [
        *["local", "plain", "additive", "threshold", "packed", "centralized", "ring", PAILLIER],
        {"type": "threshold", "cover_traffic": False},
        {"type": "additive", "comparators": 2},
    ],
)
def test_a_run_takes_the_messages_that_were_foretold(protocol, budget):
    changes = {"budget": budget, "topology": "ideal"}
    changes["channels"] = {"type": "bernoulli", "idle": [0.5] * 9}
    built = scenario(protocol, **changes)
    assert outcome(protocol, **changes).messages == built.protocols[0].messages(built.plan)


def test_threshold_s_traffic_adds_up_field_by_field():
    run = outcome(topology=mesh(delay=DELAY) | {"header": 10})
    orders, notice, shares, batches = 4 * 14, 2 + 4 * 2 + 4, 40 * 16, 10 * 42
    padded_verdict, last_verdict = 2 + 2 + 1 + 2, 2 + (2 + 3 * 2) + 2
    assert run.messages == ROUNDS * (4 + 1 + 40 + 10 + 1)
    bodies = ROUNDS * (orders + notice + shares + batches) + 2 * padded_verdict + last_verdict
    assert run.bytes == bodies + run.messages * 2 * 10


def test_packed_forwards_one_share_for_each_block():
    log = Recorder()
    channels = {"type": "bernoulli", "idle": [0.5] * 13}
    outcome("packed", observer=log, channels=channels)
    assert {len(sent.body.shares) for sent in log.of_kind("batch")} == {3}


def test_a_paillier_ciphertext_is_twice_as_long_as_the_key():
    log = Recorder()
    outcome(PAILLIER, observer=log)
    assert {len(sent.body.ciphertext) for sent in log.of_kind("ciphertext")} == {2 * 256 // 8}


def test_computation_lies_on_the_path_of_each_round():
    cpu = {"split": "30ms", "interpolate": "5ms", "compare": "1ms"}
    run = outcome(topology="ideal", cpu=cpu)
    comparing = ROUNDS * 4 * 0.005 + (4 + 3 + 2) * 0.001
    assert run.duration_s == pytest.approx(SLOTS * 0.01 + ROUNDS * 0.03 + comparing)
    assert run.compute_s == pytest.approx(ROUNDS * 4 * 0.03 + comparing)
    operations = {cost.node: cost.operations for cost in run.costs}
    assert operations["user-4"] == {"split": ROUNDS}
    assert operations["comparator"] == {"interpolate": 12, "compare": 9}


def test_costs_differ_by_role():
    cpu = {"user": {"aes_encrypt": "1s"}, "default": {"aes_encrypt": "9s", "aes_decrypt": "10ms"}}
    run = outcome("centralized", topology="ideal", cpu=cpu)
    assert run.duration_s == pytest.approx(SLOTS * 0.01 + ROUNDS * 1 + 9 * 0.01)


def test_long_computation_is_progress_and_pauses_in_an_outage():
    outages = [{"node": "comparator", "from": "10s", "until": "10.5s"}]
    run = outcome(topology="ideal", cpu={"interpolate": "5s"}, patience="1s", outages=outages)
    assert run.status == "ok"
    assert run.duration_s == pytest.approx(SLOTS * 0.01 + ROUNDS * 4 * 5 + 0.5)


def test_paillier_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr("specsim.protocols.paillier.find_spec", lambda name: None)
    with pytest.raises(specsim.InputError, match=r"pip install .*\[paillier\]"):
        specsim.load(settings("paillier"))


def test_a_packed_order_carries_a_mask_of_eight_bytes_for_each_aggregator():
    log = Recorder()
    protocol = {"type": "packed", "aggregators": 7, "threshold": 3}
    outcome(protocol, observer=log, topology=mesh() | {"header": 0})
    assert {sent.size for sent in log.of_kind("maskedorder")} == {14 + 8 * 7}


@pytest.mark.parametrize(("m", "n"), [(2, 3), (3, 10), (6, 20)])
def test_a_split_costs_in_proportion_to_m_times_n(m, n):
    run = outcome({"type": "threshold", "threshold": m, "aggregators": n}, cpu={"split": "60ms"})
    assert run.compute_s == pytest.approx(ROUNDS * 4 * 0.001 * m * n)


@pytest.mark.parametrize("protocol", ["plain", "centralized", "additive"])
def test_a_silent_user_is_dropped_after_half_of_patience(protocol):
    changes = {"topology": "ideal", "patience": 12, "on_silent_user": "drop"}
    run = outcome(protocol, outages=[{"node": "user-1"}], **changes)
    assert run.history[0].end_s == pytest.approx(16 * 0.01 + 6)
