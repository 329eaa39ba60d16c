"""The packets and payloads of a selection as tables, and the rows that a coalition sees."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, compress, count, repeat

import numpy as np
from numpy.typing import NDArray

from specsim.audit.views import Messages, Packets, PublicParameters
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
        looks = _numbered(self._packets.source, self._packets.target, self._packets.size)
        kinds, ranks = np.unique(looks, return_inverse=True)
        self._looks = ranks.astype(np.min_scalar_type(len(kinds)))  # short integers sort quickest
        """Each packet's rank by source, target and size."""
        self._relayed: dict[str, list[int]] = defaultdict(list)
        """The rows of the packets that passed through each site."""
        for row, packet in enumerate(transmissions):
            for site in packet.relays:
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
        self._messages = Messages(source, target, np.fromiter(bodies, object), arrived, rounds)
        self._reports = _reports(self._messages, epochs)
        _, objects = np.unique(np.fromiter(map(id, bodies), np.int64), return_inverse=True)
        self._identities = _numbered(objects, source, target, rounds)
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
        order = np.lexsort((self._looks[rows], own.time))
        place = np.empty(len(sent), np.int64)
        place[rows[order]] = np.arange(len(rows))
        held = np.flatnonzero((sent | received)[self._carriers])
        held = held[place[self._carriers[held]].argsort(stable=True)]
        last, first = (self._once(held[self._reports[held] == each], sent) for each in (_LAST, 0))
        return own.rows(order), last, first

    def _once(self, rows: Ints, sent: NDArray[np.bool_]) -> Messages:
        """These payloads, but for retries, with the time at which a member sent or got each."""
        rows = rows[np.sort(np.unique(self._identities[rows], return_index=True)[1])]
        found, carrier = self._messages.rows(rows), self._carriers[rows]
        return found._replace(time=np.where(sent[carrier], self._packets.sent[carrier], found.time))


def _tabulate(packets: Sequence[Transmission], nodes: dict[str, int], start: float) -> Packets:
    reached = "delivered", "duplicate"
    return Packets(
        np.array([nodes[packet.source] for packet in packets], np.int64),
        np.array([nodes[packet.target] for packet in packets], np.int64),
        np.array([packet.size for packet in packets], np.int64),
        np.array([packet.sent for packet in packets]) - start,
        np.array([p.ended if p.fate in reached else np.nan for p in packets]) - start,
    )


def _numbered(*columns: Ints) -> Ints:
    """A number for each row, such that the numbers sort as the rows do."""
    return np.ravel_multi_index(columns, [each.max(initial=0) + 1 for each in columns])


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
