"""The parts that sentences about many methods and settings are made of. Each stays short."""

from collections.abc import Callable, Iterable, Mapping
from math import floor, isnan, log10

from specsim.core.errors import listing
from specsim.study.analysis.display import joined
from specsim.study.analysis.grid import Grid, Row, Rows, grouped
from specsim.study.analysis.statistics import Estimate

_MOST_NAMED = 4
_VERBS = {  # for one method and for several, and then for doing better and worse
    "success": (("is", "are"), ("{} more often", "{} less often")),
    "throughput": (("has", "have"), ("a higher throughput", "a lower throughput")),
    "regret": (("has", "have"), ("less regret", "more regret")),
}


def names(rows: Iterable[Row], column: str = "method") -> str:
    methods = list(dict.fromkeys(row[column] for row in rows))
    return joined(methods) if len(methods) <= _MOST_NAMED else listing(methods, _MOST_NAMED - 1)


def clauses(grid: Grid, groups: Mapping[str, Rows]) -> str:
    """Such as "a at budget = 10, and b at 20 or more". Of many, those that hold most often."""
    kept = sorted(groups, key=lambda text: -len(groups[text]))[:_MOST_NAMED]
    shown = enumerate(text for text in groups if text in kept)
    parts = [text + grid.where(groups[text], named=not place) for place, text in shown]
    *others, last = parts + ["others elsewhere"] * (len(groups) > len(kept))
    return ", ".join([*others, f"and {last}"]) if others else last


def which(grid: Grid, own: Rows, among: Rows) -> str:
    """What some rows share and the others do not, such as "plain at budget = 10"."""
    method, setting = (
        len({row[key] for row in own}) == 1 < len({row[key] for row in among})
        for key in ("method", "setting")
    )
    return f"{own[0]['method'] * method}{grid.where(own) if setting else ''}".strip()


def extremes(
    grid: Grid, rows: Rows, value: Callable[[Row], float], write: Callable[[float], str]
) -> str:
    """Such as "3% (additive) to 10% (threshold)"."""
    known = [row for row in rows if not isnan(value(row))] or rows
    alike = list(grouped(sorted(known, key=value), lambda row: write(value(row))).items())
    ends = {text: which(grid, own, rows) for text, own in (alike[0], alike[-1])}
    return " to ".join(f"{text} ({whose})" if whose else text for text, whose in ends.items())


def comparison(grid: Grid) -> str:
    """The methods that the paired runs show to differ from the reference. It is empty if none."""
    reference = grid.reference
    theirs = {row["setting"]: row for row in grid.methods[reference]}
    gains = [
        {**row, "gain": grid.gain(row, theirs[row["setting"]])}
        for row in grid.rows
        if row["method"] != reference and row["setting"] in theirs
    ]
    return gaps(grid, gains, reference, grid.measure)


def gaps(grid: Grid, gains: Rows, reference: str, measure: str) -> str:
    """A sentence on the rows whose `gain` is shown to be above zero, and on those below it."""
    verbs, ways = _VERBS[measure]
    ahead = [row for row in gains if row["gain"].low > 0]
    behind = [row for row in gains if row["gain"].high < 0]
    parts: list[str] = []
    for rows, way in zip((ahead, behind), ways, strict=True):
        if rows:
            methods = grouped(rows, lambda row: row["method"])
            places = {grid.where(own) for own in methods.values()}
            widest = max(rows, key=lambda row: abs(row["gain"].value))
            goal = "correct" + " and in time" * ("in_time" in widest)
            claim = f"{names(rows)} {verbs[len(methods) > 1]} {way.format(goal)} than {reference}"
            parts.append(
                f"{f'but {way.format(goal)}' if parts and names(rows) == names(ahead) else claim}"
                f"{places.pop() if len(places) == 1 else ' at some points'}, by "
                f"{'up to ' * (len(rows) > 1)}"
                f"{_amount(widest['gain'], measure, which(grid, [widest], rows))}"
            )
    return f"Run for run, {'; '.join(parts)}." if parts else ""


def _amount(gain: Estimate, measure: str, whose: str) -> str:
    scale, unit = (1, "") if measure == "regret" else (100, " points")
    sizes = [abs(gain.value) * scale, *sorted(abs(end) * scale for end in gain[1:])]
    digits = min(
        6, max(int(sizes[1] < 10), -floor(log10(min(sizes[2] - sizes[1], sizes[1]) or 1)), 0)
    )
    value, low, high = (f"{each:,.{digits}f}" for each in sizes)  # the ends differ, also from 0
    return f"{value}{unit} ({f'{whose}; ' * bool(whose)}95% CI {low} to {high})"
