"""Emulated runs beside simulated ones. Their times are compared in benchmarks/testbed.py."""

import math
import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import specsim
from specsim import InputError, load
from specsim.cli.app import main
from specsim.protocols.plain import Plain, PlainUser
from specsim.simulation import simulate
from specsim.testbed import emulation, station
from specsim.testbed.emulation import Supervisor
from specsim.testbed.pipe import Pipe
from specsim.testbed.routes import routes_of
from specsim.testbed.study import COMPARED, EmulatedExperiment, EmulatedStudy, simulated
from tests.protocols.signed import Signed
from tests.testbed.site import CHANNELS, THRESHOLD, until, with_enough_patience

SETTINGS = {"budget": 30, "channels": CHANNELS, "sensing": {"slot": "1ms"}, "runs": 1}
linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def scenario_of(protocol, **changes):
    scenario = load(SETTINGS | {"protocols": [protocol]} | changes).points[0].scenario
    return scenario, scenario.protocols[0]


def emulated(scenario, protocol, run=0):
    return EmulatedStudy(routes_of(scenario, protocol)).simulate(scenario, protocol, run)


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "gone"


@pytest.mark.parametrize(
    ("protocol", "changes"),
    [
        ("plain", {"algorithm": "accepts-and-rejects", "choose": 2}),
        ("additive", {"users": 2}),
        ({"type": "threshold", "aggregators": 2, "threshold": 2}, {}),
        ({"type": "blind", "aggregators": 3, "threshold": 2}, {"users": 1}),
        (Signed, {}),
    ],
)
def test_a_run_chooses_and_sends_what_the_simulator_does(protocol, changes):
    scenario, protocol = scenario_of(protocol, **changes)
    fields = EmulatedStudy(routes_of(scenario, protocol)).run(scenario, protocol, 3).fields
    assert (fields["status"], fields["matches_plain"]) == ("ok", True)
    assert tuple(fields[name] for name in COMPARED[:-1]) == simulated(scenario, protocol, 3)[:-1]
    assert not multiprocessing.active_children()


def test_the_sender_delays_and_loses():
    topology = {"type": "mesh", "link": {"delay": "10ms", "loss": 0.3}}
    scenario, protocol = scenario_of("plain", topology=topology)
    outcome, expected = emulated(scenario, protocol), simulate(scenario, protocol, 0)
    assert (outcome.rejected, outcome.messages) == (expected.rejected, expected.messages)
    assert outcome.retransmissions > 0
    assert outcome.duration_s > outcome.sensing_s + outcome.rounds * 0.02


def test_the_supervisor_sleeps_while_the_nodes_sense(monkeypatch):
    waits, wait = [], emulation.wait
    monkeypatch.setattr(emulation, "wait", lambda *given: waits.append(1) or wait(*given))
    assert emulated(*scenario_of("plain", users=1, sensing={"slot": "10ms"})).status == "ok"
    assert len(waits) < 200


def test_a_liar_spoils_the_run_as_in_a_simulation():
    protocol = {"type": "threshold", "aggregators": 3, "threshold": 2}
    outcome = emulated(*scenario_of(protocol | {"threshold": 3}, liars=["aggregator-1"], users=1))
    assert (outcome.status, outcome.cause) == ("failed", "wrong-shares")


@linux
def test_an_outage_suspends_the_process_and_a_stall_says_why(monkeypatch):
    outages = [{"node": "user-1", "until": "50ms"}, {"node": "aggregator-2"}]
    stopped, poll = {}, Supervisor._poll

    def look(self):
        stopped.update({name: state(pid) == "T" for name, pid in self.pids.items()})
        poll(self)

    def stalls(patience):
        scenario, protocol = scenario_of("additive", outages=outages, patience=patience, users=1)
        outcome = emulated(scenario, protocol)
        return (
            list(filter(stopped.get, stopped)) == ["aggregator-2"]
            and outcome.reason == simulate(scenario, protocol, 0).reason
            and outcome.pulls > 0  # so the user came back
        )

    monkeypatch.setattr(Supervisor, "_poll", look)
    with_enough_patience(stalls)


@linux
def test_no_node_outlives_a_supervisor_that_is_killed():
    scenario, protocol = scenario_of("plain", users=1, outages=[{"node": "user-1"}])
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe()

    def supervise():
        with Supervisor(scenario, protocol, 0) as supervisor:
            supervisor.start(routes_of(scenario, protocol))
            theirs.send(supervisor.pids)
            supervisor.run()

    (process := forking.Process(target=supervise)).start()
    try:
        assert ours.poll(60)
        pids = ours.recv()
        until(lambda: state(pids["user-1"]) == "T")
    finally:
        os.kill(process.pid, signal.SIGKILL)
        process.join()
    until(lambda: all(state(pid) in ("gone", "Z") for pid in pids.values()))


def test_ctrl_c_while_the_nodes_are_forked_is_not_lost(monkeypatch, request):
    def interrupted(nodes, certify=emulation.certify):
        with suppress(KeyboardInterrupt):  # as Python does in the hooks of a fork
            signal.raise_signal(signal.SIGINT)
        return certify(nodes)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(emulation, "certify", interrupted)
    with pytest.raises(KeyboardInterrupt):
        emulated(*scenario_of("plain", users=1))
    assert not multiprocessing.active_children()


def test_the_supervisors_pipe_carries_data_and_leaves_functions_with_their_node():
    forking = multiprocessing.get_context("fork")
    ours, theirs = map(Pipe, forking.Pipe())
    data = [{1: b"\xff"}, frozenset({2}), [None, -math.inf, "bytes"], 2**70]
    theirs.send(data, np.arange(2), lambda pad: pad * 2)
    (process := forking.Process(target=theirs.answer_calls)).start()
    try:
        *received, function = ours.receive()
        assert (received, function(b"a")) == ([data, [0, 1]], b"aa")
    finally:
        process.kill()
        process.join()


def test_two_runs_with_one_seed_send_different_shares(monkeypatch, tmp_path):
    encode, file = station.encode, tmp_path / "shares"

    def noting(body):
        with file.open("a") as shares:
            shares.write(f"{getattr(body, 'value', '')} ")
        return encode(body)

    monkeypatch.setattr(station, "encode", noting)
    scenario, protocol = scenario_of("additive", users=1)
    assert emulated(scenario, protocol).rejected == emulated(scenario, protocol).rejected
    shares = file.read_text().split()
    assert len(set(shares)) == len(shares) == 2 * 2 * 3 * 2  # runs, rounds, channels, aggregators


class Failing(Plain):
    def role(self, context, name):
        role = super().role(context, name)
        if isinstance(role, PlainUser) and multiprocessing.parent_process():
            role.report = lambda: 1 / 0
        return role


def test_an_error_in_a_role_ends_the_run_and_all_its_nodes():
    with pytest.raises(RuntimeError, match=r"(?s)user-1 raised an error.*ZeroDivisionError"):
        emulated(*scenario_of(Failing, users=1))
    assert not multiprocessing.active_children()


class AllAtOnce(Plain):
    def roles(self, context):
        return super().roles(context)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"topology": {"type": "star"}}, "topology: only a mesh"),
        ({"topology": {"type": "mesh", "link": {"mtu": 100}}}, "only delay, uniform jitter"),
        ({"outages": [{"partition": "user-1"}]}, "outages.0: only a `node`"),
        ({"use": {"for": "1s"}}, "use: it cannot be emulated"),
        ({"cpu": "epyc"}, "cpu: it cannot be emulated"),
        ({"protocols": [THRESHOLD | {"aggregators": 60}]}, "65 nodes, and an emulation takes 64"),
        ({"protocols": ["local"]}, "local cannot run on real sockets"),
        ({"protocols": [AllAtOnce]}, r"define `role\(context, name\)`"),
    ],
)
def test_what_cannot_be_emulated_is_refused_first(changes, message):
    with pytest.raises(InputError, match=message):
        EmulatedExperiment.of(load(SETTINGS | changes))


def test_the_command_stores_the_usual_results_apart_from_simulated_ones(
    tmp_path, monkeypatch, capsys
):
    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        return ended.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    Path("a.yaml").write_text(str(SETTINGS | {"protocols": ["plain"], "users": 1}))
    status, text = command("emulate", "a.yaml", "--no-report")
    assert status == 0
    assert all(word in text for word in ("measured", "simulated", "1 of 1"))
    results = specsim.read("results/a-emulated")
    assert (list(results.runs.status), list(results.nodes.node)) == (["ok"], ["client", "user-1"])
    assert results.traces == []
    assert command("run", "a.yaml", "--out", "results/a-emulated")[0] == 2
    assert "were emulated" in command("trace", "results/a-emulated")[1]
