"""One run over simulated time: its channels, outages and traffic."""

from collections.abc import Callable, Sequence
from itertools import cycle
from math import inf

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure

from specsim.core.errors import listing
from specsim.core.streams import Floats
from specsim.core.units import format_seconds
from specsim.report.colours import BLUE, FAINT, GREY, INK, ORANGE, PALETTE, RED
from specsim.report.figures import drawing
from specsim.report.figures.run.stored import of_one_run
from specsim.report.style import Options, literal, renamed
from specsim.simulation.tracing.trace import ChannelTrace, OutageInterval, Trace

_MAX_COLOURED = 8
_CHOSEN: Options = {"lw": 2.2, "zorder": 2.5, "marker": "o", "markevery": slice(-1, None)}
"""Its last estimate has a mark, since one that comes only at the end makes no line."""
_SENT = "#9db4d0"
_STATES = LinearSegmentedColormap.from_list("states", ["#33415c", "#8fa3bf", "#f4f7fb"])


def headline(trace: Trace) -> str:
    """Return a title that says how the run ended."""
    time = format_seconds(trace.duration_s)
    whose = f"{renamed(trace.protocol)}, run {trace.run}{', first selection' * bool(trace.use)}"
    if trace.chosen is None:
        return f"{whose}: failed after {time}"
    means: dict[str | None, float] = {channel.name: channel.mean for channel in trace.channels}
    if trace.backups:
        channels = listing([renamed(name) for name in (trace.chosen, *trace.backups)], most=6)
        return f"{whose}: chose {channels} in {time}"
    is_best = means.get(trace.chosen) == means.get(trace.best)
    rival = "" if is_best else f" (best: {renamed(trace.best)})"
    return f"{whose}: chose {renamed(trace.chosen)} in {time}{rival}"


@of_one_run
def time_series(trace: Trace, ax: Axes | None, panels: drawing.PanelChoice = None) -> Figure:
    """Estimates, true states, rejections, outages and traffic, on one axis of simulated time."""
    subjects = len({outage.subject for outage in trace.outages})
    heights: dict[Callable[[Trace, Axes], None], float] = {
        _estimates: 2.1,
        _states: min(0.45 + 0.14 * len(trace.channels), 2.2),
        _outages: subjects and min(0.4 + 0.14 * subjects, 1.8),
        _aggregators: 0.9 if trace.aggregators else 0,
        _traffic: 1.2 if trace.traffic else 0,
    }
    named = {panel.__name__.lstrip("_"): panel for panel, height in heights.items() if height}
    if panels is None and not trace.outages:  # it would be a flat line
        named.pop("aggregators", None)
    shown = {panel: heights[panel] for panel in drawing.chosen(named, panels).values()}
    ratios = list(shown.values())
    title = drawing.paragraph(headline(trace))
    figure, axes = drawing.panels(
        ax, len(shown), 1, sum(ratios) + 1.0, title, sharex=True, height_ratios=ratios
    )
    axes[-1].set(xlim=(0, 1.015 * trace.duration_s or 1), xlabel="Simulated time (s)")
    for panel, own in zip(shown, axes, strict=True):
        panel(trace, own)
        drawing.legend_beside(own, labelspacing=0.3)
    return figure


def _rejection_time(channel: ChannelTrace) -> float:
    return inf if channel.rejected_s is None else channel.rejected_s


def _estimate_steps(channel: ChannelTrace, end: float) -> Floats:
    """An estimate holds until the next, and the last until the channel is out."""
    times, values = np.reshape(channel.estimates, (-1, 2)).T
    ends = np.append(times, min(_rejection_time(channel), end))
    return np.transpose([ends.repeat(2)[1:-1], values.repeat(2)])


def _estimates(trace: Trace, ax: Axes) -> None:
    ranked = sorted(
        trace.channels,
        key=lambda c: (c.name not in (trace.best, trace.chosen), -_rejection_time(c), -c.mean),
    )
    leading = {c.name for c in ranked[: _MAX_COLOURED if len(ranked) <= _MAX_COLOURED else 5]}
    colours = dict(zip((c.name for c in trace.channels if c.name in leading), cycle(PALETTE)))
    steps = {c.name: _estimate_steps(c, trace.duration_s) for c in trace.channels}
    for name, colour in colours.items():
        chosen = name == trace.chosen
        remark = " (chosen)" if chosen else " (backup)" if name in trace.backups else ""
        look = _CHOSEN if chosen else {"lw": 1.4}
        ax.plot(*steps[name].T, color=colour, label=literal(name, 20) + remark, **look)
    means = [c.mean for c in trace.channels if c.name in leading]
    ax.hlines(means, *ax.get_xlim(), list(colours.values()), ":", lw=0.9, zorder=1.5)
    if others := trace.channel_count - len(leading):
        rest = [own for name, own in steps.items() if name not in leading]
        ax.add_collection(LineCollection(rest, colors=FAINT, lw=0.6, zorder=1, gid="others"))
        drawing.key(ax, f"{others:,} others", FAINT)
    out = {
        c.name: (c.rejected_s, c.estimates[-1][1])
        for c in ranked
        if c.estimates and c.rejected_s is not None
    }
    for name in filter(out.get, colours):
        drawing.marks(ax, out.pop(name), "x", colours[name], ms=6, mew=1.6, zorder=3)
    drawing.marks(ax, list(out.values()), "x", GREY, ms=3.2, mew=0.7, zorder=3)
    drawing.key(ax, "true mean", lw=0.9, ls=":")
    if any(c.rejected_s is not None for c in ranked):
        drawing.key(ax, "rejected", ls="", marker="x", mew=1.4)
    ax.margins(y=0.08)
    ax.grid(False, axis="y")
    ax.set_ylabel("Estimated idle fraction" if trace.binary else "Estimated mean reading")
    if trace.binary:
        drawing.percent_ticks(ax.yaxis)


def _states(trace: Trace, ax: Axes) -> None:
    channels, end = trace.channels, trace.duration_s or 1
    states = np.array([channel.states or [channel.mean] for channel in channels])
    low, high = (0, 1) if trace.binary else (states.min(), states.max())
    extent = (0, end, len(channels) - 0.5, -0.5)
    ax.imshow(
        states, _STATES, vmin=low, vmax=high, extent=extent, aspect="auto", interpolation="none"
    )
    if few := len(channels) <= 24:
        ax.hlines(np.arange(len(channels) - 1) + 0.5, 0, end, colors="white", lw=1.5)
    out = [(c.rejected_s, row) for row, c in enumerate(channels) if c.rejected_s is not None]
    marks: Options = {"ms": 7, "mew": 0.6} if few else {"ms": 4.5, "mew": 0.3}
    drawing.marks(ax, out, "X", RED, mec="white", gid="rejections", **marks)
    drawing.name_ticks(ax.yaxis, [channel.name for channel in channels], most=12, length=16)
    ax.grid(False)
    ax.set_ylim(extent[2:])
    sampled = bool(channels[0].states)
    names = ("idle", "busy") if sampled else ("always idle", "never idle")
    if not trace.binary:
        names = (drawing.short_number(high), drawing.short_number(low))
    for name, shade in zip(names, (1.0, 0.0), strict=True):
        drawing.swatch(ax, name, _STATES(shade), ec=FAINT, lw=0.5)
    what = "True state" if sampled else "True mean"
    if len(channels) < trace.channel_count:
        what += f"\n{len(channels)} of {trace.channel_count:,}"
    ax.set_ylabel(what)


def outage_bars(
    outages: Sequence[OutageInterval], rows: dict[str, float], half: float
) -> PolyCollection:
    """A bar that stands for several outages is as strong as the fraction of its time down."""
    corners = [
        [(start, row - half), (end, row - half), (end, row + half), (start, row + half)]
        for row, start, end in ((rows[s.subject], s.start_s, s.end_s) for s in outages)
    ]
    colours = [to_rgba(RED, min(1, s.down_s / (s.end_s - s.start_s))) for s in outages]
    return PolyCollection(corners, facecolors=colours, edgecolors=colours, lw=0.3, gid="outages")


def _outages(trace: Trace, ax: Axes) -> None:
    subjects = sorted({outage.subject for outage in trace.outages}, key=drawing.natural_key)
    ax.add_collection(outage_bars(trace.outages, {s: row for row, s in enumerate(subjects)}, 0.32))
    drawing.name_ticks(ax.yaxis, subjects, most=10, length=26)
    ax.set_ylim(len(subjects) - 0.4, -0.6)
    drawing.swatch(ax, "down", RED)


def _aggregators(trace: Trace, ax: Axes) -> None:
    assert trace.aggregators is not None
    total, needed, steps = trace.aggregators
    times, up = np.array([*steps, (trace.duration_s, steps[-1][1])]).T
    ax.step(times, up, where="post", color=BLUE, label=f"in reach, of {total}")
    ax.axhline(needed, color=INK, lw=0.9, ls="--", label=f"needed: {needed}")
    if up.min() < needed:
        below = np.minimum(up, needed)
        ax.fill_between(
            times, below, needed, step="post", color=RED, alpha=0.25, lw=0, label="too few"
        )
    lowest = min(up.min(), needed)
    margin = 0.4 + 0.1 * (total - lowest)
    ax.set(yticks=sorted({lowest, total}), ylim=(lowest - margin, total + margin))
    ax.set_ylabel("Aggregators")


def _traffic(trace: Trace, ax: Axes) -> None:
    """Losses are marks, so that one shows beside a thousand messages."""
    traffic = trace.traffic
    assert traffic is not None
    edges = np.arange(len(traffic.first) + 1) * traffic.bin_s
    everything = np.sum([traffic.first, traffic.retries, traffic.acknowledgements], axis=0)
    for name, counts, colour in ("sent", everything, _SENT), ("retries", traffic.retries, ORANGE):
        heights, label = np.append(counts, 0), f"{name}: {np.sum(counts):,}"
        ax.fill_between(edges, heights, step="post", color=colour, lw=0, label=label)
    lost = np.array(traffic.lost)
    middles = (edges[:-1] + traffic.bin_s / 2)[lost > 0]
    label = f"lost: {lost.sum():,}"
    ax.plot(middles, lost[lost > 0], "x", color=RED, ms=3.5, mew=0.9, label=label, gid="lost")
    ax.locator_params("y", nbins=3, integer=True)
    ax.set_ylabel(f"Transmissions\nper {format_seconds(traffic.bin_s)}")
    drawing.number_ticks(ax.yaxis)
