"""An audit for people: the cells, the legend and the notes that the terminal and the page share."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan, nan
from types import SimpleNamespace
from typing import Any

AuditRow = SimpleNamespace
"""What one coalition learned. Its attributes are the columns of `Results.audit`."""
AuditRows = Sequence[AuditRow]

NO_PROOF = "A zero means that no attack here succeeded; it is no proof."
NOT_MEASURED = "not measured"
PLUGIN_CAVEAT = "not built in, so a 0 may hide a leak that is not linear"


class Leak(str):
    """A cell that shows more than guessing would give."""

    __slots__ = ()


def by_columns(rows: Iterable[AuditRow], *names: str) -> dict[tuple[Any, ...], list[AuditRow]]:
    groups: dict[tuple[Any, ...], list[AuditRow]] = {}
    for row in rows:
        groups.setdefault(tuple(getattr(row, name) for name in names), []).append(row)
    return groups


def has_totals(table: AuditRows) -> bool:
    """Whether several users sense a channel, so that its total is not one user's sum."""
    pairs = ((row.totals_seen, row.sums_seen) for row in table)
    return any(not (its == own or (isnan(its) and isnan(own))) for its, own in pairs)


def is_measured(row: AuditRow) -> bool:
    """Whether the attacks could read all that the coalition received. Older audits do not say."""
    return bool(getattr(row, "measured", True))


def plugins(table: AuditRows) -> list[str]:
    """The protocols for which the audit has no attacks of its own. Older audits do not say."""
    return list(dict.fromkeys(row.protocol for row in table if not getattr(row, "built_in", True)))


def legend(table: AuditRows) -> dict[str, str]:
    """The headings of the scores, with their meanings."""
    sums = "sums (and channel totals)" if has_totals(table) else "sums"
    trials = "selections" if (several := bool(selections(table))) else "runs"
    meanings = {
        "choice": f"{trials} in which the coalition names the choice, with the 95% interval.",
        "order": "rejections that it knows, beyond guessing.",
        "seen": f"others' {sums} that it recovers.",
        "linked": "those that it also ties to their owner.",
    }
    if not all(isnan(getattr(row, "location_prior_m", nan)) for row in table):
        meanings["located"] = (
            "median error in the others' positions, from linked sums and from what it knows of "
            f"the ranking{' in all selections' * several} (and the error of a guess)."
        )
    return meanings


def extent(rows: AuditRows) -> str:
    each = f" of {count}" if (count := selections(rows)) else ""
    return f"{rows[0].runs:,} runs{each}; chance is {rows[0].chance:.1%}"


def selections(rows: AuditRows) -> str:
    """Such as `60 selections`, for a mean run. It is empty for one, and in older audits."""
    if max(counts := [getattr(row, "selections", 1) for row in rows]) <= 1:
        return ""
    fewest, most = f"{min(counts):,.0f}", f"{max(counts):,.0f}"
    return f"{most} selections" if fewest == most else f"{fewest} to {most} selections"


def scores(row: AuditRow, totals: bool) -> dict[str, str]:
    """A coalition's cells, by the headings of `legend`."""

    def cell(text: str, leaks: bool) -> str:
        return Leak(text) if leaks else text

    def with_total(sums: float, total: float) -> str:
        text = f"{score(sums)} ({score(total)})" if totals and not isnan(total) else score(sums)
        return cell(text, sums > 0 or total > 0)

    cells = {
        "choice": "-",
        "order": cell(score(row.order_recovered), row.order_recovered > 0),
        "seen": with_total(row.sums_seen, row.totals_seen),
        "linked": with_total(row.sums_linked, row.totals_linked),
        "located": "-",
    }
    if not is_measured(row):
        cells["choice"] = cells["located"] = NOT_MEASURED
    if not isnan(row.names_choice):
        interval = f"{100 * row.names_choice_low:.0f}-{row.names_choice_high:.0%}"
        text = f"{score(row.names_choice)} ({interval})"
        cells["choice"] = cell(text, row.names_choice_low > row.chance)
    if not isnan(getattr(row, "location_error_m", nan)):
        prior = metres(row.location_prior_m).removesuffix(" m")
        cells["located"] = cell(f"{metres(row.location_error_m)} ({prior})", locates(row))
    return cells


def score(fraction: float) -> str:
    if isnan(fraction):
        return NOT_MEASURED
    return "<1%" if 0 < fraction < 0.005 else ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def locates(row: AuditRow) -> bool:
    return hasattr(row, "location_error_m") and bool(row.location_error_m < row.location_prior_m)


def metres(distance: float) -> str:
    return "-" if isnan(distance) else f"{distance:,.{0 if distance >= 10 else 1}f} m"


def notes(table: AuditRows) -> Iterator[str]:
    if own := plugins(table):
        yield f"{', '.join(own)}: {PLUGIN_CAVEAT}"
    for (label,), rows in by_columns(table, "protocol").items():
        yield from dict.fromkeys(f"{label}: {row.note}" for row in rows if row.note)
        one_a_point = [row for row in rows if row.coalition == rows[0].coalition]
        if failed := sum(row.failed for row in one_a_point):
            yield (
                f"{label}: {failed:,} of {sum(row.runs for row in one_a_point):,} runs failed; "
                "they count towards the order and the sums, and not towards the choice"
            )
