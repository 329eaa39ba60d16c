import ast
import dataclasses
import gc
import types
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import specsim.audit
from specsim.audit.scoring import Truth
from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.node import Node
from specsim.protocols.messages import Share
from specsim.spectrum.model import ChannelModel, Spectrum
from tests.audit.rig import THRESHOLD, record

LOSSY = {"type": "mesh", "link": {"delay": "5ms", "jitter": "5ms", "loss": 0.2}}


@pytest.fixture(scope="module")
def run():
    return record(THRESHOLD, topology=LOSSY, outages=[{"node": "aggregator-1", "until": "0.4s"}])


def test_an_eavesdropper_has_every_packet_and_no_payload(run):
    view = run.view(["eavesdropper"])
    assert view.traffic.size.sum() == run.outcome.bytes
    assert not any([view.payloads, view.keys, view.own_sums, view.tie_orders])


def test_what_was_lost_or_came_during_an_outage_was_not_received(run):
    shares = [t for t in run.transmissions if t.target == "aggregator-1" and t.kind == "share"]
    arrived = [(t.source, t.body.round) for t in shares if t.fate == "delivered"]
    assert {"lost", "receiver down", "duplicate"} <= {t.fate for t in shares}
    assert len(arrived) < len({(t.source, t.body.round) for t in shares})
    view = run.view(["aggregator-1"])
    assert sorted((user, share.round) for user, _, share in view.read(Share)) == sorted(arrived)


def test_a_member_sees_only_its_own_end_of_its_own_packets(run):
    traffic, own = run.view(["user-2"]).traffic, run.public.nodes.tolist().index("user-2")
    outgoing = traffic.source == own
    assert (outgoing != (traffic.target == own)).all()
    assert (np.isnan(traffic.arrived) == outgoing).all()
    assert (np.isnan(traffic.sent) != outgoing).all()
    assert (np.diff(traffic.time) >= 0).all()


def test_members_hold_their_own_sums_keys_and_draws():
    run = record("centralized")
    user, server = run.view(["user-2"]), run.view(["server"])
    assert ({who for _, who in user.own_sums}, set(user.keys), user.tie_orders) == (
        {1},
        {"aes"},
        [],
    )
    assert (server.own_sums, server.keys, len(server.tie_orders)) == ({}, {}, 5)


def test_no_reference_leads_from_a_view_to_the_run(run):
    secret = (Truth, Streams, Selection, Spectrum, ChannelModel, Node, Transmission)
    seen, waiting = set(), [run.view(["client", "aggregator-2", "user-1", "eavesdropper"])]
    while waiting:
        held = waiting.pop()
        if id(held) not in seen and not isinstance(held, type | types.ModuleType):
            seen.add(id(held))
            assert not isinstance(held, secret)
            waiting += gc.get_referents(held)
    assert len(seen) > 100


def test_the_public_parameters_do_not_change_with_the_seed_or_the_channels(run):
    other = record(THRESHOLD, seed=9, idle=[0.1] * 6)
    for field in dataclasses.fields(run.public):
        assert getattr(run.public, field.name) == getattr(other.public, field.name)


def test_attacks_import_nothing_that_holds_a_run():
    barred = ("simulation", "experiment", "spectrum")
    barred += ("audit.recorded_run", "audit.scoring", "audit.training")
    for path in (Path(specsim.audit.__file__).parent / "attacks").glob("*.py"):
        imports = (
            n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)
        )
        modules = {node.module.removeprefix("specsim.") for node in imports}
        assert not [module for module in modules if module.startswith(barred)], path


def test_arms_are_shuffled_so_that_a_constant_guess_scores_chance():
    runs = [record("local", run, idle=[1, 0, 0]) for run in range(90)]
    assert {run.outcome.chosen for run in runs} == {"ch1"}
    wins = Counter(run.truth.chosen[0] for run in runs)
    assert all(18 <= wins[arm] <= 42 for arm in range(3))


@pytest.mark.parametrize(
    ("protocol", "settings"),
    [
        (THRESHOLD, {"topology": LOSSY}),
        ("centralized", {}),
        ("plain", {}),
        ("ring", {"budget": 14}),
    ],
)
def test_each_round_starts_with_an_order(protocol, settings):
    run = record(protocol, **settings)
    orders = (t for t in run.transmissions if t.target.startswith("user") and not t.acknowledgement)
    starts = run.view(["eavesdropper"]).round_starts
    assert starts == [record.start_s for record in run.outcome.history]
    assert set(starts[1:]) <= {order.sent for order in orders}
