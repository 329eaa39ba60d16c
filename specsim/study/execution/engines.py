"""Which engine makes which runs. Outcomes are the same on both, so only time is at stake."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from math import inf
from time import thread_time
from typing import Any

from specsim import engine
from specsim.core.choices import Engine
from specsim.core.errors import InputError, listing, suggest
from specsim.core.settings import LabelledKind
from specsim.experiment import Experiment
from specsim.experiment.scenarios import Scenario, Selection
from specsim.protocols.base import Protocol
from specsim.simulation import Outcome
from specsim.study.execution.jobs import Job, simulator
from specsim.study.kinds import kind_of
from specsim.study.kinds.base import StudyKind
from specsim.study.kinds.selection import SelectionStudy
from specsim.study.storage.records import Cell, Record

# SimPy takes about as long for these as numba needs to compile the engine after an install.
_MESSAGES_THAT_PAY = 3_000_000
_PER_MESSAGE = 5e-7
_PER_ROUND = 2e-4


class CompiledStudy(SelectionStudy):
    def run(self, scenario: Selection, method: Protocol, run: int) -> Record:
        load_engine()
        started = thread_time()
        record = super().run(scenario, method, run)
        record.fields.setdefault("cpu_s", thread_time() - started)  # without the loading
        return record

    def simulate(self, scenario: Selection, protocol: Protocol, run: int) -> Outcome:
        return engine.simulate(scenario, protocol, run)

    def seconds(self, scenario: Selection, method: Protocol) -> float:
        rounds, messages = len(scenario.plan.rounds), self.messages(scenario, method)
        return rounds * _PER_ROUND + messages * _PER_MESSAGE


@cache
def load_engine() -> None:
    """Compile the engine, or read it from numba's cache, by making a tiny run that uses it all."""
    channels, outages = {"type": "bernoulli", "idle": [0, 1]}, [{"node": "client", "until": 1}]
    settings = {"budget": 4, "channels": channels, "topology": "mesh", "outages": outages}
    scenario = Selection.model_validate(settings)
    engine.simulate(scenario, scenario.protocols[-1], 0)


class Engines:
    """`asked` is `auto`, `simpy`, or `compiled` for all that the engine covers, however small."""

    def __init__(self, experiment: Experiment, asked: str = "auto") -> None:
        if asked not in (known := list(map(str, Engine))):
            raise InputError(f"there is no engine '{asked}'; {suggest(str(asked), known)}")
        self._experiment, self._asked = experiment, asked

    def kind(self, scenario: Scenario, method: LabelledKind, runs: int) -> StudyKind[Any, Any]:
        """What makes these runs, if the study has `runs` at each point."""
        if self._why_not(scenario, method, runs):
            return kind_of(self._experiment)
        return CompiledStudy()

    def job(self, cell: Cell) -> Job[Record]:
        point = self._experiment.points[cell.point]
        method = next(each for each in point.scenario.methods if each.label == cell.label)
        return simulator(self.kind(point.scenario, method, cell.runs), point, method)

    def describe(self) -> list[str]:
        """A line for each engine and reason. There is none for a study without messages."""
        labels: dict[str, dict[str, None]] = defaultdict(dict)
        for scenario, protocol in self._networked():
            reason = self._why_not(scenario, protocol, self._experiment.runs.most)
            labels[reason][protocol.label] = None
        lines = []
        for reason in sorted(labels):
            whose = f" for {listing(labels[reason])}" if len(labels) > 1 else ""
            lines.append(f"simpy{whose}, since {reason}" if reason else f"compiled{whose}")
        return lines

    def notes(self) -> list[str]:
        """Whoever asks for the compiled engine is told which runs it does not make."""
        if self._asked != "compiled":
            return []
        lines = self.describe() or ["not compiled, since this study sends no messages"]
        return [f"engine: {line}" for line in lines if not line.startswith("compiled")]

    def _why_not(self, scenario: Scenario, method: LabelledKind, runs: int) -> str:
        if reason := self._unsuitable(scenario, method):
            return reason
        if self._asked == "auto" and runs < self._runs_that_pay:
            return "the study is too small to gain from compiling"
        return ""

    def _unsuitable(self, scenario: Scenario, method: LabelledKind) -> str:
        if self._asked == "simpy":
            return "you asked for it"
        if not (isinstance(scenario, Selection) and isinstance(method, Protocol)):
            return "policies send no messages"
        if obstacle := engine.obstacle(scenario, method):
            return f"the compiled engine does not cover {obstacle}"
        if self._asked == "auto" and "running-time" in self._experiment.figures:
            return "the figure `running-time` compares the protocols' processor times"
        return ""

    @cached_property
    def _runs_that_pay(self) -> float:
        messages = 0
        for scenario, protocol in self._networked():
            if not self._unsuitable(scenario, protocol):
                messages += protocol.messages(scenario.plan)
            if messages >= _MESSAGES_THAT_PAY:
                break
        return _MESSAGES_THAT_PAY / messages if messages else inf

    def _networked(self) -> Iterator[tuple[Selection, Protocol]]:
        for point in self._experiment.points:
            if isinstance(scenario := point.scenario, Selection):
                yield from ((scenario, each) for each in scenario.protocols if each.networked)


class SearchEngines:
    """A search does not know its length ahead, so it compiles once that would have paid."""

    def __init__(self) -> None:
        self._messages = 0

    def expect(self, scenario: Selection, protocol: Protocol, runs: int) -> None:
        if runs > 0 and not engine.obstacle(scenario, protocol):
            self._messages += runs * protocol.messages(scenario.plan)

    def kind(self, scenario: Selection, protocol: Protocol) -> SelectionStudy:
        pays = self._messages >= _MESSAGES_THAT_PAY and not engine.obstacle(scenario, protocol)
        return (CompiledStudy if pays else SelectionStudy)(compares_faults=False)
