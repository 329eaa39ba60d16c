"""Where the radios stand, how they are linked, and what fails."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any

from pydantic import model_validator

from specsim.core.assignment import Assignment
from specsim.core.errors import under
from specsim.core.streams import Floats, Streams
from specsim.core.units import format_seconds
from specsim.experiment.features.comparison import Comparison
from specsim.network.faults.settings import Outage
from specsim.network.names import CLIENT
from specsim.network.topology.base import TOPOLOGIES, Topology
from specsim.network.topology.geometric import Geometric
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.spectrum.space import Scene, Space


class Deployment(Comparison):
    space: Space | None = None
    """Where the users and the primary transmitters are. It gives the detector its `snr`."""
    topology: Annotated[Topology, TOPOLOGIES]
    """The network. The default is `lan`."""
    outages: tuple[Outage, ...] = ()
    """What fails, and when."""

    @model_validator(mode="before")
    @classmethod
    def _detect_energy_in_space(cls, raw: Any) -> Any:
        """Only that detector depends on where a user stands, so it is the default with `space`."""
        if not isinstance(raw, dict) or raw.get("space") is None:
            return raw
        sensing = raw.get("sensing", {})
        if isinstance(sensing, dict) and isinstance(detector := sensing.get("detector", {}), dict):
            return raw | {"sensing": sensing | {"detector": {"type": "energy"} | detector}}
        return raw

    @property
    def packages(self) -> tuple[str, ...]:
        return self.topology.packages

    @property
    def in_space(self) -> bool:
        return self.space is not None

    @cached_property
    def network(self) -> Topology:
        """The topology, which takes its area and positions from `space` if it is geometric."""
        if self.space and isinstance(self.topology, Geometric):
            return self.topology.in_space(self.space.area, self.space.positions)
        return self.topology

    def scene(self, streams: Streams, assignment: Assignment | None = None) -> Scene:
        """The `space` of one run, as its own users or those of `assignment` sense it."""
        assert self.space is not None
        users, positions = self.plan.users, None
        if isinstance(self.network, Geometric):
            radios = self.network.draw([CLIENT, *users], streams.lasting)
            homes = self.network.homes([CLIENT, *users])
            positions = {node: radios[home] for node, home in homes.items()}
        names, bands = self.spectrum.names, self.spectrum.bands
        return self.space.draw(
            streams, users, names, assignment or self.who_senses, positions, bands
        )

    def detector_rates(self, streams: Streams, scene: Scene | None = None) -> tuple[Floats, Floats]:
        """Each sensor's chances of detection and of false alarm, by default as a run starts."""
        assignment, needs_space = self.who_senses, self.sensing.detector.needs_space
        snr = (scene or self.scene(streams)).snr if needs_space else None
        return self.sensing.rates(self.spectrum, assignment, snr)

    def check(self) -> None:
        super().check()
        if self.space:
            relays = self.topology.relay_names if isinstance(self.topology, Geometric) else None
            with under("space"):
                placeable = [CLIENT, *self.plan.users] if relays is None else [*self.nodes, *relays]
                self.space.check(placeable, self.spectrum.names)
        self.network.check(self.nodes, self.outages)

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.space and not self.sensing.detector.needs_space:
            yield (
                f"warning: the detector `{self.sensing.detector.type}` does not depend on `space`, "
                "so distance changes no reading; use the detector `energy`"
            )

    def _notes_on_topology(self) -> Iterator[str]:
        yield from super()._notes_on_topology()
        yield from self.topology.notes()
        wait = self.topology.longest_retry_wait(self.patience)
        for each in self.protocols:
            if isinstance(each, SharingProtocol) and each.grace and each.grace <= wait:
                yield (
                    f"warning: the `grace` of '{each.label}' is {format_seconds(each.grace)}, and "
                    f"a retry can take {format_seconds(wait)}, so after a loss or an outage an "
                    "aggregator may split its batch, which shows an eavesdropper and the "
                    "comparator whose the late sums are; remove `grace`, or make it far longer"
                )
