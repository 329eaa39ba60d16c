"""Emulated beside simulated runs: `python -m benchmarks.testbed [RUNS [BUDGET]]`.

The experiment is `quickstart` on links of 20 ms, with no jitter, loss or outage. The runs take real
time and mostly wait, so four go on at once. Other work on the machine lengthens them. The exit
status is 1 unless all runs choose and send alike, and each median is within 10% of the simulated.
"""

import os
import ssl
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product
from multiprocessing import get_context
from operator import itemgetter
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from specsim import Observer, load
from specsim.simulation import simulate
from specsim.testbed.keys import certify, tls_context, write_private
from specsim.testbed.routes import routes_of
from specsim.testbed.study import COMPARED, EmulatedStudy, simulated
from specsim.testbed.wire import Frame, Signal, encode

SETTINGS = {
    "protocols": ["plain", "additive", "threshold", "blind"],
    "topology": {"type": "mesh", "link": {"delay": "20ms", "rate": "1Mbit/s"}},
    "outages": None,
}
AT_ONCE = 4
ALIKE = itemgetter("selected", "messages", "payload")


def tls_bytes() -> tuple[int, int]:
    """What a handshake sends in both directions, and what TLS adds to a short frame."""
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    with TemporaryDirectory() as scratch:
        user, aggregator = (Path(scratch, name) for name in ("user-1", "aggregator-1"))
        for name, files in certify([user.name, aggregator.name]).items():
            write_private(Path(scratch, name), files)
        caller = tls_context(user, server=False).wrap_bio(back, there, False, aggregator.name)
        callee = tls_context(aggregator, server=True).wrap_bio(there, back, True)
    handshake = 0
    for end, sent in [(caller, there), (callee, back)] * 2:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
        handshake += sent.pending
    assert callee.version() == "TLSv1.3"
    return handshake, -caller.write(bytes(100)) + there.pending


class Headers(Observer):
    def __init__(self) -> None:
        self.sizes: list[int] = []

    def on_message(self, transmission) -> None:
        if not transmission.acknowledgement:
            frame = Frame(Signal.MESSAGE, 1, content=encode(transmission.body))
            self.sizes.append(len(frame.to_bytes()) - transmission.body.size)


def emulate(scenario, label: str, run: int) -> dict:
    protocol = scenario.protocol(label)
    return EmulatedStudy(routes_of(scenario, protocol)).run(scenario, protocol, run).fields


def main(runs: int = 30, budget: int = 2000) -> int:
    scenario = load("quickstart", SETTINGS | {"budget": budget}).points[0].scenario
    (handshake, record), missed = tls_bytes(), False
    acknowledgement = len(Frame(Signal.ACKNOWLEDGEMENT, 1).to_bytes()) + record
    print(f"TLS adds {handshake:,} bytes to a connection and {record} to a frame.")
    print(f"An acknowledgement takes {acknowledgement} bytes with TLS.\n")
    with ProcessPoolExecutor(AT_ONCE, get_context("fork")) as pool:
        jobs = product(range(runs), SETTINGS["protocols"])
        done = {(label, run): pool.submit(emulate, scenario, label, run) for run, label in jobs}
    print(
        "| Protocol | Runs alike | Messages | Payload bytes | Header with TLS, in bytes "
        f"| Simulated median | Measured median | Ratio |\n{'|---' * 8}|"
    )
    for protocol in scenario.protocols:
        ours = [done[protocol.label, run].result() for run in range(runs)]
        theirs = [
            dict(zip(COMPARED, simulated(scenario, protocol, n), strict=True)) for n in range(runs)
        ]
        same = sum(ALIKE(a) == ALIKE(b) for a, b in zip(ours, theirs, strict=True))
        messages, payload = (fmean(row[key] for row in ours) for key in ("messages", "payload"))
        expected, measured = (median(row["duration_s"] for row in rows) for rows in (theirs, ours))
        simulate(scenario, protocol, 0, headers := Headers())
        print(
            f"| `{protocol.label}` | {same} of {runs} | {messages:,.0f} | {payload:,.0f} "
            f"| {fmean(headers.sizes) + record:.0f} | {expected:.2f} s | {measured:.2f} s "
            f"| {measured / expected:.2f} |",
        )
        missed |= same != runs or abs(measured / expected - 1) > 0.1
    machine = f"{os.cpu_count()} cores at a load of {os.getloadavg()[0]:.1f}"
    print(f"\nThe times are from {machine}, with {AT_ONCE} runs at once.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
