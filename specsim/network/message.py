"""What travels between nodes."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from specsim.network.capture import Transmission
    from specsim.network.node import Node


class Body(Protocol):
    """A payload. The network looks at nothing but its size in bytes."""

    @property
    def size(self) -> int: ...


class Message:
    """A body on its way, through all its attempts. `size` includes the header."""

    __slots__ = (
        "acknowledged_at",
        "attempt",
        "body",
        "delivered",
        "epoch",
        "left_at",
        "record",
        "size",
        "source",
        "target",
    )

    left_at: float

    def __init__(self, source: Node, target: Node, body: Any, size: int) -> None:
        self.source = source
        self.target = target
        self.body = body
        self.size = size
        self.epoch = source.epoch
        self.attempt = 0
        self.delivered = False
        self.acknowledged_at = inf
        self.record: Transmission | None = None
