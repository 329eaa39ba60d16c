"""Aggregators that add a random error to every share that they forward, and users that lie."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from specsim.core.streams import Streams
from specsim.crypto.field import PRIME
from specsim.experiment.features.liars import Liar
from specsim.network.delivery.base import Network
from specsim.network.names import AGGREGATOR, role_of
from specsim.network.node import Body
from specsim.network.timers import Clock
from specsim.protocols.messages import Batch


def corrupt(network: Network, faults: Sequence[Liar], streams: Streams) -> None:
    """Make the aggregators that these faults strike lie."""
    for name, own in lies_of(AGGREGATOR, list(network.nodes), faults, streams).items():
        network.nodes[name].tamper = _falsifier(network.clock, own, streams, name)


def lies_of(
    role: str, nodes: Sequence[str], faults: Sequence[Liar], streams: Streams
) -> dict[str, list[Liar]]:
    """The nodes of that role that lie in this run, each with its faults."""
    faults_of: dict[str, list[Liar]] = {}
    for index, fault in enumerate(faults):
        if fault.role == role:
            candidates = [name for name in nodes if role_of(name) == role]
            for name in fault.chosen(candidates, streams.lasting.generator("liars", index)):
                faults_of.setdefault(name, []).append(fault)
    return faults_of


def falsified(faults: Sequence[Liar], count: int, idle: int, time: float) -> int:
    """What a user makes of `idle` in `count` readings that end at this time."""
    for fault in faults:
        if fault.reports and fault.start <= time < fault.end:
            idle = {"idle": count, "busy": 0, "inverted": count - idle}[fault.reports]
    return idle


def _falsifier(
    clock: Clock, faults: Sequence[Liar], streams: Streams, name: str
) -> Callable[[Body], Body]:
    generator = streams.generator("lies", name)

    def falsify(body: Body) -> Body:
        if not isinstance(body, Batch) or not any(f.start <= clock.elapsed < f.end for f in faults):
            return body
        errors = generator.integers(1, PRIME, len(body.shares)).tolist()
        wrong = [(share + error) % PRIME for share, error in zip(body.shares, errors, strict=True)]
        return replace(body, shares=wrong)

    return falsify
