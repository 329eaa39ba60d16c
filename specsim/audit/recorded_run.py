"""Records one selection with the arms shuffled, and gives each coalition's view of it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from specsim.audit.scoring import Truth
from specsim.audit.traffic import Traffic
from specsim.audit.views import PublicParameters, View, teams_by_round
from specsim.core.streams import Streams
from specsim.experiment.features.analysis import MONITOR
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.protocols.base import Protocol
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


def changed(scenario: Selection, **changes: Any) -> Selection:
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
        self.on_message = self.transmissions.append  # type: ignore[assignment]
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
        self._traffic = Traffic(self.transmissions, self.public, self.start, self._first_epochs)

    def release(self) -> None:
        """Free the traffic now. The roles refer to this object, so it lasts until a collection."""
        self.transmissions.clear()
        del self._traffic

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

    def view(self, members: Sequence[str]) -> View:
        packets, messages, first_reports = self._traffic.seen_by(members)
        roles = [self._roles[name] for name in members if name in self._roles]
        users = {number for name, number in self.public.user_number.items() if name in members}
        sums = self.truth.sums if users else {}
        drawn = max((r.round_index + 1 for r in roles if isinstance(r, Conductor)), default=0)
        user_of = self.public.plan.assignment.user_of
        chosen = [channel for name in members for channel in self._choices.get(name, ())]
        return View(
            self.public,
            packets,
            self._round_starts,
            messages,
            first_reports,
            keys={name: key for role in roles for name, key in role.keys.items()},
            own_sums={key: own for key, own in sums.items() if user_of[key[1]] in users},
            tie_orders=[self.episode.tie_orders[index].tolist() for index in range(drawn)],
            rejections={i: left for name in members for i, left in self._rejections[name].items()},
            chosen=chosen or (sorted(self.on_air) if MONITOR in members else []),
            left_out=self._left_out,
            sensors=self._traffic.sensors,
        )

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
