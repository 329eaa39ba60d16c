"""Which coalitions are audited, and how a table names them."""

from collections.abc import Sequence
from itertools import groupby

from specsim.core.errors import InputError
from specsim.experiment.features.analysis import EAVESDROPPER, MONITOR, OUTSIDERS
from specsim.experiment.scenarios import Selection
from specsim.network.names import (
    AGGREGATOR,
    CLIENT,
    COMPARATOR,
    SERVER,
    USER,
    numbered,
    role_and_number,
    role_of,
)
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.blind import Blind
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.protocols.support import needed_by

Coalition = tuple[str, ...]

_USER, _AGGREGATOR = "user-1", "aggregator-1"
_PAIRS = (
    (CLIENT, _AGGREGATOR),
    (CLIENT, COMPARATOR),
    (COMPARATOR, _AGGREGATOR),
    (COMPARATOR, EAVESDROPPER),
    (SERVER, COMPARATOR),
    (SERVER, _USER),
    (COMPARATOR, MONITOR),
)
_EVERY_SIZE_UP_TO = 8


def coalitions_of(scenario: Selection, protocol: Protocol) -> list[Coalition]:
    """The experiment's coalitions, or else the default ones, whose members the protocol has."""
    _check_auditable(scenario)
    nodes = protocol.nodes(scenario.plan) if protocol.networked else []
    asked = scenario.audit.coalitions if scenario.audit else ()
    if not scenario.use and any(MONITOR in members for members in asked):
        raise InputError(
            "audit.coalitions: the monitor watches the client transmit, which it does only with "
            "`use`; add that, such as `use: {for: 10min, reselect_every: 1min}`"
        )
    present = {*nodes, *(OUTSIDERS if scenario.use else [EAVESDROPPER])}
    chosen: dict[frozenset[str], Coalition] = {}
    for members in asked or _defaults(protocol, nodes):
        if present.issuperset(members):
            chosen.setdefault(frozenset(members), tuple(dict.fromkeys(members)))
    return list(chosen.values())


def _check_auditable(scenario: Selection) -> None:
    for ability in needed_by(scenario.plan):
        if not ability.audited:
            key, lack = next(iter(ability.example)), f"runs that {ability.action}"
            raise InputError(f"{key}: the audit cannot yet score {lack}; {ability.remedy}")


def _defaults(protocol: Protocol, nodes: list[str]) -> list[Coalition]:
    """One node of each role, the pairs that matter, and more and more aggregators."""
    first_of_role = {role_of(node): node for node in reversed(nodes)}
    alone = [(node,) for node in nodes if first_of_role[role_of(node)] == node]
    groups: list[Coalition] = []
    if isinstance(protocol, SharingProtocol):
        groups = _aggregators(protocol.aggregator_names, protocol.shares_per_sum, protocol.block)
    elif isinstance(protocol, Blind):
        too_few = protocol.aggregator_names[: protocol.threshold - 1]
        groups = [(EAVESDROPPER, *too_few), (CLIENT, EAVESDROPPER, *too_few)]
        groups += _aggregators(protocol.aggregator_names, protocol.threshold)
    else:
        declared = protocol.private_against
        if names := [node for node in nodes if role_of(node) == AGGREGATOR]:
            groups = _aggregators(
                names, min(len(names), max(declared) + 1 if declared else len(names))
            )
        others = [node for node in nodes if role_of(node) not in (CLIENT, USER)]
        groups += (
            [tuple(others[: declared.nodes])] if others and declared and declared.nodes else []
        )
    return [(EAVESDROPPER,), (MONITOR,), *alone, *_PAIRS, *groups]


def _aggregators(names: list[str], threshold: int, block: int = 1) -> list[Coalition]:
    """The last ones as well as the first, since shares differ by their aggregator's number."""
    safe = threshold - block
    edges = {safe, safe + 1, threshold - 1, threshold} - {0}
    sizes = range(1, threshold + 1) if threshold <= _EVERY_SIZE_UP_TO else sorted({1, *edges})
    last = [1, threshold - 1] if block > 1 else [1]
    return [*(tuple(names[:size]) for size in sizes), *(tuple(names[-size:]) for size in last)]


def is_covered(members: Sequence[str], declared: PrivateAgainst | None) -> bool:
    """Whether the protocol declares that this coalition learns no sum."""
    roles = [role_of(member) for member in members if member not in OUTSIDERS]
    if declared is None or USER in roles or (CLIENT in roles and len(roles) > 1):
        return False
    only_relays = {AGGREGATOR, SERVER}.issuperset(roles)
    return len(roles) <= (max(declared) if only_relays else declared.nodes)


def aggregator_count(coalition: str) -> int:
    """The size of a coalition of aggregators alone, and 0 for any other."""
    members = coalition.split("+")
    return len(members) if all(role_of(member) == "aggregator" for member in members) else 0


def short_name(coalition: str) -> str:
    """Shorten consecutive members, which a table joins with `+`, as in `aggregator-1..5`."""
    by_role = groupby(coalition.split("+"), role_of)
    return "+".join(_shortened(list(members)) for _, members in by_role)


def _shortened(members: list[str]) -> str:
    role, first = role_and_number(members[0])
    last = first + len(members) - 1
    if last > first and members == numbered(role, last)[first - 1 :]:
        return f"{members[0]}..{last}"
    return "+".join(members)
