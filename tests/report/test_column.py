from io import BytesIO
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

from specsim import report
from specsim.core.errors import InputError
from specsim.report.figures import drawing
from specsim.report.figures.summary import shapes
from specsim.report.style import styled
from tests.report.studies import legend, line, names, results_of


def drawn_texts(figure):
    """Return the box of each text that is really drawn."""
    texts = {}

    class Spy:
        def __init__(self, text):
            self.text, self.draw = text, text.draw

        def __call__(self, renderer):
            self.draw(renderer)
            if self.text.get_visible() and self.text.get_text().strip():
                texts[self.text] = self.text.get_window_extent(renderer).frozen()

    for text in set(figure.findobj(matplotlib.text.Text)):
        text.draw = Spy(text)
    figure.draw(RendererAgg(*figure.bbox.size, figure.dpi))
    return texts


def faults(figure):
    """What is too small, cut off, or on top of other text, measured on the drawn figure."""
    texts, page = drawn_texts(figure), figure.bbox.padded(1)
    assert texts
    found = [("small", t.get_text()) for t in texts if t.get_fontsize() < 6]
    found += [
        ("cut", text.get_text())
        for text, box in texts.items()
        if Bbox.union([page, box]).bounds != pytest.approx(page.bounds)
    ]
    for one, other in combinations(texts, 2):
        slanted = one.get_rotation() % 90 and other.get_rotation() % 90
        if not slanted and texts[one].padded(-1).overlaps(texts[other].padded(-1)):
            found.append((one.get_text(), other.get_text()))
    for key in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        if key.get_window_extent().padded(-1).count_overlaps([ax.bbox for ax in figure.axes]):
            found.append(("legend on a panel", key.get_texts()[0].get_text()))
    return found


@pytest.mark.parametrize(
    ("name", "study"),
    [("time_series", "odd"), ("sweep_curves", "three axes")],
)
def test_a_column_is_legible(name, study):
    figure = getattr(report, name)(results_of(study), style="column")
    assert (figure.get_figwidth(), figure.get_suptitle()) == (3.5, "")
    assert faults(figure) == []


def test_a_value_that_overruns_its_panel_leaves_every_guarantee_in_view(monkeypatch):
    monkeypatch.setattr(shapes, "_bar_text", lambda *_: "1,000,000,000,000,000,000")
    figure = report.final_regret(results_of("policies"), style="column")
    drawn = [text.get_text() for text in drawn_texts(figure)]
    assert sorted(it for it in drawn if "ε" in it) == ["global (ε 1, δ 0)", "global (ε 9, δ 0)"]
    assert faults(figure) == []


def test_a_new_figure_fits_a_column_without_a_word_about_it():
    @styled
    def crowded():
        figure, (ax,) = drawing.panels(None, 1, 1, 3, "A title")
        for number in range(6):
            ax.plot([0, 11], [0, number], label=f"a rather long name for curve {number}")
        ax.set(xlabel="many words " * 9)
        ax.text(1, 1, "tiny", size=3)
        drawing.name_ticks(ax.xaxis, [f"TV channel {number}" for number in range(12)])
        ax.legend()
        return figure

    assert {"small", "legend on a panel", "TV channel 0"} <= {each for each, _ in faults(crowded())}
    column = crowded(style="column")
    assert faults(column) == []
    assert len(names(column.axes[0].xaxis)) == 12


def test_a_figure_on_given_axes_has_the_fonts_of_the_user_even_when_it_is_saved_later():
    with matplotlib.rc_context({"font.family": "serif", "font.size": 14, "legend.fontsize": 11}):
        figure = Figure()
        report.regret(results_of("policies"), ax := figure.subplots())
    assert {text.get_fontfamily()[0] for text in drawn_texts(figure)} == {"serif"}
    assert {text.get_fontsize() for text in ax.get_legend().get_texts()} == {11}
    assert ax.xaxis.label.get_fontsize() == 14


def test_panels_are_chosen_by_name_or_place():
    def titles(figure):
        return [ax.get_title("left") for ax in figure.axes]

    compared = report.comparison(results_of("faulty"), panels=["bytes", 0])
    assert titles(compared) == ["Bytes in a run", "Runs finished"]
    swept = report.sweep_curves(results_of("three axes"), panels="Seed=2")
    assert titles(swept) == ["seed = 2"]
    with pytest.raises(InputError, match=r"no panel 'trafic'; choose from .*traffic"):
        report.time_series(results_of("faulty"), panels=["trafic"])


def test_labels_are_renamed_once_and_stay_text():
    long = "Sasi et al. (v1.2), which costs $5 and has a very long name indeed"
    labels = {"local": "plain", "plain": long, "budget": "Readings, n"}
    ax = Figure().subplots()
    report.sweep_curves(results_of("one axis"), ax, measure="correct", labels=labels)
    assert legend(ax) == ["plain", long.replace("$", r"\$")]
    assert ax.get_xlabel() == "Readings, n"


def test_a_logarithmic_error_rate_shows_a_zero_as_its_upper_limit():
    results = results_of("one axis")
    (ax,) = report.sweep_curves(results, measure="error", log=True).axes
    rows = results.summary().query("protocol == 'local'").sort_values("budget")
    errors, zero = 1 - rows["correct"].to_numpy(), rows["correct"].to_numpy() == 1
    assert ax.get_yscale() == "log"
    assert 0 < zero.sum() < len(zero)
    assert line(ax, "local").get_ydata() == pytest.approx(
        np.where(zero, np.nan, errors), nan_ok=True
    )
    limits = next(each for each in ax.lines if each.get_gid() == "zeros").get_ydata()
    assert limits == pytest.approx(1 - rows["correct_low"][zero].to_numpy())
    assert ax.get_ylim()[0] < min(*limits, *errors[~zero])


def test_a_report_writes_columns_and_refuses_names_that_it_does_not_know(tmp_path):
    results = results_of("swept policy")
    with pytest.raises(InputError, match="no style 'colum'"):
        report.write_report(results, tmp_path, style="colum")
    with pytest.raises(InputError, match="named 'dpse'"):
        report.write_report(results, tmp_path, labels={"dpse": "Ours"})
    assert not list(tmp_path.iterdir())
    report.write_report(results_of("policies"), tmp_path, style="column")
    assert Image.open(BytesIO((tmp_path / "figures/regret.png").read_bytes())).width == 3.5 * 300
