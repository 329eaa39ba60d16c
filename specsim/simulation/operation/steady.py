"""A client without frames. It does the same in every slot, so slots are counted in blocks."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise, starmap
from math import ceil

import numpy as np

from specsim.core.streams import Floats, Ints
from specsim.simulation.operation.transceiver import OnBurst, Tally
from specsim.spectrum.model import Activity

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
        channels, takes_idle, takes_busy = (
            len(self.takes_idle),
            self.takes_idle[0],
            self.takes_busy[0],
        )
        outcomes = np.zeros((2, 2, len(counts)))
        silent = np.ones((1, len(counts)))  # row j: it has passed over j idle channels
        for tried in range(channels):
            on_idle = silent * (counts - np.arange(len(silent))[:, None]) / (channels - tried)
            on_busy = silent - on_idle
            still_trying = outcomes if tried < self.choose else outcomes[1]
            still_trying += [on_idle.sum(0) * takes_idle, on_busy.sum(0) * takes_busy]
            silent = np.zeros((len(silent) + 1, len(counts)))
            silent[1:] += on_idle * (1 - takes_idle)
            silent[:-1] += on_busy * (1 - takes_busy)
            if silent.sum() < _NEGLIGIBLE:
                break
            if silent[-1].sum() < _NEGLIGIBLE:
                silent = silent[:-1]
        return outcomes


class SteadyClient:
    """It transmits on its first channel in every slot, or else listens first."""

    def __init__(
        self, activity: Activity, slot: float, listening: Listening | None, on_burst: OnBurst | None
    ) -> None:
        self.tally = Tally()
        self._activity, self._slot, self._listening = activity, slot, listening
        self._on_burst = on_burst
        self._held: Sequence[int] = ()
        self._since = 0
        self._last: int | None = None

    def take(self, selected: Sequence[int], now: int) -> None:
        if self._held and now > self._since:
            self._count(self._since, now)
        self._held, self._since = selected if self._listening else selected[:1], now

    def _count(self, start: int, end: int) -> None:
        score = lru_cache(None)(partial(self._score, self._held))
        through, collided = score(start, end).sum(0).tolist()
        self.tally.through += through
        self.tally.collided += collided
        self.tally.handoffs += self._last not in (None, self._held[0])
        self._last = self._held[0]
        for place, channel in enumerate(self._held):
            if self._on_burst:
                self._on_burst(channel, start, end, partial(_row, score, place))

    def _score(self, channels: Sequence[int], start: int, end: int) -> Floats:
        activity, slot = self._activity, self._slot
        if self._listening is None:
            idle = activity.total(channels[0], start * slot, slot, end - start)
            return np.array([[idle, end - start - idle]], float)
        outcomes = np.zeros((len(channels), 2))
        for first, count in _blocks(start, end, len(channels)):
            states = [activity.readings(each, first * slot, slot, count) for each in channels]
            outcomes += self._listening.in_order(np.transpose(states), channels)
        return outcomes

    def references(self, edges: Sequence[int], rng: np.random.Generator) -> Iterator[Floats]:
        """For the slots between each two edges: an oracle, a random and a hopping client, by row.

        The oracle holds the channels that are most idle from the first edge to the last.
        """
        activity, slot, listening = self._activity, self._slot, self._listening
        channels, spans = np.arange(activity.channels), list(pairwise(edges))
        if listening is None:
            idle = [activity.totals(channels, a * slot, slot, b - a) for a, b in spans]
            best = np.sum(idle, 0).argmax()
            for (start, end), own in zip(spans, idle, strict=True):
                through = np.array([own[best], own.mean(), own.mean()])
                yield np.transpose([through, end - start - through])
            return
        table = lru_cache(1)(lambda first, count: activity.table(first * slot, slot, count))
        blocks = _blocks(edges[0], edges[-1], len(channels))
        most_idle = np.argsort(-sum(table(*each).sum(0) for each in blocks), kind="stable")
        most_idle = most_idle[: listening.choose]
        for start, end in spans:
            outcomes = np.zeros((3, 2))
            for states in starmap(table, _blocks(start, end, len(channels))):
                outcomes[0] += listening.in_order(states[:, most_idle], most_idle).sum(0)
                outcomes[1:] += listening.at_random(states, rng)
            yield outcomes


def _row(score: Callable[[int, int], Floats], place: int, start: int, end: int) -> list[float]:
    return [*score(start, end)[place].tolist(), 0.0]


def _blocks(start: int, end: int, channels: int) -> Iterator[tuple[int, int]]:
    step = max(1, _CELLS_PER_BLOCK // channels)
    return ((first, min(step, end - first)) for first in range(start, end, step))


def periods(slots: int, length: float) -> Iterator[tuple[int, int]]:
    """The slots from each scheduled selection to the next."""
    for index in range(ceil(slots / length)):
        start, end = round(index * length), min(slots, round((index + 1) * length))
        if start < end:
            yield start, end
