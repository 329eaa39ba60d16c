"""Which figures a report has, and what their captions say."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from inspect import signature
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from specsim import report
from specsim.report.figures.lookup import recorded_points, summary_rows
from specsim.report.figures.summary.measures import main_measures, operation_columns
from specsim.report.figures.summary.sweeps import SweepAxis, sweep_axes
from specsim.report.figures.waterfall import draw_waterfall
from specsim.simulation.tracing.trace import PacketRecord, evenly
from specsim.study.analysis.display import as_settings, channel_name, joined
from specsim.study.analysis.grid import Rows
from specsim.study.results import PlottedRun, Results
from specsim.study.storage.manifest import StoredPoint

MAX_TYPICAL = 8
MAX_FAILED = 3
MAX_MEASURES = 4
MAX_POINTS = 3

# A caption is also the text for those who cannot see the figure, so it first says what is shown.
_CAPTIONS = {
    "comparison": "How often each protocol finished and was correct, with its time and traffic. "
    "The lines are 95% intervals. A failed run counts as not correct, and has no time.",
    "cost-by-role": "What one node of each role sends and computes in a run, under each protocol. "
    "Each bar is a mean over the role's nodes, whose number is in brackets, and over all runs.",
    "regret": "Each policy's mean regret over time, with a band of one standard deviation over "
    "runs. A per-step guarantee covers the choice of one slot, and does not hold against someone "
    "who watches many.",
    "final-regret": "Each policy's regret at the horizon, with 95% intervals and its guarantee. "
    "Where slots may be dependent, policies are ranked by their throughput.",
    "availability": "The runs that finished against the availability of each aggregator, with 95% "
    "intervals, which are set slightly apart. A line is the chance that enough aggregators are up "
    "at one moment, which is exact if each is up or down for a whole run.",
    "trade-off": "The runs with a wrong choice against epsilon, with 95% intervals. Protocols "
    "without noise are flat lines. The time and the bytes are those of the first sweep point.",
    "running-time": "The running time of one selection under each protocol, by the number of "
    "channels or the data set. The protocol's computation is above, and the simulator's is below.",
    "table-of-costs": "How each protocol's messages, bytes and computation grow with the number "
    "of channels, and which outages it survives.",
    "error-bound": "The runs that miss the best channel against the budget, for each algorithm, "
    "with 95% intervals and the published bound.",
    "audit": "What each party, or coalition, can work out under each protocol. A blank cell was "
    "not audited, and a hatched one was not measured.",
    "collusion": "What aggregators learn as more of them pool their shares.",
    "location-error": "The median error in the users' positions, as a coalition pools more and "
    "more selections. A coalition is left out if it does just as a guess or a smaller one does.",
    "location-map": "True and estimated positions of the users in one run, for the audited "
    "coalition that locates them best, or the largest if none can. A coalition places a user by "
    "its sums or by what it knows of the ranking and the choice, and in the middle if it knows "
    "nothing. The errors are medians over all runs.",
}
_OPERATION = (
    "The throughput of each protocol over the whole time of use, beside that of the hopping "
    "client, with its collisions and the costs of all its selections. The lines are 95% intervals."
)
_TIME_SERIES = "The estimates, the true channel states and any traffic over time"
_USE = (
    "The primary users and the transmissions on each channel over time, with the selections, the "
    "handoffs and the throughput below. A band is thinner where it fills less of the time."
)
_SPACE = (
    "The primary users' transmitters and the users at the start of one run. A line leads from a "
    "user to the nearest transmitter of each channel that it senses. Its detection there includes "
    "shadowing."
)
_INTERVALS = "Bands and bars are 95% intervals. Where curves coincide, their colours take turns."
DESIGN_CAPTION = (
    "The success of the contenders against their cost, with 95% intervals, the target and the "
    "answer. Protocols are set slightly apart. Below are the costs of all that were tried."
)


class FigureSpec(NamedTuple):
    section: str
    name: str
    """Its file is named after this."""
    caption: str
    draw: "partial[Figure]"
    """It takes `style` and `labels`."""

    def takes(self, option: str) -> bool:
        return option in self.draw.keywords or option in signature(self.draw).parameters

    def of_point(self, results: Results, point: int) -> "FigureSpec":
        """The same, with a name and a caption that say which sweep point it shows."""
        name = f"{self.name}-point-{point}" if point else self.name
        return self._replace(name=name, caption=self.caption + _point_sentence(results, point))


def _named(section: str, name: str, results: Results, **options: int) -> FigureSpec:
    """A figure's function is named after it."""
    draw = getattr(report, "audit_heat_map" if name == "audit" else name.replace("-", "_"))
    return FigureSpec(section, name, _CAPTIONS[name], partial(draw, results, **options))


def figure_specs(results: Results) -> Iterator[FigureSpec]:
    if results.summaries:
        rows, swept = summary_rows(results), sweep_axes(results)
        yield from (_named("results", name, results) for name in results.figures)
        yield from _sweeps(results, rows, swept) if swept else ()
        yield from _points(results, rows, bool(swept))
        yield from _runs(results, "typical", MAX_TYPICAL)
        yield from _runs(results, "failed", MAX_FAILED)
    yield from _recordings(results)
    if results.audit_rows:
        yield from _audits(results)


def _audits(results: Results) -> Iterator[FigureSpec]:
    """Yield the figures of every sweep point, since any one of them may be the one that leaks."""
    for name in ("audit", "collusion", "location-map", "location-error"):
        for point, stored in enumerate(results.points):
            space, use = stored.scenario.space, stored.scenario.use
            if {"location-map": space, "location-error": space and use}.get(name, True):
                yield _named("audit", name, results, point=point).of_point(results, point)


def _point_sentence(results: Results, point: int) -> str:
    text = as_settings(results.points[point].written)
    return f" Sweep point {point}: {text}." if text else ""


def _recordings(results: Results) -> Iterator[FigureSpec]:
    title = "The recording"
    caption = f"{title}: each channel over time, and how often it was idle."
    for index in recorded_points(results):
        point = results.points[index]
        if point.waterfall and point.evidence:
            idle, best = np.array(point.evidence.idle), [point.names[at] for at in point.best]
            draw = partial(draw_waterfall, point.waterfall, point.names, idle, best, title)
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


def _points(results: Results, rows: Rows, swept: bool) -> Iterator[FigureSpec]:
    """Yield the figures of the first, the middle and the last sweep point."""
    if results.has_policies:
        names = ["regret", "final-regret"]
    else:
        names = ["comparison"] if len(results.labels) > 1 or not swept else []
        if any(row["messages"] for row in rows):
            names.append("cost-by-role")
    for name, point in product(names, evenly(len(results.points), MAX_POINTS)):
        spec = _named("points" if swept else "results", name, results, point=point)
        if name == "comparison":
            usual = spec.caption + _ratios_sentence(results, point)
            spec = spec._replace(caption=_OPERATION if operation_columns(rows) else usual)
        yield spec.of_point(results, point)


def _ratios_sentence(results: Results, point: int) -> str:
    baseline, sentence = results.baselines.get(point), ""
    if results.points[point].has_faults:
        sentence = " The effect of the faults is from some runs that were also made without them."
    elif baseline:
        sentence = " Brackets divide the mean cost by the baseline's, in runs that both finished."
    return f"{sentence} The baseline is {baseline.label}." if baseline else sentence


def _sweeps(results: Results, rows: Rows, swept: Sequence[SweepAxis]) -> Iterator[FigureSpec]:
    across, *others = (next(iter(axis.keys.values())) for axis in swept)
    measures, method = main_measures(rows), results.method_column
    against = f"against {across}, for each {joined([method, *others])}. {_INTERVALS}"
    if not others:
        shown = joined(each.title[0].lower() + each.title[1:] for each in measures)
        caption = f"{shown[0].upper()}{shown[1:]} {against}"
        yield FigureSpec("sweep", "sweep", caption, partial(report.sweep_curves, results))
    for measure in measures[:MAX_MEASURES] if others else ():
        if len(others) == 1:
            draw = partial(report.heat_map, results, measure=measure.column)
            caption = f"{measure.title} by {across} and {others[0]}, for each {method}."
            yield FigureSpec("sweep", f"heat-map-{measure.column}", caption, draw)
        draw = partial(report.sweep_curves, results, measure=measure.column)
        yield FigureSpec("sweep", f"sweep-{measure.column}", f"{measure.title} {against}", draw)


def _runs(results: Results, kind: str, most: int) -> Iterator[FigureSpec]:
    """Yield the figures of a `typical` or a `failed` run of each protocol."""
    runs = [it for it in results.traces if it.kind == kind]
    runs = [it for it in runs if kind == "failed" or it.trace.status != "failed"]
    runs.sort(key=lambda each: not each.trace.outages)  # runs with outages come first
    earliest = {each.protocol: each for each in reversed(runs)}
    chosen = [earliest[label] for label in results.labels if label in earliest][:most]

    def figure(name: str, draw: Callable[..., Figure], run: PlottedRun, caption: str) -> FigureSpec:
        name = name.format(run.protocol + "-failed" * (kind == "failed"))
        caption += _point_sentence(results, run.point)
        return FigureSpec(kind, name, caption, partial(draw, run.trace))

    for run in chosen:
        which = f"a {kind} run of {run.protocol}"
        if run.trace.use:
            yield figure("use-{}", report.channel_use, run, f"{_USE} This is {which}.")
            which = f"the first selection of {which}"
        which += f" ({run.trace.reason})." if run.trace.reason else "."
        caption = f"{_TIME_SERIES}, in {which}{_choice_sentence(results, run)}"
        yield figure("time-series-{}", partial(report.time_series, panels=None), run, caption)
    if kind == "typical" and chosen and chosen[0].trace.space:
        yield figure("space", report.space_map, chosen[0], _SPACE)
    if not any(map(_arrows, chosen)):
        return
    run = max(chosen, key=lambda each: len(_arrows(each)))
    if any(arrow.ended_s > arrow.sent_s for arrow in _arrows(run)):
        which = "the round that failed" if run.trace.status == "failed" else "the first round"
        which += " of the first selection" * bool(run.trace.use)
        caption = f"The messages of {run.protocol} in {which}. A dot is an arrival."
        yield figure("sequence-{}", report.sequence_chart, run, caption)
    if kind == "typical" and run.trace.layout and run.trace.layout.links is not None:
        caption = f"Where the nodes of {run.protocol} are placed in a typical run."
        yield figure("topology", report.topology_map, run, caption)


def _arrows(run: PlottedRun) -> Sequence[PacketRecord]:
    return run.trace.round.arrows if run.trace.round else ()
