"""Ends a run that has stopped making progress, whichever nodes are down."""

from collections.abc import Callable

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.network.delivery.base import Network
from specsim.protocols.base import Protocol
from specsim.simulation.outcome import Cause, Failure

_WITH_ALL_NODES_UP = {
    Cause.LOST_OR_SLOW: "no node was down, so messages were lost or slower than `patience`",
    Cause.DEADLOCK: "no node was down and no message was on its way, so every node was waiting "
    "for a message that nobody sent, or for a timer longer than `patience`",
}


class Watchdog:
    """Progress is a first delivery, or sensing, computing or transmitting for the first time."""

    def __init__(
        self,
        network: Network,
        protocol: Protocol,
        patience: float,
        fail: Callable[[Cause, str], None],
        undelivered: Callable[[], bool] | None = None,
    ) -> None:
        """`undelivered` stands in for the network's outboxes, where messages are kept elsewhere."""
        self._network, self._clock = network, network.clock
        self._protocol, self._patience, self._fail = protocol, patience, fail
        self._undelivered = undelivered or self._in_outboxes
        self._broken: dict[str, bool] = {}
        self._timer = self._clock.after(patience, self._check)
        network.watchers.append(self._note_outage)

    def _check(self) -> None:
        quiet_since = self._network.busy_until()
        if quiet_since + self._patience > self._timer.when:
            self._timer = self._clock.at(quiet_since + self._patience, self._check)
        else:
            self._fail(*self._explain(quiet_since))

    def _note_outage(self, name: str, up: bool) -> None:
        if name not in self._network.nodes:  # a site, link or partition, which no node shows
            self._broken[name] = not up
        # An outage cuts short the work whose end the timer was waiting for.
        if not up and self._timer.when > self._clock.now + self._patience:
            self._timer.cancel()
            self._timer = self._clock.after(self._patience, self._check)

    def _in_outboxes(self) -> bool:
        outboxes = self._network.outboxes.values()
        return any(not message.delivered for outbox in outboxes for message in outbox)

    def _explain(self, quiet_since: float) -> Failure:
        nodes = self._network.nodes.values()
        down = [node.name for node in nodes if not node.up]
        back = [node.name for node in nodes if node.up and node.changed_at > quiet_since]
        cut_off = self._network.cut_off()
        liars = [node.name for node in nodes if node.tamper]
        suspects = {
            "down": down,
            "down for part of that time": back,
            "cut off": cut_off,
            "outages": [name for name, broken in self._broken.items() if broken and cut_off],
            "set to send wrong shares": liars,
        }
        found = [f"{state}: {listing(names)}" for state, names in suspects.items() if names]
        otherwise = Cause.LOST_OR_SLOW if self._undelivered() else Cause.DEADLOCK
        parts = [
            f"no progress for {format_seconds(self._patience)}",
            self._protocol.diagnose({*down, *cut_off}),
            *(found or [_WITH_ALL_NODES_UP[otherwise]]),
        ]
        signs = {Cause.NODE_DOWN: down + back, Cause.CUT_OFF: cut_off, Cause.WRONG_SHARES: liars}
        cause = next((cause for cause, names in signs.items() if names), otherwise)
        return Failure(cause, "; ".join(filter(None, parts)))
