"""A user's real radio: the sweeps of a recording, or those that come down a pipe."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from specsim.core.errors import InputError, listing
from specsim.experiment.config.errors import located
from specsim.experiment.config.tree import from_python
from specsim.network.names import number_of
from specsim.protocols.context import Radio
from specsim.spectrum.model import CHANNEL_MODELS
from specsim.spectrum.models.measured import MeasuredModel
from specsim.spectrum.models.recording import Recording
from specsim.spectrum.plans import plan_channels
from specsim.spectrum.recordings.formats.base import Sweep
from specsim.spectrum.recordings.formats.rtl_power import RtlPower
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.occupancy.grid import GAP, States, classify
from specsim.spectrum.recordings.occupancy.power import channel_powers
from specsim.spectrum.recordings.sweeps import Hop, gathered
from specsim.testbed.peers import log
from specsim.testbed.station import WireNetwork

_SWEEPS_AHEAD = 1024
_CLOCK_SLACK = timedelta(seconds=5)

Row = tuple[States, bool]
"""The state of each of the user's channels in one sweep, and whether it was taken just now."""


def open_readings(source: str, settings: Mapping[str, Any], names: Sequence[str]) -> Iterator[Row]:
    """`settings` are those of a channel model without its file. A file is checked at once."""
    path = Path(source)
    tree = from_python({**settings, "file": path}, "--readings")
    with located(tree):
        model = CHANNEL_MODELS.build(tree.plain())
        assert isinstance(model, MeasuredModel)
        if source == "-" or path.is_fifo():
            if not isinstance(model, Recording):
                raise InputError("these channels have no frequencies, so give a table in a file")
            return _piped(0 if source == "-" else path, model)
        grid = model.occupancy()
        if lacking := [name for name in names if name not in grid.names]:
            raise InputError(f"{source} has no readings of {listing(lacking)}")
    columns = [grid.names.index(name) for name in names]
    return ((states[0, columns], False) for states in grid.states)


def _piped(source: int | Path, model: Recording) -> Iterator[Row]:
    assert model.plan
    assert model.threshold is not None
    channels, started, line = plan_channels(model.plan), datetime.now(), ""

    def lines() -> Iterator[str]:
        nonlocal line
        # Not `sys.stdin`, whose lock a thread would hold when the program ends.
        with open(source, encoding="utf-8-sig", errors="replace") as pipe:  # noqa: PTH123
            for line in pipe:  # noqa: UP028
                yield line

    def is_live() -> bool:
        with suppress(ValueError, TypeError):
            stamp = datetime.fromisoformat(" ".join(part.strip() for part in line.split(",")[:2]))
            return started - _CLOCK_SLACK <= stamp <= datetime.now() + _CLOCK_SLACK
        return False

    file = DataFile(Path("-"), lines=lines())
    for hops in _whole_sweeps(RtlPower(type="rtl-power").read(file)):
        levels = [np.asarray(hop.levels) for hop in hops]
        numbered = ((None if at else 0.0, at, len(it), it) for at, it in enumerate(levels))
        scan = gathered(numbered, np.concatenate)
        scan.hops.extend(Hop.around(np.asarray(hop.frequencies), 0) for hop in hops)
        blocks = channel_powers(scan, channels, linear=bool(model.linear))
        powers = (block.levels(model.threshold) for block in blocks)
        states = (row for block in powers for row in classify(block, model.threshold))
        yield next(states, np.full(len(channels), GAP)), is_live()
    for note in file.notes():
        log.warning("%s", note)


def _whole_sweeps(hops: Iterable[Sweep]) -> Iterator[list[Sweep]]:
    sweep: list[Sweep] = []
    for hop in hops:
        if sweep and not hop.continues:
            yield sweep
            sweep = []
        sweep += [hop] if np.size(hop.levels) else []
    if sweep:
        yield sweep


class Receiver:
    """A sweep gives one reading of each of the user's channels.

    Recorded sweeps are used in order. Live ones that come between rounds are stale, and dropped.
    A user that is out uses up as many sweeps as the others, so that its timing does not show it.
    """

    def __init__(self, rows: Iterator[Row]) -> None:
        self._rows = rows
        self._queue: asyncio.Queue[States | Exception] = asyncio.Queue(_SWEEPS_AHEAD)
        self._sensing: asyncio.Task[None] | None = None

    @property
    def is_sensing(self) -> bool:
        return self._sensing is not None and not self._sensing.done()

    def start(self, on_end: Callable[[Exception], None]) -> None:
        """`on_end` is told when a round lacks a sweep, or at once if none was of any use."""
        self._on_end = on_end
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        warned = usable = False
        try:
            for states, is_live in self._rows:
                if GAP not in states:
                    usable = True
                    if self.is_sensing or not is_live:
                        asyncio.run_coroutine_threadsafe(self._queue.put(states), loop).result()
                elif not warned:
                    warned = True
                    log.warning("a sweep lacks a channel of this user; all such sweeps are skipped")
            cause = "and a round needs more" if usable else "with no sweep of this user's channels"
            ending: Exception = InputError(f"--readings: they have ended, {cause}")
        except Exception as error:
            ending = error
        with suppress(RuntimeError):  # the node has stopped
            if usable:
                loop.call_soon_threadsafe(lambda: loop.create_task(self._queue.put(ending)))
            else:
                loop.call_soon_threadsafe(self._on_end, ending)

    def radio(self, network: WireNetwork) -> Radio:
        """The radio of one selection."""
        node, plan, noise = network.node, network.part.plan, network.part.protocol.noise
        channels = list(plan.assignment.channels_of[number_of(node.name) - 1])
        generator = network.streams.generator("noise")

        async def take(readings: int, then: Callable[[dict[int, int]], None]) -> None:
            epoch, sums = node.epoch, np.zeros(len(channels), np.int64)
            for _ in range(readings):
                if isinstance(states := await self._queue.get(), Exception):
                    self._on_end(states)
                    return
                sums += states
                network.progress_at = network.clock.now
            if noise and readings:
                teams = [len(plan.teams[channel]) for channel in channels]
                sums += noise.draw(generator, sums.shape, 1, teams)
            if node.epoch == epoch:
                node.after(0, partial(then, dict(zip(channels, sums.tolist(), strict=True))))

        def read(readings: int, then: Callable[[dict[int, int]], None]) -> None:
            if self._sensing:
                self._sensing.cancel()
            self._sensing = asyncio.create_task(take(readings, then))

        return Radio(
            sense=lambda _, readings, then: read(readings, lambda sums: then(sums[channels[0]])),
            wait=lambda readings, then: read(readings, lambda sums: then()),
            sense_in_turn=lambda _, readings, own, turns, then: read(
                readings, lambda sums: then({channel: sums[channel] for channel in own})
            ),
        )
