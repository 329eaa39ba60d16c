"""Messages a second over a rate-limited link, beside ns.py's Port and Wire.

The same paced sender drives each. specsim also acknowledges every message, and ns.py does not.
As in a study without `outages`, specsim knows that no node will fail.
Rounds alternate, and count processor time. The exit status is 1 if the goal is missed.
"""

import gc
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import simpy
from ns.packet.packet import Packet
from ns.port.port import Port
from ns.port.wire import Wire

from specsim.core.streams import Streams
from specsim.network.delivery.base import NetworkContext
from specsim.network.timers import Clock
from specsim.network.topology.base import TOPOLOGIES

MESSAGES, ROUNDS, GOAL = 20_000, 7, 3
RATE, DELAY, SIZE, LOAD = 1e6, 0.01, 100, 0.8
# A user sends its shares to ten aggregators at once.
BATCHES = (1, 10)

Send = Callable[[int], None]


@dataclass(frozen=True)
class Payload:
    size: int = SIZE


class Sink:
    count = 0

    def put(self, *_: object) -> None:
        self.count += 1


def ns_py(env: simpy.Environment, sink: Sink, batch: int) -> Send:
    port = Port(env, RATE)
    port.out = Wire(env, lambda: DELAY)
    port.out.out = sink

    def send(first: int) -> None:
        for number in range(first, first + batch):
            port.put(Packet(env.now, SIZE, number))

    return send


def specsim(env: simpy.Environment, sink: Sink, batch: int, **extras: int) -> Send:
    link = {"rate": RATE, "delay": DELAY, **extras}
    topology = TOPOLOGIES.build({"type": "mesh", "header": 0, "link": link})
    context = NetworkContext(Clock(env), ["a", "b"], Streams(0, 0), patience=30, steady=True)
    network = topology.connect(context)
    nodes = network.nodes
    nodes["b"].on_message = sink.put
    sender, targets, bodies = nodes["a"], ["b"] * batch, [Payload()] * batch

    def send(first: int) -> None:
        if first % 1000 == 0:  # A round ends, and its messages are let go.
            network.outboxes[sender].clear()
        sender.send_alike(targets, bodies)

    return send


def rate(connect: Callable[[simpy.Environment, Sink, int], Send], batch: int) -> float:
    env, sink = simpy.Environment(), Sink()
    send, gap = connect(env, sink, batch), batch * 8 * SIZE / RATE / LOAD

    def sender():
        for first in range(0, MESSAGES, batch):
            send(first)
            yield env.timeout(gap)

    env.process(sender())
    gc.collect()
    start = time.process_time()
    env.run()
    seconds = time.process_time() - start
    assert sink.count == MESSAGES
    return MESSAGES / seconds


def main() -> int:
    ours = {"plain link": specsim, "with a queue limit": partial(specsim, queue=100)}
    missed = False
    for batch in BATCHES:
        rounds = [[rate(each, batch) for each in (ns_py, *ours.values())] for _ in range(ROUNDS)]
        print(f"{batch} at a time; ns.py: {statistics.median(r[0] for r in rounds):,.0f} a second")
        for index, name in enumerate(ours, 1):
            ratio = statistics.median(r[index] / r[0] for r in rounds)
            print(f"  {name:20}{ratio:5.1f} times (goal {GOAL})")
            missed |= ratio < GOAL
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
