"""A linkage attack on labels that the training runs show to be less random than they should be."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import log

from specsim.audit.attacks.inference import IN, Knowledge
from specsim.audit.views import View
from specsim.protocols.messages import Batch, Notice

QuasiIdentifier = tuple[str, int, int]
"""What is seen of a label, the round, and the number that is seen."""

Links = Sequence[Mapping[int, int]]
"""For each round, the channel behind each label."""

_LEAST_ODDS = 1e7
"""Against so many labels meaning one channel by chance. There are thousands of identifiers."""
_MIN_FRACTION = 0.9


def quasi_identifiers(view: View, known: Knowledge) -> Iterator[tuple[QuasiIdentifier, int]]:
    """Yield everything that distinguishes one label from another, with that label."""
    for index, labelled in enumerate(known.labelled):
        for label in {*labelled, *known.dummies[index]}:
            yield ("label", index, label), label
    for _, _, notice in view.read(Notice):
        for label, rank in enumerate(notice.tie_order):
            yield ("tie rank", notice.round, rank), label
    arrivals: dict[int, dict[int, None]] = defaultdict(dict)
    seats = view.public.encoding.seats
    for _, _, batch in view.read(Batch):
        arrivals[batch.round] |= dict.fromkeys(label // seats for label in batch.labels)
    for index, labels in arrivals.items():
        yield from ((("arrival", index, place), label) for place, label in enumerate(labels))


def add_label_features(view: View, known: Knowledge) -> None:
    """Record whether each identifier's label stayed, in case it tends to be the channel number."""
    for (kind, index, number), label in quasi_identifiers(view, known):
        if index in known.verdicts and number < known.plan.channels:
            stayed = label in known.labelled[index] and label not in known.verdicts[index]
            known.extra_features.setdefault(f"fate by {kind}", {})[index, number] = stayed


@dataclass(frozen=True)
class LinkageModel:
    channels: dict[QuasiIdentifier, int] = field(default_factory=dict)
    """The quasi-identifiers that nearly always mean one channel."""
    in_order: bool = False
    """Whether labels number the active channels as they come."""

    def __bool__(self) -> bool:
        return bool(self.channels) or self.in_order

    def link(self, view: View, known: Knowledge) -> None:
        if not self.in_order:
            for identifier, label in quasi_identifiers(view, known):
                if identifier in self.channels:
                    known.channel_of[identifier[1]].setdefault(label, self.channels[identifier])
            return
        for index, labels in enumerate(known.channel_of):
            active = known.having(index, IN)
            if len(active) == known.counts[index]:
                labels |= dict(enumerate(active))
                known.conclude()


class LinkageCounts:
    """Counts which channel was really behind each identifier that the coalition could not link."""

    def __init__(self) -> None:
        self._channels: dict[QuasiIdentifier, Counter[int]] = defaultdict(Counter)
        self._in_order: list[bool] = []

    def add(self, view: View, known: Knowledge, links: Links, active: Sequence[list[int]]) -> None:
        unlinked = False
        for identifier, label in quasi_identifiers(view, known):
            if label in links[identifier[1]] and label not in known.channel_of[identifier[1]]:
                self._channels[identifier][links[identifier[1]][label]] += 1
                unlinked = True
        if unlinked:
            rounds = zip(links, active[:-1], strict=False)
            self._in_order.append(all(link == dict(enumerate(arms)) for link, arms in rounds))

    def linkage(self, among: int) -> LinkageModel:
        channels, fewest = {}, 1 + log(_LEAST_ODDS, max(among, 2))
        for identifier, seen in self._channels.items():
            [(channel, count)] = seen.most_common(1)
            if count >= max(fewest, _MIN_FRACTION * seen.total()):
                channels[identifier] = channel
        return LinkageModel(channels, len(self._in_order) >= fewest and all(self._in_order))
