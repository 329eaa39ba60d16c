"""A study's progress: a bar in a terminal, and now and then a line in a log."""

from time import monotonic

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from specsim.cli.console import err, print_note
from specsim.study.execution.runner import Watcher

_SECONDS_BETWEEN_LINES = 30


class ProgressBar(Watcher):
    """One that is `open_ended` counts the runs of a search, which cannot know its total."""

    def __init__(self, open_ended: bool = False) -> None:
        columns: list[ProgressColumn | str] = (
            [BarColumn(), "{task.completed:,} runs so far", TimeElapsedColumn()]
            if open_ended
            else [BarColumn(), MofNCompleteColumn(), "runs", TimeRemainingColumn()]
        )
        self._bar = Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
        self._bar.add_task("", total=None if open_ended else 0)
        [self._task] = self._bar.tasks
        self._last_line = monotonic()

    def notify(self, note: str) -> None:
        print_note(note)

    def expect(self, runs: int) -> None:
        if self._task.total is not None:
            self._bar.update(self._task.id, total=self._task.total + runs)
        self._bar.start()

    def advance(self, runs: int) -> None:
        self._bar.advance(self._task.id, runs)
        if not err.is_terminal and monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = monotonic()
            done, total = self._task.completed, self._task.total
            print_note(f"{done:,} runs so far" if total is None else f"{done:,} of {total:,} runs")

    def close(self) -> None:
        if err.is_terminal:
            self._bar.stop()
