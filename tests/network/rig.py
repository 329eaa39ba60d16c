"""A network with no protocol on it, which notes what arrives."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import simpy

from specsim.core.streams import Streams
from specsim.network.airtime import Airtime
from specsim.network.capture import PacketCapture
from specsim.network.delivery.base import NetworkContext
from specsim.network.delivery.host import HostNetwork
from specsim.network.faults.injector import OutagePlan
from specsim.network.faults.settings import Outage
from specsim.network.timers import Clock
from specsim.network.topology.base import TOPOLOGIES

# A setting that changes nothing but takes a mesh off the fast path.
GENERAL = {"mtu": 10**6}
BOTH_NETWORKS = [{}, GENERAL]


@dataclass(frozen=True)
class Note:
    tag: object = None
    size: int = 52


@dataclass(frozen=True)
class Arrival:
    time: float
    source: str
    target: str
    tag: object


def mesh(*rules, **link):
    return {"type": "mesh", "link": link, "links": rules}


def numbered(role, count):
    return [f"{role}-{number}" for number in range(1, count + 1)]


class Rig:
    """`topology` is its settings, or a transport. A note with its header is 100 bytes."""

    def __init__(
        self, topology, nodes="ab", outages=(), seed=0, patience=30, watched=True, env=None
    ):
        self.env = env or simpy.Environment()
        self.clock = Clock(self.env)
        self.arrivals, self.log, self.changes = [], [], []
        nodes, streams = list(nodes), Streams(seed, 0)
        capture = PacketCapture(self.clock, self.log.append) if watched else None
        airtime = Airtime() if watched else None
        context = NetworkContext(
            self.clock, nodes, streams, patience, capture, airtime, steady=not outages
        )
        outages = [Outage.model_validate(outage) for outage in outages]
        if not hasattr(topology, "send"):
            topology = TOPOLOGIES.build(topology)
            topology.check(nodes, outages)
            self.network = topology.connect(context, outages)
        else:
            self.network = HostNetwork(context, 48, topology)
        self.nodes = self.network.nodes
        for name, node in self.nodes.items():
            node.on_message = partial(self._note, name)
        self.network.watchers.append(lambda *change: self.changes.append((self.env.now, *change)))
        OutagePlan(outages, nodes, streams).apply(self.network)

    def send(self, source, target, at=0.0, tag=None, size=52):
        node = self.nodes[source]
        node.after(at - self.env.now, partial(node.send, target, Note(tag, size)))

    def burst(self, source, target, count, **settings):
        for tag in range(count):
            self.send(source, target, tag=tag, **settings)

    def run(self, until=None):
        self.env.run(until)
        return self

    def stop(self):
        self.network.stop()
        self.clock.stop()
        return self

    @property
    def times(self):
        return [arrival.time for arrival in self.arrivals]

    @property
    def attempts(self):
        return sorted((r for r in self.log if not r.acknowledgement), key=lambda r: r.sent)

    @property
    def fates(self):
        return Counter(record.fate for record in self.attempts)

    def total(self, counter):
        return sum(getattr(node, counter) for node in self.nodes.values())

    def _note(self, target, source, body):
        self.arrivals.append(Arrival(self.env.now, source, target, body.tag))
