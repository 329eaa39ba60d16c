"""An audit for people: the cells, the legend and the notes that the terminal and the page share."""

from __future__ import annotations

from collections.abc import Iterator
from math import isnan
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pandas import DataFrame

NO_PROOF = "A zero means that no attack here succeeded; it is no proof."


class ShownScore(NamedTuple):
    text: str
    leaks: bool = False


def has_totals(table: DataFrame) -> bool:
    """Whether several users sense a channel, so that its total is not one user's sum."""
    return not table.totals_seen.equals(table.sums_seen)


def has_locations(table: DataFrame) -> bool:
    return "location_error_m" in table and bool(table.location_error_m.notna().any())


def legend(table: DataFrame) -> dict[str, str]:
    sums = "sums (and channel totals)" if has_totals(table) else "sums"
    meanings = {
        "choice": "runs in which the coalition names the chosen user, with the 95% interval.",
        "order": "rejections that it knows, beyond guessing.",
        "seen, linked": f"others' {sums} that it recovers, and that it ties to their owner.",
    }
    if has_locations(table):
        meanings["located"] = (
            "median error in the others' positions, from linked sums and from what it knows of "
            "the ranking (and the error of a guess)."
        )
    return meanings


def extent(rows: DataFrame) -> str:
    return f"{rows.runs.iloc[0]:,} runs; chance is {rows.chance.iloc[0]:.1%}"


def choice(row: Any) -> tuple[ShownScore, str]:
    """The score, and its interval."""
    if row.failed == row.runs:
        return ShownScore("-"), ""
    interval = f"{100 * row.names_choice_low:.0f}-{row.names_choice_high:.0%}"
    return ShownScore(score(row.names_choice).text, row.names_choice_low > row.chance), interval


def score(fraction: float) -> ShownScore:
    text = "<1%" if 0 < fraction < 0.005 else ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"
    return ShownScore(text, fraction > 0)


def seen_and_linked(row: Any, totals: bool) -> Iterator[ShownScore]:
    for sums, of_channels in (
        (row.sums_seen, row.totals_seen),
        (row.sums_linked, row.totals_linked),
    ):
        one, other = score(sums), score(of_channels)
        yield ShownScore(f"{one.text} ({other.text})", one.leaks or other.leaks) if totals else one


def locates(row: Any) -> bool:
    return bool(row.location_error_m < row.location_prior_m)


def metres(distance: float) -> str:
    return "-" if isnan(distance) else f"{distance:,.{0 if distance >= 10 else 1}f} m"


def located(row: Any) -> ShownScore:
    if isnan(row.location_error_m):
        return ShownScore("-")
    prior = metres(row.location_prior_m).removesuffix(" m")
    return ShownScore(f"{metres(row.location_error_m)} ({prior})", locates(row))


def notes(table: DataFrame) -> Iterator[str]:
    for label, rows in table.groupby("protocol", sort=False):
        yield from (f"{label}: {note}" for note in rows.note.dropna().unique() if note)
        one_a_point = rows[rows.coalition == rows.coalition.iloc[0]]
        if failed := one_a_point.failed.sum():
            yield (
                f"{label}: {failed:,} of {one_a_point.runs.sum():,} runs failed; "
                "they count towards the order and the sums, and not towards the choice"
            )
