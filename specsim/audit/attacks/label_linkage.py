"""Finds whose a label is: from a share that comes late, or because labels are not random enough."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import log

from specsim.audit.attacks.inference import IN, Knowledge
from specsim.audit.attacks.share_reconstruction import sharing_of
from specsim.audit.views import View
from specsim.protocols.messages import Batch, Notice

QuasiIdentifiers = dict[tuple[str, int, int], int]
"""Labels, or their channels, by what is seen of them, the round, and the number that is seen."""

Links = Sequence[Mapping[int, int]]
"""For each round, the channel behind each label."""

_AT_ONCE = 1e-9
_LEAST_ODDS = 1e7
"""Against so many labels meaning one channel by chance. There are thousands of identifiers."""
_MIN_FRACTION = 0.9


def link_late_shares(view: View, known: Knowledge) -> None:
    """A share that is forwarded alone, the moment it arrives, shows whose label it bears.

    The comparator reads the label, and an eavesdropper sees whose share had just come in.
    """
    if (protocol := sharing_of(view)) is None or protocol.block > 1:
        return
    batches = chain(*(zip(*each, strict=True) for each in view.of_kind(Batch)))
    if not (lone := [(it, node, at) for node, _, it, at, _ in batches if len(it.labels) == 1]):
        return
    data = view.traffic.rows(view.traffic.size > view.public.header)
    for batch, node, time in lone:
        if len(left := data.sent[(data.source == node) & (data.arrived == time)]) == 1:
            just_in = (data.target == node) & (abs(data.arrived - left[0]) < _AT_ONCE)
            senders = view.public.node_users[data.source[just_in]]
            channels = set(
                chain(*(known.plan.assignment.channels_of[u] for u in senders if u >= 0))
            )
            if len(channels) == 1:
                label = batch.labels[0] // view.public.encoding.seats
                known.channel_of[batch.round].setdefault(label, channels.pop())


def quasi_identifiers(view: View, known: Knowledge) -> QuasiIdentifiers:
    """Everything that distinguishes one label from another."""
    found = {
        ("label", index, label): label
        for index, labelled in enumerate(known.labelled)
        for label in {*labelled, *known.dummies[index]}
    }
    for _, _, notice in view.read(Notice):
        found |= {("tie rank", notice.round, r): label for label, r in enumerate(notice.tie_order)}
    arrivals: dict[int, list[int]] = defaultdict(list)
    for _, _, batch in view.read(Batch):
        arrivals[batch.round] += batch.labels
    for index, labels in arrivals.items():
        teams = dict.fromkeys(
            label // view.public.encoding.seats for label in dict.fromkeys(labels)
        )
        found |= {("arrival", index, place): label for place, label in enumerate(teams)}
    return found


def add_label_features(identifiers: QuasiIdentifiers, known: Knowledge) -> None:
    """Record whether each identifier's label stayed, in case it tends to be the channel number."""
    stayed = {index: known.labelled[index].keys() - left for index, left in known.verdicts.items()}
    for (kind, index, number), label in identifiers.items():
        if index in stayed and number < known.plan.channels:
            known.extra_features[kind][index, number] = label in stayed[index]


@dataclass(frozen=True)
class LinkageModel:
    channels: QuasiIdentifiers = field(default_factory=dict)
    """Those that nearly always mean one channel."""
    in_order: bool = False
    """Whether labels number the active channels as they come."""

    def link(self, view: View, known: Knowledge) -> None:
        if self.in_order:
            for index, labels in enumerate(known.channel_of):
                if len(active := known.having(index, IN)) == known.counts[index]:
                    labels |= dict(enumerate(active))
                    known.conclude()
        elif self.channels:
            for identifier, label in quasi_identifiers(view, known).items():
                if identifier in self.channels:
                    known.channel_of[identifier[1]].setdefault(label, self.channels[identifier])
            known.conclude()


class LinkageCounts:
    """Counts which channel was really behind each identifier that the coalition could not link."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[str, int, int]] = Counter()
        self._behind: Counter[tuple[tuple[str, int, int], int]] = Counter()
        self._in_order: list[bool] = []

    def add(
        self, seen: QuasiIdentifiers, known: Knowledge, links: Links, active: Sequence[list[int]]
    ) -> None:
        unlinked = {
            identifier: links[identifier[1]][label]
            for identifier, label in seen.items()
            if label not in known.channel_of[identifier[1]] and label in links[identifier[1]]
        }
        self._seen.update(unlinked.keys())
        self._behind.update(unlinked.items())
        if unlinked:
            rounds = zip(links, active[:-1], strict=False)
            self._in_order.append(all(link == dict(enumerate(arms)) for link, arms in rounds))

    def linkage(self, among: int) -> LinkageModel:
        fewest = 1 + log(_LEAST_ODDS, max(among, 2))
        channels = {
            identifier: channel
            for (identifier, channel), count in self._behind.items()
            if count >= fewest and count >= _MIN_FRACTION * self._seen[identifier]
        }
        return LinkageModel(channels, len(self._in_order) >= fewest and all(self._in_order))
