"""One selection on the compiled engine: what the roles compute, a round at a time."""

from collections import defaultdict
from functools import lru_cache
from math import inf

import numpy as np

from specsim.core.streams import Ints, Streams
from specsim.engine.network import CompiledNetwork
from specsim.engine.shares import BulkSharing
from specsim.engine.state import DECIDED, DISMISSAL, NONE, ROUND, SENSE, STARTED, WAIT, Record
from specsim.experiment.scenarios import Selection
from specsim.network.names import role_of
from specsim.protocols.base import Protocol
from specsim.protocols.context import Plan
from specsim.protocols.messages import Batch, Notice, Order, PaddedVerdict, Share, Sum, Verdict
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.protocols.threshold import Threshold
from specsim.simulation.energy import networked_energy
from specsim.simulation.episode import Episode
from specsim.simulation.outcome import Cause, Failure, NodeCost, Outcome
from specsim.simulation.radio import spans_between
from specsim.simulation.reference import ReferenceCheck
from specsim.simulation.watchdog import Watchdog
from specsim.simulation.world import SecondaryNetwork


def simulate(scenario: Selection, protocol: Protocol, run: int) -> Outcome:
    """As `specsim.simulation.simulate`, for settings in which `support.obstacle` finds none."""
    secondary = SecondaryNetwork.alone(scenario, protocol, Streams(scenario.seed, run))
    return CompiledRun(Episode(secondary)).complete()


class CompiledRun:
    """The twin of `NetworkedRun`. User i senses channel i, and is node i + 1."""

    def __init__(self, episode: Episode) -> None:
        scenario, protocol, plan = episode.scenario, episode.protocol, episode.scenario.plan
        self._episode = episode
        self._reference = ReferenceCheck(episode, 0.0)
        self._failure: Failure | None = None
        self._sharing: BulkSharing | None = None
        self._shamir = isinstance(protocol, Threshold)
        aggregators, needed, grace, cover, padded = 0, 0, 0.0, False, False
        if isinstance(protocol, SharingProtocol):
            aggregators, needed = protocol.aggregators, protocol.needed
            grace, cover = protocol.grace or inf, protocol.cover_traffic
            padded = protocol.encoding(plan).pad_bits > 0
            generator = episode.streams.generator("shares")
            self._sharing = BulkSharing(self._shamir, needed, aggregators, generator)
        self._order_on_leaving = WAIT if cover else DISMISSAL if aggregators else NONE
        rounds = _rounds(plan, cover, padded)
        self._network = network = CompiledNetwork(episode, rounds, aggregators, needed)
        run = network.run
        run["slot"], run["patience"], run["grace"] = scenario.slot, plan.patience, grace
        run["order_size"] = Order(0, 0, 0, False, False, 0).size
        run["report_size"] = Share.size if aggregators else Sum.size
        run["batch_size"] = Batch(0, [], []).size
        run["bytes_per_share"] = Batch(0, [0], [0]).size - run["batch_size"]

        self._users = network.nodes[1 : plan.channels + 1]
        self._orders = self._users["order"]
        self._orders[:] = SENSE
        self._changes: dict[int, list[float]] = defaultdict(list)
        """When each user went down or came back while it sensed in this round."""
        Watchdog(network.mesh, protocol, scenario.patience, self._fail, network.undelivered)
        network.mesh.watchers.append(self._note_outage)
        episode.secondary.outages.apply(network.mesh)
        network.start_client()

    def complete(self) -> Outcome:
        network, reference, begins_round = self._network, self._reference, False
        while self._failure is None and len(reference.totals.active) > reference.wanted:
            if begins_round:
                reference.begin_round(network.now)
            need = network.advance(begins_round)
            if need == DECIDED:
                self._end_round()
            begins_round = need in (STARTED, DECIDED)
        if self._failure:
            self._count_readings()
        network.stop()
        arms = [] if self._failure else reference.selected
        sensing_s = dict(zip(network.numbers, network.nodes["sensing_s"].tolist(), strict=True))
        energy = networked_energy(self._episode.scenario.energy, network.mesh, sensing_s)
        return reference.outcome(network.now, arms, self._failure, self._costs(), energy)

    def _end_round(self) -> None:
        """Sense, share and decide as the roles did meanwhile."""
        reference, totals = self._reference, self._reference.totals
        index, (count, keep, afresh) = reference.round_index, reference.round
        totals.add(self._sense(index, count, totals.active), afresh)
        self._count_readings()
        if self._sharing:  # from the very shares that reached the comparator
            holders = self._network.state.holders.take(totals.active, axis=0)
            rebuilt = self._sharing.combine(self._sharing.split(totals.sums), holders)
            if rebuilt.tolist() != totals.sums.tolist():
                raise reference.wrong_decision("the shares give other sums")
        rejected, accepted = totals.decide(keep, self._episode.tie_orders[index], reference.wanted)
        reference.end_round(self._network.now, rejected, (), accepted)
        self._orders[self._orders == DISMISSAL] = NONE
        self._orders[rejected] = self._order_on_leaving

    def _sense(self, index: int, count: int, active: Ints) -> Ints:
        """`ModelRadio`, for all the active users."""
        episode, changes, self._changes = self._episode, self._changes, defaultdict(list)
        if not count:
            return np.zeros(len(active), np.int64)
        began, ended = self._users["began_at"], self._users["ended_at"]
        readings = episode.sampler.of_channels(index, active, began[active])
        for user, outages in changes.items():
            times = [float(began[user]), *outages, float(ended[user])]
            spans = spans_between(times, episode.scenario.slot, count)
            readings[active == user] = episode.sampler.of_user(index, user, spans)
        return readings if episode.noise is None else readings + episode.noise[index][active]

    def _count_readings(self) -> None:
        """`Referee.add_reading`, for the users that have finished sensing."""
        if sensed := int(self._network.run["sensed"]):
            self._reference.pulls += sensed * self._reference.round.readings
            self._reference.count_sensing(self._reference.round.readings, turns=1)

    def _note_outage(self, name: str, up: bool) -> None:
        number = self._network.numbers[name]
        if self._network.nodes["sensing"][number]:
            self._changes[number - 1].append(self._network.now)

    def _fail(self, cause: Cause, reason: str) -> None:
        self._failure = self._reference.failure(cause, reason)

    def _costs(self) -> list[NodeCost]:
        """The operations are those that `ShamirScheme` and `AdditiveScheme` charge."""
        run, nodes = self._network.run, self._network.nodes
        split = "split" if self._shamir else "additive_split"
        operations = [{split: count} if count else {} for count in nodes["reports"].tolist()]
        adding = "add", run["rebuilt"] * (run["aggregators"] - 1)
        rebuilding = ("interpolate", run["rebuilt"]) if self._shamir else adding
        deciding = (rebuilding, ("compare", run["compared"]))
        operations[-1 if self._sharing else 0] = {name: int(n) for name, n in deciding if n}
        traffic = nodes[["messages", "retransmissions", "bytes"]].tolist()
        return [
            NodeCost(name, role_of(name), messages, retransmissions, size, 0.0, done)
            for name, (messages, retransmissions, size), done in zip(
                self._network.numbers, traffic, operations, strict=True
            )
        ]


@lru_cache(maxsize=8)
def _rounds(plan: Plan, cover_traffic: bool, padded: bool) -> Record:
    """What a fixed schedule says of each round's messages. Epochs count from 1."""
    rounds = [(0, 0, 0, 0, 0)]
    for round_, active in zip(plan.rounds, plan.active_counts(), strict=True):
        senders = plan.channels if cover_traffic else active
        notice = Notice(0, range(senders), active, round_.rule, plan.choose)
        accepted = plan.choose if round_.keep == plan.choose > 1 else 0
        rejected = (senders if padded else active) - round_.keep
        size = Verdict(0, range(rejected), accepted=range(accepted)).size
        if padded and round_.keep > plan.choose:
            size = PaddedVerdict(0, round_.keep, bytes(-(-senders // 8))).size
        rounds.append((round_.readings, active, senders, notice.size, size))
    return np.array(rounds, ROUND)
