"""What more aggregators buy, and what noise costs beside secret sharing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specsim.network.faults.settings import Outage
from specsim.network.names import matching, numbered
from specsim.report.figures import drawing
from specsim.report.figures.drawing import NothingToDrawError
from specsim.report.figures.lookup import (
    methods_at,
    require_runs,
    rows_at,
    styles_of,
    values_text,
)
from specsim.report.figures.summary.comparison import bars, name_rows
from specsim.report.figures.summary.measures import BYTES, CORRECT, DURATION, FINISHED, Measure
from specsim.report.style import MUTED, PALETTE, LineStyle, literal, styled
from specsim.study.results import Results

Settings = Mapping[str, Any]


def _cases(results: Results) -> Iterator[tuple[int, str, Settings, "pd.Series[Any]"]]:
    """Each point and protocol that has runs, with the protocol's settings and its summary."""
    summary = require_runs(results, "protocol")
    for point in range(len(results.points)):
        try:
            rows = rows_at(summary, results, point)
        except NothingToDrawError:
            continue
        protocols = methods_at(results, point)
        for _, row in rows.drop_duplicates("protocol").iterrows():
            yield point, row["protocol"], protocols[row["protocol"]], row


def _series(
    results: Results, placed: Mapping[str, list[tuple[int, float, "pd.Series[Any]"]]]
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A protocol's rows by `x`: several series of them, if something else is swept too."""
    for label, cases in placed.items():
        rows = pd.DataFrame([{**row, "x": x, "point": point} for point, x, row in cases])
        others = [key for key in results.axes if rows.groupby("x")[key].nunique().max() > 1]
        groups = rows.groupby(others, sort=False) if others else [((), rows)]
        for values, group in groups:
            detail = values_text(dict(zip(others, values, strict=True)))
            yield label, detail, group.sort_values("x")


def _distinct_styles(results: Results, labels: list[str]) -> list[LineStyle]:
    styles = styles_of(results)
    if len(set(labels)) == len(labels):
        return [styles[label] for label in labels]
    return [styles[k]._replace(color=PALETTE[n % len(PALETTE)]) for n, k in enumerate(labels)]


def _marks(ax: Axes, rows: pd.DataFrame, measure: Measure, style: LineStyle, label: str) -> Line2D:
    ax.vlines(rows["x"], *measure.bounds(rows), colors=style.color, lw=1)
    return ax.plot(rows["x"], rows[measure.column], label=label, zorder=3, **style._asdict())[0]


@styled
def availability(results: Results, ax: Axes | None = None) -> Figure:
    """Plot finished runs against the aggregators' availability, beside the binomial law."""
    from scipy.special import bdtrc

    placed = defaultdict(list)
    for point, label, protocol, row in _cases(results):
        fraction = _availability(results.points[point].settings, protocol.get("aggregators", 0))
        if fraction is not None:
            placed[label].append((point, fraction, row))
    if not placed:
        raise NothingToDrawError(
            "it needs an outage of `aggregator-*` that has `availability` or `mtbf`"
        )
    series = list(_series(results, placed))
    figure, (ax,) = drawing.panels(ax, 1, 1, 3.8, "How many aggregators are enough")
    fractions = np.linspace(max(0, min(rows["x"].min() for _, _, rows in series) - 0.05), 1, 200)
    styles, handles = _distinct_styles(results, [label for label, _, _ in series]), []
    for (label, detail, rows), style in zip(series, styles, strict=True):
        quorums = {_quorum(methods_at(results, point)[label]) for point in rows["point"]}
        for needed, total in sorted(quorums):
            law = bdtrc(needed - 1, total, fractions)
            ax.plot(fractions, law, color=style.color, lw=1.1, gid=f"{needed} of {total}")
        names = [f"{needed}-of-{total}" for needed, total in quorums]
        name = f"{label} ({names[0]})" if len(names) == 1 and names[0] != label else label
        text = "\n".join(literal(part, 40) for part in (name, detail) if part)
        handles.append(_marks(ax, rows, FINISHED, style._replace(linestyle=""), text))
        handles[-1].set(markerfacecolor="none", markersize=5.5, markeredgewidth=1.2)
    handles.append(Line2D([], [], color=MUTED, lw=1.1, label="binomial: at least\nm of N are up"))
    ax.set(xlabel="Availability of each aggregator", ylabel="Runs finished", ylim=(-0.03, 1.03))
    drawing.percent_ticks(ax.xaxis)
    drawing.percent_ticks(ax.yaxis)
    drawing.legend_beside(ax, handles)
    return figure


def _quorum(protocol: Settings) -> tuple[int, int]:
    total = protocol["aggregators"]
    return protocol.get("threshold", total) + protocol.get("tolerate_liars", 0), total


def _availability(settings: Settings, aggregators: int) -> float | None:
    """The chance of being up, from the random outages that affect every aggregator."""
    names = numbered("aggregator", aggregators)
    fractions = [
        outage.share_up
        for outage in map(Outage.model_validate, settings.get("outages", ()))
        if outage.node and (outage.mtbf or outage.availability is not None)
        if names and outage.count is None and len(matching(names, outage.node)) == len(names)
    ]
    return float(np.prod(fractions)) if fractions else None


@styled
def trade_off(results: Results, ax: Axes | None = None) -> Figure:
    """Error against epsilon beside the protocols without noise, and what each costs."""
    cases = list(_cases(results))
    noisy, exact = defaultdict(list), defaultdict(list)
    for point, label, protocol, row in cases:
        if protocol.get("noise"):
            noisy[label].append((point, protocol["noise"]["epsilon"], row))
        else:
            exact[label].append(row)
    if not noisy:
        raise NothingToDrawError("the trade-off figure needs a protocol with `noise`")
    start, styles = cases[0][0], styles_of(results)
    first = rows_at(results.summary(), results, start).drop_duplicates("protocol")
    title = "Privacy by noise and by secret sharing"
    figure, (left, time, size) = _three_panels(ax, 2.4 + 0.4 * min(len(first), 8), title)
    error = Measure("error", "Runs with a wrong choice or none", is_fraction=True)
    series = list(_series(results, noisy))
    for (label, detail, rows), style in zip(
        series, _distinct_styles(results, [label for label, _, _ in series]), strict=True
    ):
        _marks(left, _errors(rows), error, style, literal(f"{label} {detail}", 44))
    _flat_lines(left, exact, [key for key in results.axes if ".noise" not in key], styles)
    left.set(xscale="log", xlabel="ε for one reading (lower is more private)", title=error.title)
    left.set_ylim(bottom=-0.02 * left.get_ylim()[1])
    drawing.number_ticks(left.xaxis, log=True)
    drawing.percent_ticks(left.yaxis)
    left.legend(loc="best")
    for own, measure in ((time, DURATION), (size, BYTES)):
        bars(own, first, measure, [styles[label] for label in first["protocol"]])
        name_rows([own], list(first["protocol"]))
    return figure


def _flat_lines(
    ax: Axes,
    exact: Mapping[str, list["pd.Series[Any]"]],
    keys: list[str],
    styles: dict[str, LineStyle],
) -> None:
    """Draw a line for each protocol without noise, at each value of the other swept keys."""
    for rank, (label, cases) in enumerate(exact.items()):
        rows = _errors(pd.DataFrame(cases)).drop_duplicates(["protocol", *keys])
        # Protocols often agree exactly, so their dashes take turns.
        colour, dashes = styles[label].color, (4 * rank, (4, 4 * len(exact) - 4 + 1e-9))
        for _, row in rows.iterrows():
            detail = values_text({key: row[key] for key in keys if len(rows) > 1})
            ax.axhline(
                row["error"], color=colour, ls=dashes, label=literal(f"{label} {detail}", 44)
            )
            ax.axhspan(row["error_low"], row["error_high"], color=colour, alpha=0.1, lw=0)


def _errors(rows: pd.DataFrame) -> pd.DataFrame:
    low, high = CORRECT.bounds(rows)
    return rows.assign(error=1 - rows["correct"], error_low=1 - high, error_high=1 - low)


def _three_panels(ax: Axes | None, height: float, title: str) -> tuple[Figure, list[Axes]]:
    """Return one tall panel, and two short ones beside it."""
    figure, (left, top, below, bottom) = drawing.panels(
        ax, 2, 2, height, title, width_ratios=[3, 2]
    )
    left.set_subplotspec(left.get_gridspec()[:, 0])  # type: ignore[index]
    below.remove()
    return figure, [left, top, bottom]
