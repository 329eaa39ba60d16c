"""Figures of the runs whose traces are stored: a typical one, or a failed one."""

from typing import TypedDict, Unpack

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError, suggest
from specsim.report.figures.drawing import PanelChoice
from specsim.report.figures.run.channel_use import draw_channel_use
from specsim.report.figures.run.sequence_chart import draw_sequence_chart
from specsim.report.figures.run.space_map import draw_space_map
from specsim.report.figures.run.time_series import draw_time_series
from specsim.report.figures.run.topology_map import draw_topology_map
from specsim.report.style import styled
from specsim.simulation.tracing.trace import Trace
from specsim.study.results import Results


class RunChoice(TypedDict, total=False):
    """Picks one of `results.traces`."""

    protocol: str
    failed: bool
    point: int


@styled
def time_series(
    results: Results,
    ax: Axes | None = None,
    *,
    panels: PanelChoice = None,
    **choice: Unpack[RunChoice],
) -> Figure:
    """Estimates, true states, rejections, outages and traffic, on one axis of simulated time."""
    return draw_time_series(_stored(results, **choice), ax, panels)


@styled
def sequence_chart(results: Results, ax: Axes | None = None, **choice: Unpack[RunChoice]) -> Figure:
    """The messages of the first round, or of the round in which the run failed."""
    return draw_sequence_chart(_stored(results, **choice), ax)


@styled
def topology_map(results: Results, ax: Axes | None = None, **choice: Unpack[RunChoice]) -> Figure:
    """The sites and links, with the roles on them."""
    return draw_topology_map(_stored(results, **choice), ax)


@styled
def space_map(results: Results, ax: Axes | None = None, **choice: Unpack[RunChoice]) -> Figure:
    """The primary transmitters with their reach, the users, and who senses what."""
    return draw_space_map(_stored(results, **choice), ax)


@styled
def channel_use(results: Results, ax: Axes | None = None, **choice: Unpack[RunChoice]) -> Figure:
    """Throughput and collisions over time, against an oracle and a random choice."""
    return draw_channel_use(_stored(results, **choice), ax)


def _stored(
    results: Results, protocol: str | None = None, failed: bool = False, point: int | None = None
) -> Trace:
    """By default, of the last protocol that has such a run."""
    if protocol is not None and protocol not in results.labels:
        advice = suggest(protocol, results.labels)
        raise InputError(f"no protocol is labelled '{protocol}'; {advice}")
    kind = "failed" if failed else "typical"
    for label in reversed(results.labels) if protocol is None else [protocol]:
        for stored in results.traces:
            if (stored.protocol, stored.kind) == (label, kind) and point in (None, stored.point):
                return stored.trace
    whose = "" if protocol is None else f" of '{protocol}'"
    whose += "" if point is None else f" at point {point}"
    raise InputError(f"no {kind} run{whose} is stored; `specsim trace` replays any run")
