"""Which engine makes which runs. Outcomes are the same on both, so only time is at stake."""

from collections import defaultdict
from functools import cache
from typing import Self

from specsim import engine
from specsim.core.choices import Engine
from specsim.core.compiled import try_without_compiling
from specsim.core.errors import InputError, listing, suggest
from specsim.core.settings import LabelledKind
from specsim.experiment import Experiment, Point
from specsim.experiment.scenarios import Scenario, Selection
from specsim.protocols.base import Protocol
from specsim.simulation import Outcome
from specsim.study.execution.jobs import Job, simulator
from specsim.study.kinds import LearningStudy, SelectionStudy, StudyKind, messages, repeats
from specsim.study.storage.folder import Notify
from specsim.study.storage.records import Record

# Rough processor seconds, on the scale of `SelectionStudy.seconds`.
_TO_COMPILE = 16.0
_TO_LOAD = 1.2
_PER_RUN = 8e-4
_PER_MESSAGE = 4e-7
_PER_ROUND = 6e-5


class CompiledStudy(SelectionStudy):
    engine = "compiled"

    def run(self, scenario: Selection, protocol: Protocol, run: int) -> Record:
        load_engine()  # it is no part of the run's time
        return super().run(scenario, protocol, run)

    def simulate(self, scenario: Selection, protocol: Protocol, run: int) -> Outcome:
        return engine.simulate(scenario, protocol, run)

    def seconds(self, scenario: Selection, protocol: Protocol) -> float:
        rounds = len(scenario.plan.rounds)
        return _PER_RUN + rounds * _PER_ROUND + messages(scenario, protocol) * _PER_MESSAGE


@cache
def load_engine() -> None:
    """Compile the engine, or read it from numba's cache, by making a tiny run that uses it all."""
    channels, outages = {"type": "bernoulli", "idle": [0, 1]}, [{"node": "client", "until": 1}]
    settings = {"budget": 4, "channels": channels, "topology": "mesh", "outages": outages}
    scenario = Selection.model_validate(settings)
    engine.simulate(scenario, scenario.protocols[-1], 0)


def _is_loaded() -> bool:
    return bool(load_engine.cache_info().currsize)


def _load_if_compiled() -> bool:
    return try_without_compiling(load_engine)


def seconds_to_start() -> float:
    """What a new process would take to have the engine ready."""
    return _TO_LOAD if _is_loaded() or _load_if_compiled() else _TO_COMPILE


def prepare_engine(notify: Notify) -> None:
    """Compile here if need be, so that the workers need not all do so."""
    if not (_is_loaded() or _load_if_compiled()):
        notify("waiting for the engine to be compiled, once after an install: 10 to 20 s")
        load_engine()


def _saving(scenario: Selection, protocol: Protocol) -> float:
    """How much less a run takes on the engine."""
    slow, quick = SelectionStudy(), CompiledStudy()
    return slow.seconds(scenario, protocol) - quick.seconds(scenario, protocol)


def _traces(experiment: Experiment) -> bool:
    """The figures will show a study's only run, so it is traced at once, and never replayed.

    That adds to its `cpu_s`, which `running-time` can draw, also later, wherever there is a `cpu`.
    """
    scenario = experiment.points[0].scenario
    is_lone = experiment.runs.most * len(experiment.points) == 1
    return is_lone and isinstance(scenario, Selection) and not scenario.cpu


class Engines:
    """`asked` is `auto`, `simpy`, or `compiled` for all that the engine covers, however small.

    `auto` takes the engine once the runs that were expected so far save more than its start costs.
    So it also serves a study that does not know its length ahead.
    """

    def __init__(
        self, asked: str = "auto", experiment: Experiment | None = None, *, stored: bool = True
    ) -> None:
        """Without an experiment it makes the trials of a design, which are never repeated."""
        if asked not in (known := list(map(str, Engine))):
            raise InputError(f"there is no engine '{asked}'; {suggest(str(asked), known)}")
        self._asked, self._compares_faults = asked, experiment is not None
        self._is_timed = bool(experiment and "running-time" in experiment.figures)
        self._traces = bool(stored and asked == "auto" and experiment and _traces(experiment))
        self._saved = 0.0
        self._is_on_disk = cache(_load_if_compiled)

    @classmethod
    def for_all_of(cls, experiment: Experiment, asked: str = "auto") -> Self:
        engines = cls(asked, experiment)
        for point in experiment.points:
            for method in point.scenario.methods:
                engines.expect(point.scenario, method, experiment.runs.most)
        return engines

    def expect(self, scenario: Scenario, method: LabelledKind, runs: int) -> None:
        """So many more runs are to be made."""
        if not (isinstance(scenario, Selection) and isinstance(method, Protocol)):
            return
        if method.networked and self._saved < _TO_COMPILE and not engine.obstacle(scenario, method):
            runs += repeats(scenario, runs) if self._compares_faults else 0
            self._saved += runs * max(0, _saving(scenario, method))

    def kind(self, scenario: Scenario, method: LabelledKind) -> StudyKind:
        if not (isinstance(scenario, Selection) and isinstance(method, Protocol)):
            return LearningStudy()
        study = SelectionStudy if self._why_not(scenario, method) else CompiledStudy
        return study(self._compares_faults, self._traces)

    def job(self, point: Point, method: LabelledKind, notify: Notify) -> Job[Record]:
        if isinstance(kind := self.kind(point.scenario, method), CompiledStudy):
            prepare_engine(notify)
        return simulator(kind, point, method)

    def describe(self, experiment: Experiment) -> list[str]:
        """A line for each engine and reason. There is none for a study without messages."""
        labels: dict[str, dict[str, None]] = defaultdict(dict)
        for point in experiment.points:
            if isinstance(scenario := point.scenario, Selection):
                for protocol in (each for each in scenario.protocols if each.networked):
                    labels[self._why_not(scenario, protocol)][protocol.label] = None
        lines = []
        for reason in sorted(labels):
            whose = f" for {listing(labels[reason])}" if len(labels) > 1 else ""
            lines.append(f"simpy{whose}, since {reason}" if reason else f"compiled{whose}")
        return lines

    def notes(self, experiment: Experiment) -> list[str]:
        """Whoever asks for the compiled engine is told which runs it does not make."""
        if self._asked != "compiled":
            return []
        lines = self.describe(experiment) or ["not compiled, since this study sends no messages"]
        return [f"engine: {line}" for line in lines if not line.startswith("compiled")]

    def _why_not(self, scenario: Selection, protocol: Protocol) -> str:
        if self._asked == "simpy":
            return "you asked for it"
        if not protocol.networked:
            return "it sends no messages"
        if obstacle := engine.obstacle(scenario, protocol):
            return f"the compiled engine does not cover {obstacle}"
        if self._asked == "compiled":
            return ""
        if self._is_timed:
            return "the figure `running-time` compares the protocols' processor times"
        if self._traces:
            return "its only run is traced for the figures"
        if _saving(scenario, protocol) <= 0:
            return "its runs are too short to gain from the compiled engine"
        if self._saved >= _TO_COMPILE or _is_loaded():
            return ""
        if self._saved < _TO_LOAD:
            return "the study is too small to gain from the compiled engine"
        return "" if self._is_on_disk() else "compiling the engine would take longer than it saves"
