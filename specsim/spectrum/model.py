"""What every channel model provides: settings load a spectrum, which unfolds into activity."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from specsim.core.registry import Registry
from specsim.core.settings import Kind
from specsim.core.streams import Floats, Ints, SeekableRng, Streams
from specsim.spectrum.evidence import Evidence, Waterfall
from specsim.spectrum.plans import Channel

DEFAULT_SLOT = 0.01
SLOTS_PER_CHUNK = 1 << 18
_SLOTS_AHEAD = 256
_FEW = 40  # up to here, lists are quicker than arrays
# Slightly late, so that rounding does not decide the side of a boundary on which a middle falls.
_MIDDLE = 0.5 + 1e-6
_SAMPLE_PATHS = 100
_SAMPLE_LENGTHS = (1 << 8, 1 << 12, 1 << 16)
_ENOUGH_TO_SCALE = 100  # from this many effective readings on, they grow in step with the count


class ChannelModel(Kind, ABC):
    """The `channels` of an experiment."""

    @abstractmethod
    def load(self) -> Spectrum:
        """Read any files and check the settings against them."""

    def load_headroom(self) -> Spectrum | None:
        """As `load`, for readings that are the margin below a threshold, if it has levels."""
        return None


CHANNEL_MODELS = Registry("specsim.channels", "channel model", ChannelModel)  # type: ignore[type-abstract]


@dataclass(frozen=True, eq=False, kw_only=True)
class Spectrum(ABC):
    """Loaded channels. They are pickled for workers, which have none of the user's files."""

    iid: ClassVar[bool] = False
    """Whether readings are independent of time; see `IidSpectrum`."""

    names: tuple[str, ...]
    means: Floats
    """The true long-run mean reading of each channel: its idle fraction."""
    bands: Sequence[Channel] | None = None
    """The frequencies of each channel, where they are known."""
    binary: bool = True
    """Whether a reading is 1 for idle and 0 for busy."""
    span: int = 1
    """The highest reading of a channel less its lowest."""
    largest: int = 1
    """The largest absolute reading."""
    slot: float | None = None
    """The interval of the data, where there is data."""
    length: float | None = None
    """The seconds after which the data wraps round."""
    receivers: int = 1
    """How many receivers measured each channel."""
    notes: tuple[str, ...] = ()
    """What the user must be told."""
    evidence: Evidence | None = None
    """For measured channels, how surely the file tells them apart."""
    waterfall: Waterfall | None = None
    """Some sweeps of a recording, for the report."""
    drifts: bool = False
    """Whether the gaps between the channels' means change with time; see `means_over`."""

    def means_over(self, times: Floats) -> Floats:
        """The means that are in force at each time: a row for each, a column for each channel."""
        return np.broadcast_to(self.means, (len(times), len(self.means)))

    def means_at(self, time: float) -> Floats:
        """The means by which a choice at this time is scored."""
        return self.means_over(np.array([time]))[0] if self.drifts else self.means

    @abstractmethod
    def unfold(self, streams: Streams) -> Activity:
        """What happens on the channels in one run."""

    def check_slot(self, slot: float) -> None:  # noqa: B027 (most models take any slot)
        """Raise InputError if the channels cannot be read at this pace."""

    def effective_readings(self, channel: int, slot: float, count: int) -> float:
        """How many independent readings would give as steady a mean as `count` successive ones.

        It is at most `count`. Unless a model knows better, it is estimated to about 15% from
        seeded sample paths, which takes some tens of milliseconds.
        """
        if self.iid or count < 2:
            return count
        if (key := (channel, slot, count)) not in self._estimates:
            self._estimates[key] = self._sample_effective_readings(*key)
        return self._estimates[key]

    @cached_property
    def _estimates(self) -> dict[tuple[int, float, int], float]:
        """The points of a sweep share a spectrum, and often ask it the same."""
        return {}

    def _sample_effective_readings(self, channel: int, slot: float, count: int) -> float:
        paths = [self.unfold(Streams(0, run)) for run in range(_SAMPLE_PATHS)]
        for length in sorted({min(count, length) for length in _SAMPLE_LENGTHS}):
            samples = (path.readings(channel, 0, slot, length) for path in paths)
            means, variances = np.array([(it.mean(), it.var()) for it in samples]).T
            between, within = means.var(ddof=1), variances.mean()
            effective = min(length, 1 + within / between) if between else length
            if effective >= _ENOUGH_TO_SCALE and within:
                break
        return float(effective * count / length)


class Activity(ABC):
    """One run's sample path, the same whoever asks and in whatever order.

    Time 0 is the start of the first selection. A slot is read at its middle.
    """

    def __init__(self, spectrum: Spectrum) -> None:
        self.channels = len(spectrum.names)

    @abstractmethod
    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        """The true states in `count` slots from `start`: 1 is idle."""

    def total(self, channel: int, start: float, slot: float, count: int, receiver: int = 0) -> int:
        """The sum of `readings`, in bounded memory."""
        if 0 < count <= _FEW:
            return int(sum(self.readings(channel, start, slot, count, receiver).tolist()))
        return sum(
            int(self.readings(channel, begin, slot, size, receiver).sum())
            for begin, size in slot_chunks(start, slot, count)
        )

    def totals(
        self, channels: Ints, start: float | Floats, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        """`total` for several channels, from one start or each from its own."""
        starts = start.tolist() if isinstance(start, np.ndarray) else [start] * len(channels)
        pairs = zip(channels.tolist(), starts, strict=True)
        return np.array([self.total(*pair, slot, count, receiver) for pair in pairs], np.int64)

    def table(self, start: float, slot: float, count: int) -> Ints:
        """The readings of the first receiver: a row for each slot, a column for each channel."""
        by_channel = np.empty((self.channels, count), np.int64)
        for channel in range(self.channels):
            by_channel[channel] = self.readings(channel, start, slot, count)
        return by_channel.T


class OnGrid(Activity):
    """Activity in the slots that follow one another from time 0, which are numbered.

    `read(channel, first, slot, count)` gives the readings. Most rounds take only a few, and a call
    costs as much as hundreds, so `total` reads ahead.
    """

    def __init__(self, spectrum: Spectrum, read: Callable[[int, int, float, int], Ints]) -> None:
        super().__init__(spectrum)
        self._read = read
        self._ahead: dict[tuple[int, float], tuple[int, list[int]]] = {}

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        return self._read(int(channel), grid_slot(start, slot), slot, count)

    def total(self, channel: int, start: float, slot: float, count: int, receiver: int = 0) -> int:
        if count > _SLOTS_AHEAD:
            return super().total(channel, start, slot, count)
        first = grid_slot(start, slot)
        since, held = self._ahead.get((channel, slot), (0, []))
        if not since <= first <= since + len(held) - count:
            since, held = first, self.readings(channel, start, slot, _SLOTS_AHEAD).tolist()
            self._ahead[channel, slot] = since, held
        return sum(held[first - since : first - since + count])


def middles(start: float | Floats, slot: float, count: int) -> Floats:
    """The times at which slots are read."""
    return start + _middles_from_zero(slot, count)


@lru_cache(maxsize=1)  # the users of a round all ask the same
def _middles_from_zero(slot: float, count: int) -> Floats:
    return (np.arange(count) + _MIDDLE) * slot


def grid_slot(start: float, slot: float) -> int:
    """Of the slots that follow one another from time 0, the one that holds this slot's middle."""
    return int(start / slot + _MIDDLE)


def slots_before(times: Floats, start: float, slot: float, count: int) -> Ints:
    """How many of the `middles` come before each of the times."""
    slots = np.ceil((times - start) / slot - _MIDDLE)
    return np.minimum(np.maximum(slots, 0), count).astype(np.int64)


def slots_before_few(times: list[float], start: float, slot: float, count: int) -> list[int]:
    """As `slots_before`, and quicker for a few times."""
    slots = [(time - start) / slot - _MIDDLE for time in times]
    return [0 if it < 0 else count if it > count else math.ceil(it) for it in slots]


def slots_within(edges: Floats, start: float, slot: float, count: int) -> int:
    """How many of the `middles` lie between edges 0 and 1, edges 2 and 3, and so on."""
    if len(edges) > _FEW:
        counts = slots_before(edges, start, slot, count)
        return int(counts[1::2].sum() - counts[:-1:2].sum())
    before = slots_before_few(edges.tolist(), start, slot, count)
    return sum(before[1::2]) - sum(before[:-1:2])


def slot_chunks(
    start: float, slot: float, count: int, most: int = SLOTS_PER_CHUNK
) -> Iterator[tuple[float, int]]:
    """A long stretch of slots as short ones: the start and the count of each."""
    for done in range(0, count, most):
        yield start + done * slot, min(most, count - done)


class IidSpectrum(Spectrum):
    iid: ClassVar[bool] = True

    @abstractmethod
    def sums(self, generator: np.random.Generator, counts: Ints) -> Ints:
        """A row for each count: the sum of that many readings of each channel."""

    @abstractmethod
    def quantile(self, channel: int, fractions: Floats) -> Ints:
        """The readings that uniform numbers in [0, 1) stand for."""

    def unfold(self, streams: Streams) -> Activity:
        rng = SeekableRng(streams.lasting, "slots")

        def read(channel: int, first: int, slot: float, count: int) -> Ints:
            return self.quantile(channel, rng.seek(channel, first).random(count))

        return OnGrid(self, read)
