"""Runs of candidates, made by a runner and counted."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from specsim.designer.candidates import Candidate
from specsim.study.analysis.statistics import Estimate, mean_interval, wilson
from specsim.study.execution.engines import Engines
from specsim.study.execution.jobs import Job
from specsim.study.execution.runner import Runner
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell, Record

COST_COLUMNS = {"bytes": "bytes", "duration": "duration_s", "energy": "energy_j", "nodes": "nodes"}


class Tally(NamedTuple):
    """What came of a candidate's first runs. Each is a success, or else wrong, late or failed."""

    runs: int
    successes: int
    wrong: int
    """It chose wrongly, whether in time or not."""
    late: int
    """It decided after the deadline, whether correctly or not."""
    failed: int
    costs: dict[str, Estimate]
    """Means by column, as in a study's summary: the duration is that of the finished runs."""

    @property
    def success(self) -> Estimate:
        return wilson(self.successes, self.runs)

    @property
    def accuracy(self) -> float:
        return 1 - self.wrong / self.runs


class Trials:
    """A tally counts only the runs that were asked for, so a resumed search goes the same way."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.store = runner, runner.store
        self._candidates: dict[int, Candidate] = {}
        self._series: dict[str, int] = {}
        self._tallies: dict[tuple[str, float | None, int], Tally] = {}
        self._engines = Engines()

    def make(self, candidates: Iterable[Candidate], runs: int) -> None:
        lacking = self.runner.ask_for([self.cell(candidate, runs) for candidate in candidates])
        for cell, new in lacking.items():
            candidate = self._candidates[cell.series]
            self._engines.expect(candidate.scenario, candidate.protocol, len(new))
        self.runner.make(lacking, self._job)

    def sample(self, candidate: Candidate, runs: int) -> Sample:
        self.make([candidate], runs)
        return Sample.of(self.store, self.cell(candidate, runs))

    def tally(self, candidate: Candidate, runs: int) -> Tally:
        if (key := (candidate.key, candidate.scenario.deadline, runs)) not in self._tallies:
            self._tallies[key] = self._count(candidate, runs)
        return self._tallies[key]

    def _count(self, candidate: Candidate, runs: int) -> Tally:
        sample = self.sample(candidate, runs)
        finished, deadline = sample.finished(), candidate.scenario.deadline or inf
        decided, correct = finished.count(), sample.correct()
        of_all = ["bytes", "nodes", "energy_j"] if candidate.scenario.energy else ["bytes", "nodes"]
        moments = [*sample.moments(*of_all), *finished.moments("duration_s")]
        columns = zip([*of_all, "duration_s"], moments, strict=True)
        return Tally(
            runs,
            successes=correct.within(deadline).count(),
            wrong=decided - correct.count(),
            late=decided - finished.within(deadline).count(),
            failed=runs - decided,
            costs={column: mean_interval(*each) for column, each in columns},
        )

    def cell(self, candidate: Candidate, runs: int) -> Cell:
        if (series := self._series.get(candidate.key)) is None:
            with self.store.transaction():
                series = self.store.series(candidate.key)
            self._series[candidate.key], self._candidates[series] = series, candidate
        return Cell(0, candidate.protocol.type, series, runs, baseline=False)

    def _job(self, cell: Cell) -> Job[Record]:
        candidate = self._candidates[cell.series]
        return self._engines.job(candidate.point, candidate.protocol, self.runner.watcher.notify)
