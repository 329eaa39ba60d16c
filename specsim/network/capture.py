"""A record of every transmission, for the runs that somebody watches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from specsim.network.node import Message
from specsim.network.timers import Clock

Fate = Literal["delivered", "duplicate", "lost", "receiver down", "in flight"]


@dataclass(slots=True, eq=False)
class Transmission:
    """One attempt to send a message or to acknowledge one. Times count from the run's start."""

    source: str
    target: str
    size: int
    attempt: int
    """0 for the first transmission."""
    acknowledgement: bool
    body: Any
    """The payload; for an acknowledgement, the payload that it answers."""
    sent: float
    ended: float = 0.0
    fate: Fate = "in flight"
    epoch: int = 0
    """That of the message. It is 0 for an acknowledgement."""
    relays: tuple[str, ...] = ()
    """The sites that it reached on its way, where it travels hop by hop."""

    @property
    def kind(self) -> str:
        return "ack" if self.acknowledgement else type(self.body).__name__.lower()


class PacketCapture:
    """Reports each transmission to its listener once, when its fate is known."""

    def __init__(self, clock: Clock, listener: Callable[[Transmission], None]) -> None:
        self._env, self._origin = clock.env, clock.origin
        self._listener = listener
        self._unsettled: dict[Transmission | None, Transmission] = {}

    def open(self, message: Message, sent: float) -> Transmission:
        source, target, sent = message.source.name, message.target.name, sent - self._origin
        record = Transmission(
            source, target, message.size, message.attempt, False, message.body, sent
        )
        record.epoch = message.epoch
        self._unsettled[record] = record
        return record

    def arrived(self, record: Transmission | None, again: bool, size: int) -> Transmission:
        """Settle an attempt that reached its target, and open its acknowledgement of that size."""
        assert record is not None
        self.settle(record, "duplicate" if again else "delivered")
        now = self._env.now - self._origin
        ack = Transmission(
            record.target, record.source, size, record.attempt, True, record.body, now
        )
        self._unsettled[ack] = ack
        return ack

    def settle(self, record: Transmission | None, fate: Fate) -> None:
        if (record := self._unsettled.pop(record, None)) is not None:
            record.ended, record.fate = self._env.now - self._origin, fate
            self._listener(record)

    def forget(self, record: Transmission | None) -> None:
        """Discard the record of an attempt that was withdrawn before it left its sender."""
        self._unsettled.pop(record, None)

    def close(self) -> None:
        for record in list(self._unsettled):
            self.settle(record, "in flight")
