"""The packets and payloads of a selection as tables, and the rows that a coalition sees."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, compress, count, repeat

import numpy as np
from numpy.typing import NDArray

from specsim.audit.views import Messages, Packets, PublicParameters, first_rows
from specsim.core.streams import Ints
from specsim.experiment.features.analysis import EAVESDROPPER
from specsim.network.capture import Transmission
from specsim.protocols.messages import Notice, Orders

_LAST = -1


class Traffic:
    """Times count from `start`. A payload belongs to the round in whose epochs it was sent."""

    def __init__(
        self,
        transmissions: Sequence[Transmission],
        public: PublicParameters,
        start: float,
        first_epochs: Sequence[int],
    ) -> None:
        self._nodes = {name: number for number, name in enumerate(public.nodes)}
        self._packets = _tabulate(transmissions, self._nodes, start)
        self._looks = _numbered(self._packets.source, self._packets.target, self._packets.size)
        """These sort the packets by source, target and size."""
        self._relayed: dict[str, list[int]] = defaultdict(list)
        """The rows of the packets that passed through each site."""
        for row in compress(count(), [packet.relays for packet in transmissions]):
            for site in transmissions[row].relays:
                self._relayed[site].append(row)

        carriers = np.flatnonzero([not packet.acknowledgement for packet in transmissions])
        packets: list[Transmission] = [transmissions[row] for row in carriers.tolist()]
        bodies, epochs = [each.body for each in packets], np.array([each.epoch for each in packets])
        self.sensors = _sensors(packets, public) if Orders in map(type, bodies) else {}
        if self.sensors:  # each of the `Orders` is then a payload of its own
            parts = [it.orders.values() if isinstance(it, Orders) else [it] for it in bodies]
            carriers, epochs = (each.repeat(list(map(len, parts))) for each in (carriers, epochs))
            bodies = list(chain(*parts))
        self._carriers = carriers
        """The row of each payload's packet."""

        source, target, _, _, arrived = self._packets.rows(carriers)
        rounds = np.searchsorted(first_epochs[1:], epochs, side="right")
        kinds = _numbered(np.fromiter(map(id, map(type, bodies)), np.int64))
        self._messages = Messages(
            source, target, np.fromiter(bodies, object), arrived, rounds, kinds
        )
        self._reports = _reports(self._messages, epochs)
        self._identities = _numbered(np.fromiter(map(id, bodies), np.int64), source, target, rounds)
        """A number that a payload shares with its retries."""

    def seen_by(self, members: Sequence[str]) -> tuple[Packets, Messages, Messages]:
        """The packets, the payloads of each round's last report, and those of a first report.

        A sender does not see what becomes of a packet, nor a receiver when it left. A member sees
        the packets that it relays as the eavesdropper does.
        """
        everything = self._packets
        listens = np.full(len(everything.size), EAVESDROPPER in members)
        for member in members:
            listens[self._relayed[member]] = True
        inside = np.array([name in members for name in self._nodes])
        sent = inside[everything.source]
        received = inside[everything.target] & ~np.isnan(everything.arrived)
        rows = np.flatnonzero(sent | received | listens)
        own = everything.rows(rows)
        own.sent[~(sent | listens)[rows]] = np.nan
        own.arrived[~(received | listens)[rows]] = np.nan

        # In order of what was seen, since the simulator's own order follows the packets' fates.
        order = (own.time + 1j * self._looks[rows]).argsort(stable=True)  # quicker than lexsort
        place = np.empty(len(sent), np.int64)
        place[rows[order]] = np.arange(len(rows))
        held = np.flatnonzero((sent | received)[self._carriers])
        held = held[place[self._carriers[held]].argsort(stable=True)]
        last, first = (self._once(held[self._reports[held] == each], sent) for each in (_LAST, 0))
        return own.rows(order), last, first

    def _once(self, rows: Ints, sent: NDArray[np.bool_]) -> Messages:
        """These payloads, but for retries, with the time at which a member sent or got each."""
        rows = rows[first_rows(self._identities[rows])]
        found, carrier = self._messages.rows(rows), self._carriers[rows]
        return found._replace(time=np.where(sent[carrier], self._packets.sent[carrier], found.time))


def _tabulate(packets: Sequence[Transmission], nodes: dict[str, int], start: float) -> Packets:
    reached = "delivered", "duplicate"
    return Packets(
        np.fromiter([nodes[packet.source] for packet in packets], np.int64),
        np.fromiter([nodes[packet.target] for packet in packets], np.int64),
        np.fromiter([packet.size for packet in packets], np.int64),
        np.fromiter([packet.sent for packet in packets], float) - start,
        np.fromiter([p.ended if p.fate in reached else np.nan for p in packets], float) - start,
    )


def _numbered(*columns: Ints) -> Ints:
    """A small number for each row, such that the numbers sort as the rows do."""
    order = np.lexsort(columns[::-1])
    numbers = np.zeros(len(order), np.int64)
    numbers[order[1:]] = np.any([np.diff(each[order]) for each in columns], axis=0).cumsum()
    return numbers


def _sensors(packets: Sequence[Transmission], public: PublicParameters) -> dict[int, int]:
    """See `View.sensors`. A report has the label that its user was given in that epoch."""
    found, ordered = {}, {}
    for packet in packets:
        if isinstance(packet.body, Orders):
            own = public.plan.assignment.channels_of[public.user_number[packet.target]]
            for channel, order in packet.body.orders.items():
                found[id(order)] = ordered[packet.target, packet.epoch, order.label] = own[channel]
    for packet in packets:
        if (key := (packet.source, packet.epoch, getattr(packet.body, "label", -1))) in ordered:
            found[id(packet.body)] = ordered[key]
    return found


def _reports(messages: Messages, epochs: Ints) -> Ints:
    """The number of each payload's report in its round, or `_LAST`. Each report has a notice."""
    noticed: dict[int, set[int]] = defaultdict(set)
    for row in compress(count(), map(isinstance, messages.body, repeat(Notice))):
        noticed[messages.round[row]].add(epochs[row])
    report = np.full(len(epochs), _LAST)
    for own in noticed.values():
        for number, epoch in enumerate(sorted(own)[:-1]):
            report[epochs == epoch] = number
    return report
