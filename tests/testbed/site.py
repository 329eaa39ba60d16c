"""A deployment on loopback, whose nodes are forked processes that run `specsim node`."""

import gc
import multiprocessing
import os
import socket
import sys
import time
from contextlib import ExitStack

import numpy as np
import yaml

from specsim import load
from specsim.cli.app import main
from specsim.testbed import service
from specsim.testbed.deployment import deploy
from specsim.testbed.keys import tls_context

CHANNELS = {"type": "bernoulli", "idle": [0.5, 0.5, 0.5]}
THRESHOLD = {"type": "threshold", "aggregators": 3, "threshold": 2}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


def with_enough_patience(attempt):
    """A stall is reported once `patience` is over, and a busy machine needs more of it."""
    assert any(attempt(patience) for patience in (0.3, 1, 4, 16))


def rtl_power_lines(levels, stamp=None):
    """A hop of four bins for each channel of 1 MHz."""
    for second, sweep in enumerate(levels):
        when = stamp or f"2020-01-01, 00:{second // 60:02}:{second % 60:02}"
        for channel, level in enumerate(sweep):
            low = 100_000_000 + channel * 1_000_000
            yield f"{when}, {low}, {low + 1_000_000}, 250000.00, 8" + f", {level:.2f}" * 4 + "\n"


class Site(ExitStack):
    def __init__(self, folder, protocol, **changes):
        super().__init__()
        settings = {"budget": 30, "channels": CHANNELS, "protocols": [protocol], "patience": 600}
        self.experiment = load(settings | changes)
        self.scenario = scenario = self.experiment.points[0].scenario
        self.names = scenario.protocols[0].nodes(scenario.plan)
        self.root, self.folder, self.processes, self.ports = folder, folder / "site", {}, {}
        folder.mkdir(exist_ok=True)
        for name in self.names:  # A port that is bound, without listening, stays ours.
            held = self.enter_context(socket.socket())
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind(("127.0.0.1", 0))
            self.ports[name] = held.getsockname()[1]
        hosts = {name: f"127.0.0.1:{port}" for name, port in self.ports.items()}
        (folder / "hosts.yaml").write_text(yaml.safe_dump(hosts))
        deploy(self.experiment, None, folder / "hosts.yaml", self.folder)
        self.table = folder / "table.csv"
        idle = np.random.default_rng(0).random((400, 3)) < [0.2, 1, 0.4]
        np.savetxt(self.table, idle, "%d", ",", header="ch1,ch2,ch3", comments="")

    def start(self, name, *options, stdin=None):
        if name.startswith("user") and "--readings" not in options:
            options += "--readings", str(self.table)

        def told(network, peer, frame, accept=service.WireNetwork._accept):
            accept(network, peer, frame)
            print("heard", peer, file=sys.stderr)

        def run():
            gc.disable()  # a collection would copy all the memory that it shares with pytest
            service.WireNetwork._accept = told
            if stdin is not None:
                os.dup2(stdin, 0)
            sys.stdout, sys.stderr = (self._file(name, it).open("w", 1) for it in ("out", "err"))
            main(["node", str(self.folder / name), *options])

        self._file(name, "err").write_text("")
        self.processes[name] = process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        self.callback(process.join)
        self.callback(process.kill)

    def start_all(self, without=()):
        names = [name for name in self.names if name not in ("client", *without)]
        for name in names:
            self.start(name)
        until(lambda: all("listens" in self.log(name) for name in names))

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].join()

    def result(self, name="client"):
        self.processes[name].join(60)
        return self.processes[name].exitcode, self._file(name, "out").read_text().split()

    def select(self, *options):
        self.start("client", *options)
        return self.result()

    def fails(self, patience):
        """What a client with this patience says as it fails."""
        written = (plan := self.folder / "client" / "node.yaml").read_text()
        plan.write_text(written.replace("patience: 600.0", f"patience: {patience}"))
        assert self.select() == (1, [])
        plan.write_text(written)
        return self.log("client")

    def log(self, name):
        return self._file(name, "err").read_text()

    def latest(self, name):
        path = self.folder / name / "latest-selection"
        return int(path.read_text()) if path.exists() else 0

    def write(self, target, data, folder):
        """Send bytes to one of this site's nodes, with the certificate in that folder."""
        context = tls_context(folder, server=False)
        context.load_verify_locations(self.folder / target / "authority.pem")
        plain = socket.create_connection(("127.0.0.1", self.ports[target]), 30)
        secure = self.enter_context(context.wrap_socket(plain, server_hostname=target))
        secure.sendall(data)
        return secure

    def _file(self, name, ending):
        return self.root / f"{name}.{ending}"
