"""`blind`: the aggregators rank the sums on Shamir shares, and nobody sees a sum.

1. Order. The client tells each user how much to sense, and passes on its last verdict.
2. Report. A user senses, shares its digits and a pad, and seals a part for each aggregator.
3. Bundle. The client fixes the roster, and sends each aggregator its parts and the shared ties.
4. Compare. The aggregators work out shares of each user's place.
5. Test. They turn each place into a value that is zero or not, as the user stays or leaves.
6. Result. The client combines their shares into verdicts, which only the users' pads can read.
   Those of the last round have no pads, and tell the client the chosen channels in order.

The arithmetic is in `specsim.crypto.ranking`.
A radio with several channels acts as one user for each.
"""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import ceil, comb
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

from specsim.core.errors import SettingError
from specsim.core.limits import MAX_BLIND_BYTES, MAX_BLIND_KEYS
from specsim.core.streams import Ints, Streams
from specsim.crypto import ranking
from specsim.crypto.masks import Masks, groups
from specsim.crypto.ranking import Circuit
from specsim.crypto.small_field import (
    KEY_BYTES,
    combine,
    expand,
    from_bytes,
    prime_above,
    seal,
    split,
    to_bytes,
)
from specsim.network.names import AGGREGATOR, CLIENT, USER, number_of
from specsim.protocols.base import AggregatorCount, AggregatorProtocol, PrivateAgainst
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.costs import BLIND_SHARES, BLIND_THRESHOLD
from specsim.protocols.fields import Bits, Flag, MessageBody, UInt8, UInt16, UInt32
from specsim.protocols.roles import Conductor, Role

_BYTES_PER_VALUE = 40  # fitted to the peak memory of runs with 3 to 20 aggregators
_SECONDS_PER_MESSAGE = 1e-4


@dataclass(slots=True)
class BlindOrder(MessageBody):
    """To a user, whether it is active or not."""

    round: UInt16
    readings: UInt32
    afresh: Flag
    verdicts: Mapping[UInt16, bytes]
    """For each of its channels on the roster. Those of the first round are empty."""


@dataclass(slots=True)
class Report(MessageBody):
    """From a user to the client: a sealed part for each aggregator."""

    round: UInt16
    channel: UInt16
    parts: Sequence[bytes]


@dataclass(slots=True)
class Bundle(MessageBody):
    """From the client to an aggregator: a sealed part for each channel of the roster."""

    round: UInt16
    roster: Annotated[Sequence[UInt16], Bits(16)]
    parts: Sequence[bytes]
    ties: bytes


@dataclass(slots=True)
class Step(MessageBody):
    """From an aggregator to each of the others: masked shares of products."""

    round: UInt16
    step: UInt8
    shares: bytes


@dataclass(slots=True)
class VerdictShares(MessageBody):
    """From an aggregator to the client, in the order of the roster."""

    round: UInt16
    shares: bytes


@dataclass(frozen=True)
class Setup:
    """What all roles know of one selection."""

    threshold: int
    aggregators: Sequence[str]
    circuits: Sequence[Circuit]
    """One for each round."""
    prime: int
    selection: int

    @property
    def quorum(self) -> int:
        return 2 * self.threshold - 1

    def nonce(self, round_index: int) -> bytes:
        return struct.pack(">QQ", self.selection, round_index)

    def split(self, role: Role, secrets: Ints, generator: Generator) -> list[bytes]:
        """A part for each aggregator."""
        terms = self.threshold * len(self.aggregators)
        role.compute("blind_split", len(secrets), terms / (BLIND_THRESHOLD * BLIND_SHARES))
        shares = split(secrets, self.threshold, len(self.aggregators), self.prime, generator)
        return [to_bytes(row, self.prime) for row in shares]

    def combine(self, role: Role, parts: Mapping[int, bytes]) -> Ints:
        """From the first quorum of parts. Any other would give the same."""
        first = islice(parts.items(), self.quorum)
        values = combine({x: from_bytes(part, self.prime) for x, part in first}, self.prime)
        role.compute("blind_combine", len(values), self.quorum / (2 * BLIND_THRESHOLD - 1))
        return values


class BlindClient(Conductor):
    """Steps 1, 3 and 6. It never learns who is out, so its `active` channels are the roster."""

    def __init__(self, context: Context, name: str, setup: Setup) -> None:
        super().__init__(context, name)
        self.setup = setup
        self._generator = context.streams.generator("blind ties")
        self._verdicts = dict.fromkeys(self.active, b"")

    def forget(self) -> None:
        self._reports: dict[int, Sequence[bytes]] = {}
        self._results: dict[int, bytes] = {}
        self._roster_closed = False

    def give_orders(self) -> None:
        index, (readings, _, afresh) = self.round_index, self.round
        by_user: dict[str, dict[int, bytes]] = defaultdict(dict)
        for channel, user in zip(self.active, self.users_of(self.active), strict=True):
            by_user[user][channel] = self._verdicts[channel]
        for user, verdicts in by_user.items():
            self.node.send(user, BlindOrder(index, readings, afresh, verdicts))

    def receive(self, sender: str, body: Report | VerdictShares) -> None:
        if isinstance(body, VerdictShares):
            self._results[number_of(sender)] = body.shares
            if len(self._results) == self.setup.quorum:
                self._open_verdicts()
        elif not self._roster_closed:
            self._reports[body.channel] = body.parts
            if len(self._reports) == len(self.active):
                self._send_bundles()
            elif self.plan.drops_silent_users:
                self.count_down(self._send_bundles)

    def _send_bundles(self) -> None:
        # A second roster would use the round's masks twice.
        if self._roster_closed:
            return
        self._roster_closed = True
        self.active = roster = sorted(self._reports)
        ties = ranking.tie_bits(np.array(self.tie_order)[roster])
        bundles = [
            Bundle(self.round_index, roster, [self._reports[c][place] for c in roster], part)
            for place, part in enumerate(self.setup.split(self, ties, self._generator))
        ]
        self.node.send_alike(self.setup.aggregators, bundles)

    def _open_verdicts(self) -> None:
        rows = self.setup.combine(self, self._results).reshape(len(self.active), -1)
        verdicts = (to_bytes(row, self.setup.prime) for row in rows)
        self._verdicts = dict(zip(self.active, verdicts, strict=True))
        self.node.when_computed(self._go_on)

    def _go_on(self) -> None:
        circuit = self.setup.circuits[self.round_index]
        self.listener.note_verdicts(self._verdicts, circuit.stays)
        if not circuit.public:
            self.begin_round()
            return
        at_place = {circuit.place(verdict): channel for channel, verdict in self._verdicts.items()}
        if chosen := [at_place[place] for place in range(circuit.keep) if place in at_place]:
            self.announce(*chosen)
        else:
            self.listener.fail("every channel that was still active was dropped")


class BlindUser(Role):
    """Step 2. It alone knows which of its channels are active, and shares zeros for the others."""

    def __init__(self, context: Context, name: str, setup: Setup) -> None:
        super().__init__(context, name)
        self.radio = context.radios[name]
        self.setup = setup
        self.totals = dict.fromkeys(self.plan.assignment.channels_of[number_of(name) - 1], 0)
        """The sums of its active channels."""
        self.pads: dict[int, bytes] = {}
        xs = range(1, len(setup.aggregators) + 1)
        self._seals = {c: [self.keys[f"seal {c} {x}"] for x in xs] for c in self.totals}
        self._generator = context.streams.generator("blind shares", name)

    def receive(self, sender: str, body: BlindOrder) -> None:
        staying = [channel for channel in self.totals if self._stays(channel, body)]
        self.totals = {channel: 0 if body.afresh else self.totals[channel] for channel in staying}
        # It takes as long as the busiest user would, however few of its channels are active.
        turns, then = self.plan.assignment.most_turns, partial(self._sensed, body)
        self.radio.sense_in_turn(body.round, body.readings, staying, turns, then)

    def _stays(self, channel: int, order: BlindOrder) -> bool:
        if not order.round:
            return True
        verdict, circuit = order.verdicts.get(channel), self.setup.circuits[order.round - 1]
        return verdict is not None and circuit.stays(verdict, self.pads[channel])

    def _sensed(self, order: BlindOrder, new_readings: Mapping[int, int]) -> None:
        for channel, total in new_readings.items():
            self.totals[channel] += total
        for channel in order.verdicts:
            self._report(order.round, channel)

    def _report(self, index: int, channel: int) -> None:
        setup, seals = self.setup, self._seals[channel]
        circuit, nonce = setup.circuits[index], setup.nonce(index)
        pad = ranking.draw_pad(circuit, self._generator)
        self.pads[channel] = to_bytes(pad, setup.prime)
        self.listener.note_pad(channel, self.pads[channel])
        secrets = ranking.encode(circuit, self.totals.get(channel), pad)
        parts = setup.split(self, secrets, self._generator)
        self.compute("blind_seal", len(parts))
        sealed = [seal(part, key, nonce) for part, key in zip(parts, seals, strict=True)]
        self.node.send(CLIENT, Report(index, channel, sealed))


class BlindAggregator(Role):
    """Steps 4 and 5. It takes each step with the first quorum, and waits for nobody else."""

    def __init__(self, context: Context, name: str, setup: Setup) -> None:
        super().__init__(context, name)
        self.x = x = number_of(name)
        self.setup = setup
        self._seals = [self.keys[f"seal {channel} {x}"] for channel in range(self.plan.channels)]
        lacking = groups(setup.threshold, len(setup.aggregators))
        self._mask_keys = {group: self.keys[f"mask {group}"] for group in lacking if x not in group}
        self._others = [name for name in setup.aggregators if name != self.node.name]

    def forget(self) -> None:
        self._work: ranking.Steps | None = None
        self._step = 0
        self._heard: dict[int, dict[int, bytes]] = defaultdict(dict)
        """The shares of each step by their sender. They may come before the bundle does."""

    def receive(self, sender: str, body: Bundle | Step) -> None:
        if isinstance(body, Bundle):
            self._round_index, self._work = body.round, self._rank(body)
            self._send_step(next(self._work))
        elif body.step >= self._step:
            self._heard[body.step][number_of(sender)] = body.shares
        while self._work and len(self._heard[self._step]) >= self.setup.quorum:
            opened = self.setup.combine(self, self._heard.pop(self._step))
            self._step += 1
            try:
                self._send_step(self._work.send(opened))
            except StopIteration as finished:
                self.node.send(CLIENT, VerdictShares(body.round, self._pack(finished.value)))

    def _rank(self, bundle: Bundle) -> ranking.Steps:
        setup, prime, users = self.setup, self.setup.prime, len(bundle.roster)
        circuit, nonce = setup.circuits[bundle.round], setup.nonce(bundle.round)
        sealed = zip(bundle.roster, bundle.parts, strict=True)
        self.compute("blind_seal", users)
        parts = b"".join(seal(part, self._seals[channel], nonce) for channel, part in sealed)
        count, keys = circuit.masks(users), self._mask_keys.items()
        self.compute("blind_mask", count * len(keys), setup.threshold / BLIND_THRESHOLD)
        streams = ((g, expand(key, nonce, count * setup.threshold, prime)) for g, key in keys)
        reports, ties = from_bytes(parts, prime).reshape(users, -1), from_bytes(bundle.ties, prime)
        return ranking.rank(circuit, reports, ties, Masks(self.x, streams, prime))

    def _send_step(self, shares: Ints) -> None:
        step = Step(self._round_index, self._step, self._pack(shares))
        self._heard[step.step][self.x] = step.shares
        self.node.send_alike(self._others, [step] * len(self._others))

    def _pack(self, products: Ints) -> bytes:
        self.compute("blind_multiply", products.size)
        return to_bytes(products, self.setup.prime)


class Blind(AggregatorProtocol):
    """Nobody sees a sum: private against m - 1 aggregators, and it needs 2m - 1 of them up."""

    operations: ClassVar = {
        CLIENT: ("blind_split", "blind_combine"),
        USER: ("blind_split", "blind_seal"),
        AGGREGATOR: ("blind_seal", "blind_mask", "blind_multiply", "blind_combine"),
    }
    follows_assignment = True
    drops_users = True
    chooses_several = True
    orders_choice = True
    meets_liars = False

    aggregators: AggregatorCount = 7
    """N, how many aggregators there are. Up to N - (2m - 1) may be down."""
    threshold: AggregatorCount = 3
    """m, how many aggregators could together read the sums. It is at least 2."""
    cover_traffic: bool = True
    """Rejected users go on sending. It cannot be turned off, since nobody may know who is out."""

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        m, n = self.threshold, self.aggregators
        key = "threshold" if "threshold" in self.model_fields_set else "aggregators"
        if m < 2:
            raise SettingError("every aggregator would see the sums; give 2 or more", "threshold")
        if n < self.needed:
            raise SettingError(
                f"blind with a threshold of {m} needs 2 * {m} - 1 = {self.needed} aggregators, "
                f"and there are {n}; lower `threshold` or raise `aggregators`",
                key,
            )
        if comb(n, m - 1) > MAX_BLIND_KEYS:
            raise SettingError(
                f"blind needs a key for every {m - 1} of its {n} aggregators, which is more than "
                f"the limit of {MAX_BLIND_KEYS} keys; lower `threshold` or `aggregators`",
                key,
            )
        if not self.cover_traffic:
            message = "in blind nobody may know who is out, so every user must send; remove it"
            raise SettingError(message, "cover_traffic")
        return self

    @property
    def needed(self) -> int:
        return 2 * self.threshold - 1

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=self.threshold - 1, nodes=self.threshold - 1)

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users, *self.aggregator_names]

    def circuits(self, plan: Plan) -> list[Circuit]:
        """The arithmetic of each round, for the widest sums that it can meet."""
        prime, (low, high) = prime_above(max(plan.channels, self.aggregators)), plan.reading_range
        noise = ceil(self.noise.bound(high - low)) if self.noise else 0
        circuits, lowest, highest = [], 0, 0
        for (readings, keep, afresh), active in zip(plan.rounds, plan.active_counts(), strict=True):
            if afresh:
                lowest = highest = 0
            if readings:
                lowest, highest = lowest + readings * low - noise, highest + readings * high + noise
            last = keep == plan.choose
            circuits.append(Circuit(prime, lowest, highest, active, keep, public=last))
        return circuits

    def setup(self, plan: Plan, selection: int) -> Setup:
        circuits = self.circuits(plan)
        return Setup(self.threshold, self.aggregator_names, circuits, circuits[0].prime, selection)

    def deal(self, plan: Plan, streams: Streams) -> Mapping[str, Keys]:
        """A key for each channel and aggregator, and one that each group of m - 1 lacks."""
        generator, aggregators = streams.generator("blind keys"), self.aggregator_names
        held: dict[str, dict[str, bytes]] = defaultdict(dict)
        for channel, (user,) in enumerate(plan.teams):
            for x, key in enumerate(_keys(generator, self.aggregators), 1):
                name = f"seal {channel} {x}"
                held[user][name] = held[aggregators[x - 1]][name] = key
        lacking = groups(self.threshold, self.aggregators)
        for group, key in zip(lacking, _keys(generator, len(lacking)), strict=True):
            for x, aggregator in enumerate(aggregators, 1):
                if x not in group:
                    held[aggregator][f"mask {group}"] = key
        return held

    def role(self, context: Context, name: str) -> Role:
        setup = context.once("setup", lambda: self.setup(context.plan, context.streams.selection))
        if name == CLIENT:
            return BlindClient(context, name, setup)
        return (BlindUser if name in context.radios else BlindAggregator)(context, name, setup)

    def messages(self, plan: Plan) -> int:
        n, steps = self.aggregators, sum(circuit.steps for circuit in self.circuits(plan))
        return len(plan.rounds) * (len(plan.users) + plan.channels + 2 * n) + steps * n * (n - 1)

    def shares(self, plan: Plan) -> int:
        """Roughly how many different shares a run sends. Most are for pairs of channels."""
        ties, count = comb(plan.channels, 2), 0
        for circuit in self.circuits(plan):
            reports = plan.channels * circuit.digits * circuit.base
            count += reports + ties + circuit.masks(plan.channels)
        return count * self.aggregators

    def processor_seconds_per_message(self) -> float:
        return _SECONDS_PER_MESSAGE

    def memory(self, plan: Plan) -> int:
        """Roughly the most bytes that a run holds, since all aggregators compare all pairs."""
        masks = max(circuit.masks(plan.channels) for circuit in self.circuits(plan))
        return (masks + comb(plan.channels, 2)) * (self.aggregators + 2) * _BYTES_PER_VALUE

    def check(self, plan: Plan) -> None:
        if (needed := self.memory(plan)) > MAX_BLIND_BYTES:
            raise SettingError(
                f"blind compares every pair of the {plan.channels:,} channels, which would take "
                f"about {needed / 1e9:,.1f} GB of memory, and the limit is "
                f"{MAX_BLIND_BYTES / 1e9:g} GB; use fewer channels or aggregators, or `threshold`"
            )


def _keys(generator: Generator, count: int) -> list[bytes]:
    return [row.tobytes() for row in generator.integers(256, size=(count, KEY_BYTES), dtype="u1")]
