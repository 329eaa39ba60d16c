"""Finds whose a label is: from a share that comes late, or because labels are not random enough."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from math import log

from specsim.audit.attacks.inference import IN, Knowledge
from specsim.audit.attacks.share_reconstruction import sharing_of
from specsim.audit.views import View
from specsim.protocols.messages import Batch, Notice

QuasiIdentifiers = dict[tuple[str, int], dict[int, int]]
"""Labels by what is seen of them and the round, and then by the number that is seen."""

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
    batches = chain(*(zip(m.source, m.body, m.time, strict=True) for m in view.of_kind(Batch)))
    if not (lone := [(it, node, at) for node, it, at in batches if len(it.labels) == 1]):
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
    found, seats = QuasiIdentifiers(), view.public.encoding.seats
    for index, labelled in enumerate(known.labelled):
        if labels := [*labelled, *known.dummies[index]]:
            found["label", index] = dict(zip(labels, labels, strict=True))
    for _, _, notice in view.read(Notice):
        found["tie rank", notice.round] = dict(zip(notice.tie_order, count()))
    arrivals: dict[int, list[int]] = defaultdict(list)
    for _, _, batch in view.read(Batch):
        arrivals[batch.round] += batch.labels
    for index, labels in arrivals.items():
        teams = dict.fromkeys([label // seats for label in dict.fromkeys(labels)])
        found["arrival", index] = dict(enumerate(teams))
    return found


def add_label_features(identifiers: QuasiIdentifiers, known: Knowledge) -> None:
    """Record whether each identifier's label stayed, in case it tends to be the channel number."""
    for (kind, index), labels in identifiers.items():
        if index in known.verdicts:
            stayed = known.labelled[index].keys() - known.verdicts[index]
            numbers = [number for number in labels if number < known.plan.channels]
            known.extra_features[kind][index, numbers] = [labels[n] in stayed for n in numbers]


@dataclass(frozen=True)
class LinkageModel:
    channels: Mapping[tuple[str, int, int], int] = field(default_factory=dict)
    """The identifiers that nearly always mean one channel."""
    in_order: bool = False
    """Whether labels number the active channels as they come."""

    def link(self, view: View, known: Knowledge) -> None:
        if self.in_order:
            for index, labels in enumerate(known.channel_of):
                if len(active := known.having(index, IN)) == known.counts[index]:
                    labels |= dict(enumerate(active))
                    known.conclude()
        elif self.channels:
            seen = quasi_identifiers(view, known)
            for (kind, index, number), channel in self.channels.items():
                if (label := seen.get((kind, index), {}).get(number)) is not None:
                    known.channel_of[index].setdefault(label, channel)
            known.conclude()


class LinkageCounts:
    """Counts which channel was really behind each identifier that the coalition could not link."""

    def __init__(self) -> None:
        self._behind: dict[tuple[str, int, int], list[int]] = defaultdict(list)
        self._in_order: list[bool] = []

    def add(
        self, seen: QuasiIdentifiers, known: Knowledge, links: Links, active: Sequence[list[int]]
    ) -> None:
        any_unlinked = False
        for (kind, index), labels in seen.items():
            unlinked = links[index].keys() - known.channel_of[index].keys()
            for number, label in labels.items() if unlinked else ():
                if label in unlinked:
                    self._behind[kind, index, number].append(links[index][label])
                    any_unlinked = True
        if any_unlinked:
            rounds = zip(links, active[:-1], strict=False)
            self._in_order.append(all(link == dict(enumerate(arms)) for link, arms in rounds))

    def linkage(self, among: int) -> LinkageModel:
        fewest = 1 + log(_LEAST_ODDS, max(among, 2))
        channels = {}
        for identifier, behind in self._behind.items():
            channel = sorted(behind)[len(behind) // 2]  # if one has a majority, it is the median
            if behind.count(channel) >= max(fewest, _MIN_FRACTION * len(behind)):
                channels[identifier] = channel
        return LinkageModel(channels, len(self._in_order) >= fewest and all(self._in_order))
