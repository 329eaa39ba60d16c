import numpy as np
import pytest
import simpy

from specsim.core.errors import InputError
from tests.network.rig import Rig, numbered


class Pipe:
    """One queue for everybody, which tells nobody what it holds or loses."""

    def __init__(self, delay=0.01, rate=np.inf, loss=0.0, copies=1):
        self.env, self.draws, self.free_at = simpy.Environment(), np.random.default_rng(0), 0
        self.delay, self.rate, self.loss, self.copies = delay, rate, loss, copies

    def send(self, packet):
        self.free_at = max(self.free_at, self.env.now) + 8 * packet.size / self.rate
        for _ in range(self.copies):
            if self.draws.random() >= self.loss:
                arrival = self.env.timeout(self.free_at - self.env.now + self.delay)
                arrival.callbacks.append(lambda _: packet.deliver())

    def round_trip(self, packet):
        return 2 * self.delay + 8 * (packet.size + 48) / self.rate


@pytest.mark.parametrize("pipe", [{"loss": 0.3}, {"copies": 2}])
def test_selections_that_share_a_transport_each_get_their_own_messages_once(pipe):
    pipe = Pipe(**pipe)
    rigs = [Rig(pipe, env=pipe.env) for _ in range(2)]
    for count, rig in zip((50, 80), rigs, strict=True):
        rig.burst("a", "b", count)
    pipe.env.run()
    for count, rig in zip((50, 80), rigs, strict=True):
        assert sorted(arrival.tag for arrival in rig.stop().arrivals) == list(range(count))
        assert rig.total("bytes") == sum(record.size for record in rig.log)


def test_a_bottleneck_that_the_sender_cannot_see_causes_no_retries():
    pipe, users = Pipe(rate=5500), numbered("user", 150)
    rig = Rig(pipe, ["client", *users], env=pipe.env)
    for user in users:
        rig.send(user, "client")
    assert (len(rig.run().arrivals), rig.total("retransmissions")) == (150, 0)


@pytest.mark.parametrize("what", [{"node": "b"}, {"partition": "b"}])
def test_retries_back_off_until_an_outage_ends(what):
    pipe = Pipe(delay=0.05)
    rig = Rig(pipe, outages=[what | {"until": 2}], env=pipe.env)
    rig.send("a", "b")
    assert [record.sent for record in rig.run().attempts] == pytest.approx([0, 0.2, 0.6, 1.4, 2.4])
    assert rig.times == pytest.approx([2.45])


def test_a_transport_may_deliver_at_once_and_report_losses():
    class Instant:
        fates = iter(["drop", "deliver", "deliver"])

        def send(self, packet):
            getattr(packet, next(self.fates))()

        def round_trip(self, packet):
            return 0

    rig = Rig(Instant())
    rig.send("a", "b")
    assert rig.run().times == pytest.approx([0.001])
    assert rig.fates == {"lost": 1, "delivered": 1}


def test_nothing_is_delivered_or_answered_after_the_stop():
    pipe = Pipe(delay=1)
    rig = Rig(pipe, env=pipe.env)
    rig.send("a", "b")
    assert rig.run(0.5).stop().run().arrivals == []
    assert (pipe.env.now, rig.fates) == (1, {"in flight": 1})


def test_the_links_of_a_host_cannot_be_cut():
    with pytest.raises(InputError, match="no sites or links"):
        Rig(Pipe(), outages=[{"link": ["a", "b"]}])
