"""Which coalitions are audited, and how a table names them."""

from collections.abc import Sequence
from itertools import groupby

from specsim.core.errors import InputError
from specsim.experiment.features.analysis import EAVESDROPPER, MONITOR, OUTSIDERS
from specsim.experiment.scenarios import Selection
from specsim.network.faults.settings import Outage
from specsim.network.names import (
    AGGREGATOR,
    CLIENT,
    COMPARATOR,
    SERVER,
    USER,
    matches,
    number_of,
    role_of,
)
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.blind import Blind
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.protocols.support import needed_by

Coalition = tuple[str, ...]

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
    for members in asked or _defaults(protocol, nodes, scenario.outages):
        if present.issuperset(members):
            chosen.setdefault(frozenset(members), tuple(dict.fromkeys(members)))
    return list(chosen.values())


def _check_auditable(scenario: Selection) -> None:
    for ability in needed_by(scenario.plan):
        if not ability.audited:
            key, lack = next(iter(ability.example)), f"runs that {ability.action}"
            raise InputError(f"{key}: the audit cannot yet score {lack}; {ability.remedy}")


def _defaults(protocol: Protocol, nodes: list[str], outages: Sequence[Outage]) -> list[Coalition]:
    """One node of each role, the pairs that matter, and more and more aggregators."""
    roles = dict.fromkeys(map(role_of, nodes))
    by_role = {role: [node for node in nodes if role_of(node) == role] for role in roles}
    one = {role: _steadiest(own, 1, outages)[0] for role, own in by_role.items()}
    names, declared = by_role.get(AGGREGATOR, []), protocol.private_against
    threshold, block = min(len(names), max(declared) + 1 if declared else len(names)), 1
    if isinstance(protocol, SharingProtocol):
        threshold, block = protocol.shares_per_sum, protocol.block
    elif isinstance(protocol, Blind):
        threshold = protocol.threshold
    names = _steadiest(names, threshold, outages)
    groups = _aggregators(names, threshold, block) if names else []
    if isinstance(protocol, Blind):
        too_few = names[: threshold - 1]
        groups = [(EAVESDROPPER, *too_few), (CLIENT, EAVESDROPPER, *too_few), *groups]
    elif declared and declared.nodes and not isinstance(protocol, SharingProtocol):
        others = [node for node in nodes if role_of(node) not in (CLIENT, USER)]
        groups += [tuple(_steadiest(others, declared.nodes, outages)[: declared.nodes])]
    aggregator, user = one.get(AGGREGATOR, AGGREGATOR), one.get(USER, USER)
    pairs = [(CLIENT, aggregator), (CLIENT, COMPARATOR), (COMPARATOR, aggregator)]
    pairs += [(COMPARATOR, EAVESDROPPER), (SERVER, COMPARATOR), (SERVER, user)]
    alone = [(node,) for node in (EAVESDROPPER, MONITOR, *one.values())]
    return [*alone, *pairs, (COMPARATOR, MONITOR), *filter(None, groups)]


def _steadiest(nodes: list[str], enough: int, outages: Sequence[Outage]) -> list[str]:
    """Those that the fewest outages name. One that is cut off sees nothing, so seems harmless."""
    counts = [sum(matches(node, outage.names) for outage in outages) for node in nodes]
    most = max(sorted(counts)[:enough], default=0)
    return [node for node, count in zip(nodes, counts, strict=True) if count <= most]


def _aggregators(names: list[str], threshold: int, block: int) -> list[Coalition]:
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
    return len(members) if all(role_of(member) == AGGREGATOR for member in members) else 0


def short_name(coalition: str) -> str:
    """Shorten consecutive members, which a table joins with `+`, as in `aggregator-1..5`."""
    members = enumerate(coalition.split("+"))
    runs = groupby(members, lambda each: (role_of(each[1]), number_of(each[1]) - each[0]))
    spans = ([member for _, member in run] for _, run in runs)
    return "+".join(f"{first}..{number_of(rest[-1])}" if rest else first for first, *rest in spans)
