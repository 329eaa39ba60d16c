"""What more aggregators buy, and what noise costs beside secret sharing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.network.faults.settings import Outage
from specsim.network.names import matching, numbered
from specsim.report.figures import drawing
from specsim.report.figures.lookup import require_runs, styles_of, values_text, with_points
from specsim.report.figures.summary.comparison import bars, name_rows
from specsim.report.figures.summary.measures import ERROR, Measure, with_errors
from specsim.report.style import LineStyle, literal, renamed, styled
from specsim.study.results import Results


def _cases(results: Results) -> pd.DataFrame:
    """The summary, with each row's sweep `point` and the `settings` of its protocol."""
    rows = with_points(require_runs(results, "protocol"), results)
    rows = rows.drop_duplicates(["point", "protocol"])
    pairs = zip(rows["point"], rows["protocol"], strict=True)
    settings: list[Any] = [results.points[point].scenario.protocol(label) for point, label in pairs]
    return rows.assign(settings=settings)


def _series(results: Results, cases: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, LineStyle]]:
    """A protocol's rows by `x`: several series of them, if something else is swept too."""
    found = []
    for _, rows in cases.groupby("protocol", sort=False):
        others = [key for key in results.axes if rows.groupby("x")[key].nunique().max() > 1]
        for values, group in rows.groupby(others, sort=False) if others else [((), rows)]:
            found.append((values_text(results, dict(zip(others, values, strict=True))), group))
    styles, seen = styles_of(results), Counter[str]()
    for detail, rows in found:
        label = rows["protocol"].iloc[0]
        yield detail, rows.sort_values("x"), styles[label].variant(seen[label])
        seen[label] += 1


@styled
def availability(results: Results, ax: Axes | None = None) -> Figure:
    """Plot finished runs against the aggregators' availability, beside the binomial law."""
    from scipy.special import bdtrc

    cases = _cases(results)
    cases["x"] = [
        _availability(results.points[point].scenario.outages, protocol.aggregators)
        for point, protocol in zip(cases["point"], cases["settings"], strict=True)
    ]
    if (cases := cases.dropna(subset="x")).empty:
        raise InputError("it needs an outage of `aggregator-*` that has `availability` or `mtbf`")
    figure, (ax,) = drawing.panels(ax, 1, 1, 3.8, "How many aggregators are enough")
    fractions = np.linspace(max(0, cases["x"].min() - 0.05), 1, 200)
    handles, series, finished = [], list(_series(results, cases)), Measure.of("finished")
    for rank, (detail, rows, style) in enumerate(series):
        label = rows["protocol"].iloc[0]
        quorums = {(each.quorum, each.aggregators) for each in rows["settings"]}
        for needed, total in sorted(quorums):
            law = bdtrc(needed - 1, total, fractions)
            ax.plot(fractions, law, color=style.color, lw=1.1, gid=f"{needed} of {total}")
        names = [f"{needed}-of-{total}" for needed, total in quorums]
        name = f"{renamed(label)} ({names[0]})" if len(names) == 1 and names[0] != label else label
        text = "\n".join(literal(part, 40) for part in (name, detail) if part)
        look = style._asdict() | {"linestyle": "", "mfc": "none", "ms": 5.5, "mew": 1.2}
        with drawing.set_apart(ax, rank, len(series)):
            handles.append(finished.curve(ax, rows["x"], rows, False, label=text, **look))
    handles.append(drawing.key("binomial: at least\nm of N are up", lw=1.1))
    ax.set_xlabel(literal("Availability of each aggregator"))
    ax.set(ylabel=literal(finished.title), ylim=(-0.03, 1.03))
    drawing.percent_ticks(ax.xaxis)
    drawing.percent_ticks(ax.yaxis)
    drawing.legend_beside(ax, handles)
    return figure


def _availability(outages: Iterable[Outage], aggregators: int) -> float | None:
    """The chance of being up, from the random outages that affect every aggregator."""
    names = numbered("aggregator", aggregators)
    fractions = [
        outage.fraction_up
        for outage in outages
        if outage.node and (outage.mtbf or outage.availability is not None)
        if names and outage.count is None and len(matching(names, outage.node)) == len(names)
    ]
    return float(np.prod(fractions)) if fractions else None


@styled
def trade_off(results: Results, ax: Axes | None = None, *, log: bool = False) -> Figure:
    """Error against epsilon beside the protocols without noise, and what each costs."""
    cases = with_errors(_cases(results))
    cases["x"] = [each.noise.epsilon if each.noise else np.nan for each in cases["settings"]]
    noisy, exact = cases.dropna(subset="x"), cases[cases["x"].isna()]
    if noisy.empty:
        raise InputError("the trade-off figure needs a protocol with `noise`")
    first = cases[cases["point"] == cases["point"].min()]
    title = "Privacy by noise and by secret sharing"
    heights = [2.8, 0.5 + 0.22 * len(first)]
    figure, (top, spare, time, size) = drawing.panels(
        ax, 2, 2, sum(heights) + 0.6, title, height_ratios=heights
    )
    drawing.joined_panels(top, spare)
    error = ERROR._replace(log=log)
    for rank, (detail, rows, style) in enumerate(series := list(_series(results, noisy))):
        label = literal(f"{renamed(rows['protocol'].iloc[0])} {detail}", 44)
        with drawing.set_apart(top, rank, len(series)):
            error.curve(top, rows["x"], rows, False, label=label, **style._asdict())
    _flat_lines(top, exact, results)
    top.set(
        xscale="log", xlabel="ε for one reading (lower is more private)", title=literal(error.title)
    )
    error.scale(top, cases)
    if not log:
        top.set_ylim(bottom=-0.02 * top.get_ylim()[1])
    drawing.number_ticks(top.xaxis, log=True)
    top.legend(handles=[*top.get_legend_handles_labels()[0], *error.keys(noisy)], loc="best")
    for own, name in ((time, "duration_median_s"), (size, "bytes")):
        bars(own, first, Measure.of(name), results)
        name_rows([own], list(first["protocol"]))
    size.tick_params(labelleft=False)
    return figure


def _flat_lines(ax: Axes, exact: pd.DataFrame, results: Results) -> None:
    """Draw a line for each protocol without noise, at each value of the other swept keys."""
    keys = [key for key in results.axes if ".noise" not in key]
    labels, styles = exact["protocol"].unique(), styles_of(results)
    for rank, label in enumerate(labels):
        rows = exact[exact["protocol"] == label].drop_duplicates(["protocol", *keys])
        # Protocols often agree exactly, so their dashes take turns.
        colour, dashes = styles[label].color, (4 * rank, (4, 4 * len(labels) - 4 + 1e-9))
        for _, row in rows.iterrows():
            detail = values_text(results, {key: row[key] for key in keys if len(rows) > 1})
            name = literal(f"{renamed(label)} {detail}", 44)
            ax.axhline(row["error"], color=colour, ls=dashes, label=name)
            ax.axhspan(row["error_low"], row["error_high"], color=colour, alpha=0.1, lw=0)
