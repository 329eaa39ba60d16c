"""Records one selection with the arms shuffled, and gives each coalition's view of it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, compress, count, repeat

import numpy as np
from numpy.typing import NDArray

from specsim.audit.scoring import Truth
from specsim.audit.views import Messages, Packets, PublicParameters, View, teams_by_round
from specsim.core.streams import Ints, Streams
from specsim.experiment.features.analysis import EAVESDROPPER, MONITOR
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.protocols.base import Protocol
from specsim.protocols.messages import Notice, Orders
from specsim.protocols.roles import Conductor, Role
from specsim.simulation import Observer, Reading
from specsim.simulation.episode import Episode
from specsim.simulation.networked_run import NetworkedRun
from specsim.simulation.outcome import Cause, Outcome
from specsim.simulation.run import Run, start_selection
from specsim.simulation.world import SecondaryNetwork

_LAST = -1


def public_parameters(scenario: Selection, protocol: Protocol) -> PublicParameters:
    """All that these reveal about the channels is how large a reading can be."""
    return PublicParameters(scenario.plan, protocol, scenario.slot, scenario.topology.header)


def changed(scenario: Selection, **changes: object) -> Selection:
    """For training. It is not checked again, and keeps nothing that was worked out before."""
    settings = {name: getattr(scenario, name) for name in Selection.model_fields}
    return Selection.model_construct(**settings | changes)


class RecordedRun(Observer):
    """Everything that happened in a selection. It must `watch` the start, and be told the `end`."""

    def __init__(
        self, secondary: SecondaryNetwork, public: PublicParameters, one_round: bool = False
    ) -> None:
        self.public = public
        self.transmissions: list[Transmission] = []
        self._readings: dict[tuple[int, int], int] = {}
        self._started: list[Sequence[str]] = []
        self._round_starts: list[float] = []
        self._left_out: dict[int, int] = {}
        self._first_epochs: list[int] = []
        self._rejections: dict[str, dict[int, Collection[int]]] = defaultdict(dict)
        self._choices: dict[str, Sequence[int]] = {}
        self._one_round = one_round
        self._roles: Mapping[str, Role] = {}
        self.on_air: set[int] = set()
        """The channels on which the client transmitted while this was its latest selection."""
        self.start = secondary.world.elapsed
        seating = secondary.streams.generator("seating")  # the same in all selections of a run
        self.channel_at = seating.permutation(public.plan.channels).tolist()
        self.episode = Episode(secondary, self, self.channel_at)
        self._node = {name: number for number, name in enumerate(public.nodes)}
        self._arm = {name: place for place, name in enumerate(self.episode.names)}

    @classmethod
    def alone(
        cls,
        scenario: Selection,
        public: PublicParameters,
        streams: Streams,
        one_round: bool = False,
    ) -> "RecordedRun":
        """Simulate a run of one selection."""
        recording = cls(
            SecondaryNetwork.alone(scenario, public.protocol, streams), public, one_round
        )
        recording.watch(run := start_selection(recording.episode))
        recording.end(run.complete())
        return recording

    def watch(self, run: Run) -> None:
        self._run, self._roles = run, run.roles
        for name, role in self._roles.items():
            self._note_output(name, role)

    def end(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.truth = self._truth()
        self._tabulate_packets()
        self._tabulate_messages()

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self._started.append(active)
        self._round_starts.append(time - self.start)
        self._first_epochs.append(max((r.node.epoch for r in self._roles.values()), default=0))
        if self._one_round and round_index and isinstance(self._run, NetworkedRun):
            self._run.fail(Cause.GAVE_UP, "only the first round is wanted")

    def _note_output(self, name: str, role: Role) -> None:
        """A node knows what it announces, whether or not an attack can read how it found out."""
        listener = role.listener

        def round_ended(
            rejected: Collection[int], dropped: Sequence[int] = (), accepted: Sequence[int] = ()
        ) -> None:
            left = [*dropped, *rejected]
            ranked = isinstance(rejected, Sequence)
            self._rejections[name][len(self._started) - 1] = left if ranked else set(left)
            listener.round_ended(rejected, dropped, accepted)

        def choose(*channels: int) -> None:
            self._choices[name] = channels
            listener.choose(*channels)

        role.listener = listener._replace(round_ended=round_ended, choose=choose)

    def on_reading(self, reading: Reading) -> None:
        if (user := self.public.user_number.get(reading.user)) is not None:
            sensor = self.public.plan.assignment.channels_of[user][self._arm[reading.channel]]
            self._readings[reading.round, sensor] = reading.total

    def on_left_out(self, time: float, round_index: int, user: str) -> None:
        self._left_out[self.public.user_number[user]] = round_index

    def on_message(self, transmission: Transmission) -> None:
        self.transmissions.append(transmission)

    def view(self, members: Sequence[str]) -> View:
        """A sender does not see what becomes of a packet, nor a receiver when it left.

        A member sees the packets that it relays as the eavesdropper does.
        """
        everything = self._packets
        listens = np.full(len(everything.size), EAVESDROPPER in members)
        for member in members:
            listens[self._relayed[member]] = True
        inside = np.array([name in members for name in self._node])
        sent = inside[everything.source]
        received = inside[everything.target] & ~np.isnan(everything.arrived)
        rows = np.flatnonzero(sent | received | listens)
        own = everything.rows(rows)
        own.sent[~(sent | listens)[rows]] = np.nan
        own.arrived[~(received | listens)[rows]] = np.nan
        # In order of what was seen, since the simulator's own order follows the packets' fates.
        order = np.lexsort((_numbered(own.source, own.target, own.size), own.time))
        place = np.empty(len(sent), np.int64)
        place[rows[order]] = np.arange(len(rows))
        held = np.flatnonzero((sent | received)[self._carrier])
        held = held[place[self._carrier[held]].argsort(stable=True)]
        roles = [self._roles[name] for name in members if name in self._roles]
        users = {self.public.user_number.get(name) for name in members}
        drawn = max((r.round_index + 1 for r in roles if isinstance(r, Conductor)), default=0)
        user_of = self.public.plan.assignment.user_of
        chosen = [channel for name in members for channel in self._choices.get(name, ())]
        return View(
            self.public,
            own.rows(order),
            self._round_starts,
            messages=self._each_once(held[self._report[held] == _LAST], sent),
            first_reports=self._each_once(held[self._report[held] == 0], sent),
            keys={name: key for role in roles for name, key in role.keys.items()},
            own_sums={key: own for key, own in self.truth.sums.items() if user_of[key[1]] in users},
            tie_orders=[self.episode.tie_orders[index].tolist() for index in range(drawn)],
            rejections={i: left for name in members for i, left in self._rejections[name].items()},
            chosen=chosen or (sorted(self.on_air) if MONITOR in members else []),
            left_out=self._left_out,
            sensors=self._sensors,
        )

    def _each_once(self, rows: Ints, sent: NDArray[np.bool_]) -> Messages:
        """These payloads, but for retries, with the time at which a member sent or got each."""
        rows = rows[np.sort(np.unique(self._original[rows], return_index=True)[1])]
        found, carrier = self._messages.rows(rows), self._carrier[rows]
        return found._replace(time=np.where(sent[carrier], self._packets.sent[carrier], found.time))

    @property
    def conductors(self) -> list[str]:
        return [name for name, role in self._roles.items() if isinstance(role, Conductor)]

    def _truth(self) -> Truth:
        plan, outcome, arm = self.public.plan, self.outcome, self._arm
        teams = [plan.assignment.sensors_of, *teams_by_round(plan, self._left_out)]
        sums: dict[tuple[int, int], int] = {}
        for index, active in enumerate(self._started):
            readings, _, afresh = plan.rounds[index]
            for sensor in (sensor for name in active for sensor in teams[index][arm[name]]):
                if not readings or (index, sensor) in self._readings:
                    before = 0 if afresh else sums.get((index - 1, sensor), 0)
                    sums[index, sensor] = before + self._readings.get((index, sensor), 0)
        rejected = [[arm[name] for name in record.rejected] for record in outcome.history]
        chosen = [arm[name] for name in outcome.selected]
        return Truth(plan, sums, rejected, chosen, self._left_out)

    def _tabulate_packets(self) -> None:
        packets, node, reached = self.transmissions, self._node, ("delivered", "duplicate")
        self._packets = Packets(
            np.array([node[packet.source] for packet in packets], np.int64),
            np.array([node[packet.target] for packet in packets], np.int64),
            np.array([packet.size for packet in packets], np.int64),
            np.array([packet.sent for packet in packets]) - self.start,
            np.array([p.ended if p.fate in reached else np.nan for p in packets]) - self.start,
        )
        self._relayed: dict[str, list[int]] = defaultdict(list)
        """The rows of the packets that passed through each site."""
        for row, packet in enumerate(packets):
            for site in packet.relays:
                self._relayed[site].append(row)

    def _tabulate_messages(self) -> None:
        """A row for each payload of each attempt. `Orders` are taken apart."""
        carrier = np.flatnonzero([not packet.acknowledgement for packet in self.transmissions])
        packets: list[Transmission] = [self.transmissions[row] for row in carrier.tolist()]
        bodies, epochs = [each.body for each in packets], np.array([each.epoch for each in packets])
        self._sensors = _sensors(packets, self.public) if Orders in map(type, bodies) else {}
        if self._sensors:
            parts = [it.orders.values() if isinstance(it, Orders) else [it] for it in bodies]
            carrier, epochs = (each.repeat(list(map(len, parts))) for each in (carrier, epochs))
            bodies = list(chain(*parts))
        source, target, _, _, arrived = self._packets.rows(carrier)
        rounds = np.searchsorted(self._first_epochs[1:], epochs, side="right")
        self._messages = Messages(source, target, np.fromiter(bodies, object), arrived, rounds)
        self._carrier = carrier
        """The row of each payload's packet."""
        _, objects = np.unique(np.fromiter(map(id, bodies), np.int64), return_inverse=True)
        self._original = _numbered(objects, source, target, rounds)
        """A number that a payload shares with its retries."""
        self._report = _reports(self._messages, epochs)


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
