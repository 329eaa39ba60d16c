import shutil

import pandas as pd
import pytest

from specsim import InputError, load, study
from specsim.report import write_report
from specsim.report.writer import _file_name
from specsim.study.execution.audit import run_audit
from tests.report.studies import CHANNELS, ODD, results_of, written


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory):
    """The page alone in a folder, so that it can lean on no other file."""
    page = write_report(results_of("odd"), tmp_path_factory.mktemp("report"))
    return page.parent, shutil.copy(page, tmp_path_factory.mktemp("alone") / "report.html")


def listed(folder):
    return {path.name for path in (folder / "figures").iterdir()} - {".written"}


def test_the_page_in_a_browser(odd_report):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    (folder, alone), results, events = odd_report, results_of("odd"), []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(alone.as_uri())
        assert events == [alone.as_uri()]
        assert page.inner_text("h1") == "<b>$x$ & =y"
        assert page.locator("#verdict p").all_text_contents() == list(results.verdict())
        assert ODD[0] in page.inner_text("#verdict")
        assert page.locator("#results td:first-child").all_text_contents() == list(ODD[:2])
        assert page.text_content("#experiment pre") == results.experiment_yaml
        assert page.locator("b, script").count() == 0
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert widths == [1080] * len(listed(folder))
        for width in (340, 1600):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("#verdict").bounding_box()["y"] < 200
        browser.close()


def test_labels_cannot_steer_file_names(odd_report):
    typical = {"time-series-img-src-x-onerror-alert-1.png", "time-series-nonsense.png"}
    assert listed(odd_report[0]) == {"comparison.png", *typical}
    assert _file_name("time-series-../A", ["time-series-a"]) == "time-series-a-2"
    assert len(_file_name("x" * 999, [])) < 100


def test_a_later_report_removes_its_own_stale_figures_and_keeps_the_formats(tmp_path):
    figures = tmp_path / "figures"
    figures.mkdir()
    for path in (figures / "mine.png", figures / "old.svg", tmp_path / "outside.png"):
        path.write_text("earlier")
    (figures / ".written").write_text("old.svg\n../outside.png\n")
    write_report(results_of("policies"), tmp_path)
    drawn = {f"{name}.{end}" for name in ("regret", "final-regret") for end in ("png", "svg")}
    assert listed(tmp_path) == {"mine.png", *drawn}
    assert (tmp_path / "outside.png").exists()
    assert "<svg" in (figures / "regret.svg").read_text()


def test_a_figure_that_cannot_be_drawn_becomes_a_note(tmp_path):
    experiment = load(written("policies") | {"figures": ["availability"]})
    page = write_report(study.run(experiment, jobs=1), tmp_path).read_text(encoding="utf-8")
    assert "No availability figure" in page
    assert "global (epsilon 9, delta 0)" in page


def test_the_table_of_costs_is_on_the_page_and_in_a_file(tmp_path):
    channels = {"type": "bernoulli", "idle": [0.8], "rest": 0.5}
    settings = {"budget": 40, "channels": channels, "protocols": [{"type": "local", "label": "=x"}]}
    asked = {"sweep": {"channels.count": [2, 4]}, "figures": ["table-of-costs"]}
    page = write_report(study.run(load(settings | asked), jobs=1), tmp_path)
    (row,) = pd.read_csv(tmp_path / "figures" / "table-of-costs.csv").itertuples()
    assert (row.protocol, row.channels) == ("'=x", 4)
    assert "<h3>Costs</h3>" in page.read_text(encoding="utf-8")
    assert "sweep.png" in listed(tmp_path)


def test_a_folder_with_an_audit_and_no_runs_has_a_page(tmp_path):
    experiment = load({"budget": 8, "channels": CHANNELS, "protocols": ["plain"]})
    results = run_audit(experiment, jobs=1, out=tmp_path)
    table = results.audit
    page = write_report(results, tmp_path).read_text(encoding="utf-8")
    assert listed(tmp_path) == {"audit.png"}
    assert 'id="results"' not in page
    assert all(f"<td>{coalition}</td>" in page for coalition in table["coalition"])


def test_an_unknown_format_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="did you mean 'pdf'"):
        write_report(results_of("text"), tmp_path, ["pdff"])
    assert not list(tmp_path.iterdir())
