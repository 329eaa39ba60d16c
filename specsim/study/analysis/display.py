"""The summary for people: in a terminal, and in a notebook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from math import isnan
from textwrap import fill
from typing import TYPE_CHECKING, Any

from specsim.core.text import printable
from specsim.core.units import format_seconds

if TYPE_CHECKING:
    from specsim.study.results import Results

MOST_ROWS = 200
_FIRST_COST = "median time"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if isnan(share):
        return "-"
    digits = next((n for n in range(6) if 0 < round(100 * share, n) < 100), 0)
    return f"{100 * share:.{digits}f}%"


def number(value: float) -> str:
    if isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 99.5 else f"{value:.3g}"


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale * 0.9995:
            return f"{number(count / scale)} {unit}"
    return f"{count:.0f} B"


def swept(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def summary_table(results: Results) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row of text for each sweep point and protocol or policy."""
    rows = []
    for cell, found in results.summaries.items():
        row = {key: swept(value) for key, value in results.points[cell.point].values.items()}
        row[results.method_column] = cell.label
        if results.until or not results.complete:
            row["runs"] = f"{cell.runs:,}"
        rows.append(row | (_learning(found) if results.learning else _selection(found)))
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    return headings, [[row.get(heading, "-") for heading in headings] for row in rows]


def _learning(found: Mapping[str, Any]) -> dict[str, str]:
    half = found["regret_high"] - found["regret"]
    regret = number(found["regret"]) + ("" if isnan(half) else f" ± {number(half)}")
    return {"regret (95%)": regret, "guarantee": found["guarantee"]}


def _selection(found: Mapping[str, Any]) -> dict[str, str]:
    low, high = (percent(found[f"correct_{end}"]).rstrip("%") for end in ("low", "high"))
    row = {"runs done": percent(found["finished"])}
    row["correct (95% CI)"] = f"{percent(found['correct'])} ({low}-{high})"
    if baseline := found["baseline"]:
        row[f"as {baseline}"] = percent(found["agreement"])
    row |= {text: percent(found[key]) for key, text in _OPTIONAL.items() if key in found}
    for heading, key in ((_FIRST_COST, "duration_median_s"), ("p95 time", "duration_p95_s")):
        row[heading] = "-" if isnan(found[key]) else format_seconds(found[key])
    row |= {"msgs": number(found["messages"]), "bytes": size(found["bytes"])}
    if baseline:
        row[f"time /{baseline}"] = number(found["duration_ratio"])
        row[f"bytes /{baseline}"] = number(found["bytes_ratio"])
    return row


_OPTIONAL = {"in_time": "in time", "throughput": "throughput", "collisions": "collisions"}


def as_text(results: Results, width: int = 80) -> str:
    """Nothing is cut to fit: a table that is too wide becomes two, of outcomes and of costs."""
    headings, rows = summary_table(results)
    keys, blocks = len(results.axes) + 1, [_title(results)]
    table = [[printable(text).replace("\n", "\\n") for text in row] for row in [headings, *rows]]
    table = table[: MOST_ROWS + 1]
    fitting = (_laid_out(table, keys, gap) for gap in (2, 1))
    if rows and (whole := next((t for t in fitting if _width(t) <= width), None)):
        blocks.append(whole)
    elif _FIRST_COST in headings:
        cut = headings.index(_FIRST_COST)
        blocks.append(_laid_out([row[:cut] for row in table], keys))
        blocks.append(_laid_out([row[:keys] + row[cut:] for row in table], keys))
    elif rows:
        blocks.append(_laid_out(table, keys))
    if len(rows) > MOST_ROWS:
        blocks.append(f"The full summary has {len(rows) - MOST_ROWS:,} more rows.")
    sentences = (fill(printable(each), width, break_on_hyphens=False) for each in results.verdict())
    return "\n\n".join(filter(None, [*blocks, "\n".join(sentences)]))


def _title(results: Results) -> str:
    counts = sorted({cell.runs for cell in results.cells})
    if not counts[-1]:
        return f"{results.name}: no runs are stored"
    runs = " to ".join(dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1])))
    points = f" at each of {len(results.points):,} points" if len(results.points) > 1 else ""
    noun = "run" if runs == "1" else "runs"
    return f"{results.name}: {runs} {noun} of each {results.method_column}{points}"


def _laid_out(table: Sequence[Sequence[str]], keys: int, gap: int = 2) -> str:
    """Headings take two lines. The first `keys` columns are set left, and the rest right."""
    from rich.cells import cell_len

    heads = [
        text.split(" ", 1) if n >= keys and " " in text else ["", text]
        for n, text in enumerate(table[0])
    ]
    upper, lower = zip(*heads, strict=True)
    widths = [max(map(cell_len, column)) for column in zip(upper, lower, *table[1:], strict=True)]
    lines = []
    for row in (upper, lower, ["-" * width for width in widths], *table[1:]):
        pads = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        cells = (text + pads[n] if n < keys else pads[n] + text for n, text in enumerate(row))
        lines.append((" " * gap).join(cells).rstrip())
    return "\n".join(filter(None, lines))


def _width(text: str) -> int:
    return max(map(len, text.splitlines()))


def as_html(results: Results) -> str:
    headings, rows = summary_table(results)

    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows[:MOST_ROWS])
    more = [f"summary() has {len(rows) - MOST_ROWS:,} more rows."] * (len(rows) > MOST_ROWS)
    return (
        # These classes keep Jupyter from reading a `$` in a name as mathematics.
        f'<div class="tex2jax_ignore mathjax_ignore"><table>{tagged("caption", [_title(results)])}'
        f"<thead><tr>{tagged('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', [*more, *results.verdict()])}</div>"
    )
