"""Ends a run that has stopped making progress, whichever nodes are down."""

from collections.abc import Callable

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.network.delivery.base import Network
from specsim.protocols.base import Protocol


class Watchdog:
    """Progress is a first delivery, or sensing, computing or transmitting for the first time."""

    def __init__(
        self, network: Network, protocol: Protocol, patience: float, fail: Callable[[str], None]
    ) -> None:
        self._network = network
        self._clock = network.clock
        self._protocol = protocol
        self._patience = patience
        self._fail = fail
        self._broken: dict[str, bool] = {}
        self._alarm = self._clock.after(patience, self._look)
        network.watchers += [self._reconsider, self._note_part]

    def _look(self) -> None:
        quiet_since = self._network.busy_until()
        if quiet_since + self._patience > self._alarm.when:
            self._alarm = self._clock.at(quiet_since + self._patience, self._look)
        else:
            self._fail(self._explain(quiet_since))

    def _reconsider(self, name: str, up: bool) -> None:
        """An outage cuts short the work whose end the alarm was waiting for."""
        if not up and self._alarm.when > self._clock.now + self._patience:
            self._alarm.cancel()
            self._alarm = self._clock.after(self._patience, self._look)

    def _note_part(self, name: str, up: bool) -> None:
        """Of a site, a link or a partition."""
        if name not in self._network.nodes:
            self._broken[name] = not up

    def _explain(self, quiet_since: float) -> str:
        nodes = self._network.nodes.values()
        down = [node.name for node in nodes if not node.up]
        back = [node.name for node in nodes if node.up and node.changed_at > quiet_since]
        cut_off = self._network.cut_off()
        causes = {
            "down": down,
            "down for part of that time": back,
            "cut off": cut_off,
            "outages": [name for name, broken in self._broken.items() if broken and cut_off],
            "set to send wrong shares": [node.name for node in nodes if node.tamper],
        }
        told = [f"{cause}: {listing(names)}" for cause, names in causes.items() if names]
        parts = [
            f"no progress for {format_seconds(self._patience)}",
            self._protocol.diagnose({*down, *cut_off}),
            *(told or ["no node was down, so messages were lost or slower than `patience`"]),
        ]
        return "; ".join(filter(None, parts))
