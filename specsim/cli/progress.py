"""A study in the terminal: a bar or now and then a line in a log, and advice if it stops."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import NoReturn

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from typer import Exit

from specsim.cli.console import err
from specsim.cli.options import StudyOptions
from specsim.core.text import print_note, printable
from specsim.study.execution.runner import Runner, Watcher

_SECONDS_BETWEEN_LINES = 30


def _terminate(*_: object) -> NoReturn:
    """SIGTERM, as from `kill` or a batch system, stops a study as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda *_: None)  # `timeout` sends it twice
    raise KeyboardInterrupt(signal.SIGTERM)


@contextmanager
def running(study: StudyOptions, folder: Path, open_ended: bool = False) -> Iterator[Runner]:
    """If Ctrl-C or a problem on the machine stops the study, say how to go on."""
    command = "the same command without --fresh" if study.fresh else "the same command"
    advice = f"the finished runs are kept, and {command} goes on from there"
    bar = ProgressBar(open_ended)
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        with Runner(study.jobs, folder, study.force, study.scheduler, study.fresh, bar) as runner:
            yield runner
    except KeyboardInterrupt as stop:
        print_note(f"interrupted; {advice}")
        raise Exit(143 if signal.SIGTERM in stop.args else 130) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"{error}; {advice}") from error
    finally:
        signal.signal(signal.SIGTERM, before)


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
        err.print(printable(note), soft_wrap=True)  # above the bar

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
