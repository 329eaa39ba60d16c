"""An operation over time: who used which channel, when they selected, and what got through."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.core.units import format_seconds
from specsim.report.colours import BLUE, GREEN, GREY, INK, ORANGE, PALETTE, RED
from specsim.report.figures import drawing
from specsim.report.figures.drawing import key, marks, swatch
from specsim.report.figures.run.stored import of_one_run, run_title
from specsim.report.style import Options, font_size
from specsim.simulation.tracing.trace import Trace, UseTrace

_BUSY = "#c5ccd3"
_OF_NETWORKS = [each for each in PALETTE if each not in (RED, ORANGE)] + [ORANGE]
"""Collisions are red, which orange is close to."""
_MOST_MARKS = 60
"""More marks of one kind would hide the channels."""
_THROUGHPUT_STEPS, _CROWDED_STEPS = 40, 100
"""Over how many stretches of time the throughput is averaged, and the channels if they are busy
with handoffs."""


@of_one_run
def channel_use(trace: Trace, ax: Axes | None) -> Figure:
    """The primary users' activity and the networks' transmissions, with the throughput below."""
    use = trace.use
    if use is None:
        raise InputError("the client never transmits here; add `use` to the experiment")
    chosen = {name for own in use.networks for each in own.selections for name in each.selected}
    rows = list(use.busy) or sorted(chosen, key=drawing.natural_key) or ["none"]
    lanes = len(use.networks)
    ratios = [min(0.5 + len(rows) * (0.17 + 0.04 * lanes), 5), 0.3 + 0.09 * lanes, 1.15]
    who = f"{use.network_count} networks" if use.network_count > 1 else "one network"
    if lanes < use.network_count:
        who = f"the first {lanes} of {who}"
    title = run_title(trace, f"{who} for {format_seconds(use.edges_s[-1])}")
    figure, (spectrum, events, below) = drawing.panels(
        ax, 3, 1, sum(ratios) + 0.9, title, sharex=True, height_ratios=ratios
    )
    unit, seconds = drawing.time_unit(use.edges_s[-1])
    plot = _Plot(use, rows, seconds)
    if use.busy:
        plot.transmissions(spectrum)
    plot.single_marks(spectrum)
    drawing.name_ticks(spectrum.yaxis, rows, most=32, length=16)
    spectrum.set(ylabel="Channel", ylim=(len(rows) - 0.5, -0.5))
    plot.events(events)
    plot.throughput(below)
    below.set(xlabel=f"Simulated time ({unit})", xlim=(0, plot.edges[-1]))
    for own in (spectrum, events, below):
        own.grid(own is below)
        drawing.legend_beside(own)
    return figure


class _Steps:
    """The trace's bins of time, merged into at most `most`."""

    def __init__(self, edges: Floats, most: int) -> None:
        self._widths = np.diff(edges)
        self._firsts = np.unique(np.arange(most) * len(self._widths) // most)
        self.edges = np.append(edges[self._firsts], edges[-1])

    def means(self, by_bin: ArrayLike) -> Floats:
        sums: Floats = np.add.reduceat(self._widths * np.asarray(by_bin), self._firsts, axis=-1)
        return sums / np.diff(self.edges)


class _Plot:
    """Each network has its own colour, and its own lane within every row."""

    def __init__(self, use: UseTrace, rows: list[str], seconds: float) -> None:
        self.use, self.seconds = use, seconds
        self.row = {name: row for row, name in enumerate(rows)}
        self.edges = np.array(use.edges_s) / seconds
        self.handoffs = sum(sum(own.handoff_counts) for own in use.networks)
        crowded = self.handoffs > _CROWDED_STEPS * len(use.networks)
        self.steps = _Steps(self.edges, _CROWDED_STEPS if crowded else len(self.edges))
        self.lane = 0.72 / len(use.networks) if use.network_count > 1 else 0.5
        offsets = (np.arange(len(use.networks)) - (len(use.networks) - 1) / 2) * self.lane
        self.networks = list(zip(use.networks, offsets, _OF_NETWORKS, strict=False))

    def transmissions(self, ax: Axes) -> None:
        """A band is as thick as the fraction of the time for which the network transmitted."""
        shades = LinearSegmentedColormap.from_list("busy", ["white", _BUSY])
        borders = np.arange(len(self.row) + 1) - 0.5
        busy = self.steps.means([*self.use.busy.values()])
        ax.pcolormesh(self.steps.edges, borders, busy, cmap=shades, vmin=0, vmax=1, rasterized=True)
        ax.hlines(borders[1:-1], 0, self.edges[-1], colors="white", lw=1.2)
        swatch(ax, "primary user", _BUSY)
        for number, (own, offset, colour) in enumerate(self.networks, 1):
            for name, sent in own.channels.items():
                parts = self.lane * self.steps.means(sent)
                top = self.row[name] + offset - parts.sum(0) / 2
                for part, fill, tag in zip(parts, (colour, RED, INK), sent._fields, strict=True):
                    top = self._band(ax, top, part, fill, tag)
            label = f"network {number}" if self.use.network_count > 1 else "transmission"
            swatch(ax, label, colour)
        swatch(ax, "collision", RED)
        if any(self.use.clashes):
            swatch(ax, "clash", INK)

    def single_marks(self, ax: Axes) -> None:
        """Single collisions, handoffs and choices, where they are few enough to tell apart."""
        brief, moves, first, backups = [], [], [], []
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        for own, offset, colour in self.networks:
            y = {name: row + offset for name, row in self.row.items()}
            for name, sent in own.channels.items():
                brief += [(middles[at], y[name]) for at in np.flatnonzero(sent.collided)]
            for time, left, taken in own.handoffs:
                if left in y and taken in y:
                    moves.append((time / self.seconds, y[left], y[taken], colour))
            for each in own.selections:
                places = [(each.end_s / self.seconds, y.get(name, -9)) for name in each.selected]
                first += places[:1]
                backups += places[1:]
        if 0 < len(brief) <= _MOST_MARKS:  # their bands may be too thin to see
            marks(ax, brief, "|", RED, ms=7, mew=1.4, gid="collisions")
        if 0 < len(moves) <= _MOST_MARKS:
            times, lefts, takens, colours = zip(*moves, strict=True)
            ax.vlines(times, lefts, takens, colors=colours, lw=0.7, gid="handoffs")
            key(ax, "handoff", self.networks[0][2], ls="", marker="|", ms=9, mew=0.7)
        if len(first + backups) <= _MOST_MARKS or not self.use.busy:
            for places, label, face in ((first, "chosen", INK), (backups, "backup", "white")):
                if places:
                    look: Options = {"mfc": face, "ms": font_size(7) / 2, "mew": 0.7}
                    marks(ax, places, "o", INK, label=label, **look)

    def events(self, ax: Axes) -> None:
        """When the networks selected, and how often they handed off."""
        counts = [own.handoff_counts for own in self.use.networks]
        most = self.handoffs and self.steps.means(counts).max()
        failures = []
        for own, offset, colour in self.networks:
            spans = np.array([(each.start_s, each.end_s - each.start_s) for each in own.selections])
            lane = (offset - 0.4 * self.lane, 0.8 * self.lane)
            ax.broken_barh(spans / self.seconds, lane, color=colour, lw=0.4, gid="selections")
            failed = (each for each in own.selections if each.status == "failed")
            failures += [(each.end_s / self.seconds, offset) for each in failed]
            if most:
                heights = self.lane * self.steps.means(own.handoff_counts) / most
                self._band(ax, 1 + offset - heights / 2, heights, colour, "handoffs")
        selections = sum(own.selection_count for own in self.use.networks)
        names = [f"Selections: {selections:,}", f"Handoffs: {self.handoffs:,}"]
        drawing.name_ticks(ax.yaxis, names if self.use.busy else names[:1])
        ax.set(ylim=(1.5, -0.5))
        if failures:
            marks(ax, failures, "x", RED, label="failed", clip_on=False)

    def throughput(self, ax: Axes) -> None:
        use, steps = self.use, _Steps(self.edges, _THROUGHPUT_STEPS)
        ours = "client" if use.network_count == 1 else "mean"
        # Without frames, a client that does not listen hops exactly as the random one chooses.
        random = [] if use.random_throughput == use.hopping_throughput else use.random_throughput
        for name, fractions, colour, dashes, width in (
            (ours, use.throughput, BLUE if use.network_count == 1 else INK, "-", 1.6),
            ("hopping", use.hopping_throughput, GREY, ":", 1.1),
            ("oracle", use.oracle_throughput, GREEN, "--", 1.1),
            ("random", random, GREY, "-.", 1.1),
            ("collisions", use.collisions, RED, "-", 1.1),
        ):
            if fractions:
                mean = np.average(fractions, weights=np.diff(self.edges) * (use.running or 1))
                label = f"{name}: {mean:.1%}" if mean >= 0.001 else f"{name}: {100 * mean:.1g}%"
                look: Options = {"color": colour, "ls": dashes, "lw": width}
                ax.stairs(steps.means(fractions), steps.edges, baseline=None, label=label, **look)
        ax.set(ylabel="Throughput", ylim=(-0.04, 1.04))
        drawing.percent_ticks(ax.yaxis)

    def _band(self, ax: Axes, top: Floats, thickness: Floats, colour: str, tag: str) -> Floats:
        """Return its lower edge."""
        if thickness.any():
            sides = np.repeat([top, top + thickness], 2, axis=1)  # `stairs` is ten times slower
            times = np.repeat(self.steps.edges, 2)[1:-1]
            ax.fill_between(times, *sides, color=colour, lw=0, gid=tag)
        return top + thickness
