"""A 100-byte note takes 0.1 s at 8 kbit/s, so at 1% it is followed by 9.9 s of silence."""

from itertools import pairwise
from math import ceil

import numpy as np
import pytest

from specsim.core.bundled import bundled
from specsim.core.errors import SettingError
from specsim.core.yamlfile import read_yaml
from specsim.experiment import load
from specsim.network.delivery.mesh import MeshNetwork
from specsim.network.timers import Clock
from specsim.simulation import simulate
from tests.network.rig import Rig, mesh

LIMITED = {"rate": 8000, "duty_cycle": "1%"}
WINDOWED = LIMITED | {"duty_window": "30s"}  # three notes in any 30 s
LOSSLESS = {"between": ["*", "*"], "loss": 0}


@pytest.mark.parametrize("duty_cycle", [0.001, 0.01, 0.5])
def test_messages_leave_one_airtime_over_the_duty_cycle_apart(duty_cycle):
    rig = Rig(mesh(rate=8000, duty_cycle=duty_cycle))
    rig.burst("a", "b", 5)
    assert rig.run().times == pytest.approx([0.1 + n * 0.1 / duty_cycle for n in range(5)])
    assert rig.total("retransmissions") == 0


def test_an_acknowledgement_is_followed_by_silence_too():
    rig = Rig(mesh(**LIMITED))
    rig.send("a", "b")
    rig.send("b", "a", at=0.2)
    assert rig.run().times == pytest.approx([0.1, 0.1 + 0.048 * 100 + 0.1])


def test_a_silent_sender_leaves_the_medium_to_others():
    rig = Rig(mesh(medium="air", **LIMITED), "abcd")
    rig.burst("a", "b", 2)
    rig.send("c", "d", at=1)
    assert rig.run().times == pytest.approx([0.1, 1.1, 10.1])


def test_a_relay_has_one_duty_cycle_for_all_its_links():
    rig = Rig({"type": "star", "link": LIMITED}, "abcd")
    rig.send("a", "b")
    rig.send("c", "d")
    assert rig.run().times == pytest.approx([0.2, 10.2])


def test_a_transmission_that_is_cut_short_is_paid_for_in_part():
    rig = Rig(mesh(**LIMITED), outages=[{"node": "a", "from": 0.05, "until": 1}])
    rig.send("a", "b")
    assert rig.run().times == pytest.approx([0.05 * 100 + 0.1])


@pytest.mark.parametrize("seed", range(5))
def test_no_sender_breaks_its_silence_whatever_is_lost(seed):
    rig = Rig(mesh(loss=0.4, medium="air", **LIMITED), "abc", seed=seed)
    for source, target in ("ab", "ac", "ba", "cb"):
        rig.burst(source, target, 4, size=20 + 30 * seed)
    assert len(rig.run().arrivals) == 16
    for node in "abc":
        sent = sorted((record.sent, record.size) for record in rig.log if record.source == node)
        assert all(after - start > 0.0999 * size for (start, size), (after, _) in pairwise(sent))


@pytest.mark.parametrize(("queue", "most"), [(None, 101), (1, 3 * 101 * 2)])
def test_retries_to_a_dead_node_come_at_the_pace_of_the_duty_cycle(queue, most):
    rig = Rig(mesh(queue=queue, **LIMITED), outages=[{"node": "b"}])
    rig.burst("a", "b", 3)
    assert 90 < rig.run(1000).total("retransmissions") <= most


def test_no_limit_keeps_the_fast_network_and_a_limit_needs_a_rate():
    assert isinstance(Rig(mesh(rate=8000, duty_cycle="100%")).network, MeshNetwork)
    with pytest.raises(SettingError, match="without `rate`"):
        Rig(mesh(duty_cycle="1%"))
    with pytest.raises(SettingError, match="without `duty_cycle`"):
        Rig(mesh(rate=8000, duty_window="1h"))


def test_a_window_lets_a_burst_through_and_slides():
    rig = Rig(mesh(**WINDOWED))
    rig.send("a", "b")
    for _ in range(6):
        rig.send("a", "b", at=20)
    assert rig.run().times == pytest.approx([0.1, 20.1, 20.2, 30.1, 50.1, 50.2, 60.1])


@pytest.mark.parametrize("seed", range(5))
def test_no_window_holds_more_than_the_allowance_whatever_is_lost(seed):
    rig = Rig(mesh(loss=0.4, medium="air", **WINDOWED), "abc", seed=seed)
    for source, target in ("ab", "ac", "ba", "cb"):
        rig.burst(source, target, 4, size=20 + 30 * seed)
    assert len(rig.run().arrivals) == 16
    for node in "abc":
        own = [(record.sent, record.size / 1000) for record in rig.log if record.source == node]
        starts, lengths = np.array(own).T
        opens = (starts + lengths - 30)[:, None]
        inside = (starts + lengths).clip(opens, opens + 30) - starts.clip(opens, opens + 30)
        assert inside.sum(axis=1).max() == pytest.approx(0.3)


@pytest.mark.parametrize("seed", range(6))
def test_skipping_a_timer_keeps_the_order_of_simultaneous_events(seed, monkeypatch):
    """All times are multiples of 1/8 s, so many coincide."""

    def log():
        link = {"rate": 6400, "delay": 1 / 8, "duty_cycle": 0.5, "duty_window": 8}
        exempt = {"between": ["c", "*"], "one_way": True, "duty_cycle": 1}
        apart = {"between": ["b", "c"], "one_way": True, "medium": "wire", "duty_cycle": 1}
        rig = Rig(mesh(exempt, apart, medium="air", **link) | {"header": 200}, "abc")
        draws = np.random.default_rng(seed)
        for tag in range(60):
            rig.send(*draws.permutation(list("abc"))[:2], draws.integers(200) / 8, tag, size=0)
        return [(r.source, r.target, r.body.tag, r.sent, r.ended) for r in rig.run().log]

    hurried = log()
    monkeypatch.setattr(Clock, "is_quiet", lambda *_: False)
    assert log() == hurried


def test_a_message_beyond_the_allowance_arrives_when_its_last_part_could():
    rig = Rig(mesh(**WINDOWED))
    rig.burst("a", "b", 1, size=700 - 48)
    assert rig.run().times == pytest.approx([2 * 30 + 0.1])


def test_a_withdrawn_message_is_not_waited_for():
    rig = Rig(mesh(**WINDOWED), outages=[{"node": "a", "from": 1, "until": 2}])
    rig.burst("a", "b", 1, size=700 - 48)
    assert rig.run().times == pytest.approx([2 + 2 * 30 + 0.1])


def test_europe_allows_36_seconds_in_an_hour():
    rig = Rig(read_yaml(bundled("topologies")["lora-eu868"]).data | {"links": [LOSSLESS]})
    rig.burst("a", "b", 181, size=110)  # 0.2007 s each
    times = np.array(rig.run().times)
    assert (times < 3600).sum() == int(36 / (138 * 8 / 5500)) == 179
    assert times[178] < 45


@pytest.mark.parametrize("name", ["lora", "lora-eu868"])
@pytest.mark.parametrize("body", [20, 100, 220])
def test_the_presets_take_the_airtime_of_spreading_factor_7(name, body):
    """Semtech's formula, for 125 kHz, a coding rate of 4/5 and LoRaWAN's 13 bytes."""
    symbols = 12.25 + 8 + 5 * ceil((8 * (body + 13) + 16) / 28)
    rig = Rig(read_yaml(bundled("topologies")[name]).data | {"links": [LOSSLESS]})
    rig.burst("a", "b", 1, size=body)
    assert rig.run().times == pytest.approx([symbols * 2**7 / 125e3], rel=0.03)


def on_lora(protocol, run=0, **settings):
    channels = {"type": "bernoulli", "idle": [0.9, 0.2, 0.1]}
    written = {"budget": 60, "channels": channels, "topology": "lora-eu868", "patience": 2}
    scenario = load(written | {"protocols": [protocol]} | settings).points[0].scenario
    return simulate(scenario, scenario.protocols[0], run)


@pytest.mark.parametrize("protocol", ["plain", "additive", "threshold"])
@pytest.mark.parametrize("window", [0, "20s"])
def test_silences_longer_than_patience_neither_fail_a_run_nor_drop_a_user(protocol, window):
    settings = {"on_silent_user": "drop", "sweep": {"topology.link.duty_window": [window]}}
    outcomes = [on_lora(protocol, run, **settings) for run in range(8)]
    assert min(outcome.duration_s for outcome in outcomes) > 10
    assert {outcome.status for outcome in outcomes} == {"ok"}
    assert any(outcome.retransmissions for outcome in outcomes)


def test_a_run_that_cannot_finish_still_fails():
    assert on_lora("plain", outages=[{"node": "user-1"}]).cause == "node-down"
    assert on_lora("plain", topology=mesh(loss=1, **LIMITED)).cause == "lost-or-slow"


def test_the_silence_lasts_into_the_next_selection():
    settings = {"topology": mesh(**LIMITED), "algorithm": "uniform"}
    outcome = on_lora("plain", use={"for": 300, "reselect_every": 1}, **settings)
    ends = [each.end_s for each in outcome.usage.log]
    [client] = [cost for cost in outcome.costs if cost.node == "client"]
    orders = client.bytes - 3 * 48
    assert min(b - a for a, b in pairwise(ends)) == pytest.approx(orders * 8 / 8000 / 0.01)


def test_the_window_lasts_into_the_next_selection():
    settings = {"topology": mesh(**LIMITED, duty_window=100), "algorithm": "uniform"}
    outcome = on_lora("plain", use={"for": 290, "reselect_every": 1}, **settings)
    [client] = [cost for cost in outcome.costs if cost.node == "client"]
    selections = sum(each.end_s < 290 for each in outcome.usage.log)
    orders = client.bytes - 3 * 48
    assert selections * orders * 8 / 8000 <= 3 < (selections + 3) * client.bytes * 8 / 8000
