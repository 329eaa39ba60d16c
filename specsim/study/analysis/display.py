"""The summary for people: in a terminal, and in a notebook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from io import StringIO
from math import isnan
from textwrap import fill
from typing import Any

from specsim.core.text import printable
from specsim.core.units import format_seconds
from specsim.spectrum.evidence import Evidence
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.analysis.swept_keys import written
from specsim.study.storage.manifest import StoredPoint

_MAX_ROWS = 200
_UNLIMITED = 1_000_000
_FIRST_COST = "median time"


def percent(fraction: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if isnan(fraction):
        return "-"
    digits = next((n for n in range(6) if 0 < round(100 * fraction, n) < 100), 0)
    return f"{100 * fraction:.{digits}f}%"


def percent_with_interval(fraction: float, low: float, high: float) -> str:
    return f"{percent(fraction)} ({percent(low).rstrip('%')}-{percent(high).rstrip('%')})"


def number(value: float) -> str:
    if isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 99.5 else f"{value:.3g}"


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale * 0.9995:
            return f"{number(count / scale)} {unit}"
    return f"{count:.0f} B"


def joules(energy: float) -> str:
    for unit, scale in (("kJ", 1e3), ("J", 1), ("mJ", 1e-3)):
        if energy >= scale * 0.9995:
            return f"{number(energy / scale)} {unit}"
    return f"{number(energy * 1e6)} µJ" if energy else "0 J"


def swept_values(point: StoredPoint) -> dict[str, str]:
    return {key: written(key, value, point.settings) for key, value in point.values.items()}


def as_settings(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())


def frequencies(evidence: Evidence, channel: int) -> str:
    """A channel's band. It is empty if the file does not give it."""
    if not (evidence.low_hz and evidence.high_hz):
        return ""
    low, high = (round(ends[channel]) / 1e6 for ends in (evidence.low_hz, evidence.high_hz))
    return f"{low:.10g} to {high:.10g} MHz"


def channel_name(point: StoredPoint, name: str) -> str:
    """The name with the channel's frequencies, unless it is a frequency itself."""
    band = frequencies(point.evidence, point.names.index(name)) if point.evidence else ""
    return f"{name} ({band})" if band and not name.endswith("Hz") else name


def joined(labels: Iterable[str]) -> str:
    *others, last = labels
    return f"{', '.join(others)} and {last}" if others else last


def summary_table(study: StoredStudy) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row of text for each sweep point and protocol or policy."""
    rows = []
    for cell, found in study.summaries.items():
        row = swept_values(study.points[cell.point])
        row[study.method_column] = cell.label
        if study.until or not study.complete:
            row["runs"] = f"{cell.runs:,}"
        rows.append(row | study.kind.columns(found))
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    return headings, [[row.get(heading, "-") for heading in headings] for row in rows]


def learning_columns(summary: Mapping[str, Any]) -> dict[str, str]:
    def mean(key: str, written: Callable[[float], str]) -> dict[str, str]:
        half = summary[f"{key}_high"] - summary[key]
        spread = "" if isnan(half) else f" ± {written(half)}"
        return {f"{key} (95% CI)": written(summary[key]) + spread}

    row = mean("throughput", "{:.1%}".format) if summary["judged_by"] == "throughput" else {}
    return row | mean("regret", number) | {"guarantee": summary["guarantee"]}


def selection_columns(summary: Mapping[str, Any]) -> dict[str, str]:
    row = {"runs done": percent(summary["finished"])}
    row["correct (95% CI)"] = _with_interval(summary, "correct")
    if baseline := summary["baseline"]:
        row[f"agrees with {baseline}"] = percent(summary["agreement"])
    row |= {text: percent(summary[key]) for key, text in _OPTIONAL.items() if key in summary}
    if "in_time" in summary:
        row["success (95% CI)"] = _with_interval(summary, "success")
    for heading, key in ((_FIRST_COST, "duration_median_s"), ("p95 time", "duration_p95_s")):
        row[heading] = "-" if isnan(summary[key]) else format_seconds(summary[key])
    if "pulls_median" in summary:
        row["median readings"] = number(summary["pulls_median"])
    row |= {"messages": number(summary["messages"]), "bytes": size(summary["bytes"])}
    if "energy_j" in summary:
        row["energy"] = joules(summary["energy_j"])
    faults = "has_faults" in summary
    if baseline:
        prefix, remark = ("fault_free_", "fault-free ") if faults else ("", "")
        row[f"{remark}time vs {baseline}"] = number(summary[f"{prefix}duration_ratio"])
        row[f"{remark}bytes vs {baseline}"] = number(summary[f"{prefix}bytes_ratio"])
    if faults:
        row["slowdown from faults"] = number(summary["fault_duration_ratio"])
    return row


def _with_interval(summary: Mapping[str, Any], key: str) -> str:
    return percent_with_interval(summary[key], summary[f"{key}_low"], summary[f"{key}_high"])


_OPTIONAL = {
    "confident": "confident",
    "confident_wrong": "confident, wrong",
    "in_time": "in time",
    "throughput": "throughput",
    "collisions": "collisions",
}


def as_text(study: StoredStudy, width: int = 80, notes: Sequence[str] = ()) -> str:
    """Nothing is cut to fit: a table that is too wide becomes two, of outcomes and of costs."""
    headings, rows = summary_table(study)
    keys, blocks = len(study.axes) + 1, [_title(study)]
    table = [[printable(text).replace("\n", "\\n") for text in row] for row in [headings, *rows]]
    table = table[: _MAX_ROWS + 1]
    fitting = (_laid_out(table, keys, gap) for gap in (2, 1))
    if rows and (whole := next((t for t in fitting if _width(t) <= width), None)):
        blocks.append(whole)
    elif _FIRST_COST in headings:
        cut = headings.index(_FIRST_COST)
        blocks.append(_laid_out([row[:cut] for row in table], keys))
        blocks.append(_laid_out([row[:keys] + row[cut:] for row in table], keys))
    elif rows:
        blocks.append(_laid_out(table, keys))
    if len(rows) > _MAX_ROWS:
        blocks.append(f"The full summary has {len(rows) - _MAX_ROWS:,} more rows.")
    for sentences in (study.verdict(), notes):
        lines = (fill(printable(each), width, break_on_hyphens=False) for each in sentences)
        blocks.append("\n".join(lines))
    return "\n\n".join(filter(None, blocks))


def _title(study: StoredStudy) -> str:
    counts = sorted({cell.runs for cell in study.cells})
    if not counts[-1]:
        return f"{study.name}: no runs are stored"
    runs = " to ".join(dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1])))
    points = f" at each of {len(study.points):,} points" if len(study.points) > 1 else ""
    noun = "run" if runs == "1" else "runs"
    return f"{study.name}: {runs} {noun} of each {study.method_column}{points}"


def _laid_out(table: Sequence[Sequence[str]], keys: int, gap: int = 2) -> str:
    """The first `keys` columns are set left. The rest are set right, with wrapped headings."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text  # which rich never reads as markup

    rule = Box("    \n    \n -  \n" + "    \n" * 5, ascii=True)
    drawn = Table(box=rule, show_edge=False, padding=(0, gap - 1, 0, 0), pad_edge=False)
    for place, (heading, *cells) in enumerate(zip(*table, strict=True)):
        if place >= keys:
            width = max(map(len, [*cells, *heading.split()]))
            parts = heading.replace(" (", "\n(").split("\n")
            heading = "\n".join(fill(part, width, break_on_hyphens=False) for part in parts)
        drawn.add_column(Text(heading), justify="left" if place < keys else "right", no_wrap=True)
    for row in table[1:]:
        drawn.add_row(*map(Text, row))
    text = StringIO()
    Console(file=text, width=_UNLIMITED, color_system=None, force_jupyter=False).print(drawn)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _width(text: str) -> int:
    return max(map(len, text.splitlines()))


def as_html(study: StoredStudy) -> str:
    headings, rows = summary_table(study)

    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows[:_MAX_ROWS])
    more = [f"summary() has {len(rows) - _MAX_ROWS:,} more rows."] * (len(rows) > _MAX_ROWS)
    return (
        # These classes keep Jupyter from reading a `$` in a name as mathematics.
        f'<div class="tex2jax_ignore mathjax_ignore"><table>{tagged("caption", [_title(study)])}'
        f"<thead><tr>{tagged('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', [*more, *study.verdict(), *study.notes])}</div>"
    )
