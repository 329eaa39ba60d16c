"""Labels that are not as random as they should be, found out in rehearsals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from specsim.audit.attacks.inference import IN, Knowledge
from specsim.audit.views import View
from specsim.protocols.messages import Batch, Notice

Clue = tuple[str, int, int]
"""What is seen of a label, the round, and the number that is seen."""

Links = Sequence[Mapping[int, int]]
"""For each round, the channel behind each label."""

_LEAST_SIGHTINGS = 20
_LEAST_SHARE = 0.9


def clues(view: View, known: Knowledge) -> Iterator[tuple[Clue, int]]:
    """Whatever tells one label from another, and that label."""
    for index, labelled in enumerate(known.labelled):
        yield from (
            (("label", index, label), label) for label in {*labelled, *known.dummies[index]}
        )
    for _, _, notice in view.read(Notice):
        for label, rank in enumerate(notice.tie_order):
            yield ("tie rank", notice.round, rank), label
    arrivals: dict[int, dict[int, None]] = defaultdict(dict)
    for _, _, batch in view.read(Batch):
        arrivals[batch.round] |= dict.fromkeys(batch.labels)
    for index, labels in arrivals.items():
        yield from ((("arrival", index, place), label) for place, label in enumerate(labels))


def note_hints(view: View, known: Knowledge) -> None:
    """In case a clue only tends to be the user's number: the fate of the label that bears it."""
    for (kind, index, number), label in clues(view, known):
        if index in known.verdicts and number < known.plan.channels:
            stayed = label in known.labelled[index] and label not in known.verdicts[index]
            known.hints.setdefault(f"fate by {kind}", {})[index, number] = stayed


@dataclass(frozen=True)
class Habits:
    channels: dict[Clue, int] = field(default_factory=dict)
    """The clues that nearly always mean one channel."""
    in_order: bool = False
    """Whether labels number the active channels as they come."""

    def __bool__(self) -> bool:
        return bool(self.channels) or self.in_order

    def link(self, view: View, known: Knowledge) -> None:
        if not self.in_order:
            for clue, label in clues(view, known):
                if clue in self.channels:
                    known.channel_of[clue[1]].setdefault(label, self.channels[clue])
        for index, labels in enumerate(known.channel_of if self.in_order else ()):
            active = known.having(index, IN)
            if len(active) == known.counts[index]:
                labels |= dict(enumerate(active))
                known.conclude()


class Sightings:
    """Counts which channel was really behind each clue that the coalition could not link."""

    def __init__(self) -> None:
        self._channels: dict[Clue, Counter[int]] = defaultdict(Counter)
        self._in_order: list[bool] = []

    def add(self, view: View, known: Knowledge, links: Links, active: Sequence[list[int]]) -> None:
        unlinked = False
        for clue, label in clues(view, known):
            if label in links[clue[1]] and label not in known.channel_of[clue[1]]:
                self._channels[clue][links[clue[1]][label]] += 1
                unlinked = True
        if unlinked:
            rounds = zip(links, active[:-1], strict=False)
            self._in_order.append(all(link == dict(enumerate(arms)) for link, arms in rounds))

    def habits(self) -> Habits:
        channels = {}
        for clue, seen in self._channels.items():
            [(channel, count)] = seen.most_common(1)
            if count >= max(_LEAST_SIGHTINGS, _LEAST_SHARE * seen.total()):
                channels[clue] = channel
        return Habits(channels, len(self._in_order) >= _LEAST_SIGHTINGS and all(self._in_order))
