"""Nodes that add a random error to the shares that they send, and users that falsify readings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from specsim.core.streams import Streams
from specsim.crypto.field import PRIME
from specsim.crypto.small_field import from_bytes, seal, to_bytes
from specsim.experiment.features.liars import Liar
from specsim.network.names import AGGREGATOR, USER, matching, role_of
from specsim.network.node import Body
from specsim.network.timers import Clock
from specsim.protocols.blind import BlindAggregator, BlindUser, Report, Step, VerdictShares
from specsim.protocols.messages import Batch, Share
from specsim.protocols.roles import Role


def corrupt(
    roles: Mapping[str, Role], clock: Clock, faults: Sequence[Liar], streams: Streams
) -> None:
    """Make the nodes that these faults strike send wrong shares."""
    nodes = list(roles)
    for kind in (AGGREGATOR, USER):
        for name, own in lies_of(kind, nodes, faults, streams).items():
            if kind == AGGREGATOR or any(matching(nodes, each.deceives or ()) for each in own):
                roles[name].node.tamper = _Falsifier(roles[name], clock, own, streams)


def lies_of(
    role: str, nodes: Sequence[str], faults: Sequence[Liar], streams: Streams
) -> dict[str, list[Liar]]:
    """The nodes of that role that lie in this run, each with its faults."""
    faults_of: dict[str, list[Liar]] = {}
    for index, fault in enumerate(faults):
        if fault.role == role:
            candidates = [name for name in nodes if role_of(name) == role]
            for name in fault.chosen(candidates, streams.lasting.generator("liars", index)):
                faults_of.setdefault(name, []).append(fault)
    return faults_of


def falsified(faults: Sequence[Liar], count: int, idle: int, time: float) -> int:
    """What a user makes of `idle` in `count` readings that end at this time."""
    for fault in faults:
        if fault.reports and fault.start <= time < fault.end:
            idle = {"idle": count, "busy": 0, "inverted": count - idle}[fault.reports]
    return idle


class _Falsifier:
    """It alters what a node sends. The node itself goes on with the true values."""

    def __init__(self, role: Role, clock: Clock, faults: Sequence[Liar], streams: Streams) -> None:
        self._role, self._clock, self._faults = role, clock, faults
        self._generator = streams.generator("lies", role.node.name)

    def __call__(self, target: str, body: Body) -> Body:
        faults = [each for each in self._faults if each.start <= self._clock.elapsed < each.end]
        deceived = [pattern for each in faults for pattern in each.deceives or ()]
        spared = "results" if role_of(target) == AGGREGATOR else "steps"
        alters = any(each.alters != spared for each in faults)
        match body, self._role:
            case Batch() as batch, _ if alters:
                return replace(batch, shares=self._wrong(batch.shares, PRIME))
            case Step() | VerdictShares() as sent, BlindAggregator(setup=setup) if alters:
                return replace(sent, shares=self._wrong_bytes(sent.shares, setup.prime))
            case Share() as share, _ if matching([target], deceived):
                return replace(share, value=self._wrong([share.value], PRIME)[0])
            case Report() as report, BlindUser() as user:
                return self._wrong_report(report, user, matching(user.setup.aggregators, deceived))
        return body

    def _wrong_report(self, report: Report, user: BlindUser, deceived: Sequence[str]) -> Report:
        setup, parts = user.setup, list(report.parts)
        for place in map(setup.aggregators.index, deceived):
            key, nonce = user.seals[report.channel][place], setup.nonce(report.round)
            wrong = self._wrong_bytes(seal(parts[place], key, nonce), setup.prime)
            parts[place] = seal(wrong, key, nonce)
        return replace(report, parts=parts)

    def _wrong(self, shares: Sequence[int], prime: int) -> list[int]:
        errors = self._generator.integers(1, prime, len(shares)).tolist()
        return [(share + error) % prime for share, error in zip(shares, errors, strict=True)]

    def _wrong_bytes(self, packed: bytes, prime: int) -> bytes:
        shares = from_bytes(packed, prime)
        return to_bytes((shares + self._generator.integers(1, prime, len(shares))) % prime, prime)
