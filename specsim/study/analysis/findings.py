"""What the results say, in sentences that the terminal and the report share.

Each kind of study lists its sentences with the most important first, and the first five are shown.
A sentence says what no glance at the table would.
"""

from collections.abc import Iterator
from itertools import islice
from math import ceil
from operator import itemgetter
from typing import Any

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.study.analysis import caveats, choice, failures, operation
from specsim.study.analysis.audit_findings import kept_from
from specsim.study.analysis.display import number, percent, size, span
from specsim.study.analysis.grid import (
    Grid,
    Row,
    Rows,
    cheapest,
    falls_short,
    grouped,
    is_enough,
    privacy,
    selects_again,
    sent,
    success,
    target,
)
from specsim.study.analysis.phrases import clauses, comparison, extremes, names
from specsim.study.analysis.statistics import Z
from specsim.study.analysis.stored_study import StoredStudy

MOST_SENTENCES = 5
_SLOWER = 1.05
_SCOPES = {"none": "no privacy", "per-step": "per-step privacy, which covers one slot's choice"}


def verdict(study: StoredStudy) -> list[str]:
    """The warnings, and then the answer."""
    grid = Grid(study)
    kind = _of_policies if study.has_policies else _of_selections
    answer = islice(kind(grid), MOST_SENTENCES if grid.rows else 0)
    return [*(f"Warning: {each}" for each in caveats.warnings(grid)), *answer]


def _of_selections(grid: Grid) -> Iterator[str]:
    rows, single = grid.rows, len(grid.study.points) == 1
    has_target = grid.has_target and (not single or rows[0]["point"].scenario.target)
    yield from operation.sentences(grid)
    if has_target and grid.measure == "throughput":
        yield next(_enough(grid))
    if any(map(selects_again, rows)):
        yield from (*operation.of_all_selections(grid), *operation.of_neighbours(grid))
        yield from filter(None, [comparison(grid)])
        return
    findings = [*_confidence(grid), *_comparison(grid)]
    costs = [*_trouble(grid), *_slowdown(rows), *_price(rows)]
    if has_target and grid.measure == "success" and not choice.all_tie(grid):
        # The target leads only where it picks something, and comes last where every run was right.
        if any(map(is_enough, rows)) and (any(map(sent, rows)) or len(grid.methods) == 1):
            findings = [*_enough(grid), *findings]
        elif any(r["success"] for r in rows) and all(r["success"] == r["finished"] for r in rows):
            costs += _enough(grid)
        else:
            findings += _enough(grid)
    said = [*operation.of_neighbours(grid), *_computing(grid), *findings, *costs]
    chosen = list(choice.sentences(grid))
    yield from chosen + said if single or choice.tie(grid) else said + chosen


def _computing(grid: Grid) -> Iterator[str]:
    if {"running-time", "table-of-costs"}.intersection(grid.study.figures):
        rows = grid.settings[max(grid.rows, key=itemgetter("compute_s"))["setting"]]
        took = extremes(grid, rows, itemgetter("compute_s"), format_seconds)
        most = f"Computing takes longest{grid.where(rows)}: " * (len(grid.settings) > 1)
        yield f"{most or 'Computing takes '}{took}, over all nodes."


def _enough(grid: Grid) -> Iterator[str]:
    rows, goal = grid.rows, choice.goal(grid.rows)
    targets, of_runs = span(map(target, rows), percent), grid.measure == "success"
    verb, aim = "find", f"{goal} in at least {targets} of runs"
    if not of_runs:
        verb, aim = "reach", f"a throughput of at least {targets}"
    picks = [pick for own in grid.settings.values() if (pick := cheapest(own))]
    if not picks:
        found = extremes(grid, rows, lambda row: success(row).value, percent)
        needed = ceil(Z**2 / (1 / min(map(target, rows)) - 1))
        outcome = f"which is not shown to meet the target of {targets}"
        if all(map(falls_short, rows)):
            outcome = f"which misses the target of {targets}"
        elif of_runs and max(row["runs"] for row in rows) < needed:
            outcome = f"and it takes {needed:,} runs to show that a target of {targets} is met"
        yield (
            f"{found} of runs found {goal}, {outcome}."
            if of_runs
            else f"The throughput is {found}, {outcome}."
        )
    elif len(grid.methods) == 1:
        does = "finds" if of_runs else "reaches"
        yield f"{rows[0]['method']} {does} {aim}{grid.where(picks)}{_unmet(grid, picks)}."
    else:
        way = "cheapest" if any(map(sent, rows)) else "quickest"
        yield f"The {way} way to {verb} {aim} is {_picks(grid, picks)}{_unmet(grid, picks)}."
        secure = (list(filter(privacy, own)) for own in grid.settings.values())
        if (private := [pick for own in secure if (pick := cheapest(own))]) and private != picks:
            whom = {kept_from(privacy(pick)) for pick in private}
            against = whom.pop() if len(whom) == 1 else "some nodes"
            yield (
                f"The cheapest private way is {_picks(grid, private)}. "
                f"It declares that it keeps the sums from {against}."
            )


def _picks(grid: Grid, picks: Rows) -> str:
    def priced(rows: Rows) -> str:
        times = span((row["duration_median_s"] for row in rows), format_seconds)
        return f"{rows[0]['method']} ({span(map(sent, rows), size) if sent(rows[0]) else times})"

    return clauses(
        grid, {priced(own): own for own in grouped(picks, itemgetter("method")).values()}
    )


def _unmet(grid: Grid, picks: Rows) -> str:
    met = {row["setting"] for row in picks}
    if not (rest := [row for row in grid.rows if row["setting"] not in met]):
        return ""
    verb = "is missed" if all(map(falls_short, rest)) else "is not shown to be met"
    return f"; the target {verb}{grid.where(rest, False) if len(grid.keys) == 1 else ' elsewhere'}"


def _confidence(grid: Grid) -> Iterator[str]:
    if rows := [row for row in grid.rows if "confident" in row and row["finished"]]:
        readings = extremes(grid, rows, itemgetter("pulls_median"), number)
        yield (
            f"{span((row['confident'] for row in rows), percent)} of runs ended confident, and the "
            f"median run took {readings} readings."
        )
        sentence, is_broken = caveats.confident_and_wrong(grid)
        if not is_broken:  # it is then a warning
            yield f"{sentence}."


def _comparison(grid: Grid) -> Iterator[str]:
    reference = grid.reference
    others = [row for row in grid.rows if row["method"] != reference]
    paired = _paired(grid.rows)
    if found := comparison(grid):
        yield found
    elif paired and all(row["agreement"] == 1 for row in paired):
        yield (
            f"{names(paired, 'label')} chose as {paired[0]['baseline']} did in every run that "
            "finished."
        )
    elif any(row["runs"] > 1 and row["finished"] for row in others):
        what = grid.measure.replace("success", "accuracy")
        yield f"Run for run, no method is shown to differ from {reference} in {what}."


def _paired(rows: Rows) -> Rows:
    """Those that have the first baseline. A sweep may have others."""
    baseline = next((row["baseline"] for row in rows if row["baseline"]), "")
    return [row for row in rows if row["baseline"] == baseline != row["label"]]


def _trouble(grid: Grid) -> Iterator[str]:
    for status, verb in (("failed", "failed"), ("degraded", "ended degraded")):
        totals: list[dict[str, Any]] = [
            {"method": label, "setting": ()}
            | {it: sum(row[it] for row in own) for it in (status, "runs")}
            for label, own in grouped(grid.rows, itemgetter("label")).items()
        ]
        if hit := [each | {"rate": each[status] / each["runs"]} for each in totals if each[status]]:
            cells = [row["cell"] for row in grid.rows if row[status]]
            often = f"{hit[0][status]:,} of {hit[0]['runs']:,}"
            if len(hit) > 1:
                often = f"{extremes(grid, hit, itemgetter('rate'), percent)} of their"
            why = failures.describe(grid.study.store, cells, status)
            yield f"{names(hit)} {verb} in {often} runs{why}."


def _price(rows: Rows) -> Iterator[str]:
    """The price of a protocol is measured where nothing fails."""
    rows = _paired(rows)
    apart = [row for row in rows if row.get("fault_free_pairs")]
    prefix = "fault_free_" * bool(apart)
    if rows := [row for row in apart or rows if row[f"{prefix}bytes_ratio"] > 0]:
        more, longer = (_times(rows, f"{prefix}{cost}_ratio") for cost in ("bytes", "duration"))
        faults = "Without faults, " if apart else "With the faults, " * ("has_faults" in rows[0])
        s = "s" * (len({row["label"] for row in rows}) == 1)
        yield (
            f"{faults}{names(rows, 'label')} send{s} {more} as many bytes as "
            f"{rows[0]['baseline']}, and take{s} {longer} as long."
        )


def _times(rows: Rows, column: str) -> str:
    """Three digits make 1 of 1.001, so 0.999 must not read as a gain."""
    ratios = span((1 if abs(row[column] - 1) < 0.005 else row[column] for row in rows), number)
    return "about" if ratios == "1" else f"{ratios} times"


def _slowdown(rows: Rows) -> Iterator[str]:
    rows = [row for row in rows if row.get("fault_pairs")]
    if slowed := [row for row in rows if row["fault_duration_ratio"] >= _SLOWER]:
        labels = {row["label"] for row in slowed}
        spared = [row for row in rows if row["label"] not in labels]
        most = max(row["fault_duration_ratio"] for row in slowed)
        bound = "up to " * (len(rows) - len(spared) > 1)
        yield (
            f"The faults make {names(slowed, 'label')} take {bound}{number(most)} times as long"
            + (f", and hardly slow {names(spared, 'label')}." if spared else ".")
        )


def _of_policies(grid: Grid) -> Iterator[str]:
    """Policies are ranked within each kind of guarantee, never across them."""
    if any(row["cell"].baseline for row in grid.rows) and len(grid.methods) > 1:
        same = f"Run for run, no policy is shown to differ from {grid.reference} in {grid.measure}."
        yield comparison(grid) or same
    best = "highest mean throughput" if grid.measure == "throughput" else "least mean regret"
    scopes = grouped(grid.rows, lambda row: str(row["guarantee"]).partition(" ")[0])
    for scope, rows in scopes.items():
        leaders, close = list[Row](), list[Row]()
        for own in grouped(rows, itemgetter("setting")).values():
            leader, *others = sorted(own, key=grid.merit, reverse=True)
            leaders.append(leader)
            close += [row for row in others if not grid.gain(leader, row).low > 0]
        write = grid.study.metrics[grid.measure].unit.write
        scored = {
            f"{method} ({span((row[grid.measure] for row in own), write)})": own
            for method, own in grouped(leaders, itemgetter("method")).items()
        }
        rivals = listing(dict.fromkeys(row["method"] for row in close), 3)
        tie = f"; the paired runs do not tell it apart from {rivals}" * bool(close)
        if close and grid.keys:
            tie = f"; the paired runs leave the lead open{grid.where(close)}"
        yield (
            f"Of the policies with {_SCOPES.get(scope, f'{scope} privacy')}, the {best} is that of "
            f"{clauses(grid, scored)}{tie}."
        )
    if grid.measure == "throughput":
        yield "Throughput ranks them, as regret is blind to a policy that foresees idle slots."
