"""Each node's energy: the time that its radio was on, times the power that it drew."""

from collections.abc import Mapping
from functools import cache

from specsim.experiment.features.costs import PowersByRole
from specsim.network.delivery.base import Network
from specsim.network.names import CLIENT, role_of
from specsim.simulation.outcome import NodeEnergy


def networked_energy(
    powers: PowersByRole | None, network: Network, sensing_s: Mapping[str, float]
) -> tuple[NodeEnergy, ...]:
    """Of the nodes and then the relays. A host's network does not tell its airtime."""
    airtime = network.airtime
    if powers is None or airtime is None:
        return ()
    roles = {node: role_of(node) for node in network.nodes}
    for site in network.chart.sites if network.chart else ():
        roles.setdefault(site, "relay")
    watts = cache(powers.watts)
    return tuple(
        NodeEnergy(
            name,
            role,
            airtime.transmitting[name] * watts(role, "transmit"),
            airtime.receiving[name] * watts(role, "receive"),
            sensing_s.get(name, 0.0) * watts(role, "sense"),
        )
        for name, role in roles.items()
    )


def local_energy(powers: PowersByRole | None, sensing_s: float) -> tuple[NodeEnergy, ...]:
    """The client takes the users' readings itself, so it draws what they would."""
    if powers is None:
        return ()
    return (NodeEnergy(CLIENT, CLIENT, 0.0, 0.0, sensing_s * powers.watts("user", "sense")),)
