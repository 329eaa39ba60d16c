"""Which figures a report has, and what their captions say."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from specsim import report
from specsim.report.figures.lookup import recorded_points
from specsim.report.figures.summary.measures import main_measures
from specsim.report.figures.summary.sweeps import sweep_axes
from specsim.report.figures.waterfall import draw_waterfall
from specsim.simulation.tracing.trace import Trace, evenly
from specsim.study.analysis.display import as_settings, channel_name
from specsim.study.results import PlottedRun, Results
from specsim.study.storage.manifest import StoredPoint

MAX_TYPICAL = 8
MAX_FAILED = 3
MAX_MEASURES = 4
MAX_POINTS = 3

_CAPTIONS = {
    "comparison": "The lines are 95% intervals. A failed run counts as not correct, and has no "
    "time.",
    "cost-by-role": "Each bar is the mean over a role's nodes and over all runs. Brackets give the "
    "number of nodes.",
    "regret": "Mean regret, with a band of one standard deviation over runs. A per-step guarantee "
    "covers the choice of one slot, and does not hold against someone who watches many.",
    "final-regret": "Regret at the horizon with 95% intervals, and each policy's guarantee. "
    "Where slots may be dependent, policies are ranked by their throughput.",
    "availability": "The marks show the fraction of runs that finished, with 95% intervals. A line "
    "is the chance that enough aggregators are up at one moment, which is exact if each is up or "
    "down for a whole run.",
    "trade-off": "Error against epsilon, with 95% intervals. Protocols without noise are flat "
    "lines. The time and the bytes are those of the first sweep point.",
    "running-time": "Running time against the number of channels.",
    "table-of-costs": "The measured costs of each protocol.",
    "error-bound": "Error against budget, with the published bound.",
    "audit": "What each party, or coalition, can work out.",
    "collusion": "What aggregators learn as more of them pool their shares.",
    "location-map": "Each panel shows the audited coalition that locates the users best, or the "
    "largest if none can. With no sums, the best guess is the middle. The errors are medians over "
    "all runs.",
}
_SPACE = (
    "The primary users' transmitters and the users in one run. A line leads from a user to the "
    "nearest transmitter of each channel that it senses. Its detection there includes shadowing."
)
_BASE_UNITS = "Bands and bars are 95% intervals. A numeric axis is in base units, such as seconds."


class FigureSpec(NamedTuple):
    section: str
    name: str
    """Its file is named after this."""
    caption: str
    draw: Callable[..., Figure]
    """It takes `style` and `labels`."""

    def of_point(self, results: Results, point: int, remark: str = "") -> "FigureSpec":
        """The same, with a name and a caption that say which sweep point it shows."""
        name = f"{self.name}-point-{point}" if point else self.name
        caption = self.caption + remark + _point_sentence(results, point)
        return self._replace(name=name, caption=caption)


def _named(section: str, name: str, results: Results, **options: int) -> FigureSpec:
    """A figure's function is named after it."""
    draw = getattr(report, "audit_heat_map" if name == "audit" else name.replace("-", "_"))
    return FigureSpec(section, name, _CAPTIONS[name], partial(draw, results, **options))


def figure_specs(results: Results) -> Iterator[FigureSpec]:
    if not results.summary().empty:
        yield from (_named("results", name, results) for name in results.figures)
        yield from _sweeps(results)
        yield from _points(results)
        yield from _runs(results)
    yield from _recordings(results)
    if results.audit is not None:
        yield from _audits(results)


def _audits(results: Results) -> Iterator[FigureSpec]:
    """Yield the figures of every sweep point, since any one of them may be the one that leaks."""
    for name in ("audit", "collusion", "location-map"):
        for point, stored in enumerate(results.points):
            if name != "location-map" or stored.scenario.space:
                yield _named("audit", name, results, point=point).of_point(results, point)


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
            remark = _ratios_sentence(results, point) if name == "comparison" else ""
            yield _named(section, name, results, point=point).of_point(results, point, remark)


def _ratios_sentence(results: Results, point: int) -> str:
    if results.points[point].has_faults:
        return " The effect of the faults is from some runs that were also made without them."
    if any(cell.baseline for cell in results.cells if cell.point == point):
        return " Brackets give the mean cost as a multiple of plain's, in runs that both finished."
    return ""


def _sweeps(results: Results) -> Iterator[FigureSpec]:
    swept = len(sweep_axes(results))
    if swept == 1:
        yield FigureSpec("sweep", "sweep", _BASE_UNITS, partial(report.sweep_curves, results))
    for measure in main_measures(results.summary())[:MAX_MEASURES] if swept > 1 else ():
        if swept == 2:
            draw = partial(report.heat_map, results, measure=measure.column)
            caption = f"{measure.title}, over both sweep axes."
            yield FigureSpec("sweep", f"heat-map-{measure.column}", caption, draw)
        draw = partial(report.sweep_curves, results, measure=measure.column)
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
            yield FigureSpec(
                kind, f"time-series-{suffix}", which, partial(report.time_series, trace)
            )
            if trace.use and kind == "typical":
                yield FigureSpec(kind, f"use-{suffix}", which, partial(report.channel_use, trace))
        if kind == "typical" and chosen and chosen[0].trace.space:
            caption = _SPACE + _point_sentence(results, chosen[0].point)
            yield FigureSpec(kind, "space", caption, partial(report.space_map, chosen[0].trace))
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
        yield FigureSpec(kind, f"sequence-{suffix}", caption, partial(report.sequence_chart, trace))
    if kind == "typical" and trace.layout and trace.layout.links is not None:
        caption = f"Where the nodes of {trace.protocol} are placed in that run.{where}"
        yield FigureSpec(kind, "topology", caption, partial(report.topology_map, trace))
