"""Which role may send which types to which, and a rehearsal that finds what cannot be sent."""

import re
from collections.abc import Iterable

from specsim.core.errors import InputError
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.names import role_of
from specsim.protocols.base import Protocol
from specsim.simulation import simulate
from specsim.simulation.tracing.observer import Observer
from specsim.testbed.wire import WireError, encode, payload_size, type_name

Routes = frozenset[tuple[str, str, str]]
"""The sender's role, the receiver's role, and the name of the type."""

_HOST_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,62}", re.ASCII)


class _Rehearsal(Observer):
    def __init__(self) -> None:
        self.routes: set[tuple[str, str, str]] = set()

    def on_message(self, transmission: Transmission) -> None:
        body, ends = transmission.body, (transmission.source, transmission.target)
        if not (transmission.acknowledgement or transmission.attempt):
            if payload_size(encode(body)) != body.size:
                raise WireError(f"the `size` of a {type(body).__name__} is not that of its fields")
            self.routes.add((role_of(ends[0]), role_of(ends[1]), type_name(type(body))))


def routes_of(scenario: Selection, protocol: Protocol) -> Routes:
    """Those that the protocol declares, and those that a simulated run without faults takes."""
    rehearsal = _Rehearsal()
    try:
        if not protocol.networked:
            raise WireError("it has no nodes; take it out of the protocols")
        if type(protocol).roles is not Protocol.roles:
            raise WireError("it makes all its roles at once; define `role(context, name)` instead")
        for node in protocol.nodes(scenario.plan):
            if not _HOST_NAME.fullmatch(node):
                raise WireError(f"name its node '{node}' with letters, digits and hyphens only")
        simulate(scenario.model_copy(update={"outages": (), "liars": ()}), protocol, 0, rehearsal)
    except WireError as error:
        raise InputError(f"{protocol.label} cannot run on real sockets: {error}") from error
    for (sender, receiver), kinds in protocol.routes.items():
        rehearsal.routes.update((sender, receiver, type_name(kind)) for kind in kinds)
    return frozenset(rehearsal.routes)


def targets_of(name: str, nodes: Iterable[str], routes: Routes) -> list[str]:
    roles = {receiver for sender, receiver, _ in routes if sender == role_of(name)}
    return [node for node in nodes if role_of(node) in roles and node != name]
