"""What more aggregators buy, and what noise costs beside secret sharing."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.network.names import matching, numbered
from specsim.report.colours import LineStyle
from specsim.report.figures import drawing
from specsim.report.figures.facets import facets, other_keys
from specsim.report.figures.lookup import key_names, styles_of, summary_rows
from specsim.report.figures.summary.measures import ERROR, Measure
from specsim.report.figures.summary.shapes import Series, bars, curves, name_rows
from specsim.report.style import Options, literal, renamed, styled
from specsim.study.analysis.grid import Row, Rows, grouped
from specsim.study.results import Results


def _with_settings(results: Results) -> Rows:
    rows = summary_rows(results, "protocol")
    return [{**row, "settings": row["point"].scenario.protocol(row["label"])} for row in rows]


def _series(results: Results, rows: Rows) -> Iterator[Series]:
    """Each protocol's rows: several series of them, if more is swept than `x` shows.

    A series is labelled with those further settings. Noise does not count for rows without an `x`.
    """
    styles = styles_of(results)
    for label, own in grouped(rows, itemgetter("label")).items():
        keys = [
            key
            for key in other_keys(results, own)
            if own[0]["x"] is not None or ".noise" not in key
        ]
        for rank, (detail, part) in enumerate(facets(own, key_names(results, keys)).items()):
            yield Series(detail, part, styles[label].variant(rank))


@styled
def availability(results: Results, ax: Axes | None = None) -> Figure:
    """Plot finished runs against the aggregators' availability, beside the binomial law."""
    from scipy.special import bdtrc

    rows = [{**row, "x": _availability(row)} for row in _with_settings(results)]
    if not (rows := [row for row in rows if row["x"] is not None]):
        raise InputError("it needs an outage of `aggregator-*` that has `availability` or `mtbf`")
    figure, (ax,) = drawing.panels(ax, 1, 1, 3.8, "How many aggregators are enough")
    fractions = np.linspace(max(0, min(row["x"] for row in rows) - 0.05), 1, 200)
    series, finished = [], Measure.of("finished")
    for detail, own, style in _series(results, rows):
        quorums = sorted({(row["settings"].quorum, row["settings"].aggregators) for row in own})
        for needed, total in quorums:
            law = bdtrc(needed - 1, total, fractions)
            ax.plot(fractions, law, color=style.color, lw=1.1, gid=f"{needed} of {total}")
        label, quorum = own[0]["label"], f"{needed}-of-{total}"
        name = f"{renamed(label)} ({quorum})" if len(quorums) == 1 and quorum != label else label
        text = "\n".join(literal(part, 40) for part in (name, detail) if part)
        series.append(Series(text, own, style))
    curves(ax, finished, series, linestyle="", markersize=5.5, mfc="none", mew=1.2)
    drawing.key(ax, "binomial: at least\nm of N are up", lw=1.1)
    ax.set_xlabel(literal("Availability of each aggregator"))
    ax.set(ylabel=literal(finished.title), ylim=(-0.03, 1.03))
    drawing.percent_ticks(ax.xaxis)
    drawing.percent_ticks(ax.yaxis)
    drawing.legend_beside(ax)
    return figure


def _availability(row: Row) -> float | None:
    """The chance of being up, from the random outages that affect every aggregator."""
    names = numbered("aggregator", row["settings"].aggregators)
    fractions = [
        outage.fraction_up
        for outage in row["point"].scenario.outages
        if outage.node and (outage.mtbf or outage.availability is not None)
        if names and outage.count is None and len(matching(names, outage.node)) == len(names)
    ]
    return float(np.prod(fractions)) if fractions else None


@styled
def trade_off(results: Results, ax: Axes | None = None, *, log: bool = False) -> Figure:
    """Error against epsilon beside the protocols without noise, and what each costs."""
    rows, styles, error = _with_settings(results), styles_of(results), ERROR._replace(log=log)
    noisy = [{**row, "x": row["settings"].noise.epsilon} for row in rows if row["settings"].noise]
    exact = [{**row, "x": None} for row in rows if not row["settings"].noise]
    if not noisy:
        raise InputError("the trade-off figure needs a protocol with `noise`")
    first = [row for row in rows if row["point"] is rows[0]["point"]]
    title, heights = "Privacy by noise and by secret sharing", [2.8, 0.5 + 0.22 * len(first)]
    figure, (top, spare, time, size) = drawing.panels(
        ax, 2, 2, sum(heights) + 0.6, title, height_ratios=heights
    )
    drawing.joined_panels(top, spare)
    curves(top, error, [it._replace(label=_name(it)) for it in _series(results, noisy)])
    labels = list(dict.fromkeys(row["label"] for row in exact))
    for each in _series(results, exact):
        # Protocols often agree exactly, so their marks stand at different places.
        row, turn = each.rows[0], labels.index(each.rows[0]["label"])
        flat = [0, 0.05 + 0.4 * turn / len(labels), 1], [row["error"]] * 3
        style = LineStyle(each.style.color, each.style.marker if each.label else "", "-")
        look: Options = {"transform": top.get_yaxis_transform(), "markevery": [1], "mfc": "white"}
        drawing.curve(top, *flat, style, turn, len(labels), label=_name(each), **look)
        top.axhspan(row["error_low"], row["error_high"], color=style.color, alpha=0.1, lw=0)
    top.set(xscale="log", xlabel="ε for one reading (lower is more private)")
    top.set_title(literal(error.title))
    error.scale(top, rows)
    if not log:
        top.set_ylim(bottom=-0.02 * top.get_ylim()[1])
    drawing.number_ticks(top.xaxis, log=True)
    drawing.legend_beside(top)
    size.sharey(time)
    size.tick_params(labelleft=False)
    name_rows([time, size], [row["label"] for row in first])
    bars(time, Measure.of("duration_median_s"), first, styles)
    bars(size, Measure.of("bytes"), first, styles)
    return figure


def _name(series: Series) -> str:
    return "\n".join(literal(part, 40) for part in (series.rows[0]["label"], series.label) if part)
