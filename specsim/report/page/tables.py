"""The tables of the page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from specsim.audit.coalitions import short_name
from specsim.report.page.layout import PageRow, PageTable, keyed_table
from specsim.spectrum.evidence import Evidence
from specsim.study.analysis import audit_table, display, tables
from specsim.study.analysis.audit_findings import kept_from
from specsim.study.analysis.display import as_settings, number, percent
from specsim.study.analysis.failures import by_cause, of_selections, selections
from specsim.study.analysis.grid import Grid, Rows, selects_again
from specsim.study.analysis.metrics import OF_PROTOCOLS
from specsim.study.analysis.summary_table import Table, short_table, summary_table
from specsim.study.results import Results
from specsim.study.storage.manifest import written_values
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import COST_FIELDS

_COSTS = {
    "channels": "The number of channels, K, at which the costs are given.",
    **dict.fromkeys(
        ("compute_s", "duration_s"), "The simulated seconds of computation, and of a whole run."
    ),
    **dict.fromkeys(
        ("messages_exponent", "bytes_exponent", "compute_exponent"),
        "The fitted power of K with which that cost grows.",
    ),
    "survives": "The outages under which it finished.",
    "stopped_by": "The outages that stopped it.",
}
_REPEATS = {
    "runs": "Some runs were made again without their outages and liars. These finished both times. "
    "`runs.csv` has each repeat, in the columns that begin with `fault_free_`.",
    **{
        f"{cost} {how}": "" for cost in ("time", "messages", "bytes") for how in ("with", "without")
    },
}
_PRIVACY = {
    "type": "",
    "sums are kept from": "",
    "aggregators": "How many aggregators can collude and learn no sum. A server that relays "
    "encrypted sums counts as one, for as long as the cipher holds.",
    "nodes": "The same when comparators count too. It is 0 if one node sees the sums, even "
    "without knowing whose they are.",
    "noise": "Whether users add noise. It hides single readings, and not sums.",
}


def answer(results: Results) -> PageTable:
    """The table of the terminal."""
    return _keyed("answer", short_table(results))


def summary(results: Results) -> PageTable:
    columns, rows = tables.summary(results)
    return replace(_keyed("summary", summary_table(results)), whole=[columns, *rows])


def _keyed(stem: str, table: Table) -> PageTable:
    meanings = {column.heading: column.meaning for column in table.columns}
    return keyed_table(stem, table.headings[: len(table.keys)], meanings, table.rows)


def repeats(results: Results) -> PageTable:
    """The means behind the costs of faults, over the runs that finished with them and without."""
    costs, rows = [OF_PROTOCOLS[name] for name in COST_FIELDS], []
    for cell, row in () if _selects_again(results) else results.summaries.items():
        if row.get("fault_pairs"):
            both = Sample.of(results.store, cell).finished().repeated_without_faults()
            cells = [
                cost.unit.write(mean)
                for cost in costs
                for mean, _, _ in both.moments(cost.name, f"fault_free_{cost.name}")
            ]
            where = as_settings(results.points[cell.point].written)
            rows.append(PageRow(where, cell.label, [f"{row['fault_pairs']:,}", *cells]))
    title = "Mean costs with and without the faults"
    return PageTable("repeats", "protocol", _REPEATS, rows, title)


def _selects_again(results: Results) -> bool:
    """If so, the tables count selections, since a run's own columns are those of its first."""
    return any(selects_again(row) and "correct_selections" in row for row in Grid(results).rows)


def failures(results: Results) -> PageTable:
    again, rows = _selects_again(results), []
    for cell, row in results.summaries.items():
        point, made, causes = results.points[cell.point], cell.runs, []
        if again and "selections" in row:
            made = round(row["selections"] * cell.runs * point.scenario.networks)
            causes = [(*each, "") for each in of_selections(results.store, cell).most_common()]
        elif row.get("failed"):
            causes = list(by_cause(results.store, cell, "failed"))
        for cause, count, reason in causes:
            cells = [f"{made:,}", f"{count:,}", cause, *([] if again else [reason])]
            rows.append(PageRow(as_settings(point.written), cell.label, cells))
    what, reasons = ("selections", []) if again else ("runs", ["its most common reason"])
    columns = dict.fromkeys([what, "failed", "cause", *reasons], "")
    return PageTable("failures", "protocol", columns, rows, f"Failed {what}, by cause")


def costs(table: Rows) -> PageTable:
    (_, *headings), *lines = whole = [list(table[0]), *(list(row.values()) for row in table)]
    columns = {name: _COSTS.get(name, "") for name in headings}
    rows = [PageRow("", name, list(map(_text, cells))) for name, *cells in lines]
    return PageTable("table-of-costs", "protocol", columns, rows, "Costs", whole)


def privacy(results: Results) -> PageTable:
    """Where a sweep changes what a protocol declares, each declaration has a row."""
    first: dict[tuple[str, ...], str] = {}
    for point in results.points:
        for each in point.scenario.protocols:
            declared = each.private_against
            counts, noise = map(str, declared or "--"), "yes" if each.noise else "no"
            row = each.type, kept_from(declared), *counts, noise
            first.setdefault((each.label, *row), f"From {as_settings(point.written)}")
    changes = len({label for label, *_ in first}) < len(first)
    rows = [PageRow(at if changes else "", label, cells) for (label, *cells), at in first.items()]
    return PageTable("protocols", "protocol", _PRIVACY, rows)


def channels(results: Results, index: int) -> PageTable:
    """The channels of one sweep point, with the best first."""
    point = results.points[index]
    order = list(range(len(point.names)))
    if point.evidence:
        order = list(point.evidence.quietest_first(order))
    order.sort(key=lambda at: -point.means[at])
    headings, meanings, texts = zip(*_channel_columns(results, index), strict=True)
    rows = [PageRow("", point.names[at], [each[at] for each in texts]) for at in order]
    title = f"At {as_settings(point.written)}" if point.values else ""
    return PageTable("channels", "channel", dict(zip(headings, meanings, strict=True)), rows, title)


def audit(results: Results) -> PageTable:
    table = results.audit_rows
    whole = [names := list(vars(table[0])), *(vars(row).values() for row in table)]
    axes = names[: names.index("protocol")]
    columns = {name: text[0].upper() + text[1:] for name, text in audit_table.legend(table).items()}
    totals, rows = audit_table.has_totals(table), []
    flat = [[*(display.key_in_words(key, axes) for key in axes), "protocol", "coalition", *columns]]
    for (*values, label), own in audit_table.by_columns(table, *axes, "protocol").items():
        where = written_values(results.points, dict(zip(axes, values, strict=True)))
        group = "; ".join(filter(None, [label, as_settings(where), audit_table.extent(own)]))
        for row in own:
            name = short_name(row.coalition).replace("+", " + ")
            scores = audit_table.scores(row, totals)
            rows.append(PageRow(group, name, [scores[heading] for heading in columns]))
            flat.append([*where.values(), label, name, *rows[-1].cells])
    return PageTable("audit", "coalition", columns, rows, whole=whole, ungrouped=flat)


def _channel_columns(results: Results, index: int) -> Iterator[tuple[str, str, list[str]]]:
    """Each column's heading, its meaning, and its text for each channel."""
    point = results.points[index]
    ranks, ties = dict[float, str](), Counter(point.means)
    for place, mean in enumerate(sorted(point.means, reverse=True), 1):
        ranks.setdefault(mean, f"{place:,} (tie)" if ties[mean] > 1 else f"{place:,}")
    meaning = "Channels that tie share a rank, and each of the best counts as correct."
    yield "rank", meaning, [ranks[mean] for mean in point.means]
    if point.evidence:
        yield from _evidence_columns(point.evidence)
    elif point.binary:
        meaning = "The fraction of slots in which the channel is idle."
        yield "idle", meaning, list(map(percent, point.means))
    else:
        yield "mean", "", list(map(number, point.means))
    cells = [cell for cell in results.cells if cell.point == index]
    if not results.has_policies and any(cell.runs for cell in cells):
        chosen = Counter[str | None]()
        again = point.scenario.use and _selects_again(results)
        for cell in cells:
            if again:
                chosen.update(
                    next(iter(it.selected), None) for it in selections(results.store, cell)
                )
            else:
                chosen.update(dict(Sample.of(results.store, cell).tally("chosen")))
        meaning = f"The {'selections' if again else 'runs'} that chose it, over all protocols."
        yield "chosen in", meaning, [percent(chosen[name] / chosen.total()) for name in point.names]


def _evidence_columns(evidence: Evidence) -> Iterator[tuple[str, str, list[str]]]:
    if evidence.low_hz:
        bands = [display.frequencies(evidence, at) for at in range(len(evidence.idle))]
        yield "frequency", "", bands
    idle = map(display.percent_with_interval, evidence.idle, evidence.idle_low, evidence.idle_high)
    yield (
        "idle (95% CI)",
        "The sweeps in which the channel was idle. The interval, in brackets, allows for the "
        "correlation between sweeps.",
        list(idle),
    )
    if evidence.headroom:
        meaning = "The mean margin below the threshold, which is 0 in a busy sweep."
        yield "headroom", meaning, list(map(evidence.written, evidence.headroom))
    if evidence.p_best:
        yield (
            "chance of best",
            "The chance that it is the best on the air, and not just in this file. Channels that "
            "tie share it.",
            # Resampling cannot prove a certainty.
            [">99%" if p > 0.99 else "<1%" if p < 0.01 else f"{p:.0%}" for p in evidence.p_best],
        )


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return "" if isnan(cell) else f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
