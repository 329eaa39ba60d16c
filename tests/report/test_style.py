import subprocess
import sys
from io import BytesIO, StringIO
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text
from matplotlib.figure import Figure

from specsim import report
from specsim.report.colours import BLUE, ORANGE, line_styles
from specsim.report.figures.drawing import number_ticks
from specsim.report.style import literal
from tests.report.studies import ODD, results_of

FOREIGN = {"font.size": 30, "text.usetex": True, "axes.facecolor": "k", "xtick.labelsize": 2}


def test_a_figure_is_the_same_under_any_style_and_leaves_that_style_alone():
    def image():
        return report.sweep_curves(results_of("text"), measure="correct")._repr_png_()

    with matplotlib.rc_context(FOREIGN):
        before = dict(matplotlib.rcParams.copy())
        foreign = image()
        assert dict(matplotlib.rcParams.copy()) == before
    assert foreign == image()


def test_drawing_imports_no_pyplot_or_pandas_and_importing_no_matplotlib():
    code = (
        "import sys, specsim.report; assert 'matplotlib' not in sys.modules\n"
        "from specsim.report.style import new_figure\n"
        "from specsim.report import comparison, cost_by_role, time_series, write_report\n"
        "from specsim.report import audit_heat_map, location_map\n"
        "import specsim.cli.audit_display, specsim.study.execution.audit\n"
        "new_figure()._repr_png_(); assert not {'matplotlib.pyplot', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_pdf_saved_later_has_no_type_3_font():
    report.final_regret(results_of("policies")).savefig(pdf := BytesIO(), format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


@pytest.mark.parametrize(
    ("name", "study"),
    [
        ("comparison", "faulty"),
        ("cost_by_role", "faulty"),
        ("time_series", "faulty"),
        ("sequence_chart", "faulty"),
        ("topology_map", "faulty"),
        ("channel_use", "use"),
        ("sweep_curves", "one axis"),
        ("heat_map", "two axes"),
        ("regret", "policies"),
        ("final_regret", "policies"),
        ("availability", "availability"),
        ("trade_off", "noise"),
    ],
)
def test_given_axes_are_drawn_on_and_their_neighbour_is_left_alone(name, study):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert getattr(report, name)(results_of(study), right) is figure
    drawn = [ax for ax in figure.axes if ax.has_data()]
    assert drawn
    assert min(ax.get_position().x0 for ax in drawn) >= left.get_position().x1
    assert (figure.get_suptitle(), figure.legends) == ("", [])


def test_odd_names_are_drawn_as_they_are_written():
    figure = Figure()
    report.time_series(results_of("odd"), figure.subplots())
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := StringIO(), format="svg")
    shown = [text.strip("\u200b") for text in ElementTree.fromstring(svg.getvalue()).itertext()]
    assert all(shown.count(name) == 2 for name in ODD[1:])


@settings(max_examples=100, derandomize=True)
@given(st.text("$\\_a{ \n\0", max_size=90))
@example("\\$a\\$")
def test_no_text_becomes_mathematics_or_hides_from_a_legend(text):
    assert not is_math_text(literal(text))
    assert not literal(text).startswith("_")


def test_a_type_keeps_its_colour_and_namesakes_differ():
    mixed = line_styles(
        {"small": "threshold", "sum": "additive", "threshold": "threshold", "x": "new"}
    )
    assert (mixed["threshold"].color, mixed["sum"].color) == (BLUE, ORANGE)
    assert len({style.color for style in mixed.values()}) == 4
    assert len(set(line_styles({str(n): "threshold" for n in range(12)}).values())) == 12


@pytest.mark.parametrize(("inches", "count"), [(8, 5), (1.8, 3)])
def test_a_narrow_axis_labels_only_the_ticks_that_have_room(inches, count):
    ax = Figure((inches, 1)).add_axes((0, 0.5, 1, 0.5), xscale="log", xlim=(90, 1.1e6))
    number_ticks(ax.xaxis, log=True)
    ax.figure.draw_without_rendering()
    shown = [it for it in ax.get_xticklabels() if it.get_text() and 90 < it.get_position()[0] < 2e6]
    assert (len(shown), shown[-1].get_text()) == (count, "1,000,000")
    boxes = [label.get_window_extent() for label in shown]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
