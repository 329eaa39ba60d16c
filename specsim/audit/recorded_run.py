"""Records one selection with the arms shuffled, and gives each coalition's view of it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from specsim.audit.scoring import Truth
from specsim.audit.views import Packets, Payload, PublicParameters, View, teams_by_round
from specsim.core.streams import Floats, Ints, Streams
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


def public_parameters(scenario: Selection, protocol: Protocol) -> PublicParameters:
    """All that these reveal about the channels is how large a reading can be."""
    return PublicParameters(scenario.plan, protocol, scenario.slot, scenario.topology.header)


class RecordedRun(Observer):
    """Everything that happened in a selection. It must `watch` the start, and be told the `end`."""

    def __init__(
        self, secondary: SecondaryNetwork, public: PublicParameters, one_round: bool = False
    ) -> None:
        self.public = public
        self.transmissions: list[Transmission] = []
        self._readings: dict[tuple[int, int], int] = {}
        self._started: list[Sequence[str]] = []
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
        self._traffic = self._tabulate()
        self._has_payload = np.array([not p.acknowledgement for p in self.transmissions], bool)

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self._started.append(active)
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
        everything = self._traffic
        listens = np.full(len(self.transmissions), EAVESDROPPER in members)
        for member in members:
            listens[self._relayed.get(member, [])] = True
        inside = np.isin(self.public.nodes, members)
        sent = inside[everything.source]
        received = inside[everything.target] & ~np.isnan(everything.arrived)
        seen = everything._replace(
            sent=np.where(sent | listens, everything.sent, np.nan),
            arrived=np.where(received | listens, everything.arrived, np.nan),
        )
        # In order of what was seen, since the simulator's own order follows the packets' fates.
        rows = np.flatnonzero(sent | received | listens)
        own = seen.rows(rows)
        rows = rows[np.lexsort((own.size, own.target, own.source, own.time))]
        opened = rows[((sent | received) & self._has_payload)[rows]]
        had_at = np.where(sent, everything.sent, everything.arrived)
        roles = [self._roles[name] for name in members if name in self._roles]
        users = {self.public.user_number.get(name) for name in members}
        drawn = max((r.round_index + 1 for r in roles if isinstance(r, Conductor)), default=0)
        user_of = self.public.plan.assignment.user_of
        first, last = self._by_report(opened)
        chosen = [channel for name in members for channel in self._choices.get(name, ())]
        return View(
            self.public,
            seen.rows(rows),
            self._payloads(last, had_at),
            keys={name: key for role in roles for name, key in role.keys.items()},
            own_sums={key: own for key, own in self.truth.sums.items() if user_of[key[1]] in users},
            tie_orders=[self.episode.tie_orders[index].tolist() for index in range(drawn)],
            rejections={i: left for name in members for i, left in self._rejections[name].items()},
            chosen=chosen or (sorted(self.on_air) if MONITOR in members else []),
            left_out=self._left_out,
            first_reports=self._payloads(first, had_at),
            sensors=self._sensors,
        )

    @cached_property
    def _relayed(self) -> dict[str, list[int]]:
        """The rows of the packets that passed through each site."""
        rows: dict[str, list[int]] = {}
        for row, packet in enumerate(self.transmissions):
            for site in packet.relays:
                rows.setdefault(site, []).append(row)
        return rows

    def _by_report(self, rows: Ints) -> tuple[list[int], list[int]]:
        """The rows of first reports that were asked for again, and those of the last reports."""
        if not self.public.plan.drops_silent_users:
            return [], rows.tolist()
        epochs: dict[int, list[int]] = {}
        for packet in self.transmissions:
            if isinstance(packet.body, Notice) and not packet.acknowledgement:
                epochs.setdefault(packet.body.round, []).append(packet.epoch)
        repeated = {epoch for own in epochs.values() for epoch in own if epoch < max(own)}
        first = repeated & {min(own) for own in epochs.values()}
        epoch_of = {row: self.transmissions[row].epoch for row in rows.tolist()}
        return (
            [row for row, epoch in epoch_of.items() if epoch in first],
            [row for row, epoch in epoch_of.items() if epoch not in repeated],
        )

    @cached_property
    def _sensors(self) -> dict[int, int]:
        """See `View.sensors`. A report has the label that its user was given in that epoch."""
        packets = [packet for packet in self.transmissions if not packet.acknowledgement]
        channels_of, number = self.public.plan.assignment.channels_of, self.public.user_number
        found, ordered = {}, {}
        for packet in packets:
            if isinstance(packet.body, Orders):
                for channel, order in packet.body.orders.items():
                    sensor = channels_of[number[packet.target]][channel]
                    found[id(order)] = ordered[packet.target, packet.epoch, order.label] = sensor
        for packet in packets if ordered else ():
            key = packet.source, packet.epoch, getattr(packet.body, "label", -1)
            if key in ordered:
                found[id(packet.body)] = ordered[key]
        return found

    def _payloads(self, rows: list[int], times: Floats) -> list[Payload]:
        """Each payload once, however often it was sent. `Orders` are taken apart."""
        numbers, messages = self._messages
        firsts = np.array(rows, int)[np.sort(np.unique(numbers[rows], return_index=True)[1])]
        return [
            Payload(source, target, body, time, index)
            for number, time in zip(numbers[firsts].tolist(), times[firsts].tolist(), strict=True)
            for source, target, body, index in messages[number]
        ]

    @cached_property
    def _messages(self) -> tuple[Ints, list[list[tuple[str, str, object, int]]]]:
        """The number of each packet's message, and each message's ends, bodies and round."""
        numbers = np.zeros(len(self.transmissions), int)
        messages: list[list[tuple[str, str, object, int]]] = []
        known: dict[tuple[str, str, int, int], int] = {}
        for row in np.flatnonzero(self._has_payload).tolist():
            packet = self.transmissions[row]
            source, target, whole = packet.source, packet.target, packet.body
            index = max(bisect_right(self._first_epochs, packet.epoch) - 1, 0)
            numbers[row] = number = known.setdefault((source, target, index, id(whole)), len(known))
            if number == len(messages):
                bodies = whole.orders.values() if isinstance(whole, Orders) else [whole]
                messages.append([(source, target, body, index) for body in bodies])
        return numbers, messages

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

    def _tabulate(self) -> Packets:
        place = {name: number for number, name in enumerate(self.public.nodes)}
        packets, reached = self.transmissions, ("delivered", "duplicate")
        return Packets(
            np.array([place[packet.source] for packet in packets], np.int64),
            np.array([place[packet.target] for packet in packets], np.int64),
            np.array([packet.size for packet in packets], np.int64),
            np.array([packet.sent for packet in packets]) - self.start,
            np.array([p.ended if p.fate in reached else np.nan for p in packets]) - self.start,
        )
