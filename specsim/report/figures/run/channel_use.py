"""Throughput and collisions on the chosen channels, over time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.report.figures import drawing
from specsim.report.figures.drawing import legend_beside
from specsim.report.figures.run.stored import of_one_run
from specsim.report.style import BLUE, GREEN, GREY, GRID, INK, RED, SKY, literal
from specsim.simulation.tracing.trace import Trace, UseTrace


@of_one_run
def channel_use(trace: Trace, ax: Axes | None) -> Figure:
    """Throughput and collisions over time, against an oracle and a random choice."""
    use = trace.use
    if use is None:
        raise InputError("the client never transmits here; add `use` to the experiment")
    rows = sorted({name for _, name in use.switches}.union(*use.backups), key=drawing.natural_key)
    ratios = [1.9, 1.0, min(0.45 + 0.14 * len(rows), 1.8)]
    title = f"{literal(trace.protocol)}, run {trace.run}: using the chosen channel"
    figure, (so_far, moments, held) = drawing.panels(
        ax, 3, 1, sum(ratios) + 0.9, title, sharex=True, height_ratios=ratios
    )
    _so_far(so_far, use)
    _moment_by_moment(moments, use)
    for own in (so_far, moments):
        drawing.percent_ticks(own.yaxis)
        legend_beside(own)
    _channels_held(held, use, rows)
    return figure


def _so_far(ax: Axes, use: UseTrace) -> None:
    widths, ends = np.diff(use.edges_s), use.edges_s[1:]
    for name, fractions, colour, dashes in (
        ("oracle", use.oracle_throughput, GREEN, "--"),
        ("client", use.throughput, BLUE, "-"),
        ("random", use.random_throughput, GREY, ":"),
        ("hopping", use.hopping_throughput if use.frame_s or use.listens else [], INK, "-."),
    ):
        if not fractions:
            continue
        means = np.cumsum(widths * fractions) / ends
        ax.plot(ends, means, color=colour, ls=dashes, label=f"{name}: {means[-1]:.1%}")
    ax.set(ylabel="Throughput so far", ylim=(-0.03, 1.03))


def _moment_by_moment(ax: Axes, use: UseTrace) -> None:
    through, collided = np.array(use.throughput), np.array(use.collisions)
    below = np.zeros(len(through))
    for name, fractions, colour in (
        ("got through", through, BLUE),
        ("collided", collided, RED),
        (
            "silent" if use.listens or use.frame_s else "no channel",
            np.maximum(1 - through - collided, 0),
            GRID,
        ),
    ):
        label = f"{name}: {np.average(fractions, weights=np.diff(use.edges_s)):.1%}"
        ax.stairs(
            below + fractions, use.edges_s, baseline=below, fill=True, color=colour, label=label
        )
        below = below + fractions
    ax.set(ylabel="Slots", ylim=(0, 1))


def _channels_held(ax: Axes, use: UseTrace, rows: list[str]) -> None:
    times = [*(time for time, _ in use.switches), use.edges_s[-1]]
    places = [rows.index(name) for _, name in use.switches]
    ax.hlines(places, times[:-1], times[1:], colors=BLUE, lw=5 if len(rows) < 15 else 2, gid="held")
    spans = zip(use.backups, times, times[1:], strict=False)
    if backups := [(rows.index(name), start, end) for own, start, end in spans for name in own]:
        heights, starts, ends = np.transpose(backups)
        ax.hlines(heights, starts, ends, colors=SKY, lw=2, label="backup")
    ax.plot(times[:-1], places, "|", color=INK, ms=7, mew=0.8, label="decision")
    drawing.name_ticks(ax.yaxis, rows or ["none"], most=10, length=16)
    ax.set(xlim=(0, use.edges_s[-1]), ylim=(max(len(rows), 1) - 0.4, -0.6))
    ax.set(xlabel="Simulated time (s)", ylabel="Channel")
    legend_beside(ax)
