"""One-way delays and bytes of a round of `blind`, beside those of MPyC's argmin.

    uv run --extra test python benchmarks/against_mpyc.py

Both have three parties, and are private against one. `blind` runs Successive Rejects with a budget
of 100 K and unmerged phases, and its figures are means over the rounds, from the orders to the
verdicts. MPyC starts from K shared sums that are as wide as that run's, and opens the index of the
lowest. Its parties are processes that exchange all their messages in lockstep, so each exchange
is one delay. Bytes are payloads, without any header.
"""

import asyncio
import sys
from multiprocessing import Pipe, Process
from random import Random

import numpy as np

import specsim
from specsim.simulation import simulate

CHANNELS = (6, 20, 100)
PARTIES = 3
MPYC_HEADER = 12


def blind(channels):
    """The mean delays and bytes of a round, and the bits of the largest sum."""
    settings = {
        "budget": 100 * channels,
        "merge_phases": False,
        "channels": {"type": "bernoulli", "idle": [0.8, 0.6] + [0.7] * (channels - 2)},
        "topology": {"type": "mesh", "link": {"delay": 1}, "header": 0},
        "protocols": [{"type": "blind", "aggregators": PARTIES, "threshold": 2}],
    }
    scenario = specsim.load(settings).points[0].scenario
    outcome = simulate(scenario, scenario.protocols[0], 0)
    delays = (outcome.duration_s - outcome.sensing_s) / outcome.rounds
    return delays, outcome.bytes / outcome.rounds, scenario.plan.bounds.readings.bit_length()


class Outbox(list):
    """It stands in for a connection, and holds what MPyC writes until the next exchange."""

    write, writelines = list.append, list.extend


def party(number, sums, bits, pipe):
    sys.argv = ["", f"-M{PARTIES}", f"-I{number}", "--no-log"]  # MPyC reads these on import
    from mpyc.asyncoro import MessageExchanger
    from mpyc.runtime import mpc

    loop, peers = mpc._loop, [peer for peer in range(PARTIES) if peer != number]
    mpc.parties[number].protocol = loop.create_future()
    links = {peer: MessageExchanger(mpc, peer if peer > number else None) for peer in peers}
    for link in links.values():
        link.connection_made(Outbox())

    async def until_idle():
        await asyncio.sleep(0)
        while loop._ready:
            await asyncio.sleep(0)

    def exchange():
        """Whether any party had something to send."""
        loop.run_until_complete(until_idle())
        pipe.send({peer: list(link.transport) for peer, link in links.items()})
        arrived = pipe.recv()
        for peer, link in links.items():
            link.transport.clear()
            link.data_received(b"".join(arrived[peer]) if arrived else b"")
        return bool(arrived)

    def finish():
        while exchange():
            pass

    finish()  # the keys
    shared = mpc.input(mpc.SecInt(bits + 1).array(np.array(sums)), senders=0)
    finish()
    lowest = asyncio.ensure_future(mpc.output(mpc.np_argmin(shared)), loop=loop)
    finish()
    pipe.send(int(lowest.result()))


def exchanges(pipes):
    """Pass messages on until no party has any, and count the exchanges and the bytes."""
    delays = payload = 0
    while True:
        sent = [pipe.recv() for pipe in pipes]
        messages = [message for own in sent for link in own.values() for message in link]
        for target, pipe in enumerate(pipes):
            pipe.send(messages and [own.get(target) for own in sent])
        if not messages:
            return delays, payload
        delays += 1
        payload += sum(len(message) - MPYC_HEADER for message in messages)


def mpyc(channels, bits):
    sums, pipes = Random(0).choices(range(2**bits), k=channels), []
    for number in range(PARTIES):
        ours, theirs = Pipe()
        Process(target=party, args=(number, sums, bits, theirs), daemon=True).start()
        theirs.close()
        pipes.append(ours)
    *_, argmin = (exchanges(pipes) for _ in ("keys", "inputs", "argmin"))
    assert all(sums[pipe.recv()] == min(sums) for pipe in pipes)
    return argmin


def main():
    print("    K  bits  blind delays     kB  MPyC delays     kB")
    for channels in CHANNELS:
        delays, payload, bits = blind(channels)
        their_delays, their_payload = mpyc(channels, bits)
        print(
            f"{channels:5}{bits:6}{delays:14.1f}{payload / 1e3:7.1f}"
            f"{their_delays:13}{their_payload / 1e3:7.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
