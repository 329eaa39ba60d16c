"""Times every feature, and prints the table of docs/background/performance.md.

    python -m benchmarks.breadth [--seed N] [WORD ...]

Figures are processor times in yardsticks, the time of one bare SimPy timeout, which is taken before
and after each trial. Words choose the rows whose names hold them. Each seed draws other pairs of
features. The exit status is 1 if a case fails, or takes more than is asked. Linux and macOS.
"""

import gc
import json
import os
import subprocess
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, NamedTuple

import numpy as np
import simpy

import specsim
from benchmarks import recording
from benchmarks.features import (
    NEW_PROCESS,
    OTHERS,
    PAPER,
    SMALL,
    WITH_GOALS,
    Feature,
    protocol,
    untuned,
)
from specsim.engine import obstacle
from specsim.study.execution.engines import prepare_engine

TRIALS = 3
LONG_SECONDS = 0.3
DRAWN = 3

HEADINGS = (
    "Case | Small: Python | `select_channel` | command | Large: channels | Python | "
    "`select_channel` | command | Asked | Goal"
)


class FailedError(Exception):
    """The work failed, so its time would mislead."""


class Ways(NamedTuple):
    """Yardsticks, by the way in which the work was asked for."""

    python: float | None = None
    embedded: float | None = None
    command: float | None = None


class Row(NamedTuple):
    small: Ways = Ways()
    channels: int | None = None
    large: Ways = Ways()
    asked: int | None = None
    goal: int | None = None
    compiled: bool = False
    """Whether the figure in Python rests on the compiled engine, which no host's model can use."""

    def too_slow(self) -> bool:
        python, embedded, command = self.large
        held = python or command, None if self.compiled else embedded
        return any(self.asked and took and took > self.asked for took in held)


def yardstick(timeouts: int = 10_000) -> float:
    env = simpy.Environment()

    def loop():
        for _ in range(timeouts):
            yield env.timeout(1)

    env.process(loop())
    start = process_time()
    env.run()
    return (process_time() - start) / timeouts


def with_children() -> float:
    times = os.times()
    return process_time() + times.children_user + times.children_system


def seconds(work: Callable[[], object], clock: Callable[[], float] = with_children) -> float:
    start = clock()
    work()
    return clock() - start


def in_yardsticks(trial: Callable[[], float]) -> float:
    before, took = yardstick(), trial()
    return took / ((before + yardstick()) / 2)


def once(work: Callable[[], object]) -> float:
    return in_yardsticks(partial(seconds, work))


def per_run(prepare: Callable[[int], Callable[[], object]], trial_seconds: float) -> float:
    """`prepare(runs)` gives the work. A long run is timed once, and short ones several times."""
    runs, first = 1, once(prepare(1))
    if (took := first * yardstick()) > LONG_SECONDS:
        return first
    while took < trial_seconds / 2:
        runs = int(runs * trial_seconds / took) + 1
        took = seconds(prepare(runs))
    return median(once(prepare(runs)) for _ in range(TRIALS)) / runs


def command(
    *words: str, settings: Any = None, clock: Callable[[], float] = with_children, **variables: str
) -> float:
    with TemporaryDirectory() as folder:
        if settings:
            Path(folder, "case.yaml").write_text(json.dumps(settings))
            words = (*words, "case.yaml", "--no-report")
            if not {"--jobs", "emulate"} & set(words):  # the time of workers is not always counted
                words += "--jobs", "1"
        start = partial(subprocess.run, cwd=folder, env=os.environ | variables, text=True)

        def work() -> None:
            done = start([sys.executable, "-m", "specsim", *words], capture_output=True)
            if done.returncode:
                raise FailedError(done.stderr)

        return in_yardsticks(partial(seconds, work, clock))


def study(settings: dict[str, Any], runs: int) -> Callable[[], None]:
    experiment = specsim.load(settings | {"runs": runs})

    def work() -> None:
        store = specsim.run(experiment, jobs=1).store
        if failed := store.execute("SELECT reason FROM runs WHERE status = 'failed'"):
            raise FailedError(failed[0][0])

    return work


def embedded(settings: dict[str, Any], runs: int) -> Callable[[], None]:
    experiment = specsim.load(settings)

    def work() -> None:
        for run in range(runs):
            env = simpy.Environment()
            env.run(specsim.select_channel(env, experiment, run=run))

    return work


def every_way(settings: dict[str, Any]) -> Ways:
    one_selection = not settings.keys() & {"use", "policies"}
    return Ways(
        per_run(partial(study, settings), 0.1),  # long enough to hide the start of a study
        per_run(partial(embedded, settings), 0.03) if one_selection else None,
        command("run", "--runs", "1", settings=settings),
    )


def on_the_engine(settings: dict[str, Any]) -> bool:
    scenario = specsim.load(settings).points[0].scenario
    return obstacle(scenario, scenario.protocols[0]) is None


def feature_row(feature: Feature) -> Row:
    small, large = feature.settings(*SMALL), feature.settings(*feature.large)
    study(small, 1)()  # it pays for the imports
    figures = every_way(small), feature.large[0], every_way(large), feature.asked, feature.goal
    return Row(*figures, compiled=bool(feature.asked) and on_the_engine(large))


def first_study(runs: int) -> float:
    return once(study(NEW_PROCESS.settings(*PAPER), runs)) / runs


def new_process_row() -> Row:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        python = process.submit(first_study, 20).result()
    whole = command("run", "--runs", "20", settings=NEW_PROCESS.settings(*PAPER))
    return Row(Ways(), PAPER[0], Ways(python, None, whole), NEW_PROCESS.asked, NEW_PROCESS.goal)


def command_row(feature: Feature, small: tuple[int, int]) -> Row:
    """For what only a command does. The feature has the command's name."""
    cases = (feature.settings(*size) for size in (small, feature.large))
    quick, slow = (Ways(command=command(feature.name, settings=each)) for each in cases)
    return Row(quick, feature.large[0], slow, feature.asked)


def design_row() -> Row:
    def both_ways(channels: int) -> Ways:
        question = {"success": "90%", "private_against": {"aggregators": 1}, "minimize": "bytes"}
        model = {"type": "bernoulli", "idle": [0.8] + [0.4] * (channels - 1)}
        settings = {"budget": 100 * channels, "channels": model, "design": question}
        python = once(partial(specsim.design, settings, jobs=1))
        return Ways(python, None, command("design", settings=settings))

    return Row(both_ways(2), 8, both_ways(8))


def write_table(path: Path, megabytes: float) -> None:
    idle = np.random.default_rng(0).random((int(megabytes * 1e6 / 80), 40)) < 0.7
    heading = ",".join(f"ch{number}" for number in range(40))
    np.savetxt(path, idle, "%d", ",", header=heading, comments="")


def write_log(path: Path, megabytes: float) -> None:
    levels = np.random.default_rng(0).choice([-100, -60], int(megabytes * 1e6 / 720) * 40)
    times, channels = np.divmod(np.arange(len(levels)), 40)
    rows = np.column_stack([times, 868_000_000 + 200_000 * channels, levels])
    np.savetxt(path, rows, "%d", ",", header="time_s,frequency_hz,power_dbm", comments="")


def reader_row(write: Callable[[Path, float], None], **keys: str) -> Row:
    """Synthetic files of 0.1 and 10 MB."""
    options = ["--values", keys["values"]] if "values" in keys else []

    def both_ways(megabytes: float) -> Ways:
        with TemporaryDirectory() as folder:
            write(file := Path(folder, "synthetic.csv"), megabytes)
            settings = {"budget": 20_000, "channels": keys | {"file": str(file)}}
            python = once(lambda: specsim.load(settings).points[0].scenario.spectrum)
            return Ways(python, None, command("inspect", str(file), *options))

    both_ways(0.1)  # it pays for the imports
    return Row(both_ways(0.1), None, both_ways(10))


def compiling_row() -> Row:
    with TemporaryDirectory() as empty:
        words, settings = ("run", "--runs", "1", "--engine", "compiled"), OTHERS[0].settings(*SMALL)
        return Row(Ways(command=command(*words, settings=settings, NUMBA_CACHE_DIR=empty)))


def workers_row(jobs: int) -> Row:
    settings = Feature("", protocol("ring") | {"runs": 500}).settings(40, 20_000)
    took = command("run", "--jobs", str(jobs), settings=settings, clock=perf_counter)
    return Row(Ways(), 40, Ways(command=took))


def plain_command_row(*words: str) -> Row:
    return Row(Ways(command=command(*words)))


def cases(seed: int) -> Iterator[tuple[str, Callable[[], Row]]]:
    yield from ((each.name, partial(feature_row, each)) for each in WITH_GOALS)
    yield NEW_PROCESS.name, new_process_row
    yield from ((each.name, partial(feature_row, each)) for each in OTHERS + untuned(seed, DRAWN))
    yield (
        "Reading rtl_power",
        partial(reader_row, partial(recording.write, bins=128), type="recording", width="500kHz"),
    )
    yield "Reading a log", partial(reader_row, write_log, type="recording")
    yield "Reading a table", partial(reader_row, write_table, type="table", values="idle")
    audit = Feature("audit", {"runs": 2}, (30, 20_000), asked=3_940_000)  # a quarter of 0.2's time
    yield "`audit`, 2 runs", partial(command_row, audit, SMALL)
    yield "`design`", design_row
    few = protocol("threshold", aggregators=3, threshold=2) | {"runs": 1}
    yield "`emulate`", partial(command_row, Feature("emulate", few, (6, 120)), (2, 40))
    for words in ("--help", "check quickstart", "run quickstart"):
        yield f"`{words}`", partial(plain_command_row, *words.split())
    yield "Compiling the engine", compiling_row
    for jobs in (1, 2):
        yield f"Wall time of 500 runs of `ring`, `--jobs {jobs}`", partial(workers_row, jobs)


def shown(figure: float | None) -> str:
    """Three digits, since the rest is scatter."""
    if figure is None:
        return ""
    rounded = float(f"{figure:.3g}")
    return f"{rounded / 1e6:g}M" if rounded >= 1e6 else f"{rounded:,.0f}"


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", specsim.ExperimentWarning)
    prepare_engine(partial(print, file=sys.stderr))
    gc.freeze()  # or a trial now and then pays for a walk through all of numba
    print(f"| {HEADINGS} |\n|---|{'--:|' * HEADINGS.count('|')}")
    missed = []
    for name, measure in cases(arguments.seed):
        if not any(word in name for word in arguments.words or [""]):
            continue
        try:
            row = measure()
        except FailedError as error:
            missed.append(f"{name} failed: {error}")
            continue
        figures = map(shown, [*row.small, row.channels, *row.large, row.asked, row.goal])
        print(f"| {name} | {' | '.join(figures)} |", flush=True)
        if row.too_slow():
            missed.append(f"{name} takes more than is asked")
    print(f"\nOne yardstick took {median(yardstick() for _ in range(9)) * 1e6:.2f} µs.")
    print(*missed, f"{with_children():.0f} s of processor time", sep="\n", file=sys.stderr)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
