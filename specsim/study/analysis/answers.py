"""What a sweep answers: which value is enough, which protocol wins where, and what was chosen.

Each claim rests on the ends of the 95% intervals, and never on the estimates alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from specsim.core.errors import listing
from specsim.study.analysis.display import as_settings, channel_name, joined, percent

Row = Mapping[str, Any]
"""A row of the summary, with its `label`, `cell` and `point`."""

ENOUGH = 0.9
_RUNS_TO_SHOW_IT = 35  # the fewest whose Wilson interval can lie above ENOUGH
_MOST_NAMED = 4
_MOST_SERIES = 4


def is_enough(row: Row) -> bool:
    return bool(row["success_low"] >= ENOUGH)


def _falls_short(row: Row) -> bool:
    return bool(row["success_high"] < ENOUGH)


def enough(rows: Sequence[Row], goal: str) -> Iterator[str]:
    """Where each protocol finds the `goal`, such as "the best channel", often enough."""
    in_time = " in time" * any("in_time" in row for row in rows)
    aim = f"{goal}{in_time} in at least {percent(ENOUGH)} of runs"
    if not any(map(is_enough, rows)):
        if all(map(_falls_short, rows)):
            yield f"No point of the sweep is enough to find {aim}."
        else:
            more = f" That takes {_RUNS_TO_SHOW_IT} runs or more."
            few = max(row["runs"] for row in rows) < _RUNS_TO_SHOW_IT
            yield f"The runs do not show that any point is enough to find {aim}.{more * few}"
        return
    yield f"Here, enough means finding {aim}, by the lower end of the 95% interval."
    key = _main_key(rows)
    alike: dict[str, list[str]] = {}
    for label, own in _by(rows, "label").items():
        for answer in _along(own, key) if key else [_at_points(own)]:
            alike.setdefault(answer, []).append(label)
    for answer, labels in alike.items():
        yield f"For {joined(labels)}, {answer}."


def _main_key(rows: Sequence[Row]) -> str | None:
    """The numeric key with the most values, of those that are crossed with all the others."""
    points = [each[0]["point"].values for each in _by_point(rows)]
    counts = {}
    for key in points[0]:
        values = {point[key] for point in points}
        others = {tuple({**point, key: None}.values()) for point in points}
        numeric = all(type(value) in (int, float) for value in values)
        if key != "seed" and numeric and 1 < len(values) == len(points) / len(others):
            counts[key] = len(values)
    return max(counts, key=counts.__getitem__, default=None)


def _along(rows: Sequence[Row], key: str) -> Iterator[str]:
    """An answer for each value of the other keys or, if they are many, one that holds for all."""
    series: dict[str, list[Row]] = {}
    for row in rows:
        series.setdefault(_settings(row, without=key), []).append(row)
    if len(series) > _MOST_SERIES:
        series = {"every value of the other keys": list(rows)}
    for others, own in series.items():
        at_value: dict[float, list[Row]] = {}
        for row in sorted(own, key=lambda row: row["point"].values[key]):
            at_value.setdefault(row["point"].values[key], []).append(row)
        yield _of_values(list(at_value.values()), key) + f" (with {others})" * bool(others)


def _of_values(ascending: Sequence[Sequence[Row]], key: str) -> str:
    names = [rows[0]["point"].written[key] for rows in ascending]
    passed = [all(map(is_enough, rows)) for rows in ascending]
    short = [any(map(_falls_short, rows)) for rows in ascending]
    count = sum(passed)
    if all(passed):
        return f"every swept value of {key} is enough"
    if not count:
        return f"no swept value of {key} is {'enough' if all(short) else 'shown to be enough'}"
    for step, onwards in ((-1, "or more"), (1, "or less")):
        if len(list(takewhile(bool, passed[::step]))) == count:
            last, beyond = names[::step][count - 1 : count + 1]
            next_one = "is not" if short[::step][count] else "may or may not be"
            return f"{key} = {last}{f' {onwards}' * (count > 1)} is enough, and {beyond} {next_one}"
    chosen = listing((name for name, ok in zip(names, passed, strict=True) if ok), _MOST_NAMED)
    return f"these values of {key} are shown to be enough: {chosen}"


def _at_points(rows: Sequence[Row]) -> str:
    passed = list(filter(is_enough, rows))
    if len(passed) == len(rows):
        return "every point of the sweep is enough"
    return (
        f"it is shown to be enough {_where(passed, len(rows))}"
        if passed
        else ("no point of the sweep is shown to be enough")
    )


def winners(rows: Sequence[Row]) -> Iterator[str]:
    """Protocols are compared by throughput if the client goes on to transmit."""
    points = [each for each in _by_point(rows) if len(each) > 1]
    measure, verbs = "success", ("is", "are")
    better = "correct" + " and in time" * any("in_time" in row for row in rows) + " more often"
    if all("throughput" in row for row in rows):
        measure, verbs, better = "throughput", ("has", "have"), "a higher throughput"
    won: dict[tuple[str, ...], list[Row]] = {}
    for each in points:
        if ahead := _clearly_ahead(each, measure):
            won.setdefault(ahead, []).append(each[0])
    commonest = sorted(won, key=lambda labels: -len(won[labels]))[:_MOST_NAMED]
    for labels in sorted(commonest, key=list(won).index):
        where = _where(won[labels], len(_by_point(rows)))
        yield f"{joined(labels)} {verbs[len(labels) > 1]} {better} than the others {where}."
    if undecided := len(points) - sum(map(len, won.values())):
        where = f"At {undecided:,} of the {len(points):,} points" if won else "At every point"
        noun = "throughput" if measure == "throughput" else "accuracy"
        yield f"{where}, the intervals overlap, so no protocol is shown to lead in {noun}."


def _clearly_ahead(rows: Sequence[Row], measure: str) -> tuple[str, ...]:
    """The fewest protocols whose intervals lie wholly above those of all the others."""
    ranked = sorted(rows, key=lambda row: -row[measure])
    for count in range(1, len(ranked)):
        ahead, behind = ranked[:count], ranked[count:]
        if all(a[f"{measure}_low"] > b[f"{measure}_high"] for a in ahead for b in behind):
            labels = {row["label"] for row in ahead}
            return tuple(row["label"] for row in rows if row["label"] in labels)
    return ()


def choices(rows: Sequence[Row]) -> Iterator[str]:
    """At each point, this tells of the protocol that was most consistent in its choice."""
    points = _by_point(rows)
    chosen: dict[str, list[Row]] = {}
    for each in points:
        if (lead := max(each, key=lambda row: row["chosen_runs"]))["chosen_runs"]:
            chosen.setdefault(channel_name(lead["point"], lead["chosen"]), []).append(lead)
    if len(chosen) > _MOST_NAMED:
        names = listing(chosen, _MOST_NAMED)
        yield f"The channel chosen most often changes from point to point: {names}."
        return
    for name, leads in chosen.items():
        # With `choose` or `tolerance`, a channel below the best can be a correct choice.
        wrong = all(
            row["chosen_idle"] < row["best_idle"] and row["chosen_runs"] <= row["wrong"]
            for row in leads
        )
        remark = " It is not the best channel there." * (wrong and not leads[0]["point"].drifts)
        yield f"The channel chosen most often is {name} {_where(leads, len(points))}.{remark}"


def _where(rows: Sequence[Row], points: int) -> str:
    """Name the points of these rows, out of so many."""
    if len(rows) == points:
        return "at every point of the sweep"
    key, *others = rows[0]["point"].values
    if not others and len(rows) <= 2 * _MOST_NAMED:
        return f"at {key} = {joined(row['point'].written[key] for row in rows)}"
    if len(rows) <= 2:
        return " and ".join(f"at {_settings(row)}" for row in rows)
    return f"at {len(rows):,} of the {points:,} points, such as {_settings(rows[0])}"


def _settings(row: Row, without: str = "") -> str:
    values = row["point"].written.items()
    return as_settings({key: value for key, value in values if key != without})


def _by(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def _by_point(rows: Sequence[Row]) -> list[list[Row]]:
    groups: dict[int, list[Row]] = {}
    for row in rows:
        groups.setdefault(row["cell"].point, []).append(row)
    return [groups[point] for point in sorted(groups)]
