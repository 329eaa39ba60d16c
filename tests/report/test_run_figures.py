import re
from inspect import getmembers, isclass
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest

from specsim import report
from specsim.protocols import blind, messages, packed, ring
from specsim.protocols.fields import MessageBody
from specsim.report.colours import message_colours
from specsim.report.figures.run.sequence_chart import in_words
from specsim.report.figures.run.time_series import headline
from specsim.simulation import simulate
from specsim.simulation.tracing.recorder import record_trace
from specsim.simulation.tracing.trace import Trace
from tests.report.studies import legend, line, names, panel, results_of, tagged
from tests.scenarios import scenario


def stored(results, protocol, kind):
    """The trace, and the row of its run."""
    each = next(t for t in results.traces if (t.protocol, t.kind) == (protocol, kind))
    return each.trace, results.runs.query("protocol == @protocol and run == @each.run").iloc[0]


def test_a_time_series_marks_the_rejections_and_counts_the_traffic():
    results = results_of("faulty")
    _, row = stored(results, "threshold", "typical")
    figure = report.time_series(results, protocol="threshold")
    estimates, states, *_, traffic = figure.axes
    ends = results.rounds.query("protocol == 'threshold' and run == @row.run")["end_s"]
    marks = sorted(tagged(states, "rejections").get_xydata().tolist())
    assert [time for time, _ in marks] == pytest.approx(list(ends))
    assert "|".join(names(states.yaxis)[int(at)] for _, at in marks) == row.rejected
    assert states.images[0].get_array().ravel().tolist() == [0.8, 0.7, 0.4, 0.2]
    assert line(estimates, f"{row.chosen} (chosen)").get_xdata()[-1] == row.duration_s
    assert f"retries: {row.retransmissions:,}" in legend(traffic)
    assert traffic.get_yscale() == "linear"
    assert len({ax.get_xlim() for ax in figure.axes}) == 1


def test_a_failed_run_shows_the_outage_and_too_few_aggregators():
    results = results_of("faulty")
    _, row = stored(results, "additive", "failed")
    figure = report.time_series(results, failed=True)
    assert "failed after" in figure.get_suptitle()
    (bar,) = tagged(figure.axes[2], "outages").get_paths()
    assert (bar.get_extents().x0, bar.get_extents().x1) == (0.3, row.duration_s)
    aggregators = panel(figure, "Aggregators")
    assert line(aggregators, "in").get_xydata().tolist() == [[0, 2], [0.3, 1], [row.duration_s, 1]]
    assert legend(aggregators) == ["in reach, of 2", "needed: 2", "too few"]


def test_a_time_series_leaves_out_what_did_not_happen():
    trace, _ = stored(results_of("faulty"), "threshold", "typical")
    kept = [each.model_copy(update={"rejected_s": None}) for each in trace.channels]
    calm = trace.model_copy(update={"outages": [], "channels": kept})
    estimates, _, _ = report.time_series(calm).axes
    assert "rejected" not in legend(estimates)
    in_reach, needed = report.time_series(calm, panels="aggregators").axes[0].lines
    assert needed.zorder >= in_reach.zorder  # or just enough aggregators would hide it
    assert line(estimates, f"{trace.chosen} (chosen)").get_marker() == "o"


@pytest.mark.parametrize("draw", [report.time_series, report.sequence_chart])
def test_a_hundred_channels_stay_readable(draw):
    figure = draw(results_of("wide"))
    figure.draw_without_rendering()
    for ax in figure.axes:
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert not any(one.overlaps(other) for one, other in pairwise(boxes))
        assert len(legend(ax)) <= 10
        assert ax.get_legend().get_window_extent().x1 <= figure.bbox.x1


def test_a_sequence_chart_has_each_message_between_its_nodes():
    results = results_of("faulty")
    trace, _ = stored(results, "additive", "failed")
    (ax,) = report.sequence_chart(results, failed=True).axes
    lane = dict(zip(names(ax.yaxis), ax.get_yticks(), strict=True))
    shares = [arrow for arrow in trace.round.arrows if arrow.kind == "share"]
    for arrow, (start, end) in zip(shares, tagged(ax, "share").get_segments(), strict=True):
        assert list(start) == [arrow.sent_s, lane[arrow.source]]
        assert (end[1] == lane[arrow.target]) == (arrow.fate not in ("lost", "in flight"))
    lost = [arrow for arrow in trace.round.arrows if arrow.fate in ("lost", "receiver down")]
    assert len(tagged(ax, "lost").get_xdata()) == len(lost) > 4
    assert tagged(ax, "outages").get_paths()[0].contains_point((1, lane["aggregator-2"]))
    sent = sorted({arrow.sent_s for arrow in shares})
    assert (np.diff(ax.xaxis.get_transform().transform(sent)) >= 0).all()


def test_a_sequence_chart_shows_a_node_down_for_as_long_as_retries_go_to_it():
    results = results_of("faulty")
    trace, _ = stored(results, "additive", "failed")
    last = max(arrow.ended_s for arrow in trace.round.arrows)
    end = (max(0.3, trace.round.start_s) + last) / 2
    outages = [each._replace(end_s=end) for each in trace.round.outages]
    ended = trace.round.model_copy(update={"end_s": end, "outages": outages})
    (ax,) = report.sequence_chart(trace.model_copy(update={"round": ended})).axes
    bars = tagged(ax, "outages").get_paths()
    assert max(bar.vertices[:, 0].max() for bar in bars) == pytest.approx(last)


def test_a_sequence_chart_writes_each_kind_of_message_in_the_words_of_its_class():
    modules = (messages, blind, packed, ring)
    bodies = {it for module in modules for _, it in getmembers(module, isclass)}
    for body in (it for it in bodies - {MessageBody} if issubclass(it, MessageBody)):
        words = " ".join(re.findall("[A-Z][a-z]*", body.__name__)).lower()
        assert in_words(body.__name__.lower()) == words
    assert in_words("recorder") == "recorder"
    (ax,) = report.sequence_chart(results_of("faulty")).axes
    assert "padded verdict: 1" in legend(ax)


def test_a_kind_of_message_keeps_its_colour_whatever_else_is_sent():
    few = message_colours(["order", "share", "verdict"])
    many = message_colours(["batch", "order", "ringorder", "paddedverdict", "present", "share"])
    assert (few["share"], few["verdict"]) == (many["share"], many["paddedverdict"])
    assert len(set(many.values())) == len(many)


def test_a_round_of_endless_retries_fills_its_chart_and_has_ticks_that_differ():
    trace, _ = stored(results_of("faulty"), "additive", "failed")
    times = [0, 0.003, *range(1, 200)]
    arrows = [
        trace.round.arrows[0]._replace(sent_s=time, ended_s=time + 0.002, attempt=int(time))
        for time in times
    ]
    stalled = trace.round.model_copy(update={"arrows": arrows, "start_s": 0, "end_s": 199})
    (ax,) = report.sequence_chart(trace.model_copy(update={"round": stalled})).axes
    assert len(set(names(ax.xaxis))) == len(names(ax.xaxis)) > 3
    left, first, last, right = ax.xaxis.get_transform().transform(sorted([*ax.get_xlim(), 0, 199]))
    assert (last - first) / (right - left) > 0.9


def test_the_map_has_every_node_and_link():
    (ax,) = report.topology_map(results_of("faulty"), protocol="plain").axes
    nodes = ["client", "user-1", "user-2", "user-3", "user-4"]
    links = tagged(ax, "links").get_segments()
    assert len(links) == len(nodes)
    for node in nodes:
        place = tagged(ax, node).get_xydata()[0].tolist()
        assert sum(place in link.tolist() for link in links) == 1


def test_names_on_a_crowded_map_do_not_overlap():
    figure = report.topology_map(results_of("crowded"))
    figure.draw_without_rendering()
    shown = [text for text in figure.axes[0].texts if text.get_visible()]
    boxes = [text.get_window_extent() for text in shown if text.get_text().isalpha()]
    assert len(boxes) > 20
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_title_names_a_better_channel_and_not_an_equal_one():
    tied, _ = stored(results_of("wide"), "plain", "typical")
    assert tied.chosen != tied.best
    assert "best" not in headline(tied)
    clear, _ = stored(results_of("faulty"), "plain", "typical")
    assert headline(clear.model_copy(update={"chosen": "ch3"})).endswith("(best: ch1)")


def filled(ax, gid):
    """The area of the bands with this tag, by the shoelace formula."""
    paths = [each.get_paths()[0] for each in ax.collections if each.get_gid() == gid]
    sides = (path.vertices.T for path in paths)
    return sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in sides)


def test_the_bands_of_an_operation_cover_the_time_in_the_columns_of_the_run():
    results = results_of("use")
    _, row = stored(results, "plain", "typical")
    spectrum, events, below = report.channel_use(results).axes
    whole = 10 * 0.5  # the seconds, and the thickness of a full band
    assert filled(spectrum, "through") == pytest.approx(row.throughput * whole, rel=1e-4)
    assert filled(spectrum, "collided") == pytest.approx(row.collisions * whole, rel=1e-4)
    assert legend(below) == [
        f"client: {row.throughput:.1%}",
        f"hopping: {row.hopping_throughput:.1%}",
        f"oracle: {row.oracle_throughput:.1%}",
        f"collisions: {row.collisions:.1%}",
    ]
    start, place = line(spectrum, "chosen").get_xydata()[0]
    assert (start, names(spectrum.yaxis)[int(place)]) == (row.duration_s, row.chosen)
    assert names(events.yaxis)[0] == "Selections: 5"


def test_a_crowded_operation_keeps_its_totals_and_drops_the_single_marks():
    channels = {"type": "markov", "count": 5, "mean_idle": 4, "mean_busy": 2}
    use = {"for": "20min", "sense_every": 1, "reselect_every": 30, "coexistence": {"networks": 2}}
    built = scenario("local", channels=channels, sensing={"slot": 0.1}, choose=3, use=use)
    usage = simulate(built, built.protocols[0], 0).usage
    spectrum, events, below = report.channel_use(record_trace(built, built.protocols[0], 0)).axes
    minutes = 20 - np.mean([each.start_s for each in usage.log if each.selection == 1]) / 60
    for tag, fraction in [("through", usage.throughput), ("clashed", usage.clashes)]:
        assert filled(spectrum, tag) == pytest.approx(fraction * minutes * 0.72, rel=1e-3)
    assert not spectrum.lines
    assert "handoff" not in legend(spectrum)
    assert names(events.yaxis)[0] == "Selections: 80"
    assert below.get_xlabel() == "Simulated time (min)"


def test_an_operation_of_the_first_release_shows_its_choices():
    stored = Path(__file__).parents[1] / "simulation" / "tracing" / "trace-0.1.json"
    spectrum, _, below = report.channel_use(Trace.model_validate_json(stored.read_text())).axes
    assert names(spectrum.yaxis) == ["ch2"]
    assert line(spectrum, "chosen").get_xdata() == pytest.approx([18])
    assert below.get_xlabel() == "Simulated time (ms)"
    assert legend(below)[0] == "client: 60.0%"
