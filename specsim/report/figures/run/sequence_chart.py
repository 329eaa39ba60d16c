"""The message sequence chart of one round."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import floor, log10
from re import sub

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.core.units import format_seconds
from specsim.network.names import role_of
from specsim.report.colours import GRID, INK, MUTED, RED, message_colours, role_styles
from specsim.report.figures import drawing
from specsim.report.figures.run.stored import of_one_run, run_title
from specsim.report.figures.run.time_series import outage_bars
from specsim.report.style import literal
from specsim.simulation.tracing.trace import (
    UNDELIVERED,
    OutageInterval,
    PacketRecord,
    RoundTrace,
    Trace,
    evenly,
)

_LANES_PER_ROLE = 12
_MAX_NAMED_GAPS = 5
_LOST_ARROW_LENGTH = 0.7


@of_one_run
def sequence_chart(trace: Trace, ax: Axes | None) -> Figure:
    """The messages of the first round, or of the round in which the run failed."""
    round_ = trace.round
    if round_ is None or not (round_.arrows or round_.outages):
        raise InputError(f"'{trace.protocol}' sent no message in that round")
    ends = {name for arrow in round_.arrows for name in (arrow.source, arrow.target)}
    outages = [*round_.outages, *_later_outages(round_, trace)]
    lanes, named = _lanes(ends, {outage.subject for outage in outages}, trace)
    title = run_title(trace, f"round {round_.index + 1}")
    if round_.omitted:
        title += f", without its last {round_.omitted:,} transmissions"
    depth = max(lanes.values())
    figure, (ax,) = drawing.panels(ax, 1, 1, max(2.6, 1.3 + 0.19 * depth), title)
    ax.tick_params(axis="y", length=0)
    ax.set_yticks([lanes[name] for name in named], [literal(name, 26) for name in named])
    ax.grid(False, axis="x")
    ax.spines["left"].set_visible(False)
    _arrows(ax, round_.arrows, lanes)
    if outages:
        bars = outage_bars(outages, lanes, half=0.3)
        bars.set(alpha=0.25, linewidth=0, zorder=1)
        ax.add_collection(bars)
        drawing.swatch(ax, "down", RED, alpha=0.25)
    _time_axis(ax, round_)
    ax.set(ylim=(depth + 0.6, -0.6), xlabel="Simulated time (s)")
    drawing.legend_beside(ax)
    return figure


def _later_outages(round_: RoundTrace, trace: Trace) -> Iterator[OutageInterval]:
    """A round's retries can outlast it, so the chart needs the outages up to the last of them."""
    last = max((arrow.ended_s for arrow in round_.arrows), default=round_.end_s)
    for subject, since, until, down in trace.outages:
        start, end = max(since, round_.end_s), min(until, last)
        if start < end:
            yield OutageInterval(subject, start, end, down * (end - start) / (until - since))


def _lanes(ends: set[str], down: set[str], trace: Trace) -> tuple[dict[str, float], list[str]]:
    """The depth of each name's lane, and the names that there is room to write."""
    roles = role_styles(map(role_of, {*ends, *(trace.layout.place if trace.layout else ())}))
    by_role: dict[str, list[str]] = {role: [] for role in roles}
    links_and_sites: list[str] = []
    for name in sorted(ends | down, key=drawing.natural_key):
        by_role.get(role_of(name), links_and_sites).append(name)
    lanes: dict[str, float] = {}
    named, top = [], 0.0
    for members in filter(None, [*by_role.values(), links_and_sites]):
        room = min(len(members), _LANES_PER_ROLE)
        lanes.update(zip(members, np.linspace(top, top + room - 1, len(members)), strict=True))
        named += [members[at] for at in evenly(len(members), room if room == len(members) else 6)]
        top += room + 0.7
    return lanes, named


def _segment(arrow: PacketRecord, lanes: dict[str, float]) -> list[tuple[float, float]]:
    way = _LOST_ARROW_LENGTH if arrow.fate in ("lost", "in flight") else 1
    start, end = lanes[arrow.source], lanes[arrow.target]
    return [(arrow.sent_s, start), (max(arrow.sent_s, arrow.ended_s), start + way * (end - start))]


def in_words(kind: str) -> str:
    """A kind is the name of a class in lower case, which runs its words together."""
    return sub(r"(?<=\w{4})(?=(order|shares|verdict)$)", " ", kind)


def _arrows(ax: Axes, arrows: Sequence[PacketRecord], lanes: dict[str, float]) -> None:
    counts = Counter(arrow.kind for arrow in arrows)
    colours = message_colours(counts)
    for kind in sorted(counts, key=lambda kind: kind == "ack"):
        own, colour = [arrow for arrow in arrows if arrow.kind == kind], colours[kind]
        width = float(np.clip(7 / len(own) ** 0.5, 0.25, 1.2)) * (0.6 if kind == "ack" else 1)
        dashes = ["--" if arrow.attempt and kind != "ack" else "-" for arrow in own]
        segments = [_segment(arrow, lanes) for arrow in own]
        lines = LineCollection(segments, colors=colour, lw=width, linestyles=dashes, gid=kind)
        lines.set_zorder(1.5 if kind == "ack" else 2)
        ax.add_collection(lines)
        if kind != "ack":
            arrived = [s[1] for s, a in zip(segments, own, strict=True) if a.fate == "delivered"]
            drawing.marks(ax, arrived, "o", colour, ms=1 + 2 * width, mew=0)
        drawing.key(ax, f"{literal(in_words(kind), 20)}: {len(own):,}", colour)
    if retries := sum(arrow.attempt > 0 and arrow.kind != "ack" for arrow in arrows):
        drawing.key(ax, f"retries: {retries:,}", lw=1, ls="--")
    if lost := [_segment(arrow, lanes)[1] for arrow in arrows if arrow.fate in UNDELIVERED]:
        size, label = 5 if len(lost) < 100 else 3, f"lost: {len(lost):,}"
        drawing.marks(ax, lost, "x", INK, ms=size, label=label, gid="lost")


def _busy_stretches(round_: RoundTrace) -> list[list[float]]:
    """When something is in flight, or soon will be."""
    in_flight = [(arrow.sent_s, max(arrow.sent_s, arrow.ended_s)) for arrow in round_.arrows]
    pause = max((end - start for start, end in in_flight), default=0)
    stretches = [[round_.start_s, round_.start_s]]
    for start, end in sorted([*in_flight, (round_.end_s, round_.end_s)]):
        if start - stretches[-1][1] > pause:
            stretches.append([start, end])
        stretches[-1][1] = max(stretches[-1][1], end)
    return stretches


def _time_axis(ax: Axes, round_: RoundTrace) -> None:
    """Sensing and waiting can take a thousand times as long as messages, so they are shortened."""
    stretches = _busy_stretches(round_)
    busy = sum(end - start for start, end in stretches)
    first, last = stretches[0][0], stretches[-1][1]
    if len(stretches) == 1 or busy == 0 or busy > 0.6 * (last - first):
        margin = 0.02 * (last - first) or 1e-3
        ax.set_xlim(first - margin, last + margin)
        return
    gaps = [(end, start - end) for (_, end), (start, _) in pairwise(stretches)]
    times = np.array([first - busy, *np.ravel(stretches), last + busy])
    places = np.concatenate([[0], np.cumsum(_widths(times, round_.arrows))])
    there_and_back = (lambda t: np.interp(t, times, places), lambda x: np.interp(x, places, times))
    ax.set_xscale("function", functions=there_and_back)
    margin = 0.02 * (places[-2] - places[1])
    ax.set_xlim(first - margin, last + margin)
    ax.broken_barh(gaps, (0, 1), transform=ax.get_xaxis_transform(), color=GRID, lw=0, zorder=0)
    for start, length in gaps if len(gaps) <= _MAX_NAMED_GAPS else ():
        text, middle, above = format_seconds(length), start + length / 2, ("data", "axes fraction")
        drawing.note(ax, text, (middle, 1), 7, (0, 3), xycoords=above, ha="center", color=MUTED)
    drawing.swatch(ax, "nothing in flight\n(time shortened)", GRID)
    # Ticks are spaced for the eye. One that falls into a gap moves to the gap's end.
    ticks = np.interp(np.linspace(places[1], places[-2], 6), places, times)
    for start, length in gaps:
        ticks[(start < ticks) & (ticks < start + length)] = start + length
    decimals = max(0, -floor(log10(np.diff(ticks).min() / 5)))
    ax.set_xticks(ticks, [f"{tick:.{decimals}f}" for tick in ticks])


def _widths(times: Floats, arrows: Sequence[PacketRecord]) -> Floats:
    """`times` bound a margin, then busy stretches and gaps in turn, then a margin."""
    widths = np.diff(times)
    busy, gaps = widths[1:-1:2], widths[2:-1:2]
    # A stalled round is mostly the same retries again, which must not crowd out the rest.
    firsts = [arrow.sent_s for arrow in arrows if not arrow.attempt]
    again = np.ones(len(busy), bool)
    again[np.searchsorted(times[1:-1:2], firsts, side="right") - 1] = False
    if 0 < busy[~again].sum() < 2 * busy[again].sum():
        busy[again] *= busy[~again].sum() / (2 * busy[again].sum())
    gaps[:] = np.minimum(gaps, busy.sum() * min(0.1, 0.5 / len(gaps)))
    return widths
