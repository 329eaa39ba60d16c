"""The summary for people: in a terminal, and in a notebook. The page and LaTeX share its tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from io import StringIO
from textwrap import TextWrapper, fill, wrap
from typing import Any, NamedTuple

from specsim.core.text import printable
from specsim.study.analysis.choice import all_tie
from specsim.study.analysis.display import key_in_words, size
from specsim.study.analysis.findings import verdict
from specsim.study.analysis.grid import (
    Grid,
    Row,
    cheapest,
    falls_short,
    is_enough,
    selects_again,
    sent,
)
from specsim.study.analysis.metrics import FRACTION, Metric
from specsim.study.analysis.stored_study import StoredStudy

_MAX_ROWS = 200
_WIDEST_KEY, _NARROWEST_KEY = 36, 12
_FEW_ROWS = 12
_FIRST = (
    *("throughput", "hopping_throughput", "throughput_target"),
    *("regret", "guarantee", "success", "correct", "runs"),
    *("correct_selections", "total_bytes", "failed_selections", "collisions", "clashes"),
    *("pulls_median", "energy_j", "duration_median_s", "bytes", "success_target", "correct_diff"),
    *("finished", "confident", "confident_wrong", "compute_s", "total_energy_j", "late_vacates"),
)
"""The metrics that a short table takes first. The others follow for as long as they fit."""


class Column(NamedTuple):
    heading: str
    texts: Sequence[str]
    meaning: str = ""
    names: Sequence[str] = ()
    """Those by which a user may ask for it. The first is its metric's, or its swept key's."""

    @property
    def width(self) -> int:
        """The least that cuts no word, with the gap after it."""
        words = wrap(self.heading, 1, break_long_words=False)
        return max(map(len, [*self.texts[:_MAX_ROWS], *words])) + 2


class Table(NamedTuple):
    keys: list[Column]
    """They lead each row, and name it."""
    columns: list[Column]

    @property
    def headings(self) -> list[str]:
        """A swept key is told apart from a finding of the same name."""
        found = [each.heading for each in self.columns]
        return ["swept " * (each.heading in found) + each.heading for each in self.keys] + found

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(each.texts for each in self.keys + self.columns), strict=True))

    def laid_out(self, width: int = 80) -> str:
        """The keys are set left, and folded if need be. The other columns are set right."""
        from rich import box, console, table
        from rich.text import Text  # which rich never reads as markup

        rule = box.Box("    \n    \n -  \n" + "    \n" * 5, ascii=True)
        drawn = table.Table(box=rule, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        shown = [
            Column(_on_one_line(heading), list(map(_on_one_line, column.texts[:_MAX_ROWS])))
            for heading, column in zip(self.headings, self.keys + self.columns, strict=True)
        ]
        needed = 0  # rich would cut numbers short in less
        for place, column in enumerate(shown):
            is_key = place < len(self.keys)
            needed += min(column.width, _NARROWEST_KEY) if is_key else column.width
            heading = Text("\n".join(stacked(column.heading, column.width - 2)))
            side: Any = "left" if is_key else "right"
            drawn.add_column(heading, justify=side, no_wrap=not is_key, overflow="fold")
        for row in Table([], shown).rows:
            drawn.add_row(*map(Text, row))
        text, width = StringIO(), max(width, needed - 2)
        console.Console(file=text, width=width, color_system=None, force_jupyter=False).print(drawn)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _on_one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def stacked(heading: str, width: int, hyphens: bool = True) -> list[str]:
    """Headings take several lines, so that they do not widen the table."""
    wrapper = TextWrapper(width, break_long_words=False, break_on_hyphens=hyphens)
    return [line for part in re.split(r" (?=\()", heading) for line in wrapper.wrap(part)]


def summary_table(study: StoredStudy, labels: Mapping[str, str] | None = None) -> Table:
    """A row for each sweep point and method. `labels` renames methods, values and headings."""
    labels, summaries = labels or {}, study.summaries
    values = [study.points[it.point].written | {study.method_column: it.label} for it in summaries]
    keys = []
    for key in (every := [*study.axes, study.method_column]):
        words = key_in_words(key, every)
        texts = [labels.get(own[key], own[key]) for own in values]
        keys.append(Column(labels.get(key, labels.get(words, words)), texts, "", (key, words)))

    printed = [each for each in study.metrics.values() if each.heading]
    if study.complete and not study.until:  # the title then gives the number of runs
        printed.remove(study.metrics["runs"])
    # Fractions tell the outcomes, and stand before the costs.
    printed.sort(key=lambda each: each.name != "runs" and each.unit.name != FRACTION.name)
    again = any(
        selects_again(summaries[it] | {"point": study.points[it.point]}) for it in summaries
    )
    return Table(keys, [it for metric in printed for it in _columns(study, metric, again, labels)])


def _columns(
    study: StoredStudy, metric: Metric, again: bool, labels: Mapping[str, str]
) -> Iterator[Column]:
    """If its heading names the baseline, a metric has a column for each baseline."""
    rows = list(study.summaries.values())
    texts: dict[str, list[str]] = defaultdict(lambda: ["-"] * len(rows))
    for place, row in enumerate(rows):
        applies = not metric.of_all_selections
        if again and "selections" in row:
            applies = metric.source == "usage" or metric.name == "runs"
        baseline = row["baseline"] if "{baseline}" in metric.heading else ""
        if applies and baseline is not None and metric.name in row and metric.printed_when(row):
            texts[baseline][place] = metric.text(row)
    interval = " (95% CI)" if metric.prints_interval else ""
    for baseline, own in texts.items():
        name = metric.heading.format(baseline=baseline)
        renamed = metric.heading.format(baseline=labels.get(baseline, baseline))
        heading = labels.get(name + interval, renamed + interval)
        yield Column(heading, own, metric.legend, (metric.name, name, name + interval))


def short_table(study: StoredStudy, width: int = 80) -> Table:
    """The columns that matter most and fit. A long sweep sets its methods side by side."""
    grid, room = Grid(study), width + 2  # the last column has no gap after it
    if len(grid.rows) > _FEW_ROWS and len(grid.settings) > 1 and len(grid.methods) > 1:
        table = _side_by_side(grid)
        if sum(each.width for each in table.keys + table.columns) <= room:
            return table
    full, named = summary_table(study), [*grid.varied, study.method_column]
    if len(study.labels) == 1 and grid.varied:  # the title names it
        named.pop()
    texts = {each.names[0]: each.texts for each in full.keys}
    keys = [Column(key_in_words(key, named), texts[key]) for key in named]
    room -= sum(min(each.width, _WIDEST_KEY) for each in keys)
    columns = {each.names[0]: each for each in full.columns}
    if grid.has_target and grid.varied and any(map(is_enough, grid.rows)):
        columns[f"{grid.measure}_target"] = _against_target(grid)
    if all_tie(grid):  # every selection is then correct, unless it fails
        columns.pop("correct_selections", None)
    if (claim := columns.get("guarantee")) and claim.width + columns[grid.measure].width > room:
        scopes = [text.partition(" ")[0] for text in claim.texts]  # regret is never without them
        columns["guarantee"] = claim._replace(texts=scopes)
    taken = set[str]()
    for name in sorted(columns, key=lambda name: (*_FIRST, name).index(name)):
        if _tells(name, set(columns[name].texts)) and (columns[name].width <= room or not taken):
            taken.add(name)
            room -= columns[name].width
    return Table(keys, [columns[name] for name in columns if name in taken])


def _tells(name: str, texts: set[str]) -> bool:
    """The answer gives the ratios, and a column in which nothing went wrong can be left out."""
    if name.endswith(("failed_selections", "bytes", "messages")):
        return not texts <= {"0", "0 B"}
    if name in ("finished", "agreement"):
        return not texts <= {"100%", "-"}
    return not name.endswith("_ratio")


def _against_target(grid: Grid) -> Column:
    picks = {pick["cell"] for own in grid.settings.values() if (pick := cheapest(own))}

    def word(row: Row) -> str:
        if row["cell"] in picks and len(grid.methods) > 1:
            return "cheapest"
        return "yes" if is_enough(row) else "no" if falls_short(row) else "unsure"

    meaning = (
        f"Whether the 95% interval of the {grid.measure} lies above `target`. "
        "The cheapest sends the fewest bytes."
    )
    return Column("meets target", list(map(word, grid.rows)), meaning)


def _side_by_side(grid: Grid) -> Table:
    """A row for each setting. Methods that decide alike are told apart by their times."""
    settings, metrics = list(grid.settings.values()), grid.study.metrics
    written = [own[0]["point"].written for own in settings]
    keys = [Column(key_in_words(key, grid.keys), [it[key] for it in written]) for key in grid.keys]
    columns = []

    def add(metric: Metric, whose: str, rows: Iterable[Row | None]) -> None:
        texts = [metric.text(row, interval=False) if row else "-" for row in rows]
        columns.append(Column(f"{whose}{metric.heading}", texts, metric.meaning_in_summary))

    untimed = grid.measure == "success" and not any("in_time" in row for row in grid.rows)
    shown = metrics["correct" if untimed else grid.measure]
    if grid.measure == "success" and all(len({r["success"] for r in own}) == 1 for own in settings):
        add(shown, "", (own[0] for own in settings))
        time = "compute_s" if "running-time" in grid.study.figures else "duration_median_s"
        shown = replace(metrics[time], heading="time")
    for method, rows in grid.methods.items():
        at = {row["setting"]: row for row in rows}
        add(shown, f"{method} ", map(at.get, grid.settings))
    if all("hopping_throughput" in row for row in grid.rows):  # outages do not reach `local`
        add(metrics["hopping_throughput"], "", (max(own, key=sent) for own in settings))
    if grid.has_target and any(picks := list(map(cheapest, settings))):
        meaning = "Of the methods that are shown to meet `target`, the one with the fewest bytes."
        names = [pick["method"] if pick else "-" for pick in picks]
        columns.append(Column("cheapest on target", names, meaning))
        if any(pick and sent(pick) for pick in picks):
            columns.append(Column("its bytes", [size(sent(it)) if it else "-" for it in picks]))
    return Table(keys, columns)


def as_text(study: StoredStudy, width: int = 80, notes: Sequence[str] = ()) -> str:
    """The warnings, the answer and one table."""
    said = (fill(printable(it), width, break_on_hyphens=False) for it in (*notes, *verdict(study)))
    blocks = [fill(printable(_title(study)), width, break_on_hyphens=False), "\n".join(said)]
    if study.summaries:
        table = short_table(study, width)
        blocks.append(table.laid_out(width))
        if len(table.rows) > _MAX_ROWS:
            blocks.append(f"The full summary has {len(table.rows) - _MAX_ROWS:,} more rows.")
    return "\n\n".join(filter(None, blocks))


def _title(study: StoredStudy) -> str:
    counts = sorted({cell.runs for cell in study.cells})
    if not counts[-1]:
        return f"{study.name}: no runs are stored"
    runs = " to ".join(dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1])))
    points = f" at each of {len(study.points):,} points" if len(study.points) > 1 else ""
    noun = "run" if runs == "1" else "runs"
    whose = study.labels[0] if len(study.labels) == 1 else f"each {study.method_column}"
    return f"{study.name}: {runs} {noun} of {whose}{points}"


def as_html(study: StoredStudy) -> str:
    table = short_table(study) if study.summaries else Table([], [])

    def tagged(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in table.rows[:_MAX_ROWS])
    unshown = len(table.rows) - _MAX_ROWS
    more = [f"summary() has {unshown:,} more rows."] if unshown > 0 else []
    return (
        # These classes keep Jupyter from reading a `$` in a name as mathematics.
        f'<div class="tex2jax_ignore mathjax_ignore">{tagged("p", [*study.notes, *verdict(study)])}'
        f"<table>{tagged('caption', [_title(study)])}"
        f"<thead><tr>{tagged('th', table.headings)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', more)}</div>"
    )
