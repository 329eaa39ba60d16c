"""Which figures a report has, and what their captions say."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from specsim.report.figures.lookup import recorded_points
from specsim.report.figures.paper import error_bound, running_time, table_of_costs
from specsim.report.figures.run.channel_use import draw_channel_use
from specsim.report.figures.run.sequence_chart import draw_sequence_chart
from specsim.report.figures.run.space_map import draw_space_map
from specsim.report.figures.run.time_series import draw_time_series
from specsim.report.figures.run.topology_map import draw_topology_map
from specsim.report.figures.summary.audit import audit_heat_map, collusion
from specsim.report.figures.summary.comparison import comparison
from specsim.report.figures.summary.location import location_map
from specsim.report.figures.summary.measures import main_measures
from specsim.report.figures.summary.regret import final_regret, regret
from specsim.report.figures.summary.roles import cost_by_role
from specsim.report.figures.summary.sweeps import heat_map, sweep_axes, sweep_curves
from specsim.report.figures.summary.trade_offs import availability, trade_off
from specsim.report.figures.waterfall import draw_waterfall
from specsim.simulation.tracing.trace import Trace, evenly
from specsim.study.analysis.display import as_settings, channel_name
from specsim.study.results import PlottedRun, Results
from specsim.study.storage.manifest import StoredPoint

MAX_TYPICAL = 8
MAX_FAILED = 3
MAX_MEASURES = 4
MAX_POINTS = 3

_CAPTIONS: dict[Callable[..., Figure], str] = {
    comparison: "The lines are 95% intervals. A failed run counts as not correct, and has no time.",
    cost_by_role: "Each bar is the mean over a role's nodes and over all runs. Brackets give the "
    "number of nodes.",
    regret: "Mean regret, with a band of one standard deviation over runs. A per-step guarantee "
    "covers the choice of one slot, and does not hold against someone who watches many.",
    final_regret: "Regret at the horizon with 95% intervals, and each policy's guarantee. "
    "Where slots may be dependent, policies are ranked by their throughput.",
    availability: "The marks show the fraction of runs that finished, with 95% intervals. A line "
    "is the chance that enough aggregators are up at one moment, which is exact if each is up or "
    "down for a whole run.",
    trade_off: "Error against epsilon, with 95% intervals. Protocols without noise are flat "
    "lines. The time and the bytes are those of the first sweep point.",
    running_time: "Running time against the number of channels.",
    table_of_costs: "The measured costs of each protocol.",
    error_bound: "Error against budget, with the published bound.",
}
_BY_NAME = {draw.__name__.replace("_", "-"): draw for draw in _CAPTIONS}
_SPACE = (
    "The primary users' transmitters and the users in one run. A line leads from a user to the "
    "nearest transmitter of each channel that it senses. Its detection there includes shadowing."
)
_LOCATIONS = (
    "Each panel shows the audited coalition that locates the users best, or the largest if none "
    "can. With no sums, the best guess is the middle. The errors are medians over all runs."
)
_BASE_UNITS = "Bands and bars are 95% intervals. A numeric axis is in base units, such as seconds."


class FigureSpec(NamedTuple):
    section: str
    name: str
    """Its file is named after this."""
    caption: str
    draw: Callable[[], Figure]

    def of_point(self, results: Results, point: int) -> "FigureSpec":
        """The same, with a name and a caption that say which sweep point it shows."""
        name = f"{self.name}-point-{point}" if point else self.name
        return self._replace(name=name, caption=self.caption + _point_sentence(results, point))


def figure_specs(results: Results) -> Iterator[FigureSpec]:
    if not results.summary().empty:
        for name in results.figures:
            draw = _BY_NAME[name]
            yield FigureSpec("results", name, _CAPTIONS[draw], partial(draw, results))
        yield from _sweeps(results)
        yield from _points(results)
        yield from _runs(results)
    yield from _recordings(results)
    if results.audit is not None:
        yield from _audits(results)


def _audits(results: Results) -> Iterator[FigureSpec]:
    """Yield the figures of every sweep point, since any one of them may be the one that leaks."""
    for name, draw, caption in (
        ("audit", audit_heat_map, "What each party, or coalition, can work out."),
        ("collusion", collusion, "What aggregators learn as more of them pool their shares."),
        ("location-map", location_map, _LOCATIONS),
    ):
        for point, stored in enumerate(results.points):
            if draw is not location_map or stored.scenario.space:
                spec = FigureSpec("audit", name, caption, partial(draw, results, point=point))
                yield spec.of_point(results, point)


def _point_sentence(results: Results, point: int) -> str:
    text = as_settings(results.points[point].written)
    return f" Sweep point {point}: {text}." if text else ""


def _recordings(results: Results) -> Iterator[FigureSpec]:
    caption = "The recording: each channel over time, and how often it was idle."
    for index in recorded_points(results):
        point = results.points[index]
        if point.waterfall and point.evidence:
            idle, best = np.array(point.evidence.idle), [point.names[at] for at in point.best]
            draw = partial(
                draw_waterfall, point.waterfall, point.names, idle, best, "The recording"
            )
            yield FigureSpec("channels", "waterfall", caption, draw).of_point(results, index)


def _choice_sentence(results: Results, stored: PlottedRun) -> str:
    """One run need not choose what most runs chose, which is what the verdict names."""
    point, chosen = results.points[stored.point], stored.trace.chosen
    rows = [row for cell, row in results.summaries.items() if cell.point == stored.point]
    usual = max(rows, key=lambda row: row["chosen_runs"], default={"chosen": chosen})["chosen"]
    if chosen is None:
        return ""
    sentence = f" It chose {channel_name(point, chosen)}"
    if usual in (chosen, None):
        return f"{sentence}."
    noisy = bool(point.scenario.protocol(stored.protocol).noise)
    why = _why(point, chosen, usual, noisy)
    return f"{sentence}, and not {usual}, which was chosen most often: {why}."


def _why(point: StoredPoint, chosen: str, usual: str, noisy: bool) -> str:
    one, other = (point.means[point.names.index(name)] for name in (chosen, usual))
    if point.drifts:
        return "the channels change with time"
    if one == other:
        return "the two tie, so chance decides between them"
    noise = ", with noise added" if noisy else ""
    places = ", and may have other places or shadowing" if point.scenario.space else ""
    return f"each run has only a sample of readings to go by{noise}{places}"


def _points(results: Results) -> Iterator[FigureSpec]:
    """Yield the figures of the first, the middle and the last sweep point."""
    if results.has_policies:
        names = ["regret", "final-regret"]
    else:
        names = ["comparison"] if len(results.labels) > 1 or not sweep_axes(results) else []
        if results.summary()["messages"].any():
            names.append("cost-by-role")
    section = "points" if sweep_axes(results) else "results"
    for name in names:
        for point in evenly(len(results.points), MAX_POINTS):
            draw = partial(_BY_NAME[name], results, point=point)
            caption = _CAPTIONS[_BY_NAME[name]]
            if name == "comparison":
                caption += _ratios_sentence(results, point)
            yield FigureSpec(section, name, caption, draw).of_point(results, point)


def _ratios_sentence(results: Results, point: int) -> str:
    if results.points[point].has_faults:
        return " The effect of the faults is from some runs that were also made without them."
    if any(cell.baseline for cell in results.cells if cell.point == point):
        return " Brackets give the mean cost as a multiple of plain's, in runs that both finished."
    return ""


def _sweeps(results: Results) -> Iterator[FigureSpec]:
    swept = len(sweep_axes(results))
    if swept == 1:
        yield FigureSpec("sweep", "sweep", _BASE_UNITS, partial(sweep_curves, results))
    for measure in main_measures(results.summary())[:MAX_MEASURES] if swept > 1 else ():
        if swept == 2:
            draw = partial(heat_map, results, measure=measure.column)
            caption = f"{measure.title}, over both sweep axes."
            yield FigureSpec("sweep", f"heat-map-{measure.column}", caption, draw)
        draw = partial(sweep_curves, results, measure=measure.column)
        yield FigureSpec(
            "sweep", f"sweep-{measure.column}", f"{measure.title}. {_BASE_UNITS}", draw
        )


def _runs(results: Results) -> Iterator[FigureSpec]:
    for kind, most in (("typical", MAX_TYPICAL), ("failed", MAX_FAILED)):
        of_kind = [each for each in results.traces if each.kind == kind]
        if kind == "typical":
            of_kind = [each for each in of_kind if each.trace.status != "failed"]
        of_kind.sort(key=lambda each: not each.trace.outages)  # runs with outages come first
        earliest = {each.protocol: each for each in reversed(of_kind)}
        chosen = [earliest[label] for label in results.labels if label in earliest][:most]
        for stored in chosen:
            trace, suffix = stored.trace, _suffix(stored.trace, kind)
            which = f"A {kind} run of {stored.protocol}"
            which += f" ({trace.reason})." if trace.reason else "."
            which += _choice_sentence(results, stored) + _point_sentence(results, stored.point)
            yield FigureSpec(kind, f"time-series-{suffix}", which, partial(draw_time_series, trace))
            if trace.use and kind == "typical":
                yield FigureSpec(kind, f"use-{suffix}", which, partial(draw_channel_use, trace))
        if kind == "typical" and chosen and chosen[0].trace.space:
            caption = _SPACE + _point_sentence(results, chosen[0].point)
            yield FigureSpec(kind, "space", caption, partial(draw_space_map, chosen[0].trace))
        if any(map(_packet_count, chosen)):
            stored = max(chosen, key=_packet_count)
            yield from _network(stored.trace, kind, _point_sentence(results, stored.point))


def _suffix(trace: Trace, kind: str) -> str:
    return f"{trace.protocol}-failed" if kind == "failed" else trace.protocol


def _packet_count(stored: PlottedRun) -> int:
    return len(stored.trace.round.arrows) if stored.trace.round else 0


def _network(trace: Trace, kind: str, where: str) -> Iterator[FigureSpec]:
    suffix = _suffix(trace, kind)
    which = "the round that failed" if trace.status == "failed" else "the first round"
    caption = f"The messages of {trace.protocol} in {which}. A dot is an arrival.{where}"
    if trace.round and any(arrow.ended_s > arrow.sent_s for arrow in trace.round.arrows):
        yield FigureSpec(kind, f"sequence-{suffix}", caption, partial(draw_sequence_chart, trace))
    if kind == "typical" and trace.layout and trace.layout.links is not None:
        caption = f"Where the nodes of {trace.protocol} are placed in that run.{where}"
        yield FigureSpec(kind, "topology", caption, partial(draw_topology_map, trace))
