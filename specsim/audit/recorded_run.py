"""Records one run with the arms shuffled, and gives each coalition's view of it."""

from collections.abc import Sequence

import numpy as np

from specsim.audit.scoring import Truth
from specsim.audit.views import Packets, Payload, PublicParameters, View
from specsim.core.streams import Streams
from specsim.experiment.scenarios import EAVESDROPPER, Selection
from specsim.network.capture import Transmission
from specsim.protocols.base import Protocol
from specsim.protocols.roles import Conductor
from specsim.simulation import Observer, Reading
from specsim.simulation.run import build_run
from specsim.simulation.world import World


def public_parameters(scenario: Selection, protocol: Protocol) -> PublicParameters:
    """All that these reveal about the channels is how large a reading can be."""
    spectrum = scenario.spectrum
    largest = max(1, spectrum.largest)
    readings = (0, 1) if spectrum.binary else (-largest, largest)
    return PublicParameters(
        scenario.plan, protocol, scenario.slot, scenario.topology.header, readings
    )


class RecordedRun(Observer):
    """Everything that happened in a run. Making the object simulates the run."""

    def __init__(self, scenario: Selection, public: PublicParameters, streams: Streams) -> None:
        self.public = public
        self.transmissions: list[Transmission] = []
        self._readings: dict[tuple[int, int], int] = {}
        self._started: list[Sequence[str]] = []
        arm_to_channel = streams.generator("seating").permutation(public.plan.channels).tolist()
        self._world = World(scenario, public.protocol, streams, self, arm_to_channel)
        run = build_run(self._world)
        self._roles = run.roles
        self.outcome = run.complete()
        self.truth = self._truth()
        self._traffic = self._tabulate()
        self._has_payload = np.array([not p.acknowledgement for p in self.transmissions], bool)

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self._started.append(active)

    def on_reading(self, reading: Reading) -> None:
        if (user := self.public.user_number.get(reading.user)) is not None:
            self._readings[reading.round, user] = reading.total

    def on_message(self, transmission: Transmission) -> None:
        self.transmissions.append(transmission)

    def view(self, members: Sequence[str]) -> View:
        """A sender does not see what becomes of a packet, nor a receiver when it left."""
        everything, listens = self._traffic, EAVESDROPPER in members
        inside = np.isin(self.public.nodes, members)
        sent = inside[everything.source]
        received = inside[everything.target] & ~np.isnan(everything.arrived)
        seen = everything._replace(
            sent=np.where(sent | listens, everything.sent, np.nan),
            arrived=np.where(received | listens, everything.arrived, np.nan),
        )
        # In order of what was seen, since the simulator's own order follows the packets' fates.
        rows = np.lexsort((seen.size, seen.target, seen.source, seen.time))
        rows = rows[(sent | received | listens)[rows]]
        opened = rows[((sent | received) & self._has_payload)[rows]]
        had_at = np.where(sent, everything.sent, everything.arrived)
        roles = [self._roles[name] for name in members if name in self._roles]
        users = {self.public.user_number.get(name) for name in members}
        drawn = max((r.round_index + 1 for r in roles if isinstance(r, Conductor)), default=0)
        return View(
            self.public,
            tuple(members),
            seen.rows(rows),
            self._payloads(opened.tolist(), had_at[opened].tolist()),
            keys={name: key for role in roles for name, key in role.keys.items()},
            own_sums={key: value for key, value in self.truth.sums.items() if key[1] in users},
            tie_orders=[self._world.tie_orders[index].tolist() for index in range(drawn)],
        )

    def _payloads(self, rows: list[int], times: list[float]) -> list[Payload]:
        """Each payload once, however often it was sent."""
        once: dict[tuple[str, str, int], Payload] = {}
        for packet, time in zip(map(self.transmissions.__getitem__, rows), times, strict=True):
            source, target, body = packet.source, packet.target, packet.body
            once.setdefault((source, target, id(body)), Payload(source, target, body, time))
        return list(once.values())

    def _truth(self) -> Truth:
        plan, outcome = self.public.plan, self.outcome
        arm = {name: place for place, name in enumerate(self._world.names)}
        sums: dict[tuple[int, int], int] = {}
        for index, active in enumerate(self._started):
            readings, _, afresh = plan.rounds[index]
            for name in plan.users_of(map(arm.__getitem__, active)):
                user = self.public.user_number[name]
                if not readings or (index, user) in self._readings:
                    before = 0 if afresh else sums.get((index - 1, user), 0)
                    sums[index, user] = before + self._readings.get((index, user), 0)
        rejected = [[arm[name] for name in record.rejected] for record in outcome.history]
        return Truth(plan, sums, rejected, None if outcome.chosen is None else arm[outcome.chosen])

    def _tabulate(self) -> Packets:
        place = {name: number for number, name in enumerate(self.public.nodes)}
        packets, reached = self.transmissions, ("delivered", "duplicate")
        return Packets(
            np.array([place[packet.source] for packet in packets], np.int64),
            np.array([place[packet.target] for packet in packets], np.int64),
            np.array([packet.size for packet in packets], np.int64),
            np.array([packet.sent for packet in packets]),
            np.array([packet.ended if packet.fate in reached else np.nan for packet in packets]),
        )
