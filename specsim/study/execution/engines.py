"""Which engine makes which runs. Outcomes are the same on both, so only time is at stake."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from time import thread_time
from typing import Any

from specsim import engine
from specsim.core.choices import Engine
from specsim.core.compiled import try_without_compiling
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
from specsim.study.storage.folder import Notify
from specsim.study.storage.records import Cell, Record

# Rough processor seconds, on the scale of `SelectionStudy.seconds`.
_TO_COMPILE = 16.0
_TO_LOAD = 1.2
_PER_RUN = 8e-4
_PER_MESSAGE = 4e-7
_PER_ROUND = 6e-5


class CompiledStudy(SelectionStudy):
    engine = "compiled"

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
        return _PER_RUN + rounds * _PER_ROUND + messages * _PER_MESSAGE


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


def prepare_engine(notify: Notify) -> None:
    """Compile here if need be, so that the workers need not all do so."""
    if not (_is_loaded() or _load_if_compiled()):
        notify("waiting for the engine to be compiled, once after an install: 10 to 20 s")
        load_engine()


def _saving(scenario: Selection, protocol: Protocol) -> float:
    """How much less a run takes on the engine."""
    slow, quick = SelectionStudy(), CompiledStudy()
    return slow.seconds(scenario, protocol) - quick.seconds(scenario, protocol)


class Payoff:
    """Whether the runs that were expected so far save more on the engine than its start costs.

    A study that does not know its length ahead thus starts the engine once that would have paid.
    """

    def __init__(self, with_repeats: bool = True) -> None:
        self._with_repeats = with_repeats
        self._saved = 0.0
        self._on_disk: bool | None = None

    def expect(self, scenario: Selection, protocol: Protocol, runs: int) -> None:
        if runs > 0 and self._saved < _TO_COMPILE and not engine.obstacle(scenario, protocol):
            runs += SelectionStudy().repeats(scenario, runs) if self._with_repeats else 0
            self._saved += runs * max(0, _saving(scenario, protocol))

    def why_not(self, scenario: Selection, protocol: Protocol) -> str:
        if _saving(scenario, protocol) <= 0:
            return "its runs are too short to gain from the compiled engine"
        if self._saved >= _TO_COMPILE or _is_loaded():
            return ""
        if self._saved < _TO_LOAD:
            return "the study is too small to gain from the compiled engine"
        if self._on_disk is None:
            self._on_disk = _load_if_compiled()
        return "" if self._on_disk else "compiling the engine would take longer than it saves"


class Engines:
    """`asked` is `auto`, `simpy`, or `compiled` for all that the engine covers, however small.

    The choice is for the whole experiment, until `expect` says which runs are to be made.
    """

    def __init__(self, experiment: Experiment, asked: str = "auto") -> None:
        if asked not in (known := list(map(str, Engine))):
            raise InputError(f"there is no engine '{asked}'; {suggest(str(asked), known)}")
        self._experiment, self._asked = experiment, asked
        self._payoff: Payoff | None = None

    def expect(self, lacking: Sequence[tuple[Cell, range]], notify: Notify) -> None:
        """These runs are to be made next, so have the engine ready if they are to use it."""
        self._payoff = self._payoff or Payoff()
        wanted = [(*self._method_of(cell), len(runs)) for cell, runs in lacking]
        for scenario, method, runs in wanted:
            if isinstance(scenario, Selection) and isinstance(method, Protocol):
                self._payoff.expect(scenario, method, runs)
        if any(not self._why_not(scenario, method) for scenario, method, _ in wanted):
            prepare_engine(notify)

    def kind(self, scenario: Scenario, method: LabelledKind) -> StudyKind[Any, Any]:
        return kind_of(self._experiment) if self._why_not(scenario, method) else CompiledStudy()

    def job(self, cell: Cell) -> Job[Record]:
        scenario, method = self._method_of(cell)
        return simulator(self.kind(scenario, method), self._experiment.points[cell.point], method)

    def describe(self) -> list[str]:
        """A line for each engine and reason. There is none for a study without messages."""
        labels: dict[str, dict[str, None]] = defaultdict(dict)
        for scenario, protocol in self._networked():
            reason = self._why_not(scenario, protocol)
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

    def _method_of(self, cell: Cell) -> tuple[Scenario, LabelledKind]:
        scenario = self._experiment.points[cell.point].scenario
        return scenario, next(each for each in scenario.methods if each.label == cell.label)

    def _why_not(self, scenario: Scenario, method: LabelledKind) -> str:
        if self._asked == "simpy":
            return "you asked for it"
        if not (isinstance(scenario, Selection) and isinstance(method, Protocol)):
            return "policies send no messages"
        if obstacle := engine.obstacle(scenario, method):
            return f"the compiled engine does not cover {obstacle}"
        if self._asked == "compiled":
            return ""
        if "running-time" in self._experiment.figures:
            return "the figure `running-time` compares the protocols' processor times"
        if self._payoff is None:
            self._payoff = Payoff()
            for each in self._networked():
                self._payoff.expect(*each, self._experiment.runs.most)
        return self._payoff.why_not(scenario, method)

    def _networked(self) -> Iterator[tuple[Selection, Protocol]]:
        for point in self._experiment.points:
            if isinstance(scenario := point.scenario, Selection):
                yield from ((scenario, each) for each in scenario.protocols if each.networked)


def search_kind(
    payoff: Payoff, scenario: Selection, protocol: Protocol, notify: Notify
) -> SelectionStudy:
    """What makes the trials of a design."""
    if engine.obstacle(scenario, protocol) or payoff.why_not(scenario, protocol):
        return SelectionStudy(compares_faults=False)
    prepare_engine(notify)
    return CompiledStudy(compares_faults=False)
