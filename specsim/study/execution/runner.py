"""What every study runs on, be it an experiment, an audit or a design."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from specsim.study.execution.queue import RunQueue, RunSource
from specsim.study.execution.workers import Workers
from specsim.study.storage.folder import Notify, as_folder
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

Claim = Callable[[Path, bool, bool, Notify], AbstractContextManager[Store]]
"""Given a folder, `force` and `fresh`, it locks the folder and opens its store, or refuses."""


class Watcher:
    """Hears how a study is getting on, and by default says nothing."""

    def notify(self, note: str) -> None: ...

    def expect(self, runs: int) -> None:
        """This many more runs are to be made."""

    def advance(self, runs: int) -> None:
        """This many more runs are stored."""

    def close(self) -> None:
        """No more runs will be made."""


class Runner(ExitStack):
    """The workers, folder, store and progress of one study, with the options of `specsim.run`.

    It stores each batch of runs as it comes, so an interrupted study goes on from there. The folder
    stays locked until the `with` block ends, so whatever is written in it agrees with the store.
    """

    store: Store

    def __init__(
        self,
        jobs: int | None = None,
        out: str | os.PathLike[str] | None = None,
        force: bool = False,
        scheduler: str | None = None,
        fresh: bool = False,
        watcher: Watcher | None = None,
    ) -> None:
        super().__init__()
        self.folder = None if out is None else as_folder(out)
        self.watcher = self.enter_context(closing(watcher or Watcher()))
        self.workers = self.enter_context(Workers(jobs, scheduler, self.watcher.notify))
        self._force, self._fresh = force, fresh
        self._queue = RunQueue()
        self._asked_for: dict[int, int] = {}
        self._made = 0

    def open(self, claim: Claim) -> Store:
        """Without a folder, the store is a temporary one."""
        if self.folder is None:
            self.store = Store()
        else:
            claimed = claim(self.folder, self._force, self._fresh, self.watcher.notify)
            self.store = self.enter_context(claimed)
        return self.store

    @property
    def runs(self) -> int:
        """How many were asked for, whether they were stored already or not."""
        return sum(self._asked_for.values())

    def ask_for(self, cells: Sequence[Cell]) -> dict[Cell, range]:
        """The runs that the store lacks of these cells, which the caller must then `make`."""
        lacking = {}
        for cell in cells:
            asked_for = self._asked_for.get(cell.series, 0)
            self._asked_for[cell.series] = max(asked_for, cell.runs)
            if runs := range(max(asked_for, self.store.count(cell.series)), cell.runs):
                lacking[cell] = runs
        self.watcher.expect(sum(map(len, lacking.values())))
        return lacking

    def make(self, lacking: Mapping[Cell, range], source: RunSource) -> None:
        for cell, runs in lacking.items():
            self._queue.add(cell, runs, source)
            self._made += len(runs)
        with closing(self.workers.compute(self._queue)) as batches:
            for computed in batches:
                with self.store.transaction():
                    for cell, runs, records in computed:
                        self.store.add(cell.series, runs, records)
                self._queue.learn_from(computed)
                self.watcher.advance(sum(len(runs) for _, runs, _ in computed))

    def finish(self) -> None:
        """End the progress, and say how many runs were stored already."""
        self.watcher.close()
        if reused := self.runs - self._made:
            self.watcher.notify(f"runs: {reused:,} already stored, {self._made:,} added")
