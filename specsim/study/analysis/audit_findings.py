"""What an audit found, in at most five sentences, and what the protocols declare."""

from collections.abc import Callable, Iterable
from typing import Any

from specsim.audit.coalitions import short_name
from specsim.protocols.base import PrivateAgainst
from specsim.study.analysis.audit_table import (
    AuditRow,
    AuditRows,
    by_columns,
    has_totals,
    is_measured,
    locates,
    metres,
    score,
)
from specsim.study.analysis.display import joined

_MOST_SENTENCES = 5


def findings(rows: AuditRows) -> list[str]:
    """The gravest come first. In a sweep, a leak at any point counts."""
    sentences = [*contradictions(rows), *_unmeasured(rows), *_location(rows), _linked(rows)]
    sentences += _monitor(rows) + _unnamed(rows, has_totals(rows)) + _eavesdropper(rows)
    return sentences[:_MOST_SENTENCES]


def contradictions(table: AuditRows) -> list[str]:
    """A sentence if a coalition reads sums that its protocol declares to be kept from it."""
    rows = _smallest(row for row in table if getattr(row, "contradicts", False))
    cases = [
        f"{row.protocol} declares that it keeps the sums from {_party(row)}, which "
        f"{'sees' if _size(row) == 1 else 'together see'} {score(row.sums_seen)} of them"
        for row in rows
    ]
    return [f"The audit contradicts a declaration: {'; '.join(cases)}."] if cases else []


def kept_from(declared: PrivateAgainst | None) -> str:
    """Whom a protocol declares to keep the sums from. It completes "it keeps the sums from"."""
    if declared is None:
        return "not declared"
    aggregators, nodes = declared
    of_any_kind = "any one node" if nodes == 1 else f"any {nodes} nodes"
    relays = (
        "any one aggregator or server" if aggregators == 1 else f"any {aggregators} aggregators"
    )
    if aggregators <= nodes:
        return of_any_kind if nodes else "nobody"
    return f"{relays}, or {of_any_kind}" if nodes else f"{relays}, but not the node that compares"


def _unmeasured(rows: AuditRows) -> list[str]:
    unread = _smallest(row for row in rows if not is_measured(row))
    if not unread:
        return []
    names = joined(row.protocol for row in unread)
    return [f"No attack can read some messages of {names}, so what those reveal is not measured."]


def _linked(rows: AuditRows) -> str:
    leaks = _smallest(row for row in rows if row.sums_linked > 0)
    unclear = {row.protocol for row in [*leaks, *(row for row in rows if not is_measured(row))]}
    others = dict.fromkeys(row.protocol for row in rows if row.protocol not in unclear)
    if not leaks:
        return "No attack tied a sum to its user, for any audited coalition."
    rest = f"; none was found in {joined(others)}" if others else ""
    who = _by(_party, leaks)
    return f"The smallest audited coalition that ties sums to their users is {who}{rest}."


def _unnamed(rows: AuditRows, totals: bool) -> list[str]:
    seen = _smallest(
        row for row in rows if _size(row) == 1 and row.totals_seen > 0 and not row.sums_linked > 0
    )
    what = "Teams' totals" if totals else "Sums without names"
    return [f"{what} are seen by {_by(_party, seen)}."] if seen else []


def _location(rows: AuditRows) -> list[str]:
    best = _smallest(filter(locates, rows), lambda row: (row.location_error_m, _size(row)))
    if not best:
        return []
    cases = _by(lambda row: f"{metres(row.location_error_m)} for {_party(row)}", best)
    guess = metres(best[0].location_prior_m)
    return [f"A guess misses the radios by {guess}, and the least median error is {cases}."]


def _monitor(rows: AuditRows) -> list[str]:
    own = (
        row for row in rows if row.coalition == "monitor" and locates(row) and row.selections > 1
    )
    if not (best := min(own, key=lambda row: row.location_error_m, default=None)):
        return []
    return [
        "A monitor, which sees only the channel in use, locates the radios to "
        f"{metres(best.location_error_m)} after {best.selections:,.0f} selections."
    ]


def _eavesdropper(rows: AuditRows) -> list[str]:
    own = [row for row in rows if row.coalition == "eavesdropper"]
    if leaks := _smallest(row for row in own if row.names_choice_low > row.chance):
        names = joined(row.protocol for row in leaks)
        return [f"An eavesdropper names the choice more often than chance in {names}."]
    return (
        ["An eavesdropper was not shown to name the choice more often than chance."] if own else []
    )


def _size(row: AuditRow) -> int:
    return int(row.coalition.count("+")) + 1


def _smallest(rows: Iterable[AuditRow], key: Callable[[AuditRow], Any] | None = None) -> AuditRows:
    """For each protocol, its smallest coalition among these, and of those the one that has most."""
    key = key or (lambda row: (_size(row), -row.sums_linked, -row.sums_seen))
    return [min(own, key=key) for own in by_columns(rows, "protocol").values()]


def _party(row: AuditRow) -> str:
    names = short_name(row.coalition).split("+")
    return " with ".join(name if name[-1].isdigit() else f"the {name}" for name in names)


def _by(words: Callable[[AuditRow], str], rows: Iterable[AuditRow]) -> str:
    """Such as `the client in plain; the comparator in additive and threshold`."""
    protocols: dict[str, list[str]] = {}
    for row in rows:
        protocols.setdefault(words(row), []).append(row.protocol)
    return "; ".join(f"{text} in {joined(names)}" for text, names in protocols.items())
