"""The facts that a coalition has gathered, what follows from them, and what it then claims."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsim.audit.views import PublicParameters, teams_by_round
from specsim.core.streams import Floats

IN, UNKNOWN, OUT = 1, 0, -1


class ClaimedSum(NamedTuple):
    round: int
    value: int
    owner: int | None
    """The sensor or channel to which the attack ties it, if any."""


@dataclass(frozen=True, eq=False)
class Claims:
    """An attack's answer. It breaks no ties, so equal numbers mean that it cannot tell."""

    sums: Sequence[ClaimedSum]
    """The sums of single users."""
    totals: Sequence[ClaimedSum]
    """The totals of channels."""
    staying: Floats
    """By round and channel: higher where it more likely stays, if it is still active."""
    chosen: Floats
    """By channel: highest for those that the attack names."""
    places: Mapping[int, range] = field(default_factory=dict)
    """By channel, where it may stand in the final ranking. Place 0 is the chosen channel's."""
    from_ties: bool = False
    """Whether its sums rest on what the rejections say about ties."""


class Knowledge:
    """A label is whatever stands for a channel in a round: in a lineup, it is the position."""

    def __init__(self, public: PublicParameters, left_out: Mapping[int, int] | None = None) -> None:
        self.public = public
        self.plan = plan = public.plan
        rounds = range(len(plan.rounds))
        self.teams = teams_by_round(plan, left_out or {})
        """By round and channel, the sensors that count."""
        self.counts = [*plan.active_counts(), plan.choose]
        self.status = np.zeros((len(rounds) + 1, plan.channels), np.int8)
        """IN, OUT or UNKNOWN at the start of each round, and after the last."""
        self.status[0] = IN
        self.sums: list[dict[int, int]] = [{} for _ in rounds]
        """Sums by sensor."""
        self.unlinked_sums: list[ClaimedSum] = []
        self.totals: list[dict[int, int]] = [{} for _ in rounds]
        """Totals by channel, as `Plan.fuse` gives them."""
        self.shifted: list[dict[int, int]] = [{} for _ in rounds]
        """Totals by channel, but for an unknown number that is added to all."""
        self.labelled: list[dict[int, int]] = [{} for _ in rounds]
        """Totals by label."""
        self.at_least: Counter[tuple[int, int]] = Counter()
        """By round and value, how many totals are known to have it, whosever they are."""
        self.channel_of: list[dict[int, int]] = [{} for _ in rounds]
        self.dummies: list[set[int]] = [set() for _ in rounds]
        """The labels under which cover traffic went."""
        self.verdicts: dict[int, set[int]] = {}
        """The labels that left, by round."""
        self.departures: Mapping[int, Collection[int]] = {}
        """The channels that left, by round, if a member announced them."""
        self.ranked = False
        """Whether each round's departures are in the order of their totals, lowest first."""
        self.from_ties = False
        self.ties: dict[int, list[int]] = {}
        """Each channel's rank among equal sums, by round."""
        blank = partial(np.full, (len(rounds), plan.channels), np.nan)
        self.extra_features: dict[str, Floats] = defaultdict(blank)
        """Numbers by round and channel that prove nothing, but may help traffic analysis."""

    def mark(self, round_index: int, channels: int | Iterable[int], status: int) -> None:
        """What is known stands. An active channel was so before, and one that left stays out."""
        for channel in [channels] if isinstance(channels, int) else channels:
            if not self.status.item(round_index, channel):
                column = self.status[:, channel]
                span = column[: round_index + 1] if status == IN else column[round_index:]
                span[span == UNKNOWN] = status

    def having(self, round_index: int, status: int) -> list[int]:
        channels: list[int] = (self.status[round_index] == status).nonzero()[0].tolist()
        return channels

    def values(self) -> set[tuple[int, int]]:
        """Every (round, value) that is held to be a sum or a total."""
        held = {claimed[:2] for claimed in self.unlinked_sums} | self.at_least.keys()
        for table in filter(any, (self.sums, self.totals, self.labelled)):
            for index, row in enumerate(table):
                held.update(zip(repeat(index), row.values()))
        return held

    def claimed_totals(self) -> list[ClaimedSum]:
        named = _owned(self.totals)
        for index, labelled in enumerate(self.labelled):
            channel_of = self.channel_of[index]
            unlinked = [value for label, value in labelled.items() if label not in channel_of]
            # A total that is known by name may be one of the unlinked, too.
            for channel in self.totals[index].keys() - channel_of.values():
                if self.totals[index][channel] in unlinked:
                    unlinked.remove(self.totals[index][channel])
            named += [ClaimedSum(index, value, None) for value in unlinked]
        values, by_round = Counter(c[:2] for c in named), Counter(c.round for c in named)
        for (index, value), count in self.at_least.items():
            further = min(count - values[index, value], self.counts[index] - by_round[index])
            named += [ClaimedSum(index, value, None)] * further
            by_round[index] += max(further, 0)
        return named

    def claimed_sums(self) -> list[ClaimedSum]:
        if self.plan.scale == 1:
            return self.claimed_totals()
        linked = _owned(self.sums)
        loose = Counter(self.unlinked_sums) - Counter(c._replace(owner=None) for c in linked)
        return [*linked, *loose.elements()]

    def claimed_places(self) -> dict[int, range]:
        """For the channels of whose place anything is known."""
        channels, counts = self.plan.channels, np.array(self.counts)
        places = {
            channel: range(counts[status == OUT].max(initial=0), counts[status == IN].min())
            for channel, status in enumerate(self.status.T)
        }
        for index, leaving in self.departures.items() if self.ranked else ():
            for place, channel in zip(reversed(range(counts[index])), leaving, strict=False):
                places[channel] = range(place, place + 1)
        return {channel: own for channel, own in places.items() if 0 < len(own) < channels}

    def conclude(self) -> None:
        """Apply the rules of inference until they give no new fact."""
        size = -1
        while size < (size := self._size()):
            for index in range(len(self.plan.rounds)):
                self._follow_labels(index)
                self._add_up(index)
            for index in range(len(self.plan.rounds)):
                self._count(index)
                self._rank(index, self.totals[index])
                self._rank(index, self.shifted[index])
                self._match(index)
            self._count(len(self.plan.rounds))

    def _size(self) -> int:
        tables = (*self.sums, *self.totals, *self.channel_of)
        return int(np.count_nonzero(self.status)) + sum(map(len, tables))

    def _follow_labels(self, index: int) -> None:
        verdict, labelled = self.verdicts.get(index), self.labelled[index]
        if verdict is None and not (labelled or self.dummies[index]):
            return
        for label, channel in self.channel_of[index].items():
            if label in self.dummies[index]:
                self.mark(index, channel, OUT)
            elif label in labelled:
                self.totals[index].setdefault(channel, labelled[label])
            if verdict is not None and label in verdict:
                self.mark(index + 1, channel, OUT)
            elif verdict is not None and self.status[index, channel] == IN:
                self.mark(index + 1, channel, IN)

    def _add_up(self, index: int) -> None:
        plan, sums, totals = self.plan, self.sums[index], self.totals[index]
        channels = {plan.assignment.channel_of[sensor] for sensor in sums} | totals.keys()
        self.mark(index, channels, IN)
        for channel in channels:
            team = self.teams[index][channel]
            lacking = [sensor for sensor in team if sensor not in sums]
            held = [sums[sensor] for sensor in team if sensor in sums]
            if held and not lacking:
                totals.setdefault(channel, plan.fuse(held))
            elif len(lacking) == 1 and channel in totals and not plan.median:
                sums[lacking[0]] = totals[channel] // plan.weight(len(team)) - sum(held)

    def _count(self, index: int) -> None:
        row = self.status[index].tolist()
        inside, unknown = row.count(IN), row.count(UNKNOWN)
        if unknown and self.counts[index] in (inside, inside + unknown):
            status = OUT if inside == self.counts[index] else IN
            self.mark(index, self.having(index, UNKNOWN), status)

    def _rank(self, index: int, totals: Mapping[int, int]) -> None:
        """Whoever has all of a round's totals decides as the comparator does, but for ties."""
        if len(totals) != self.counts[index] or self.status[index + 1].all():
            return
        ties = self.ties.get(index) or [0] * self.plan.channels
        keys = {channel: (total, ties[channel]) for channel, total in totals.items()}
        ranked, keep = sorted(keys.values(), reverse=True), self.counts[index + 1]
        self.mark(index + 1, [c for c, key in keys.items() if key > ranked[keep]], IN)
        self.mark(index + 1, [c for c, key in keys.items() if key < ranked[keep - 1]], OUT)

    def _match(self, index: int) -> None:
        """Link a total where only one channel fits it, or where it alone fits an active one."""
        labelled, channel_of = self.labelled[index], self.channel_of[index]
        labels = [label for label in labelled if label not in channel_of]
        if not labels or not (self.status[1:].any() or any(self.totals) or self._weights(index)):
            return
        fits = self._fits(index, labels)
        forced = fits & (fits.sum(axis=1, keepdims=True) == 1)
        if len(labelled) == self.counts[index]:
            forced |= fits & (fits.sum(axis=0) == 1) & (self.status[index] == IN)
        channel_of |= {labels[row]: channel for row, channel in np.argwhere(forced).tolist()}

    def _weights(self, index: int) -> list[int]:
        """Each channel's weight, if they are not all the same."""
        if self.plan.compares_totals or self.plan.median:
            return []
        weights = [self.plan.weight(len(team) or 1) for team in self.teams[index]]
        return weights if len(set(weights)) > 1 else []

    def _fits(self, index: int, labels: list[int]) -> NDArray[np.bool_]:
        """For each of the labels and each channel, whether all that is known allows the pair."""
        values = np.array([self.labelled[index][label] for label in labels])
        fits = np.tile(self.status[index] != OUT, (len(labels), 1))
        fits[:, list(self.channel_of[index].values())] = False
        if weights := self._weights(index):
            fits &= values[:, None] % weights == 0
        if (verdict := self.verdicts.get(index)) is not None:
            fates = np.array([OUT if label in verdict else IN for label in labels])
            fits &= fates[:, None] != -self.status[index + 1]
        for channel, total in self.totals[index].items():
            fits[:, channel] &= values == total
        for other, later, sign in ((index - 1, index, 1), (index + 1, index + 1, -1)):
            grows = 0 < later < len(self.plan.rounds) and not self.plan.rounds[later].afresh
            if grows and self.teams[later] is self.teams[later - 1]:
                low, high = self.public.step_ranges[later]
                for channel, total in self.totals[other].items():
                    step = sign * (values - total)
                    fits[:, channel] &= (low <= step) & (step <= high)
        return fits


def _owned(table: list[dict[int, int]]) -> list[ClaimedSum]:
    return [
        ClaimedSum(i, value, owner) for i, row in enumerate(table) for owner, value in row.items()
    ]
