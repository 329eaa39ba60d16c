"""Channels from a table with a row for each moment and a column for each channel."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.streams import Ints
from specsim.core.units import Decibels, PositiveSeconds, format_seconds
from specsim.spectrum.model import DEFAULT_SLOT
from specsim.spectrum.models.measured import MeasuredModel
from specsim.spectrum.per_channel import check_names, numbered
from specsim.spectrum.plans import Channel, plan_channels
from specsim.spectrum.recordings.occupancy.grid import (
    OccupancyGrid,
    States,
    classify,
    empty_states,
    filled,
)
from specsim.spectrum.recordings.sweeps import Levels
from specsim.spectrum.recordings.tables.frames import Data, checked
from specsim.spectrum.recordings.tables.memory import TableData
from specsim.spectrum.recordings.tables.reader import TableLayout, read_table
from specsim.spectrum.recordings.text import errors_at

_FIELDS = ("{receiver}", "{channel}")
_CELLS_PER_BLOCK = 1 << 16


class Table(MeasuredModel):
    """A table of time by channel, of 0 and 1 or of signal levels."""

    file: Path | None = None  # type: ignore[assignment]
    """The table: text, plain or compressed with gzip, bzip2 or xz."""
    data: Data | None = None
    """From Python, a NumPy array or a DataFrame in place of `file`."""
    values: Literal["idle", "busy", "power"]
    """What a cell holds: `idle` or `busy` says what a 1 means; `power` needs a `threshold`."""
    threshold: Decibels | None = None
    """With `power`, a channel is busy above this, in the table's own unit."""
    interval: PositiveSeconds | None = None
    """The time between rows. The default is the step of the time column, or 10 ms."""
    columns: str | None = None
    """For several receivers, the pattern of the titles, such as "{receiver}_{channel}"."""
    header: bool | None = None
    """True if the first row is a header although it holds only numbers, such as frequencies."""
    layout: TableLayout | None = None
    """Whether the moments are the `rows` or the `columns` of a file, if no title says so."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.data is None):
            raise SettingError("give either a `file` or, from Python, `data`", "file")
        for key in ("header", "layout", "encoding"):
            if self.data and getattr(self, key) is not None:
                raise SettingError("it is for a `file`, and not for `data`; leave it out", key)
        if self.values == "power" and self.threshold is None:
            raise SettingError("`power` needs a `threshold`, in the table's unit", "values")
        if self.values != "power" and self.threshold is not None:
            raise SettingError("only `power` has a threshold; leave it out", "threshold")
        if self.columns is not None and any(self.columns.count(it) != 1 for it in _FIELDS):
            raise SettingError('name each field once, as in "{receiver}_{channel}"', "columns")
        return self

    def _occupancy(self) -> OccupancyGrid:
        binary = self.values != "power"
        if self.data:
            with errors_at("data"):
                return self._measure(checked(self.data, binary=binary))
        assert self.file
        with errors_at("file"):
            table = read_table(self.file, self.encoding, self.header, self.layout, binary=binary)
        with errors_at("file", self.file):
            return self._measure(table)

    def _measure(self, table: TableData) -> OccupancyGrid:
        titles = table.titles or list(numbered(table.cells.shape[1]))
        names, receivers, layout = self._layout(titles)
        bands = self._bands(names)
        interval = self.interval or table.interval or DEFAULT_SLOT
        part = self.part(len(table.cells), lambda row: row * interval)
        cells, step = table.cells[part.start : part.stop], 1 + _CELLS_PER_BLOCK // layout.size

        def blocks() -> Iterator[Levels]:
            return (cells[first : first + step, layout] for first in range(0, len(part), step))

        grid = OccupancyGrid(
            names=tuple(band.name for band in bands) if bands else names,
            states=filled(empty_states(len(part), *layout.shape), map(self._states, blocks())),
            interval=interval,
            begins=part.start * interval,
            notes=(*table.notes, *self._notes(table, receivers)),
            bands=bands,
            threshold=self.threshold,
            unit="",
            levels=blocks if self.values == "power" else tuple,
        )
        return grid.without_unmeasured()

    def _states(self, cells: Levels) -> States:
        if self.threshold is not None:
            return classify(cells, self.threshold)
        return classify(1 - cells if self.values == "idle" else cells, 0.5)

    def _layout(self, titles: list[str]) -> tuple[tuple[str, ...], list[str], Ints]:
        """The channels, the receivers, and the column for each receiver and channel."""
        if self.columns is None:
            return check_names(titles), [], np.arange(len(titles))[None]
        pattern = re.escape(self.columns)
        for name in _FIELDS:
            pattern = pattern.replace(re.escape(name), f"(?P<{name[1:-1]}>.+?)")
        places: dict[tuple[str, str], int] = {}
        for place, title in enumerate(titles):
            if (found := re.fullmatch(pattern, title[:200])) is None:
                raise SettingError(f"the column '{title}' does not fit this pattern", "columns")
            if places.setdefault((found["receiver"], found["channel"]), place) != place:
                raise InputError(f"two columns are titled '{title}'; rename one")
        receivers, names = (list(dict.fromkeys(side)) for side in zip(*places, strict=True))
        for receiver in receivers:
            if missing := [name for name in names if (receiver, name) not in places]:
                message = f"the receiver '{receiver}' has no column for {listing(missing)}"
                raise SettingError(message, "columns")
        layout = [[places[receiver, name] for name in names] for receiver in receivers]
        return check_names(names), receivers, np.array(layout)

    def _bands(self, names: tuple[str, ...]) -> list[Channel] | None:
        """The plan's channels: by name where the titles use its names, or else in its order."""
        if self.plan is None:
            return None
        planned = {channel.name: channel for channel in plan_channels(self.plan)}
        if planned.keys() >= set(names):
            return [planned[name] for name in names]
        if len(planned) != len(names):
            sizes = f"the plan has {len(planned)} channels and the table {len(names)}"
            raise SettingError(f"{sizes}; title the columns {listing(planned, 3)}", "plan")
        return list(planned.values())

    def _notes(self, table: TableData, receivers: list[str]) -> list[str]:
        rule = f"above {self.threshold:g}" if self.threshold is not None else None
        notes = [f"A channel is busy {rule}, as set." if rule else f"A 1 means {self.values}."]
        if not (self.interval or table.interval):
            assumed = format_seconds(DEFAULT_SLOT)
            notes.append(f"No `interval` between rows is given, so {assumed} is assumed.")
        if len(receivers) > 1:
            notes.append(
                f"Idle fractions are pooled over the receivers {listing(receivers)}. "
                "A channel's first user uses the first receiver, its second the second, and so on."
            )
        return notes
