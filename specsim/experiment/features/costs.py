"""What computing costs in time, and the radios in energy."""

from collections.abc import Iterator

from specsim.experiment.energy import PowersByRole
from specsim.experiment.features.deployment import Deployment
from specsim.protocols.costs import Cpu


class Costs(Deployment):
    cpu: Cpu | None = None
    """What computation costs in simulated time. The default is nothing."""
    energy: PowersByRole | None = None
    """The power that radios draw, from which each run gets its `energy_j`."""

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if not (self.energy and any(protocol.networked for protocol in self.protocols)):
            return
        if ends := self.network.link_without_rate(self.nodes):
            yield (
                f"warning: links without a `rate`, such as that from {ends[0]} to {ends[1]}, take "
                "no airtime, so `energy_j` counts nothing for transmitting or receiving over them"
            )
