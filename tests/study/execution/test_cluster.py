"""Against a real Dask scheduler on loopback. Most of its workers are threads of this process."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from threading import current_thread, main_thread

import pytest
import yaml

import specsim
from specsim.cli.app import main
from specsim.core.libraries import software
from specsim.study.execution.cluster import Cluster
from specsim.study.execution.runner import Watcher
from tests.running import run, run_audit
from tests.study.samples import Interrupting, audit_of, repeatable, small

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


class LoopbackCluster:
    def __init__(self, loop):
        self.wait_for, self.workers = partial(distributed.utils.sync, loop), []
        self.scheduler = self.start(distributed.Scheduler, port=0)
        self.address = self.scheduler.address

    def start(self, server, *arguments, **options):
        async def started():
            return await server(*arguments, **options, **LOOPBACK)

        return self.wait_for(started)

    def resize(self, workers):
        while len(self.workers) < workers:
            self.workers.append(self.start(distributed.Worker, self.address, nthreads=1))
        while len(self.workers) > workers:
            self.wait_for(self.workers.pop().close)


@pytest.fixture
def cluster(tmp_path):
    runner = distributed.utils.LoopRunner()
    runner.start()
    with dask.config.set({"temporary-directory": str(tmp_path)}):
        cluster = LoopbackCluster(runner.loop)
        yield cluster
        cluster.resize(0)
        cluster.wait_for(cluster.scheduler.close)
    runner.stop()


def where():
    return distributed.get_worker().address


def test_one_worker_does_the_work_and_those_that_join_share_it(cluster):
    cluster.resize(1)
    seen = set()
    with Cluster(cluster.address, print) as connected:
        for address in connected.map(where, [()] * 2000):
            if not seen:
                cluster.resize(2)
            seen.add(address)
            if len(seen) == 2:
                break
    assert seen == {worker.address for worker in cluster.workers}


def test_a_study_waits_whenever_no_worker_is_there(cluster, monkeypatch):
    monkeypatch.setattr("specsim.study.execution.cluster._COUNT_EVERY_SECONDS", 0.001)

    class Operator(Watcher):
        notes, emptied = [], False

        def notify(self, note):
            self.notes.append(note.split(";")[0])
            cluster.resize(1)

        def advance(self, runs):
            if "a worker has joined" in self.notes and not self.emptied:
                self.emptied = True
                cluster.resize(0)

    results = run(small(runs=100), scheduler=cluster.address, watcher=Operator())
    assert Operator.notes[:3] == [
        "waiting for a worker",
        "a worker has joined",
        "waiting for a worker",
    ]
    assert repeatable(results) == repeatable(run(small(runs=100), jobs=1))


def test_operations_run_on_a_cluster(cluster):
    cluster.resize(1)
    use = {"for": 3, "regulation": "dfs-fcc", "reselect_every": 1, "coexistence": {"networks": 2}}
    there, here = (
        run(small(runs=2, use=use), **where)
        for where in ({"scheduler": cluster.address}, {"jobs": 1})
    )
    assert there.selections.equals(here.selections)
    assert repeatable(there) == repeatable(here)


def test_a_cluster_survives_a_killed_worker_and_needs_no_files(cluster, tmp_path):
    file = tmp_path / "idle.csv"
    file.write_text("channel,idle\na,0.5\nb,0.6\n")
    experiment = specsim.load(small(runs=150, channels={"type": "bernoulli", "file": str(file)}))
    file.unlink()
    words = [sys.executable, "-m", "dask", "worker", cluster.address, "--no-nanny", "--nthreads=1"]
    words += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    with ExitStack() as stack:

        def start_worker():
            process = subprocess.Popen(words, stderr=subprocess.DEVNULL, env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        doomed, _ = start_worker(), start_worker()
        with distributed.Client(cluster.address, timeout=60) as client:
            client.wait_for_workers(2, timeout=120)
        results = run(experiment, scheduler=cluster.address, watcher=Interrupting(20, doomed.kill))
        assert doomed.wait(60) == -signal.SIGKILL
        audited = run_audit(audit_of(6), scheduler=cluster.address)
    assert audited.audit.equals(run_audit(audit_of(6), jobs=1).audit)
    assert repeatable(results) == repeatable(run(experiment, jobs=1))


def failure(command, cluster, tmp_path, capfd):
    file = tmp_path / "small.yaml"
    file.write_text(yaml.safe_dump(small(runs=3)))
    options = ["--scheduler", cluster.address, "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit) as exit_:
        main([command, str(file), *options])
    assert exit_.value.code == 1
    return [line for line in capfd.readouterr().err.splitlines() if " - INFO - " not in line]


@pytest.mark.parametrize("command", ["run", "audit"])
def test_a_lost_scheduler_is_one_line(command, cluster, tmp_path, capfd, monkeypatch):
    def close_scheduler(bar, note):
        if note.startswith("waiting"):
            for client in distributed.Client._instances:
                client._timeout = 0.2  # not sooner, since a busy machine is slow to connect
            cluster.wait_for(cluster.scheduler.close)

    monkeypatch.setattr("specsim.cli.progress.ProgressBar.notify", close_scheduler)
    [line] = failure(command, cluster, tmp_path, capfd)
    assert line.startswith("error: the connection to the scheduler at")


@pytest.mark.parametrize("command", ["run", "audit"])
def test_another_dask_is_one_line(command, cluster, tmp_path, capfd):
    reported = distributed.versions.get_versions()
    reported["packages"]["distributed"] = "2020.1"
    cluster.scheduler.handlers["versions"] = lambda: reported
    [line] = failure(command, cluster, tmp_path, capfd)
    assert line.startswith("error: the scheduler has Dask 2020.1, and this machine has")


@pytest.mark.parametrize("name", ["specsim", "simulation"])
def test_a_late_worker_that_would_simulate_differently_is_refused(cluster, monkeypatch, name):
    class Operator(Watcher):
        def notify(self, note):
            cluster.resize(1)

    def of_this_thread():
        return software() | ({} if current_thread() is main_thread() else {name: "1.0"})

    monkeypatch.setattr("specsim.study.execution.jobs.software", of_this_thread)
    with pytest.raises(OSError, match=f"a worker has {name} 1.0, and"):
        run(small(), scheduler=cluster.address, watcher=Operator())


class FromAnotherVersion:
    def __reduce__(self):
        return import_module, ("specsim.study.gone",)


def test_a_worker_that_cannot_unpack_the_work_is_one_line(cluster):
    cluster.resize(1)
    refused = pytest.raises(OSError, match=r"cannot make these runs: .*gone.*install the same")
    with Cluster(cluster.address, print) as connected, refused:
        next(connected.map(print, [(FromAnotherVersion(),)]))
