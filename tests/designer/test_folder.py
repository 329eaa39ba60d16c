"""A design's folder: its page, its table, and what becomes of one that another version made."""

import shutil
from math import isnan
from pathlib import Path

import pytest

import specsim
from specsim import report
from specsim.cli import main
from specsim.designer.families import SearchSpace
from specsim.designer.folder import default_folder, read_answer
from specsim.experiment.experiment import read_raw

QUESTION = {
    "name": "small",
    "budget": 80,
    "algorithm": "uniform",
    "channels": {"type": "bernoulli", "idle": [0.7, 0.4]},
    "protocols": ["additive", "blind"],
    "design": {"success": "80%", "private_against": {"aggregators": 2}, "max_runs": 200},
}


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return specsim.design(QUESTION, 1, tmp_path_factory.mktemp("design"), report=False)


@pytest.fixture
def old(tmp_path, monkeypatch):
    """Made by release 0.2."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(Path(__file__).with_name("format-2"), Path("results/small-design"))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def draw_again(folder, *options):
    with pytest.raises(SystemExit) as stopped:
        main(["report", str(folder), *options])
    assert stopped.value.code == 0
    return (folder / "design.html").read_text(encoding="utf-8")


def test_the_answer_comes_first_and_its_table_fits_a_terminal(design):
    answer, table, *_ = design.as_text().split("\n\n")
    assert answer.startswith("The winner is additive (N=3)")
    assert " ".join(answer.split()).count(". ") < 5
    assert max(map(len, table.splitlines())) <= 80
    assert "blind" in table


def test_no_candidate_looks_better_than_the_winner_by_luck(design):
    winner, *rivals = design.contenders
    spotless = [row for row in design.rows if row["runs"] < 100 and not row["wrong"]]
    assert spotless
    assert all(isnan(row["success"]) for row in spotless)
    assert all(row["reason"] for row in design.rows if row is not winner)
    blind = next(row for row in rivals if row["protocol"] == "blind")
    assert blind["reason"] == f"costs {blind['bytes'] / winner['bytes'] - 1:,.0%} more"


def test_the_contenders_fill_the_figure_and_the_winner_has_its_name(design):
    top, _ = report.cost_against_success(design).axes
    winner, (left, right) = design.contenders[0], top.get_xlim()
    assert left < winner["bytes"] < right < design.candidates.bytes.max() / 1.5
    assert f"additive (N=3), uniform, budget {winner['budget']}" in top.texts[0].get_text()


def test_the_page_is_drawn_again_from_the_store_alone(design, tmp_path, capsys):
    shutil.copy(design.folder / "design.sqlite", tmp_path)
    page = draw_again(tmp_path, "--format", "svg", "--label", "additive=Ours")
    assert capsys.readouterr().out.strip() == design.as_text()
    assert "Which design has the fewest bytes" in page
    assert "<code>private_against: {nodes: ...}</code>" in page
    assert all(row["reason"] in page for row in design.contenders)
    assert "Ours (N=3)" in (tmp_path / "design.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("change", [{}, {"protocols": None}, {"sweep": {"budget": [20, 40]}}])
def test_the_stored_question_has_the_same_candidates(change, tmp_path):
    first = SearchSpace(read_raw(QUESTION | {"topology": "cellular"} | change))
    (tmp_path / "again.yaml").write_text(first.recipe().yaml)
    again = SearchSpace(read_raw(tmp_path / "again.yaml"))
    assert again.question == first.question
    assert [each[0].key for each in again.families] == [each[0].key for each in first.families]


@pytest.mark.parametrize("fresh", [False, True])
def test_a_folder_of_release_0_2_stays_whole_and_counts_as_another(old, fresh):
    before = files(old)
    with pytest.raises(specsim.InputError, match=r"made with specsim 0\.2, .* --force"):
        specsim.design(QUESTION, 1, old, fresh=fresh)
    assert default_folder("small", print) == Path("results/small-design-2")
    assert files(old) == before


def test_a_folder_of_release_0_2_opens_and_keeps_its_files(old):
    before, answer = files(old), read_answer(old)
    assert (len(answer.rows), answer.runs) == (3, 260)
    assert answer.contenders[0]["design"] == "additive (N=3), uniform"
    assert "The winner of small: additive (N=3)" in draw_again(old)
    assert before.items() <= files(old).items()
    assert specsim.load(old / "design.yaml").name == "small-winner"


def test_a_candidate_whose_many_runs_rule_it_out_is_not_left_undecided():
    outages = [{"node": "user-1", "availability": "80%"}]
    channels, asked = {"type": "bernoulli", "idle": [0.6, 0.5]}, {"success": "90%", "max_runs": 200}
    changes = {"budget": 20, "protocols": ["additive", "plain"], "patience": "50ms"}
    changes |= {
        "outages": outages,
        "channels": channels,
        "design": asked | {"minimize": "duration"},
    }
    rows = specsim.design(QUESTION | changes, 1).candidates.query("runs > 100")
    assert set(rows.verdict) == {"closest", "misses the target"}


@pytest.mark.usefixtures("blank_figures")
def test_a_folder_with_a_design_and_runs_gets_both_pages(design, tmp_path):
    folder = shutil.copytree(design.folder, tmp_path / "both")
    specsim.run(specsim.load(folder / "design.yaml", {"runs": 1}), 1, folder, report=False)
    assert "The winner is" in draw_again(folder, "--label", "ch1=first")
    assert (folder / "report.html").exists()
