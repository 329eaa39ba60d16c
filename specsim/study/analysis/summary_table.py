"""The summary for people: in a terminal, and in a notebook. The page and LaTeX share its tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from io import StringIO
from math import isnan, nan
from textwrap import fill, wrap
from typing import Any, NamedTuple

from specsim.core.text import printable
from specsim.study.analysis import estimators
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
from specsim.study.analysis.metrics import Metric
from specsim.study.analysis.stored_study import StoredStudy

_MAX_ROWS = 200
_WIDEST_KEY, _NARROWEST_KEY = 36, 10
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
    metric: Metric
    baseline: str
    """The label that its heading names, if any."""

    @property
    def name(self) -> str:
        return self.metric.heading.format(baseline=self.baseline)

    @property
    def heading(self) -> str:
        return f"{self.name} (95% CI)" if self.metric.prints_interval else self.name

    @property
    def meaning(self) -> str:
        meaning = self.metric.meaning_in_summary.replace("`", "")
        if not self.metric.prints_interval:
            return meaning
        if self._is_symmetric:
            return f"{meaning} After ± stands the half-width of its 95% confidence interval."
        return f"{meaning} The brackets give the 95% confidence interval."

    @property
    def _is_symmetric(self) -> bool:
        return self.metric.summary in (estimators.MEAN, estimators.MEAN_OF_FINISHED)

    def text(self, row: Mapping[str, Any]) -> str:
        name, write = self.metric.name, self.metric.unit.write
        if (value := row[name]) != value:
            return "-"
        if not self.metric.prints_interval or isnan(high := row[f"{name}_high"]):
            return write(value)
        if self._is_symmetric:
            return f"{write(value)} ± {write(high - value)}"
        low, high = (write(end).removesuffix("%") for end in (row[f"{name}_low"], high))
        return f"{write(value)} ({low}{' to ' if low[0] in '+-' else '-'}{high})"


class SummaryTable(NamedTuple):
    keys: list[str]
    """The swept keys, and then `protocol` or `policy`. They lead each row."""
    columns: list[Column]
    rows: list[list[str]]

    @property
    def headings(self) -> list[str]:
        keys = (key_in_words(key, self.keys) for key in self.keys)
        return [*keys, *(column.heading for column in self.columns)]


class ShortTable(NamedTuple):
    """The table that follows the answer."""

    keys: int
    """How many columns lead each row and name it."""
    meanings: dict[str, str]
    """Of each heading."""
    rows: list[list[str]]

    def laid_out(self, width: int = 80) -> str:
        table = [list(self.meanings), *self.rows[:_MAX_ROWS]]
        safe = [[printable(text).replace("\n", "\\n") for text in row] for row in table]
        return _laid_out(safe, self.keys, width)


def summary_table(study: StoredStudy) -> SummaryTable:
    """A row of text for each sweep point and protocol or policy."""
    printed = [each for each in study.metrics.values() if each.heading]
    if study.complete and not study.until:  # the title then gives the number of runs
        printed.remove(study.metrics["runs"])
    printed.sort(key=lambda metric: metric.is_cost)
    summaries = Grid(study).rows
    again = any(map(selects_again, summaries))
    of_one = [each for each in printed if not each.of_all_selections]
    of_all = [each for each in printed if each.source == "usage" or each.name == "runs"]
    texts = {
        row["cell"]: _texts(row, of_all if again and "selections" in row else of_one)
        for row in summaries
    }
    found = dict.fromkeys(column for row in texts.values() for column in row)
    columns = sorted(found, key=lambda column: printed.index(column.metric))
    rows = []
    for cell, row in texts.items():
        values = study.points[cell.point].written
        keys = [*(values[key] for key in study.axes), cell.label]
        rows.append([*keys, *(row.get(column, "-") for column in columns)])
    return SummaryTable([*study.axes, study.method_column], columns, rows)


def _texts(row: Mapping[str, Any], metrics: Sequence[Metric]) -> dict[Column, str]:
    columns = (
        Column(each, row["baseline"] if "{baseline}" in each.heading else "")
        for each in metrics
        if each.name in row and each.printed_when(row)
    )
    return {column: column.text(row) for column in columns}


class _Strip(NamedTuple):
    """A column of a short table."""

    heading: str
    meaning: str
    texts: Sequence[str]

    @property
    def width(self) -> int:
        return _least_width(self.heading, self.texts[:_MAX_ROWS]) + 2


def short_table(study: StoredStudy, width: int = 80) -> ShortTable:
    """The columns that matter most and fit. A long sweep sets its methods side by side."""
    grid, full = Grid(study), summary_table(study)
    texts = list(zip(*full.rows, strict=True))
    strips = {
        column.metric.name: _Strip(column.heading, column.meaning, own)
        for column, own in zip(full.columns, texts[len(full.keys) :], strict=True)
    }
    room = width + 2  # the last column has no gap after it
    if len(grid.rows) > _FEW_ROWS and len(grid.settings) > 1 and len(grid.methods) > 1:
        side_by_side = list(_side_by_side(grid))
        if sum(each.width for each in side_by_side) <= room:
            return _joined(side_by_side, len(grid.keys))
    named = [*grid.varied, study.method_column]
    if len(study.labels) == 1 and grid.varied:  # the title names it
        named.pop()
    keys = [_Strip(key_in_words(key, named), "", texts[full.keys.index(key)]) for key in named]
    if grid.has_target and grid.varied and any(map(is_enough, grid.rows)):
        strips[f"{grid.measure}_target"] = _against_target(grid)
    if all_tie(grid):  # every selection is then correct, unless it fails
        strips.pop("correct_selections", None)
    room -= sum(min(each.width, _WIDEST_KEY) for each in keys)
    if (claim := strips.get("guarantee")) and claim.width + strips[grid.measure].width > room:
        scopes = [text.partition(" ")[0] for text in claim.texts]  # regret is never without them
        strips["guarantee"] = claim._replace(texts=scopes)
    taken = set[str]()
    for name in sorted(strips, key=lambda name: (*_FIRST, name).index(name)):
        if _tells(name, strips[name]) and (strips[name].width <= room or not taken):
            taken.add(name)
            room -= strips[name].width
    return _joined([*keys, *(strips[name] for name in strips if name in taken)], len(keys))


def _tells(name: str, strip: _Strip) -> bool:
    """The answer gives the ratios, and a column in which nothing went wrong can be left out."""
    if name == "failed_selections":
        return set(strip.texts) != {"0"}
    if name in ("finished", "agreement"):
        return bool(set(strip.texts) - {"100%", "-"})
    return not name.endswith("_ratio") and not (
        name.endswith(("bytes", "messages")) and set(strip.texts) <= {"0", "0 B"}
    )


def _joined(strips: Sequence[_Strip], keys: int) -> ShortTable:
    rows = zip(*(each.texts for each in strips), strict=True)
    found = {each.heading: each.meaning for each in strips[keys:]}
    named = {"swept " * (each.heading in found) + each.heading: "" for each in strips[:keys]}
    return ShortTable(keys, named | found, list(map(list, rows)))


def _against_target(grid: Grid) -> _Strip:
    picks = {pick["cell"] for own in grid.settings.values() if (pick := cheapest(own))}

    def word(row: Row) -> str:
        if row["cell"] in picks and len(grid.methods) > 1:
            return "cheapest"
        return "yes" if is_enough(row) else "no" if falls_short(row) else "unsure"

    meaning = (
        f"Whether the 95% interval of the {grid.measure} lies above `target`. "
        "The cheapest sends the fewest bytes."
    )
    return _Strip("meets target", meaning, list(map(word, grid.rows)))


def _side_by_side(grid: Grid) -> Iterator[_Strip]:
    """A row for each setting. Methods that decide alike are told apart by their times."""
    settings, metrics = list(grid.settings.values()), grid.study.metrics
    for key in grid.keys:
        values = [own[0]["point"].written[key] for own in settings]
        yield _Strip(key_in_words(key, grid.keys), "", values)

    def strip(metric: Metric, whose: str, rows: Iterable[Row | None]) -> _Strip:
        values = (row[metric.name] if row else nan for row in rows)
        texts = ["-" if isnan(value) else metric.unit.write(value) for value in values]
        return _Strip(f"{whose}{metric.heading}", metric.meaning_in_summary, texts)

    untimed = grid.measure == "success" and not any("in_time" in row for row in grid.rows)
    shown = metrics["correct" if untimed else grid.measure]
    if grid.measure == "success" and all(len({r["success"] for r in own}) == 1 for own in settings):
        yield strip(shown, "", (own[0] for own in settings))
        time = "compute_s" if "running-time" in grid.study.figures else "duration_median_s"
        shown = replace(metrics[time], heading="time")
    for method, rows in grid.methods.items():
        at = {row["setting"]: row for row in rows}
        yield strip(shown, f"{method} ", map(at.get, grid.settings))
    if all("hopping_throughput" in row for row in grid.rows):  # outages do not reach `local`
        yield strip(metrics["hopping_throughput"], "", (max(own, key=sent) for own in settings))
    if grid.has_target and any(picks := list(map(cheapest, settings))):
        meaning = "Of the methods that are shown to meet `target`, the one with the fewest bytes."
        names = [pick["method"] if pick else "-" for pick in picks]
        yield _Strip("cheapest on target", meaning, names)
        if any(pick and sent(pick) for pick in picks):
            yield _Strip("its bytes", "", [size(sent(pick)) if pick else "-" for pick in picks])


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


def _laid_out(table: Sequence[Sequence[str]], keys: int, width: int) -> str:
    """The first `keys` columns are set left, and folded if need be. The rest are set right."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text  # which rich never reads as markup

    rule = Box("    \n    \n -  \n" + "    \n" * 5, ascii=True)
    drawn = Table(box=rule, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    needed = 0  # rich would cut numbers short in less
    for place, (heading, *cells) in enumerate(zip(*table, strict=True)):
        least, is_key = _least_width(heading, cells), place < keys
        needed += (min(least, _NARROWEST_KEY) if is_key else least) + 2
        parts = heading.replace(" (", "\n(").split("\n")
        heading = "\n".join(fill(part, least) for part in parts)
        drawn.add_column(
            Text(heading),
            justify="left" if is_key else "right",
            no_wrap=not is_key,
            overflow="fold",
        )
    for row in table[1:]:
        drawn.add_row(*map(Text, row))
    text = StringIO()
    Console(file=text, width=max(width, needed - 2), color_system=None, force_jupyter=False).print(
        drawn
    )
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _least_width(heading: str, cells: Sequence[str]) -> int:
    return max(map(len, [*cells, *wrap(heading, 1, break_long_words=False)]))


def as_html(study: StoredStudy) -> str:
    _, headings, rows = short_table(study) if study.summaries else ShortTable(0, {}, [])

    def tagged(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows[:_MAX_ROWS])
    unshown = len(rows) - _MAX_ROWS
    more = [f"summary() has {unshown:,} more rows."] if unshown > 0 else []
    return (
        # These classes keep Jupyter from reading a `$` in a name as mathematics.
        f'<div class="tex2jax_ignore mathjax_ignore">{tagged("p", [*study.notes, *verdict(study)])}'
        f"<table>{tagged('caption', [_title(study)])}"
        f"<thead><tr>{tagged('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', more)}</div>"
    )
