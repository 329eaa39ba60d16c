"""The power that radios draw, from which a run's energy follows."""

from pydantic import ConfigDict

from specsim.core.settings import Settings
from specsim.core.units import Watts


class Powers(Settings):
    """The power that one radio draws. What is left out draws none."""

    transmit: Watts | None = None
    """While it sends a message, a retry or an acknowledgement, or relays one."""
    receive: Watts | None = None
    """While a frame that is addressed to it comes in."""
    sense: Watts | None = None
    """While it takes readings."""


class PowersByRole(Powers):
    """The powers of all nodes and relays. A role's own override them, key by key."""

    # Other keys are a plugin's own roles.
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Watts | Powers]

    default: Powers | None = None
    """Those of the roles that have none of their own."""
    client: Powers | None = None
    """The client's."""
    user: Powers | None = None
    """The users'."""
    aggregator: Powers | None = None
    """The aggregators'."""
    comparator: Powers | None = None
    """The comparators'."""
    server: Powers | None = None
    """The server's."""
    relay: Powers | None = None
    """Those of hubs, sites and radios that only relay."""

    def watts(self, role: str, activity: str) -> float:
        own = dict(self).get(role)
        layers = own if isinstance(own, Powers) else self.default, self
        given = (getattr(layer, activity, None) for layer in layers)
        return next((watts for watts in given if watts is not None), 0.0)
