import json
import subprocess
import sys
from pathlib import Path

import pytest

import specsim
from specsim.cli import main
from specsim.core.bundled import bundled
from tests.core.plugins import installed


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def call(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return (stopped.value.code, *capsys.readouterr())

    return call


def test_quickstart_tells_its_story_in_80_columns(call):
    status, said, _ = call("run quickstart --runs 10 --no-report")
    story = " ".join(said.split())
    assert status == 0
    assert max(map(len, said.splitlines())) <= 80
    assert len(said.splitlines()) <= 18  # and two lines say where the results are
    assert "additive and threshold chose as plain did" in story
    assert "times as many bytes as plain" in story
    assert "The faults make additive take" in story
    assert "hardly slow plain and threshold" in story


@pytest.mark.usefixtures("blank_figures")
def test_survey_names_its_channel_and_is_reported_after_a_move(call):
    _, said, _ = call("run survey --runs 1 --set protocols=[plain] --no-report")
    Path("results/survey").rename("moved")
    assert f"The best channel is {specsim.read('moved').runs.chosen[0]}" in said
    assert call("report moved")[0] == 0
    assert Path("moved/report.html").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run quickstrat", "did you mean 'quickstart'"),
        ("run bad.yaml", "did you mean 'budget'"),
        ("run quickstart --set budget=1", "too few readings"),
        ("run quickstart --runs 0", "runs"),
        ("run quickstart --jobs 0", "jobs"),
        ("run quickstart --format gif", "gif"),
        ("run quickstart --out bad.yaml", "not a folder"),
        ("run quickstart --out bad.yaml/inside", "cannot be written"),
        ("report nowhere", "no results.sqlite"),
        ("new bad.yaml", "exists already"),
    ],
)
def test_bad_input_gives_status_2_and_creates_nothing(call, line, message):
    Path("bad.yaml").write_text("channels: ladder\nbugdet: 100\n")
    status, said, error = call(line)
    assert (status, said) == (2, "")
    assert message in error
    assert [path.name for path in Path().iterdir()] == ["bad.yaml"]


def test_check_counts_the_messages_that_a_run_sends(call):
    _, said, _ = call("check quickstart --runs 2 --set outages=[] --set topology=ideal")
    experiment = specsim.load("quickstart", {"runs": 2, "outages": [], "topology": "ideal"})
    assert f"messages: {specsim.run(experiment).runs.messages.sum():,}," in said


def test_a_copy_runs_from_where_it_lands(call):
    assert call("new deep/mine.yaml --from survey")[0] == 0
    assert specsim.load("deep/mine.yaml").identity == specsim.load("survey").identity


def test_a_file_that_powershell_wrote_can_be_copied(call):
    text = "# Günlü\nchannels: ladder\nbudget: 100\n"
    Path("wide.yaml").write_text(text, encoding="utf-16", newline="\r\n")
    assert call("new mine.yaml --from wide.yaml")[0] == 0
    assert Path("mine.yaml").read_text(encoding="utf-8") == text


def test_a_copy_of_a_stored_experiment_is_never_overwritten(call):
    specsim.run(specsim.load("quickstart", {"runs": 1}), jobs=1, out="first", report=False)
    assert call("new mine/experiment.yaml --from first/experiment.yaml")[0] == 0
    assert specsim.load("mine/experiment.yaml").identity == specsim.load("quickstart").identity
    assert call("run mine/experiment.yaml --out mine")[0] == 2


def test_list_schema_and_version(call):
    listed = call("list")[1].split()
    assert {*bundled("experiments"), *bundled("cpus"), "threshold", "ucb"} <= set(listed)
    assert "BROKEN:" not in listed
    assert json.loads(call("schema")[1])
    assert call("--version")[1] == f"specsim {specsim.__version__}\n"


def test_list_marks_a_broken_plugin_and_goes_on(call, tmp_path):
    entry_points = "[specsim.protocols]\ngossip = my_gossip:Gossip\n"
    with installed(tmp_path, {"my_gossip": "raise ImportError('no radio')"}, entry_points):
        status, said, _ = call("list")
    listed = " ".join(said.split())
    assert status == 0
    assert "gossip BROKEN: " in listed
    assert "no radio local " in listed


@pytest.mark.usefixtures("blank_figures")
def test_a_folder_with_only_an_audit_reports_that(call):
    Path("two.yaml").write_text("budget: 9\nchannels: {type: bernoulli, idle: [1, 0]}")
    assert call("audit two.yaml --set protocols=[plain] --jobs 1 --no-report")[0] == 0
    status, said, _ = call("report results/two")
    assert status == 0
    assert said.startswith("The smallest audited coalition that ties sums")
    assert "eavesdropper" in said


def test_the_commands_are_registered_without_heavy_imports():
    code = "import sys, specsim.cli; print(*{'numpy', 'pydantic', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
