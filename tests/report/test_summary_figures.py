from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from specsim import InputError, report, run
from specsim.report.colours import BLUE, GREY, INK, ORANGE, level_styles, line_styles
from specsim.report.contents import figure_specs
from specsim.report.figures.lookup import at_point, styles_of
from specsim.report.figures.summary import sweeps
from specsim.report.figures.summary.measures import Measure
from specsim.report.figures.summary.shapes import Series, bars, curves
from tests.report.studies import legend, line, names, panel, results_of, tagged


def widths(ax):
    return [bar.get_width() for bar in ax.patches]


def test_the_comparison_shows_the_runs():
    results = results_of("faulty")
    runs = results.runs.groupby("protocol", sort=False)
    figure = report.comparison(results)
    assert names(figure.axes[0].yaxis) == ["plain", "additive", "threshold"]
    assert widths(panel(figure, "Runs finished")) == [1, 0, 1]
    assert widths(panel(figure, "Runs correct")) == pytest.approx(list(runs["correct"].mean()))
    assert widths(panel(figure, "Bytes in a run"))[2] == pytest.approx(runs["bytes"].mean().iloc[2])
    time = panel(figure, "Median time to decide")
    assert widths(time)[0] == pytest.approx(runs["duration_s"].median()["plain"])
    assert time.texts[1].get_text() == "none finished"
    assert [to_hex(bar.get_facecolor()) for bar in time.patches] == [GREY, ORANGE, BLUE]
    wilson = tagged(panel(figure, "Runs finished"), "intervals").get_segments()[0][:, 0]
    assert wilson == pytest.approx([6 / (6 + 1.96**2), 1], abs=1e-4)


def test_the_comparison_splits_the_time_and_has_the_deadline():
    figure = report.comparison(results_of("two axes"), point=5)
    assert "link delay = 50 ms" in figure.get_suptitle()
    rounds, delay = 3, 0.05
    assert widths(panel(figure, "Mean time waiting")) == pytest.approx([rounds * 2 * delay])
    assert widths(panel(figure, "Mean time sensing")) == pytest.approx([31 * 0.01])
    assert widths(panel(figure, "Decided in time")) == [0]


def test_figures_name_a_swept_file_without_its_folders(tmp_path):
    files = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"]
    for file in files:
        file.write_text(
            "".join(f"2024-01-01, 10:00:0{at}, 1e8, 1.02e8, 1e6, 9, -90, -40\n" for at in range(4))
        )
    channels = {"type": "recording", "width": "1MHz", "threshold": -70}
    settings = {"runs": 1, "budget": 8, "channels": channels, "protocols": ["local"]}
    results = run(settings | {"sweep": {"channels.file": list(map(str, files))}}, jobs=1)
    (ax,) = report.sweep_curves(results, measure="correct").axes
    assert names(ax.xaxis) == ["monday.csv", "tuesday.csv"]
    assert report.comparison(results, panels=0).get_suptitle().endswith("file = monday.csv")


def test_a_report_has_the_first_the_middle_and_the_last_point():
    found = {spec.name: spec for spec in figure_specs(results_of("one axis"))}
    for name, budget in [("", 400), ("-point-1", 20), ("-point-2", 100)]:
        assert f"budget = {budget}." in found[f"cost-by-role{name}"].caption
    assert found["comparison"].caption.count("The baseline is plain.") == 1
    assert found["comparison-point-2"].draw().get_suptitle().endswith("budget = 100")


def test_a_protocol_that_sends_nothing_does_not_flatten_the_scale():
    rows = [{"bytes": value, "regret": value} for value in (0, 1e3, 1e6)]
    assert [Measure.of(name).spread(rows)[1] for name in ("bytes", "regret")] == [True, False]


def test_cost_by_role_adds_up_to_the_messages_of_a_run():
    results = results_of("faulty")
    figure = report.cost_by_role(results)
    roles = ["client", "user (4)", "aggregator (10)", "comparator"]
    assert names(figure.axes[0].yaxis)[-5:] == ["threshold", *roles]
    each = widths(panel(figure, "Messages"))[-4:]
    total = results.runs.query("protocol == 'threshold'")["messages"].mean()
    assert np.dot(each, [1, 4, 10, 1]) == pytest.approx(total)
    assert each[1] == 3 * 10
    assert "3 split" in panel(figure, "Operations").texts[-3].get_text()


def test_a_sweep_curve_runs_in_order_of_its_values():
    results = results_of("one axis")
    figure = report.sweep_curves(results)
    means = results.runs.query("protocol == 'plain'").groupby("budget")["correct"].mean()
    curve = line(panel(figure, "Runs correct"), "plain")
    assert list(curve.get_xdata()) == list(curve.axes.get_xticks()) == [20, 100, 400]
    assert panel(figure, "Mean regret").get_ylim()[0] < 0  # so that a mark at 0 is whole
    assert list(curve.get_ydata()) == pytest.approx(list(means))
    regrets = results.runs.query("protocol == 'plain'").groupby("budget")["regret"].mean()
    assert line(panel(figure, "Mean regret"), "plain").get_ydata() == pytest.approx(list(regrets))
    band = panel(figure, "Runs correct").collections[1].get_paths()[0].vertices[:, 1]
    assert band.min() == results.summary().query("protocol == 'plain'")["correct_low"].min()


def test_axes_in_step_are_one_axis():
    (ax,) = report.sweep_curves(results_of("in step"), measure="duration_s").axes
    assert list(ax.lines[0].get_xdata()) == [20, 100]
    assert ax.get_xlabel() == "budget, in step with patience"


def test_values_that_are_text_get_marks_and_no_line():
    (ax,) = report.sweep_curves(results_of("text"), measure="correct").axes
    assert names(ax.xaxis) == ["uniform", "sequential-halving"]
    assert ax.lines[0].get_linestyle() == "None"
    assert ax.get_xticklabels()[0].get_rotation() == 0


def test_further_axes_become_curves_and_panels():
    results = results_of("three axes")
    figure = report.sweep_curves(results, measure="duration_s")
    assert len(figure.axes) == 2
    curve = line(panel(figure, "seed = 2"), "merge phases = False")
    runs = results.runs.query("seed == 2 and not merge_phases").groupby("budget")
    assert list(curve.get_ydata()) == pytest.approx(list(runs["duration_s"].mean()))


def test_a_heat_map_puts_each_value_in_its_cell():
    results = results_of("two axes")
    ax = report.heat_map(results, measure="duration_s").axes[0]
    cells = results.runs.pivot_table("duration_s", "topology.link.delay", "budget")
    assert np.allclose(ax.images[0].get_array(), cells)
    assert ax.images[0].get_clim() == pytest.approx((0, cells.max(axis=None)))
    assert (names(ax.xaxis), names(ax.yaxis)) == (["20", "50", "100"], ["5 ms", "50 ms"])


def test_availability_has_the_binomial_curves():
    results = results_of("availability")
    (ax,) = report.availability(results).axes
    up, finishing = tagged(ax, "2 of 3").get_data()
    assert finishing == pytest.approx(3 * up**2 - 2 * up**3)
    assert tagged(ax, "2 of 2").get_ydata() == pytest.approx(up**2)
    runs = results.runs.query("protocol == 'additive'")
    finished = (runs["status"] == "ok").groupby(runs["outages.0.availability"]).mean()
    assert line(ax, "additive").get_xydata().tolist() == [list(pair) for pair in finished.items()]
    assert legend(ax)[:2] == ["additive (2-of-2)", "threshold (2-of-3)"]


def test_availability_draws_the_quorum_that_blind_needs():
    experiment = {
        "budget": 8,
        "channels": {"type": "bernoulli", "idle": [1, 0]},
        "protocols": [{"type": "blind", "aggregators": 4, "threshold": 2}],
        "outages": [{"node": "aggregator-*", "availability": 0.7}],
    }
    (ax,) = report.availability(run(experiment, jobs=1)).axes
    assert legend(ax)[0] == "blind (3-of-4)"
    up, finishing = tagged(ax, "3 of 4").get_data()
    assert finishing == pytest.approx(4 * up**3 - 3 * up**4)


def test_the_trade_off_has_error_against_epsilon_and_a_flat_line():
    results = results_of("noise")
    errors = 1 - results.runs.groupby(["protocol", *results.axes])["correct"].mean()
    ax, _, size = report.trade_off(results).axes
    assert list(line(ax, "noisy").get_xdata()) == [0.01, 10]
    assert list(line(ax, "noisy").get_ydata()) == pytest.approx(list(errors["noisy"]))
    assert set(line(ax, "additive").get_ydata()) == set(errors["additive"])
    assert widths(size) == [0, results.runs["bytes"].max()]


def test_the_trade_off_has_a_flat_line_for_each_value_of_another_axis():
    results = results_of("noise and budget")
    errors = 1 - results.runs.query("protocol == 'local'").groupby("budget")["correct"].mean()
    ax = report.trade_off(results).axes[0]
    drawn = [line(ax, f"local\nbudget = {budget}") for budget in (8, 900)]
    assert [each.get_ydata()[0] for each in drawn] == pytest.approx(list(errors))
    assert errors[8] > errors[900]
    assert drawn[0].get_marker() != drawn[1].get_marker()
    noisy = [it for it in ax.lines if "noisy" in it.get_label()]
    assert {it.get_color() for it in noisy} == {styles_of(results)["noisy"].color}
    assert len({it.get_marker() for it in noisy}) == 2


def test_regret_ends_at_the_mean_of_the_runs_beside_its_guarantee():
    results = results_of("policies")
    means = results.runs.groupby("policy", sort=False)["regret"].mean()
    (ax,) = report.regret(results).axes
    ends = np.array([curve.get_xydata()[-1] for curve in ax.get_legend_handles_labels()[0]])
    assert np.allclose(ends, [[3000, mean] for mean in means])
    assert legend(ax)[0].endswith("global (ε 1, δ 0)")
    ax, _ = report.final_regret(results).axes
    assert widths(ax) == pytest.approx(sorted(means))


def test_many_policies_are_split_by_guarantee():
    figure = report.regret(results_of("many policies"))
    assert legend(panel(figure, "global (ε 2, δ 0)")) == ["p1", "p3", "p5", "p7"]


@pytest.mark.parametrize(
    ("figure", "study", "options", "advice"),
    [
        ("regret", "faulty", {}, "by policy"),
        ("comparison", "policies", {}, "by protocol"),
        ("comparison", "faulty", {"point": 1}, "no point 1"),
        ("sweep_curves", "faulty", {}, "add a `sweep`"),
        ("sweep_curves", "text", {"measure": "corect"}, "did you mean 'correct'"),
        ("heat_map", "in step", {}, "two sweep axes"),
        ("availability", "faulty", {}, "`availability` or `mtbf`"),
        ("trade_off", "faulty", {}, "`noise`"),
        ("channel_use", "faulty", {}, "add `use`"),
        ("time_series", "faulty", {"protocol": "plane"}, "did you mean 'plain'"),
        ("time_series", "text", {"failed": True}, "no failed run"),
        ("sequence_chart", "text", {}, "sent no message"),
    ],
)
def test_a_figure_that_does_not_apply_says_why(figure, study, options, advice):
    with pytest.raises(InputError, match=advice):
        getattr(report, figure)(results_of(study), **options)


def test_the_interval_of_a_share_stays_within_what_is_possible():
    rows = [{"throughput": 0.9, "throughput_low": -0.3, "throughput_high": 2.1}]
    assert [end.item() for end in Measure.of("throughput").bounds(rows)] == [0, 1]


def test_a_sweep_of_regret_names_the_scope_of_each_guarantee():
    (shared,) = report.sweep_curves(results_of("swept policy")).legends
    assert [text.get_text() for text in shared.get_texts()] == ["dp-se (privacy: global)"]


def test_a_legend_has_each_protocol_once_even_if_two_are_given_one_name():
    figure = report.sweep_curves(results_of("one axis"), labels={"local": "plain"})
    assert len(figure.axes) > 1
    assert [each.get_color() for each in figure.legends[0].legend_handles] == [INK, GREY]


def test_a_caption_names_noise_as_a_cause_of_another_choice():
    noisy = {"type": "local", "label": "noisy", "noise": {"epsilon": 0.001}}
    channels = {"type": "bernoulli", "idle": [1] + [0] * 19}
    results = run({"runs": 2, "budget": 60, "channels": channels, "protocols": ["local", noisy]}, 1)
    captions = {spec.name: spec.caption for spec in figure_specs(results)}
    assert captions["time-series-noisy"].endswith("with noise added.")


def test_a_renamed_axis_keeps_its_unit_and_reads_as_the_tables_do():
    labels = {"outages.0.availability": "Uptime", "Median time to decide": "Latency"}
    results = results_of("availability")
    (ax,) = report.sweep_curves(results, measure="duration_median_s", labels=labels).axes
    assert (ax.get_xlabel(), ax.get_title("left")) == ("Uptime", "Latency")
    assert (
        ax.xaxis.get_major_formatter()(0.5) == results.points[0].written[results.axes[0]] == "50%"
    )
    assert ax.yaxis.get_major_formatter()(0.02) == "20 ms"


def test_bars_at_one_value_stand_apart_by_more_than_their_width():
    (ax,) = report.availability(results_of("availability")).axes
    ax.figure.draw_without_rendering()
    places = sorted(
        it.get_transform().transform(it.get_segments()[0])[0, 0] for it in ax.collections
    )
    assert len(places) == 2  # plain has no aggregators
    assert all(1 < (b - a) * 72 / ax.figure.dpi < 4 for a, b in pairwise(places))


@pytest.mark.parametrize(("width", "apart"), [(0.001, False), (0.3, True)])
def test_equal_curves_coincide_unless_their_intervals_need_room(width, apart):
    rows = [{"x": x, "regret": x, "regret_low": x - width, "regret_high": x} for x in (1, 2)]
    series = [Series(name, rows, style) for name, style in level_styles("ab").items()]
    curves(ax := Figure().subplots(), Measure.of("regret"), series)
    one, other = (line(ax, name).get_transform().transform((1, 1))[0] for name in "ab")
    assert (one != other) == apart


@pytest.mark.parametrize("count", [2, 7])
def test_each_of_several_equal_curves_shows_its_colour_between_the_marks(count):
    rows, styles = [{"x": x, "regret": 1} for x in (1, 2)], level_styles("abcdefg"[:count])
    canvas = FigureCanvasAgg(Figure((4, 1), dpi=150))
    ax = canvas.figure.add_axes((0, 0, 1, 1), xlim=(1.1, 1.9))
    curves(ax, Measure.of("regret"), [Series(name, rows, it) for name, it in styles.items()])
    canvas.draw()
    seen = Counter(to_hex(pixel / 255) for pixel in np.asarray(canvas.buffer_rgba())[75])
    assert all(seen[style.color] > 0.7 * 600 / count for style in styles.values())


def test_an_interval_goes_below_zero_only_if_a_value_does():
    rows = [{"regret": value, "regret_low": value - 3, "regret_high": 4} for value in (1, -1)]
    assert Measure.of("regret").bounds(rows[:1]).tolist() == [[0], [4]]
    assert Measure.of("regret").bounds(rows).tolist() == [[-2, -4], [4, 4]]


@pytest.mark.parametrize("correct", [0, 0.02])
def test_few_correct_runs_do_not_fill_their_panel(correct):
    rows = [{"label": "a", "correct": correct, "correct_low": 0, "correct_high": 0.04}]
    bars(ax := Figure().subplots(), Measure.of("correct"), rows, level_styles("a"))
    assert ax.get_xlim()[1] > 1


def test_a_bar_starts_at_zero_and_a_logarithmic_axis_has_dots():
    rows = [{"label": "a", "regret": value} for value in (1, 1e6)]
    linear, logarithmic = Figure().subplots(2)
    bars(linear, Measure.of("regret"), rows, level_styles("a"))
    assert (linear.get_xscale(), linear.get_xlim()[0], widths(linear)) == ("linear", 0, [1, 1e6])
    bars(logarithmic, Measure.of("regret")._replace(log=True), rows, level_styles("a"))
    assert (logarithmic.get_xscale(), widths(logarithmic)) == ("log", [])
    assert tagged(logarithmic, "dots").get_offsets().tolist() == [[1, 0], [1e6, 1]]


@pytest.mark.parametrize(("reach", "least", "most"), [(0, 0.00073, 0.002), (0.5, 1, 1.3)])
def test_a_small_fraction_fills_its_panel_unless_a_reference_is_larger(reach, least, most):
    rows = [{"label": "a", "collisions": 0.00073}]
    bars(ax := Figure().subplots(), Measure.of("collisions"), rows, level_styles("a"), reach)
    assert least < ax.get_xlim()[1] < most
    assert ax.texts[0].get_text() == "0.073%"


def test_a_reference_line_reads_as_the_bars_do_and_strikes_out_no_value():
    results = results_of("use")
    (ax,) = report.comparison(results, panels="throughput").axes
    assert legend(ax)[1] == f"hopping {results.runs['hopping_throughput'].mean():.1%}"
    assert ax.texts[0].get_bbox_patch().get_facecolor() == (1, 1, 1, 1)


def test_a_logarithmic_axis_holds_the_whole_of_each_interval():
    rows = [{"regret": it, "regret_low": it / 5, "regret_high": 2 * it} for it in (1, 100)]
    Measure.of("regret").scale(ax := Figure().subplots(), rows)
    assert ax.get_yscale() == "log"
    assert ax.get_ylim()[0] < 1 / 5


@pytest.mark.parametrize(("other", "count"), [(0.4, 1), (0.5, 2)])
def test_hopping_clients_that_differ_have_lines_that_differ(other, count):
    rows = [{"label": "a", "hopping_throughput": 0.4}, {"label": "b", "hopping_throughput": other}]
    series = sweeps._hopping(Measure.of("throughput"), rows, level_styles("ab"))
    assert len(series) == len({it.label for it in series}) == len({it.style for it in series})
    assert len(series) == count


def test_a_protocol_with_no_place_on_a_logarithmic_axis_has_none_in_the_legend():
    figure = report.sweep_curves(results_of("growing"), measure="bytes", panels=0)
    assert figure.axes[0].get_yscale() == "log"
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["plain"]


def test_a_heat_map_takes_another_row_to_keep_its_numbers():
    local, *_ = report.heat_map(results_of("growing"), measure="bytes").axes
    assert [text.get_text() for text in local.texts] == ["0 B"] * 10


def test_crowded_marks_get_panels_as_wide_as_the_figure(monkeypatch):
    monkeypatch.setattr(sweeps, "_MAX_ABREAST", 1)
    ax, _ = report.sweep_curves(results_of("text"), panels=["correct", "regret"]).axes
    assert ax.get_gridspec().get_geometry() == (2, 1)


def test_a_long_title_has_its_sweep_point_on_a_line_of_its_own():
    title = at_point("What one node sends and computes in a run", results_of("three axes"), 0)
    assert title.splitlines()[1] == "at seed = 1, merge phases = True, budget = 20"


def test_a_plugin_has_one_colour_whatever_stands_beside_it_and_none_of_a_built_in():
    built_in = ["local", "plain", "additive", "threshold", "packed", "blind", "ring", "paillier"]
    alone = line_styles({"mine": "mine"})["mine"].color
    among = line_styles({name: name for name in [*built_in, "mine"]})
    assert [name for name, style in among.items() if style.color == alone] == ["mine"]


def test_a_figure_of_one_measure_refuses_the_panel_of_another():
    with pytest.raises(InputError, match="no panel 'bytes'"):
        report.sweep_curves(results_of("one axis"), measure="correct", panels="bytes")
