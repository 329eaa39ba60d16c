"""The page as its reader meets it: alone in a folder, offline, on a phone and on paper."""

import shutil
from functools import cache
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import specsim
from specsim.report.contents import figure_specs
from specsim.report.page.layout import Download
from specsim.report.page.of_study import render_page
from specsim.report.page.render import PageImage
from specsim.report.style import DPI, WIDTH
from specsim.study.analysis.summary_table import summary_table
from tests.report.studies import CHANNELS, ODD, results_of, written
from tests.running import run_audit

PHONE, A4 = 390, 703  # in CSS pixels, between the margins


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(offline=True)
        browser.close()


@cache
def blank_png():
    image = BytesIO()
    Figure(figsize=(WIDTH, 1)).savefig(image, dpi=DPI)
    return image.getvalue()


@pytest.fixture
def show(tab, tmp_path):
    """Blank images stand in for the figures, which are slow to draw and are tested elsewhere."""

    def show(results, width=1400, media="screen"):
        saved = [Download("figure.svg", b"<svg/>")]
        images = [PageImage(*spec[:3], blank_png(), saved) for spec in figure_specs(results)]
        file = tmp_path / "mailed.html"
        file.write_text(render_page(results, images, [], None), encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
        tab.goto(file.as_uri())
        return tab

    return show


def save(page, name, folder):
    with page.expect_download() as started:
        page.locator(f'a[download="{name}"]').first.click()
    started.value.save_as(folder / name)
    return folder / name


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@cache
def widest():
    """It has every column that a summary can have."""
    changes = {
        "description": "Does <b>delay</b> matter?",
        "runs": 1,
        "deadline": 1,
        "use": {"for": 2},
        "protocols": ["plain", {"type": "threshold", "label": "x" * 60}],
        "sweep": {"topology.link.delay": ["1ms", "20ms"]},
    }
    return specsim.run(written("faulty") | changes, jobs=1)


def test_users_text_stays_text_and_nothing_is_fetched(show, tab):
    results, events = results_of("odd"), []
    tab.on("request", lambda request: events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))
    page = show(results)
    assert events == [page.url]
    assert page.inner_text("h1") == "<b>$x$ & =y"
    assert texts(page, "#verdict p") == results.verdict()
    assert ODD[0] in page.inner_text("#verdict")
    assert texts(page, "#answer tbody th") == list(ODD[:2])
    assert page.text_content("#listing") == results.experiment_yaml
    assert page.locator("b, script").count() == 0
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth)")) == {1080}


def test_it_says_what_it_is_about_and_what_its_headings_mean(show):
    page = show(widest())
    assert texts(page, ".description") == ["Does <b>delay</b> matter?"]
    assert f"plain: nobody. {'x' * 60}: any 5 aggregators" in page.inner_text("#secure")
    assert texts(page, "#protocols tbody tr:last-child td")[2:4] == ["5", "0"]
    assert texts(page, "#numbers .group")[0] == "link delay = 1 ms"
    explained = ", ".join(texts(page, "#numbers dl:first-of-type dt")).split(", ")
    assert explained == [column.heading for column in summary_table(widest()).columns]


@pytest.mark.parametrize(("width", "media"), [(1366, "screen"), (PHONE, "screen"), (A4, "print")])
def test_the_answer_and_its_table_are_on_the_first_screen(show, width, media):
    page = show(results_of("availability"), width, media)
    for part in ("#verdict", "#answer table"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert "`" not in page.inner_text("main")


def test_a_table_is_saved_as_it_is_shown_and_a_figure_with_its_caption(show, tmp_path):
    page = show(results_of("one axis"))
    headings, *rows = (it.split("\t") for it in page.locator("#answer tr").all_inner_texts())
    budgets = [group.removeprefix("budget = ") for group, *cells in rows if not cells]
    rows = [row for row in rows if row[1:]]
    shown = [["budget", *headings], *([budgets[at // 2], *row] for at, row in enumerate(rows))]
    saved = pd.read_csv(save(page, "answer.csv", tmp_path), dtype=str)
    assert [list(saved.columns), *saved.to_numpy().tolist()] == shown
    latex = save(page, "answer.tex", tmp_path).read_text()
    assert " & ".join(shown[-1]).replace("%", r"\%").replace("-", "--") in latex
    caption = page.get_attribute("#figure-sweep img", "alt")
    assert caption.startswith("Runs correct, ")
    assert "against budget, for each protocol" in caption
    assert r"\caption{Runs correct, " in save(page, "sweep.tex", tmp_path).read_text()


def test_on_paper_no_row_is_parted_from_the_heading_of_its_group(show):
    protocols = [{"type": "local", "label": f"p{number}"} for number in range(16)]
    settings = {"runs": 1, "protocols": protocols, "sweep": {"budget": [8, 12]}}
    results = specsim.run(written("text") | settings, jobs=1)
    blocks = """[...document.querySelectorAll('#numbers tbody')].map(block =>
        [getComputedStyle(block).breakInside, block.rows[0].innerText.trim()])"""
    headings = [f"budget = {budget}{more}" for budget in (8, 12) for more in ("", " (continued)")]
    assert show(results, A4, "print").evaluate(blocks)[:4] == [["avoid", it] for it in headings]
    assert not show(results).locator(".continued").first.is_visible()


def test_every_link_works_and_a_saved_table_is_the_whole_summary(show, tmp_path):
    page = show(widest())
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert all(link.startswith("data:") or page.locator(link).count() for link in links)
    saved, summary = pd.read_csv(save(page, "summary.csv", tmp_path)), widest().summary()
    assert list(saved.columns) == list(summary.columns)
    assert list(saved.bytes) == list(summary.bytes)
    assert save(page, "figure.svg", tmp_path).read_bytes() == b"<svg/>"


def test_on_a_phone_figures_can_be_read_and_rows_keep_their_names(show):
    page = show(widest(), PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    smallest_text = 7 / 72 / WIDTH * page.locator("img").first.bounding_box()["width"]
    assert smallest_text >= 9
    boxes = page.evaluate("""() => [...document.querySelectorAll('.scroll')].map(box => {
        box.scrollLeft = 9999;
        const hinted = getComputedStyle(box.querySelector('.hint')).display != 'none';
        return [box.scrollLeft > 0, hinted];
    })""")
    assert [True, True] in boxes
    assert all(scrolls == hinted for scrolls, hinted in boxes)
    for selector in ("#numbers tbody .name", "#numbers .group span"):
        assert page.locator(selector).first.bounding_box()["x"] >= 0
    assert page.locator("#numbers tbody .name").first.bounding_box()["width"] < PHONE / 2
    hiding = (
        "[...document.querySelectorAll('.scroll, pre')].some(e => e.scrollHeight > e.clientHeight)"
    )
    assert not page.evaluate(hiding)


def test_on_paper_no_column_is_lost(show):
    page = show(widest(), A4, "print")
    edges = (
        "[...document.querySelectorAll('th, td, img')].map(e => e.getBoundingClientRect().right)"
    )
    assert max(page.evaluate(edges)) <= A4 + 0.5
    printed = set(texts(page, "#numbers thead th"))
    assert printed >= {column.heading for column in summary_table(widest()).columns}


def test_a_recording_shows_its_channels_and_can_be_rerun_elsewhere(show, tmp_path):
    """Channels 1 and 6 are always idle, and 11 is busy in every other sweep."""
    scan = tmp_path / "a private folder" / "scan.csv"
    scan.parent.mkdir()
    lines = []
    for sweep in range(8):
        levels = [-90] * 25 + [-95] * 25 + [-40 if sweep % 2 else -90] * 25
        lines.append(f"2024-01-01, 10:00:0{sweep}, 2400e6, 2475e6, 1e6, 9, {str(levels)[1:-1]}")
    scan.write_text("\n".join(lines) + "\n")
    channels = {"type": "recording", "file": str(scan), "width": "25MHz", "threshold": -70}
    settings = {"runs": 9, "budget": 30, "channels": channels, "protocols": ["local"]}
    specsim.run(settings, jobs=1, out=tmp_path / "out", report=False)
    results = specsim.read(tmp_path / "out")
    page = show(results)
    rows = [row.split("\t") for row in page.locator("#channels tbody tr").all_inner_texts()]
    assert [row[1:3] for row in rows] == [
        ["1 (tie)", "2425 to 2450 MHz"],
        ["1 (tie)", "2400 to 2425 MHz"],
        ["3", "2450 to 2475 MHz"],
    ]
    assert rows[2][3].startswith("50%")
    [waterfall] = (spec for spec in figure_specs(results) if spec.name == "waterfall")
    drawn = waterfall.draw().axes[0].images[0].get_array()
    assert list(drawn[2]) == pytest.approx([-90, -40] * 4, abs=0.1)

    assert page.inner_text("h1").endswith(": scan.csv")
    assert "private folder" not in page.content()
    assert page.inner_text("#commands") == "specsim run experiment.yaml"
    shutil.move(scan, tmp_path)
    again = specsim.run(save(page, "experiment.yaml", tmp_path), jobs=1)
    assert list(again.runs.chosen) == list(results.runs.chosen)


def test_a_typical_run_that_chose_otherwise_than_most_says_why(show):
    tied = {"type": "bernoulli", "idle": [1, 1, 1, 1, 0]}
    results = specsim.run({"runs": 9, "budget": 30, "channels": tied, "protocols": ["local"]}, 1)
    chosen, usual = results.traces[0].trace.chosen, results.summary().chosen[0]
    assert chosen != usual
    why = f"It chose {chosen}, and not {usual}, which was chosen most often: the two tie"
    assert why in show(results).inner_text("#typical figcaption")


def test_an_audit_has_its_legend_and_its_warning(show):
    settings = {"budget": 8, "channels": CHANNELS, "protocols": ["plain"]}
    coalitions = {"audit": {"coalitions": [["client"], ["eavesdropper"]]}}
    page = show(run_audit(specsim.load(settings | coalitions), jobs=1))
    assert texts(page, "#audit thead th") == ["coalition", "choice", "order", "seen", "linked"]
    assert texts(page, "#audit tr:has(th:text-is('client')) .leak")[-2:] == ["100%", "100%"]
    assert texts(page, "#audit tr:has(th:text-is('eavesdropper')) td:not(.leak)")[-1] == "0%"
    assert "client" in page.inner_text("#verdict")
    assert "it is no proof" in page.inner_text("#audit")
    assert "beyond guessing" in page.inner_text("#audit dl")
    assert page.inner_text("#commands") == "specsim audit experiment.yaml --runs 1"


def test_released_results_get_the_same_page(show, tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "study" / "format-1", tmp_path / "old")
    results = specsim.read(old)
    page = show(results)
    assert texts(page, "#verdict p") == results.verdict()
    assert texts(page, "#protocols tbody .name") == list(results.labels)
    assert "not declared" not in page.inner_text("#protocols table")
