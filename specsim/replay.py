"""Finds one run of a results folder or an experiment, and replays it into files."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from specsim import report
from specsim.core import units
from specsim.core.bundled import bundled
from specsim.core.choices import FIGURE_SUFFIXES
from specsim.core.errors import InputError, listing, suggest
from specsim.core.libraries import software
from specsim.core.yamlfile import parse_yaml
from specsim.experiment import Experiment, Point, load
from specsim.experiment.config.tree import from_python, spelt
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.simulation import Outcome
from specsim.simulation.tracing.message_log import write_message_log
from specsim.simulation.tracing.recorder import record_trace
from specsim.simulation.tracing.trace import Trace
from specsim.study import read
from specsim.study.storage.folder import OWN_FILES, other_software
from specsim.study.storage.manifest import changed_plugins
from specsim.study.storage.store import STORE_NAME

_DIMENSIONS = [each for each in vars(units).values() if isinstance(each, units.Dimension)]


@dataclass(frozen=True)
class Replay:
    scenario: Selection
    protocol: Protocol
    run: int
    inputs: Sequence[str]

    @classmethod
    def find(
        cls, source: str, settings: Sequence[str], at: Sequence[str], label: str | None, run: int
    ) -> Self:
        """`at` gives swept keys their values, each as KEY=VALUE."""
        stored = _holds_results(source)
        experiment = _stored(Path(source), settings) if stored else load(source, settings)
        point = _point(experiment, at)
        scenario = point.scenario.as_selection("trace")
        labels = [protocol.label for protocol in scenario.protocols]
        if label is None and len(labels) > 1:
            raise InputError(f"say which --protocol; choose from {listing(labels)}")
        return cls(scenario, scenario.protocol(label or labels[0]), run, list(experiment.checksums))

    def write(
        self,
        log: Path | None,
        figures: Mapping[str, Path],
        round_number: int | None,
        style: str = "wide",
    ) -> list[str]:
        """With no file named, the log goes to standard output. The notes say how the run ended."""
        self._check(log, figures, round_number)
        ended: Outcome | Trace
        if figures:
            ended = self._draw(figures, round_number, style)
        if log or not figures:
            opened = log.open("w", encoding="utf-8", newline="") if log else nullcontext(sys.stdout)
            with opened as file:
                ended = write_message_log(self.scenario, self.protocol, self.run, file)
        late = self.scenario.notes_on_run(ended.duration_s) if ended.selected else []
        result = f"chose {listing(ended.selected)}" if ended.selected else "failed"
        time = units.format_seconds(ended.duration_s)
        why = f" ({ended.reason})" if ended.reason else ""
        return [*late, f"Run {self.run} of {self.protocol.label} {result} after {time}{why}."]

    def _check(
        self, log: Path | None, figures: Mapping[str, Path], round_number: int | None
    ) -> None:
        if round_number and "sequence" not in figures:
            raise InputError("--round chooses the round of the chart; add --sequence FILE")
        for name, path in figures.items():
            if path.suffix.lower() not in FIGURE_SUFFIXES:
                endings = " or ".join(FIGURE_SUFFIXES)
                raise InputError(f"--{name} {path}: end its name with {endings}")
        if log and log.suffix.lower() in (".yaml", ".yml", ".sqlite", ".html"):
            raise InputError(f"--log {log}: the log is CSV; end its name with .csv")
        taken = {Path(each).resolve() for each in self.inputs}
        for path in filter(None, [log, *figures.values()]):
            if path.is_dir() or not path.parent.is_dir():
                raise InputError(f"{path} cannot be written; name a file in a folder that exists")
            if path.name in OWN_FILES and (path.parent / STORE_NAME).exists():
                raise InputError(f"{path} is part of stored results; choose another name")
            if path.resolve() in taken:
                raise InputError(f"{path} is an input file or another output; choose another name")
            taken.add(path.resolve())

    def _draw(self, figures: Mapping[str, Path], round_number: int | None, style: str) -> Trace:
        index = None if round_number is None else round_number - 1
        trace = record_trace(self.scenario, self.protocol, self.run, index)
        if round_number and round_number > trace.rounds:
            raise InputError(f"--round {round_number}: this run has rounds 1 to {trace.rounds}")
        draw = {
            "plot": report.time_series,
            "sequence": report.sequence_chart,
            "map": report.topology_map,
            "space": report.space_map,
        }
        for path, figure in [
            (path, draw[name](trace, style=style)) for name, path in figures.items()
        ]:
            figure.savefig(path)
        return trace


def _holds_results(source: str) -> bool:
    """A folder that merely bears a bundled experiment's name does not hide it."""
    is_folder = os.path.isdir(source)  # noqa: PTH112 (Path's raises on a long name)
    return is_folder and (Path(source, STORE_NAME).exists() or source not in bundled("experiments"))


def _stored(folder: Path, changes: Sequence[str]) -> Experiment:
    """The changes may say where its input files have moved."""
    results = read(folder)
    if results.store.fact("emulated"):
        raise InputError(
            f"the runs of {folder} were emulated, so they cannot be replayed; trace "
            f"{folder / 'experiment.yaml'} to see a simulated one"
        )
    _refuse_other_software(folder, software())  # before loading, as its settings may be outdated
    try:
        settings = parse_yaml(results.experiment_yaml, str(folder)).data
        experiment = load(from_python(settings, folder=folder).plain(), changes)
    except InputError as error:
        raise InputError(f"the runs of {folder} cannot be replayed: {error}") from error
    _refuse_other_software(folder, experiment.software)
    then = results.checksums
    changed = [
        path
        for path, checksum in experiment.checksums.items()
        # A bundled file moves with the install.
        if checksum != then.get(path, checksum) or checksum not in then.values()
    ]
    changed += (f"the code of {title}" for title in changed_plugins(results.store, experiment))
    if changed:
        raise InputError(
            f"{changed[0]} has changed since {folder} was made, so its runs cannot be replayed; "
            "restore it, or run the experiment again"
        )
    return experiment


def _refuse_other_software(folder: Path, versions: Mapping[str, str]) -> None:
    if problem := other_software(folder, versions):
        raise InputError(
            f"{problem}, so its runs cannot be replayed; install that version, or trace "
            f"{folder / 'experiment.yaml'} to see what this one gives"
        )


def _point(experiment: Experiment, at: Sequence[str]) -> Point:
    points = [(index, point.values) for index, point in enumerate(experiment.points)]
    for pair in at:
        key, _, written = (part.strip() for part in pair.partition("="))
        if key not in experiment.axes:
            advice = suggest(key, experiment.axes) if experiment.axes else "use --set to change it"
            raise InputError(f"--at {pair}: '{key}' is not swept; {advice}")
        choices = dict.fromkeys(str(values[key]) for _, values in points)
        points = [(index, values) for index, values in points if _denotes(written, values[key])]
        if not points:
            raise InputError(f"--at {pair}: no such sweep point; choose from {listing(choices)}")
    for key in experiment.axes:
        if len(choices := dict.fromkeys(str(values[key]) for _, values in points)) > 1:
            raise InputError(f"say which sweep point: --at {key}=VALUE, from {listing(choices)}")
    return experiment.points[points[0][0]]


def _denotes(written: str, value: object) -> bool:
    """Return whether the text spells that value, as a table or an experiment would write it."""
    with suppress(InputError):
        data = parse_yaml(written, "--at").data
        if isinstance(value, bool):
            return data is value or written.lower() == str(value).lower()
        if written and spelt(data) == value:
            return True
    for dimension in _DIMENSIONS:
        with suppress(InputError):
            if dimension.parse(written) == value:
                return True
    return written == str(value)
