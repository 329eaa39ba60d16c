"""Aggregators that add a random error to every share that they forward."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from specsim.core.streams import Streams
from specsim.crypto.field import PRIME
from specsim.network.delivery.base import Network
from specsim.network.faults.settings import NodeFault
from specsim.network.names import role_of
from specsim.network.node import Body
from specsim.network.timers import Clock
from specsim.protocols.messages import Batch


def corrupt(network: Network, faults: Sequence[NodeFault], streams: Streams) -> None:
    """Make the aggregators that these faults strike lie."""
    aggregators = [name for name in network.nodes if role_of(name) == "aggregator"]
    faults_of: dict[str, list[NodeFault]] = {}
    for index, fault in enumerate(faults):
        for name in fault.chosen(aggregators, streams.lasting.generator("liars", index)):
            faults_of.setdefault(name, []).append(fault)
    for name, own in faults_of.items():
        network.nodes[name].tamper = _falsifier(network.clock, own, streams, name)


def _falsifier(
    clock: Clock, faults: Sequence[NodeFault], streams: Streams, name: str
) -> Callable[[Body], Body]:
    generator = streams.generator("lies", name)

    def falsify(body: Body) -> Body:
        if not isinstance(body, Batch) or not any(f.start <= clock.elapsed < f.end for f in faults):
            return body
        errors = generator.integers(1, PRIME, len(body.shares)).tolist()
        wrong = [(share + error) % PRIME for share, error in zip(body.shares, errors, strict=True)]
        return replace(body, shares=wrong)

    return falsify
