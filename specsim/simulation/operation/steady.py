"""A client without frames. It does the same in every slot, so slots are counted in blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise, starmap
from math import ceil

import numpy as np

from specsim.core.streams import Floats, Ints
from specsim.simulation.operation.air import BUSY, IDLE
from specsim.simulation.operation.band import Band, Tally
from specsim.simulation.world import SecondaryNetwork

_CELLS_PER_BLOCK = 1 << 20
_NEGLIGIBLE = 1e-12
_SAMPLE = 10_000


class Listening:
    """In each slot a client tries channels in turn, and transmits on the first that it takes.

    The methods take a row of states for each slot. They give the expected number of slots that get
    through and that collide.
    """

    def __init__(self, takes_idle: Floats, takes_busy: Floats, choose: int) -> None:
        """By channel, the chances that it takes one that it tries."""
        self.takes_idle, self.takes_busy, self.choose = takes_idle, takes_busy, choose
        self._is_uneven = np.ptp(takes_idle) or np.ptp(takes_busy)
        self._by_count = np.full((len(takes_idle) + 1, 2, 2), np.nan)

    def in_order(self, states: Ints, channels: Sequence[int] | Ints) -> Floats:
        """A row for each column of `states`. Its channel may differ from slot to slot."""
        outcomes, silent = np.zeros((len(channels), 2)), np.ones(len(states))
        for outcome, state, channel in zip(outcomes, states.T, channels, strict=True):
            taking = silent * np.where(state, self.takes_idle[channel], self.takes_busy[channel])
            outcome[:] = (taking * state).sum(), (taking * (1 - state)).sum()
            silent -= taking
        return outcomes

    def at_random(self, states: Ints, rng: np.random.Generator) -> Floats:
        """A row for trying `choose` channels, and one for trying all.

        Only the number of idle channels matters, unless they are heard unequally. Then it is an
        estimate.
        """
        if self._is_uneven:
            sample = rng.permutation(len(states))[:_SAMPLE, None]
            orders = rng.permuted(np.indices((len(sample), states.shape[1]))[1], axis=1)
            by_try = self.in_order(states[sample, orders], orders.T) * len(states) / len(sample)
            return np.array([by_try[: self.choose].sum(0), by_try.sum(0)])
        slots = np.bincount(states.sum(1))
        counts = np.flatnonzero(slots)
        if len(new := counts[np.isnan(self._by_count[counts, 0, 0])]):
            self._by_count[new] = self._without_replacement(new).T
        outcomes: Floats = self._by_count[counts].T @ slots[counts]
        return outcomes

    def _without_replacement(self, counts: Ints) -> Floats:
        """`at_random` of one slot, for each of these numbers of idle channels."""
        channels, takes = len(self.takes_idle), (self.takes_busy[0], self.takes_idle[0])
        outcomes = np.zeros((2, 2, len(counts)))
        silent = np.ones((1, len(counts)))  # row j: it has passed over j idle channels
        for tried in range(channels):
            on_idle = silent * (counts - np.arange(len(silent))[:, None]) / (channels - tried)
            on_busy = silent - on_idle
            still_trying = outcomes if tried < self.choose else outcomes[1]
            still_trying += [on_idle.sum(0) * takes[IDLE], on_busy.sum(0) * takes[BUSY]]
            silent = np.zeros((len(silent) + 1, len(counts)))
            silent[1:] += on_idle * (1 - takes[IDLE])
            silent[:-1] += on_busy * (1 - takes[BUSY])
            if silent.sum() < _NEGLIGIBLE:
                break
            if silent[-1].sum() < _NEGLIGIBLE:
                silent = silent[:-1]
        return outcomes


def _listening(band: Band, secondary: SecondaryNetwork) -> Listening | None:
    if not band.use.listen:
        return None
    detection, false_alarm = secondary.client_rates()
    return Listening(1 - false_alarm, 1 - detection, secondary.scenario.choose)


class SteadyClient:
    """It transmits on its first channel in every slot, or else listens first."""

    def __init__(self, band: Band, secondary: SecondaryNetwork) -> None:
        self._band, self._listening, self._tally = band, _listening(band, secondary), Tally()
        self._on_burst = band.follower.bursts_of("client", 0)
        self._held: Sequence[int] = ()
        self._since = 0
        self._last: int | None = None

    def take(self, selected: Sequence[int]) -> None:
        self._count(self._band.now)
        self._held = selected if self._listening else selected[:1]

    def finish(self) -> dict[str, Tally]:
        self._count(self._band.slots)
        return {"client": self._tally}

    def _count(self, end: int) -> None:
        start, self._since = self._since, end
        if not self._held or start == end:
            return
        score = cache(partial(self._score, self._held))
        through, collided = score(start, end).sum(0).tolist()
        self._tally.through += through
        self._tally.collided += collided
        self._tally.handoffs += self._last not in (None, self._held[0])
        self._last = self._held[0]
        if self._on_burst:
            for place, channel in enumerate(self._held):
                self._on_burst(channel, start, end, partial(_row, score, place))

    def _score(self, channels: Sequence[int], start: int, end: int) -> Floats:
        activity, slot = self._band.world.activity, self._band.slot
        if self._listening is None:
            idle = activity.total(channels[0], start * slot, slot, end - start)
            return np.array([[idle, end - start - idle]], float)
        outcomes = np.zeros((len(channels), 2))
        for first, count in _blocks(start, end, len(channels)):
            states = [activity.readings(each, first * slot, slot, count) for each in channels]
            outcomes += self._listening.in_order(np.transpose(states), channels)
        return outcomes


class References:
    """Beside a steady client: an oracle, a random client and a hopping one.

    From each scheduled selection to the next, the oracle holds the channels that are most idle.
    """

    def __init__(self, band: Band, secondary: SecondaryNetwork) -> None:
        self._band, self._listening = band, _listening(band, secondary)
        self._streams, self._running_from = secondary.streams, dict[int, bool]()
        activity, slot = band.world.activity, band.slot
        channels = np.arange(activity.channels)
        self._idle = lru_cache(1)(lambda a, b: activity.totals(channels, a * slot, slot, b - a))
        self._first, self._table = 0, np.empty((0, len(channels)), np.int64)

    def take(self, channels: Sequence[int]) -> None:
        """The hopping client has none whenever ours is down."""
        self._running_from[self._band.now] = bool(channels)

    def finish(self) -> dict[str, Tally]:
        band, names, totals = self._band, ("oracle", "random", "hopping"), np.zeros((3, 2))
        followers = [band.follower.bursts_of(name, 0) for name in names]
        rng, for_followers = (self._streams.generator("orders") for _ in range(2))
        period = (band.use.reselect_every or band.use.duration) / band.slot
        cuts, running = list(self._running_from), False
        for first, last in _periods(band.slots, period):
            held = self._most_idle(first, last)
            inside = cuts[bisect_right(cuts, first) : bisect_left(cuts, last)]
            for start, end in pairwise([first, *inside, last]):
                running = self._running_from.get(start, running)
                totals += self._score(held, rng, start, end) * [[1], [1], [running]]
                score = cache(partial(self._score, held, for_followers))
                for row, on_burst in enumerate(followers if running else followers[:-1]):
                    if on_burst:
                        on_burst(0, start, end, partial(_row, score, row))
        return dict(zip(names, starmap(Tally, totals.tolist()), strict=True))

    def _most_idle(self, start: int, end: int) -> Ints:
        if self._listening is None:
            return np.array([self._idle(start, end).argmax()])
        idle = sum(states.sum(0) for states in self._tables(start, end))
        return np.argsort(-idle, kind="stable")[: self._listening.choose]

    def _score(self, held: Ints, rng: np.random.Generator, start: int, end: int) -> Floats:
        """For each reference, the slots that got through and that collided."""
        if self._listening is None:
            idle = self._idle(start, end)
            through = np.array([idle[held[0]], idle.mean(), idle.mean()])
            return np.transpose([through, end - start - through])
        outcomes = np.zeros((3, 2))
        for states in self._tables(start, end):
            outcomes[0] += self._listening.in_order(states[:, held], held).sum(0)
            outcomes[1:] += self._listening.at_random(states, rng)
        return outcomes

    def _tables(self, start: int, end: int) -> Iterator[Ints]:
        """The states in these slots, a block at a time. The latest block is kept."""
        activity, slot = self._band.world.activity, self._band.slot
        for first, count in _blocks(start, end, activity.channels):
            if not 0 <= first - self._first <= len(self._table) - count:
                self._first, self._table = first, activity.table(first * slot, slot, count)
            yield self._table[first - self._first :][:count]


def _row(score: Callable[[int, int], Floats], place: int, start: int, end: int) -> list[float]:
    return [*score(start, end)[place].tolist(), 0.0]


def _blocks(start: int, end: int, channels: int) -> Iterator[tuple[int, int]]:
    step = max(1, _CELLS_PER_BLOCK // channels)
    return ((first, min(step, end - first)) for first in range(start, end, step))


def _periods(slots: int, length: float) -> Iterator[tuple[int, int]]:
    """The slots from each scheduled selection to the next."""
    for index in range(ceil(slots / length)):
        start, end = round(index * length), min(slots, round((index + 1) * length))
        if start < end:
            yield start, end
