"""The tables of the page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import StringIO
from itertools import islice
from typing import Any

import pandas as pd

from specsim.audit.coalitions import short_name
from specsim.report.inputs import InputNames
from specsim.report.page import legends
from specsim.report.page.layout import MAX_ROWS, Download, Leak, PageRow, PageTable
from specsim.report.page.legends import legend_of
from specsim.study.analysis import audit_table, tables
from specsim.study.analysis.display import (
    as_settings,
    frequencies,
    number,
    percent,
    percent_with_interval,
)
from specsim.study.analysis.export import write_rows
from specsim.study.analysis.failures import by_cause
from specsim.study.analysis.summary_table import summary_table
from specsim.study.results import Results
from specsim.study.storage.manifest import StoredPoint, written_values
from specsim.study.storage.queries import Sample

MAX_SAVED_ROWS = 5000


class Tables:
    """Makes each table, with the CSV file that a reader can save from it."""

    def __init__(self, results: Results, inputs: InputNames) -> None:
        self._results, self._inputs = results, inputs

    def summary(self) -> PageTable:
        results = self._results
        table = summary_table(results)
        headers, keys = table.headings, len(table.keys)
        # With one protocol, the last swept key names the rows.
        name = keys - 1 - (len(results.labels) == 1 and keys > 1)
        rows = [
            PageRow(
                as_settings({headers[at]: row[at] for at in range(keys) if at != name}),
                row[name],
                row[keys:],
            )
            for row in table.rows
        ]
        headers = [headers[name], *headers[keys:]]
        meanings = {column.heading: column.meaning for column in table.columns}
        return self._table("", headers, rows, "summary", tables.summary(results), meanings)

    def failures(self) -> PageTable:
        results = self._results
        rows = [
            PageRow(
                as_settings(results.points[cell.point].written),
                cell.label,
                [f"{cell.runs:,}", f"{count:,}", cause, reason],
            )
            for cell, row in results.summaries.items()
            if row.get("failed")
            for cause, count, reason in by_cause(results.store, cell, "failed")
        ]
        headers = ["protocol", "runs", "failed", "cause", "its most common reason"]
        return self._table("Failed runs, by cause", headers, rows, "failures")

    def costs(self, costs: pd.DataFrame) -> PageTable:
        name, *others = map(str, costs.columns)
        rows = [
            PageRow("", str(row[0]), list(map(_text, row[1:]))) for row in costs.to_numpy(object)
        ]
        return self._table(
            "Costs", [name, *others], rows, "table-of-costs", _whole(costs), legends.COSTS
        )

    def privacy(self) -> PageTable:
        """Where a sweep changes what a protocol declares, each declaration has a row."""
        found: dict[tuple[str, ...], PageRow] = {}
        for point in self._results.points:
            for each in point.scenario.protocols:
                declared = each.private_against
                secure = "not declared" if not declared else "yes" if declared.aggregators else "no"
                cells = [each.type, secure, *map(str, declared or "--")]
                noise = "yes" if each.noise else "no"
                row = PageRow(as_settings(point.written), each.label, [*cells, noise])
                found.setdefault((each.label, *cells), row)
        rows = list(found.values())
        if len({row.name for row in rows}) == len(rows):
            rows = [row._replace(group="") for row in rows]
        else:
            rows = [row._replace(group=f"From {row.group}") for row in rows]
        headers = ["protocol", "type", "secure", "aggregators", "nodes", "noise"]
        return self._table("", headers, rows, "protocols", meanings=legends.PRIVACY)

    def channels(self, index: int) -> PageTable:
        """The channels of one sweep point, with the best first."""
        results = self._results
        point, evidence = results.points[index], results.points[index].evidence
        order = list(range(len(point.names)))
        order = sorted(
            evidence.quietest_first(order) if evidence else order, key=lambda at: -point.means[at]
        )
        ranks, ties = dict[float, str](), Counter(point.means)
        for place, mean in enumerate((point.means[channel] for channel in order), 1):
            ranks.setdefault(mean, f"{place:,} (tie)" if ties[mean] > 1 else f"{place:,}")
        columns = {"rank": [ranks[mean] for mean in point.means]} | _measured(point)
        cells = [cell for cell in results.cells if cell.point == index]
        if not results.has_policies and (runs := sum(cell.runs for cell in cells)):
            chosen = Counter[str]()
            for cell in cells:
                chosen.update(dict(Sample.of(results.store, cell).tally("chosen")))
            columns["chosen in"] = [percent(chosen[name] / runs) for name in point.names]
        rows = [
            PageRow("", point.names[at], [each[at] for each in columns.values()]) for at in order
        ]
        title = f"At {as_settings(point.written)}" if point.values else ""
        return self._table(title, ["channel", *columns], rows, "channels", None, legends.CHANNELS)

    def audit(self, audit: pd.DataFrame) -> PageTable:
        axes = list(audit.columns[: audit.columns.get_loc("protocol")])
        totals, located = audit_table.has_totals(audit), audit_table.has_locations(audit)
        rows = []
        for values, own in audit.groupby([*axes, "protocol"], sort=False, dropna=False):
            shown = written_values(self._results.points, dict(zip(axes, values, strict=False)))
            group = "; ".join(
                filter(None, [str(values[-1]), as_settings(shown), audit_table.extent(own)])
            )
            rows += [
                PageRow(
                    group,
                    short_name(str(row.coalition)).replace("+", " + "),
                    list(_scores(row, totals, located)),
                )
                for row in own.itertuples()
            ]
        headers = ["coalition", "choice", "order", "seen", "linked"]
        if located:
            headers.append("located")
        table = self._table("", headers, rows, "audit", _whole(audit))
        legend = {
            name: text[0].upper() + text[1:] for name, text in audit_table.legend(audit).items()
        }
        return replace(
            table, legend=legend | {"bold red": "A leak: more than guessing would give."}
        )

    def inputs(self) -> PageTable:
        rows = [PageRow("", path, [digest]) for path, digest in self._results.checksums.items()]
        return self._table("Input files", ["file", "SHA-256"], rows, "inputs")

    def _table(
        self,
        title: str,
        headers: Sequence[str],
        rows: Sequence[PageRow],
        stem: str,
        data: tuple[Sequence[str], Iterable[Sequence[Any]]] | None = None,
        meanings: dict[str, str] | None = None,
    ) -> PageTable:
        """`data` is what the saved file holds, if that is more than the table shows."""
        first = 0 if any(row.group for row in rows) else 1
        columns, values = data or (
            ["sweep point", *headers][first:],
            ([row.group, row.name, *row.cells][first:] for row in rows),
        )
        text = StringIO()
        write_rows(text, columns, (map(self._named, row) for row in islice(values, MAX_SAVED_ROWS)))
        saved = Download(f"{stem}.csv", text.getvalue().encode(errors="backslashreplace"))
        held = "them all" if len(rows) <= MAX_SAVED_ROWS else f"the first {MAX_SAVED_ROWS:,}"
        cut = f"These are the first {MAX_ROWS} of {len(rows):,} rows, and the file has {held}."
        legend = legend_of(headers, meanings or {})
        return PageTable(title, headers, rows, saved, legend, cut if len(rows) > MAX_ROWS else "")

    def _named(self, cell: Any) -> Any:
        return self._inputs.in_text(cell) if isinstance(cell, str) else cell


def _measured(point: StoredPoint) -> dict[str, list[str]]:
    if (evidence := point.evidence) is None:
        heading, show = ("idle", percent) if point.binary else ("mean", number)
        return {heading: list(map(show, point.means))}
    columns = {}
    if evidence.low_hz:
        columns["frequency"] = [frequencies(evidence, at) for at in range(len(point.names))]
    columns["idle (95% CI)"] = list(
        map(percent_with_interval, evidence.idle, evidence.idle_low, evidence.idle_high)
    )
    if evidence.headroom:
        columns["headroom"] = list(map(evidence.written, evidence.headroom))
    if evidence.p_best:
        # Resampling cannot prove a certainty.
        columns["chance of best"] = [
            ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"
            for chance in evidence.p_best
        ]
    return columns


def _scores(row: Any, totals: bool, located: bool) -> Iterator[str]:
    choice, interval = audit_table.choice(row)
    choice = choice._replace(text=f"{choice.text} ({interval})") if interval else choice
    order = audit_table.score(row.order_recovered)
    location = [audit_table.located(row)] if located else []
    for text, leaks in (choice, order, *audit_table.seen_and_linked(row, totals), *location):
        yield Leak(text) if leaks else text


def _whole(frame: pd.DataFrame) -> tuple[list[str], Iterable[Sequence[Any]]]:
    return list(frame.columns), frame.itertuples(index=False)


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return str(cell)
