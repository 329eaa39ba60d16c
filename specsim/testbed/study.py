"""An experiment whose runs are emulated, and its table of measured beside simulated costs."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from statistics import fmean, median
from typing import Any

from specsim.core.errors import InputError, SettingError
from specsim.core.units import format_seconds
from specsim.experiment import Experiment
from specsim.experiment.config.errors import located
from specsim.experiment.scenarios import Selection
from specsim.experiment.sweep import digest
from specsim.network.capture import Transmission
from specsim.network.topology.mesh import Mesh
from specsim.protocols.base import Protocol
from specsim.simulation import Outcome, simulate
from specsim.simulation.tracing.observer import Tap
from specsim.study import Results
from specsim.study.analysis.display import as_settings
from specsim.study.execution.experiment import run_experiment
from specsim.study.execution.jobs import Job, simulator
from specsim.study.execution.runner import Runner
from specsim.study.kinds import SelectionStudy
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Record
from specsim.testbed.emulated_node import Status
from specsim.testbed.emulation import Supervisor
from specsim.testbed.routes import Routes, routes_of

MAX_NODES = 64
COMPARED = "selected", "messages", "retransmissions", "payload", "bytes", "duration_s"
"""The `payload` is that of first transmissions, without headers. Only the store has it."""
_SUFFIX = "-emulated"
_NOTE = "These runs were emulated: each node was a process on one machine, and times were measured."


class EmulatedExperiment(Experiment):
    """Its results never share a folder with simulated ones."""

    @cached_property
    def identity(self) -> str:
        return digest(["emulated", super().identity], {})

    def to_yaml(self) -> str:
        """Under its own name, since `specsim run` would simulate it."""
        return Experiment.to_yaml(replace(self, name=self.name.removesuffix(_SUFFIX)))

    @classmethod
    def of(cls, experiment: Experiment) -> "EmulatedExperiment":
        """Refuses what cannot be emulated."""
        if os.name != "posix":
            raise InputError("emulation suspends processes, which Windows cannot do")
        for index, point in enumerate(experiment.points):
            scenario = point.scenario.as_selection("emulate")
            with located(experiment.points.written(index)[1]):
                _check(scenario)
            for protocol in scenario.protocols:
                routes_of(scenario, protocol)
        notes = tuple(dict.fromkeys([*experiment.notes, _NOTE]))
        named = replace(experiment, name=experiment.name + _SUFFIX, notes=notes)
        return cls(**vars(named))


def _check(scenario: Selection) -> None:
    topology = scenario.topology
    if type(topology) is not Mesh:
        raise SettingError("only a mesh can be emulated; use one, such as `lan`", "topology")
    if not all(link.is_plain for link in (topology.link, *topology.links)):
        message = "an emulated link has only delay, uniform jitter, loss and rate; remove the rest"
        raise SettingError(message, "topology")
    for index, outage in enumerate(scenario.outages):
        if not outage.node:
            raise SettingError("only a `node` can be down in an emulation", "outages", index)
    for key in ("use", "cpu", "energy"):
        if getattr(scenario, key):
            raise SettingError(f"it cannot be emulated; remove it, as with --set {key}=null", key)
    for index, protocol in enumerate(scenario.protocols):
        if (count := len(protocol.nodes(scenario.plan))) > MAX_NODES:
            problem = f"{protocol.label} has {count:,} nodes, and an emulation takes {MAX_NODES}"
            raise SettingError(f"{problem}; use fewer users or aggregators", "protocols", index)


class EmulatedStudy(SelectionStudy):
    engine = "emulated"

    def __init__(self, routes: Routes) -> None:
        super().__init__(compares_faults=False)
        self._routes, self._statuses = routes, list[Status]()

    def run(self, scenario: Selection, protocol: Protocol, run: int) -> Record:
        record = super().run(scenario, protocol, run)
        record.fields["cpu_s"] = sum(status.processor_s for status in self._statuses)
        record.fields["payload"] = sum(status.payload for status in self._statuses)
        return record

    def simulate(self, scenario: Selection, protocol: Protocol, run: int) -> Outcome:
        with Supervisor(scenario, protocol, run) as supervisor:
            supervisor.start(self._routes)
            outcome = supervisor.run()
        self._statuses = list(supervisor.latest.values())
        return outcome

    def seconds(self, scenario: Selection, protocol: Protocol) -> float:
        """So long that each run is stored as soon as it ends."""
        return 1.0


def run_emulation(experiment: Experiment, runner: Runner) -> Results:
    """One run at a time, since runs that share the cores would spoil each other's times."""

    @cache
    def job(point_index: int, label: str) -> Job[Record]:
        point = experiment.points[point_index]
        scenario = point.scenario.as_selection("emulate")
        protocol = scenario.protocol(label)
        return simulator(EmulatedStudy(routes_of(scenario, protocol)), point, protocol)

    scenarios = [point.scenario.as_selection("emulate") for point in experiment.points]
    seconds = sum(simulate(it, each, 0).duration_s for it in scenarios for each in it.protocols)
    total = format_seconds(float(f"{seconds * experiment.runs.most:.2g}"))
    runner.watcher.notify(f"the runs take real time: about {total} in all, or less with --runs")
    if os.getloadavg()[0] > (os.cpu_count() or 1):
        runner.watcher.notify("warning: this machine is busy, which lengthens the measured times")
    return run_experiment(experiment, runner, emulator=lambda cell: job(cell.point, cell.label))


def simulated(scenario: Selection, protocol: Protocol, run: int) -> tuple[Any, ...]:
    """The COMPARED columns of a simulated run."""
    sent: list[Transmission] = []
    outcome = simulate(scenario, protocol, run, Tap(sent.append))
    payload = sum(it.body.size for it in sent if not (it.acknowledgement or it.attempt))
    own = {"selected": "|".join(outcome.selected) or None, "payload": payload}
    return tuple(own[name] if name in own else getattr(outcome, name) for name in COMPARED)


def beside_simulation(experiment: Experiment, results: Results) -> Iterator[list[str]]:
    """Headings, and for each protocol and point what was measured, and simulated from its seeds."""
    yield ["protocol", "", "same choice", "messages", "retries", "payload", "bytes", "median time"]
    for cell in results.cells:
        scenario = experiment.points[cell.point].scenario.as_selection("emulate")
        expected = [
            simulated(scenario, scenario.protocol(cell.label), run) for run in range(cell.runs)
        ]
        measured = list(Sample.of(results.store, cell).read(*COMPARED))
        same = sum(ours[0] == theirs[0] for ours, theirs in zip(measured, expected, strict=True))
        where = as_settings(results.points[cell.point].written)
        for rows, start in [
            (measured, [cell.label, "measured", f"{same} of {cell.runs}"]),
            (expected, [where, "simulated", ""]),
        ]:
            _, *counts, seconds = zip(*rows, strict=True)
            means = [f"{round(fmean(column), 1):,.10g}" for column in counts]
            yield [*start, *means, format_seconds(median(seconds))]
