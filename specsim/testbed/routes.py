"""Which role may send which types to which, and a rehearsal that finds what cannot be sent."""

import re
from collections.abc import Iterable

from specsim.core.errors import InputError
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.names import role_of
from specsim.protocols.base import Protocol
from specsim.simulation import simulate
from specsim.simulation.tracing.observer import Tap
from specsim.testbed.wire import WireError, encode, payload_size, type_name

Routes = frozenset[tuple[str, str, str]]
"""The sender's role, the receiver's role, and the name of the type."""

_HOST_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,62}", re.ASCII)


def routes_of(scenario: Selection, protocol: Protocol) -> Routes:
    """Those that the protocol declares, and those that a simulated run without faults takes."""
    routes = {(*ends, type_name(it)) for ends, kinds in protocol.routes.items() for it in kinds}

    def rehearse(sent: Transmission) -> None:
        if not (sent.acknowledgement or sent.attempt):
            kind = type(sent.body)
            if payload_size(encode(sent.body)) != sent.body.size:
                raise WireError(f"the `size` of a {kind.__name__} is not that of its fields")
            routes.add((role_of(sent.source), role_of(sent.target), type_name(kind)))

    try:
        if not protocol.networked:
            raise WireError("it has no nodes; take it out of the protocols")
        if type(protocol).roles is not Protocol.roles:
            raise WireError("it makes all its roles at once; define `role(context, name)` instead")
        for node in protocol.nodes(scenario.plan):
            if not _HOST_NAME.fullmatch(node):
                raise WireError(f"name its node '{node}' with letters, digits and hyphens only")
        faultless = scenario.model_copy(update={"outages": (), "liars": ()})
        simulate(faultless, protocol, 0, Tap(rehearse))
    except WireError as error:
        raise InputError(f"{protocol.label} cannot run on real sockets: {error}") from error
    return frozenset(routes)


def targets_of(name: str, nodes: Iterable[str], routes: Routes) -> list[str]:
    roles = {receiver for sender, receiver, _ in routes if sender == role_of(name)}
    return [node for node in nodes if role_of(node) in roles and node != name]
