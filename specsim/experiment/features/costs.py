"""What computing costs in time, and the radios in energy."""

from collections.abc import Collection, Iterable, Iterator

from pydantic import ConfigDict

from specsim.core.errors import SettingError, listing, suggest, under
from specsim.core.settings import Settings
from specsim.core.units import Watts
from specsim.experiment.features.deployment import Deployment
from specsim.network.names import role_of
from specsim.protocols.base import PROTOCOLS, Protocol, declared_names
from specsim.protocols.costs import Cpu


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


class Costs(Deployment):
    cpu: Cpu | None = None
    """What computation costs in simulated time. The default is nothing."""
    energy: PowersByRole | None = None
    """The power that radios draw, from which each run gets its `energy_j`."""

    def check(self) -> None:
        super().check()
        if not (self.cpu or self.energy):
            return
        try:
            self._check_tables(map(type, self.protocols))
        except SettingError:  # the name may be for another point of a sweep
            self._check_tables(_all_protocols())

    def _check_tables(self, protocols: Iterable[type[Protocol]]) -> None:
        roles, operations = declared_names(protocols)
        roles.update(map(role_of, self.nodes))
        with under("cpu"):
            _check_names(self.cpu, roles, operations)
        with under("energy"):
            _check_names(self.energy, roles, Powers.model_fields)

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.cpu is None:
            return
        for protocol in self.protocols:
            if untimed := [
                f"`{name}` for the {role}"
                for role, names in protocol.operations.items()
                for name in names
                if name not in self.cpu.costs(role)
            ]:
                yield (
                    f"warning: `cpu` gives no time to {listing(untimed)}, so that is free wherever "
                    f"'{protocol.label}' does it; add each to the table, with 0 if that is meant"
                )

    def _notes_on_topology(self) -> Iterator[str]:
        yield from super()._notes_on_topology()
        if not (self.energy and any(protocol.networked for protocol in self.protocols)):
            return
        if ends := self.network.link_without_rate(self.nodes):
            yield (
                f"warning: links without a `rate`, such as that from {ends[0]} to {ends[1]}, take "
                "no airtime, so `energy_j` counts nothing for transmitting or receiving over them"
            )


def _all_protocols() -> list[type[Protocol]]:
    """Those that are installed, and those that the program has defined."""
    kinds = [*PROTOCOLS.working().values(), *Protocol.__subclasses__()]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return kinds


def _check_names(table: Settings | None, roles: Collection[str], entries: Collection[str]) -> None:
    """A role takes a table, in which there are only `entries`. Each of those takes a number."""
    fields = type(table).model_fields if table else {}
    for name, value in table or ():
        is_table = isinstance(value, Settings)
        if name not in fields and name not in (roles if is_table else entries):
            if name in roles:
                raise SettingError("this is a role, so give it a table of its own", name)
            if name in entries:
                raise SettingError("this is an operation, so give it a time, such as 1ms", name)
            known = sorted({*fields, *roles, *entries})
            raise SettingError(f"unknown key; {suggest(name, known)}", name)
        if is_table:
            with under(name):
                _check_names(value, (), entries)
