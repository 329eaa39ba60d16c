"""`blind`: the aggregators rank the sums on Shamir shares, and nobody sees a sum.

1. Order. The client tells each user how much to sense, and passes on its last verdict.
2. Report. A user senses, shares its digits and a pad, and seals a part for each aggregator.
3. Bundle. The client fixes the roster, and sends each aggregator its parts and the shared ties.
4. Compare. The aggregators work out shares of each user's place.
5. Test. They turn each place into a value that is zero or not, as the user stays or leaves.
6. Result. The client combines their shares into verdicts, which only the users' pads can read.
   Those of the last round have no pads, and tell the client the chosen channels in order.

The client also knows the tie orders, so where sums tie, the choice tells it something of them.

A wrong share can give the sums away. With `tolerate_liars`, the aggregators first check that their
shares of the reports fit together, and nobody acts on a step or a result before enough agree on it.

The arithmetic is in `specsim.crypto.ranking`.
A radio with several channels acts as one user for each.
"""

import struct
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from math import ceil, comb
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

from specsim.core.errors import SettingError
from specsim.core.limits import MAX_BLIND_BYTES, MAX_BLIND_KEYS
from specsim.core.streams import Ints, Streams
from specsim.core.units import Whole
from specsim.crypto import ranking
from specsim.crypto.masks import Masks, groups
from specsim.crypto.ranking import Circuit
from specsim.crypto.small_field import (
    KEY_BYTES,
    Draw,
    agreeing,
    combine,
    draws,
    expand,
    from_bytes,
    prime_above,
    rows_to_bytes,
    seal,
    split,
    to_bytes,
)
from specsim.network.names import AGGREGATOR, CLIENT, USER, node_name, number_of
from specsim.protocols.base import AggregatorCount, AggregatorProtocol, PrivateAgainst
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.costs import BLIND_SHARES, BLIND_THRESHOLD
from specsim.protocols.fields import Bits, Flag, MessageBody, UInt8, UInt16, UInt32
from specsim.protocols.roles import Conductor, Role, wrong_channel

_BYTES_PER_VALUE = 40  # fitted to the peak memory of runs with 3 to 20 aggregators
_SECONDS_PER_MESSAGE = 1e-4
_MOST_ELEMENTS_KEPT = 50_000_000
_TIMED_QUORUM = 2 * BLIND_THRESHOLD - 1

Shares = dict[int, Ints]
"""The shares of one array, by the number of their sender."""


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
    challenge: bytes
    """For the check of the reports. It is empty if there is none."""


@dataclass(slots=True)
class Step(MessageBody):
    """From an aggregator to each of the others: masked shares of products, or a fingerprint."""

    round: UInt16
    step: UInt8
    shares: bytes


@dataclass(slots=True)
class VerdictShares(MessageBody):
    """From an aggregator to the client, in the order of the roster."""

    round: UInt16
    shares: bytes


class Setup:
    """What all roles know of one selection."""

    def __init__(self, protocol: "Blind", plan: Plan, selection: int) -> None:
        self.threshold, self.liars = protocol.threshold, protocol.tolerate_liars
        self.quorum = 2 * self.threshold - 1
        self.needed, self.aggregators = protocol.needed, protocol.aggregator_names
        self.circuits = protocol.circuits(plan)
        self.prime = self.circuits[0].prime
        self.selection = selection
        """It makes the nonces, so it never comes twice with the same keys, even after a restart."""

    @property
    def streams_kept(self) -> int:
        """One for each mask key, or none if they would take much memory."""
        keys = comb(len(self.aggregators), self.threshold - 1)
        masks = max(circuit.masks(self.circuits[0].active) for circuit in self.circuits)
        return keys if keys * masks * self.threshold <= _MOST_ELEMENTS_KEPT else 0

    def nonce(self, round_index: int) -> bytes:
        return struct.pack(">QQ", self.selection, round_index)

    def split(self, role: Role, secrets: Ints, draw: Draw) -> list[bytes]:
        """A part for each aggregator."""
        terms = self.threshold * len(self.aggregators)
        role.compute("blind_split", len(secrets), terms / (BLIND_THRESHOLD * BLIND_SHARES))
        shares = split(secrets, self.threshold, len(self.aggregators), self.prime, draw)
        return rows_to_bytes(shares, self.prime)

    def trusted(self, role: Role, products: Shares) -> Shares:
        """Those that are right, or none yet. Of any quorum + e that agree, a quorum are honest."""
        if self.liars:
            return self._agreeing(role, products, self.quorum, self.quorum + self.liars)
        return products if len(products) >= self.quorum else {}

    def fits(self, role: Role, x: int, fingerprints: Shares) -> bool:
        """Whether aggregator x's shares of the reports lie on polynomials with enough others."""
        return x in self._agreeing(role, fingerprints, self.threshold, self.needed)

    def combine(self, role: Role, trusted: Shares) -> Ints:
        """From the first quorum. Any other would give the same."""
        values = combine(dict(islice(trusted.items(), self.quorum)), self.prime)
        role.compute("blind_combine", len(values), self.quorum / _TIMED_QUORUM)
        return values

    def _agreeing(self, role: Role, shares: Shares, terms: int, needed: int) -> Shares:
        if len(shares) < needed:
            return {}
        predicted = sum(map(len, islice(shares.values(), terms, None)))
        role.compute("blind_combine", predicted, terms / _TIMED_QUORUM)
        return {x: shares[x] for x in agreeing(shares, terms, needed, self.prime)}


class BlindClient(Conductor):
    """Steps 1, 3 and 6. It never learns who is out, so its `active` channels are the roster."""

    def __init__(self, context: Context, name: str, setup: Setup) -> None:
        super().__init__(context, name)
        self.setup = setup
        self._draw = draws(context.streams.generator("blind ties"), setup.prime)
        self._challenges = context.streams.generator("blind challenges")
        self._verdicts = dict.fromkeys(self.active, b"")

    def forget(self) -> None:
        self._reports: dict[int, Sequence[bytes]] = {}
        self._results: Shares = {}
        self._roster_closed = self._opened = False

    def give_orders(self) -> None:
        index, (readings, _, afresh) = self.round_index, self.round
        by_user: dict[str, dict[int, bytes]] = defaultdict(dict)
        for channel, user in zip(self.active, self.users_of(self.active), strict=True):
            by_user[user][channel] = self._verdicts[channel]
        for user, verdicts in by_user.items():
            self.node.send(user, BlindOrder(index, readings, afresh, verdicts))

    def receive(self, sender: str, body: Report | VerdictShares) -> None:
        if isinstance(body, VerdictShares):
            self._results[number_of(sender)] = from_bytes(body.shares, self.setup.prime)
            if not self._opened and (trusted := self.setup.trusted(self, self._results)):
                self._open_verdicts(trusted)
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
        challenge = self._challenges.bytes(KEY_BYTES) if self.setup.liars else b""
        bundles = [
            Bundle(self.round_index, roster, [self._reports[c][i] for c in roster], part, challenge)
            for i, part in enumerate(self.setup.split(self, ties, self._draw))
        ]
        self.node.send_alike(self.setup.aggregators, bundles)

    def _open_verdicts(self, trusted: Shares) -> None:
        self._opened = True
        self.listener.accuse([node_name(AGGREGATOR, x) for x in self._results if x not in trusted])
        rows = self.setup.combine(self, trusted).reshape(len(self.active), -1)
        self._verdicts = dict(zip(self.active, rows_to_bytes(rows, self.setup.prime), strict=True))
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
        self.seals = {c: [self.keys[f"seal {c} {x}"] for x in xs] for c in self.totals}
        self._draw = draws(context.streams.generator("blind shares", name), setup.prime)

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
        setup, seals = self.setup, self.seals[channel]
        circuit, nonce = setup.circuits[index], setup.nonce(index)
        pad = ranking.draw_pad(circuit, self._draw)
        self.pads[channel] = to_bytes(pad, setup.prime)
        self.listener.note_pad(channel, self.pads[channel])
        secrets = ranking.encode(circuit, self.totals.get(channel), pad)
        parts = setup.split(self, secrets, self._draw)
        self.compute("blind_seal", len(parts))
        sealed = [seal(part, key, nonce) for part, key in zip(parts, seals, strict=True)]
        self.node.send(CLIENT, Report(index, channel, sealed))


class BlindAggregator(Role):
    """Steps 4 and 5. It takes each step once enough agree on it, and waits for nobody else."""

    def __init__(self, context: Context, name: str, setup: Setup) -> None:
        super().__init__(context, name)
        self.x = x = number_of(name)
        self.setup = setup
        self._seals = [self.keys[f"seal {channel} {x}"] for channel in range(self.plan.channels)]
        lacking = groups(setup.threshold, len(setup.aggregators))
        self._mask_keys = {group: self.keys[f"mask {group}"] for group in lacking if x not in group}
        self._others = [name for name in setup.aggregators if name != self.node.name]
        # Holders of a key that run in one process expand it once. Only the key finds its stream.
        self._expand = context.once("streams", lambda: lru_cache(setup.streams_kept)(expand))

    def forget(self) -> None:
        self._work: ranking.Steps | None = None
        self._step = 0
        self._heard: dict[int, Shares] = defaultdict(dict)
        """The shares of each step. They may come before the bundle does."""

    def receive(self, sender: str, body: Bundle | Step) -> None:
        if isinstance(body, Bundle):
            self._round_index, self._work = body.round, self._rank(body)
            self._send_step(next(self._work))
        elif body.step >= self._step:
            self._heard[body.step][number_of(sender)] = from_bytes(body.shares, self.setup.prime)
        while self._work and (opened := self._open(self._heard[self._step])) is not None:
            del self._heard[self._step]
            self._step += 1
            try:
                self._send_step(self._work.send(opened))
            except StopIteration as finished:
                self.node.send(CLIENT, VerdictShares(body.round, self._pack(finished.value)))

    def _open(self, heard: Shares) -> Ints | None:
        """What the present step gives, or None while it must wait for more."""
        setup = self.setup
        if setup.liars and self._step == 0:  # the check, which only has to be passed
            return heard[self.x] if setup.fits(self, self.x, heard) else None
        return setup.combine(self, trusted) if (trusted := setup.trusted(self, heard)) else None

    def _rank(self, bundle: Bundle) -> ranking.Steps:
        setup, prime, users = self.setup, self.setup.prime, len(bundle.roster)
        circuit, nonce = setup.circuits[bundle.round], setup.nonce(bundle.round)
        sealed = zip(bundle.roster, bundle.parts, strict=True)
        self.compute("blind_seal", users)
        parts = b"".join(seal(part, self._seals[channel], nonce) for channel, part in sealed)
        count, keys = circuit.masks(users), self._mask_keys.items()
        self.compute("blind_mask", count * len(keys), setup.threshold / BLIND_THRESHOLD)
        streams = ((g, self._expand(key, nonce, count * setup.threshold, prime)) for g, key in keys)
        reports, ties = from_bytes(parts, prime).reshape(users, -1), from_bytes(bundle.ties, prime)
        masks = Masks(self.x, streams, prime)
        if circuit.checked:
            self.compute("blind_mask", circuit.pad_length * reports.size, 1 / BLIND_THRESHOLD)
            yield ranking.fingerprint(circuit, reports, bundle.challenge, masks)
        return (yield from ranking.rank(circuit, reports, ties, masks))

    def _send_step(self, shares: Ints) -> None:
        step = Step(self._round_index, self._step, self._pack(shares))
        self._heard[step.step][self.x] = shares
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

    aggregators: AggregatorCount = 7
    """N, how many aggregators there are. Without `tolerate_liars`, all but 2m - 1 may be down."""
    threshold: AggregatorCount = 3
    """m, how many aggregators could together read the sums. It is at least 2."""
    tolerate_liars: Whole = 0
    """e, how many aggregators may lie. Above 0, users' shares are checked too. To survive them and
    f dead ones, N must reach 2m - 1 + 2e + f and m + 3e + 2f. With fewer, the run stops."""
    cover_traffic: bool = True
    """Rejected users go on sending. It cannot be turned off, since nobody may know who is out."""

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        m, n = self.threshold, self.aggregators
        if m < 2:
            raise SettingError("every aggregator would see the sums; give 2 or more", "threshold")
        quorum, least = 2 * m - 1, 2 * m - 1 + self.tolerate_liars
        self.check_count(quorum, f"a threshold of {m} needs 2 * {m} - 1 = {quorum}", "threshold")
        need = f"that needs 2 * threshold - 1 + tolerate_liars = {least}"
        self.check_count(least, need, "tolerate_liars")
        if comb(n, m - 1) > MAX_BLIND_KEYS:
            raise SettingError(
                f"blind needs a key for every {m - 1} of its {n} aggregators, which is more than "
                f"the limit of {MAX_BLIND_KEYS} keys; lower `threshold` or `aggregators`",
                "threshold" if "threshold" in self.model_fields_set else "aggregators",
            )
        if not self.cover_traffic:
            message = "in blind nobody may know who is out, so every user must send; remove it"
            raise SettingError(message, "cover_traffic")
        return self

    @property
    def needed(self) -> int:
        m, e = self.threshold, self.tolerate_liars
        # Any two sets that pass the check of the reports must have m honest members in common.
        overlapping = ceil((self.aggregators + m + e) / 2) if e else 0
        return max(2 * m - 1 + e, overlapping)

    def diagnose(self, unreachable: Collection[str]) -> str:
        lack = super().diagnose(unreachable)
        if lack or not self.tolerate_liars or {*unreachable} - {*self.aggregator_names}:
            return lack
        return f"it goes on only when {self.needed} of {self.aggregators} aggregators agree"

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
            public, checked = keep == plan.choose, self.tolerate_liars > 0
            circuits.append(Circuit(prime, lowest, highest, active, keep, public, checked))
        return circuits

    def setup(self, plan: Plan, selection: int) -> Setup:
        return Setup(self, plan, selection)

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

    def objection(self, plan: Plan, sender: str, body: Any, earlier: Collection[Any]) -> str:
        if not isinstance(body, Report):
            return ""
        return wrong_channel(plan, sender, body.channel, [each.channel for each in earlier])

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
