from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from typer import Typer
from typer.testing import CliRunner

from specsim import InputError, load
from specsim.cli.trace import trace
from specsim.replay import Replay
from tests import running

EXPERIMENT = """
runs: 3
budget: 60
channels: {type: bernoulli, file: means.csv}
topology: {type: mesh, link: {loss: 10%}}
protocols: [plain, additive]
sweep: {topology.link.delay: [1ms, 20ms]}
"""
MEANS = "channel,idle\n=a,0.9\nb,0.5\nc,0.1\n"
SLOW = ("--protocol", "additive", "--at", "topology.link.delay=20ms")


def command(*arguments):
    app = Typer()
    app.command()(trace)
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trace")
    (folder / "means.csv").write_text(MEANS)
    (folder / "lossy.yaml").write_text(EXPERIMENT)
    return running.run(load(folder / "lossy.yaml"), jobs=1, out=folder / "out")


@pytest.fixture
def results(stored, monkeypatch):
    monkeypatch.chdir(stored.folder.parent)
    yield stored
    Path("means.csv").write_text(MEANS)


def test_the_log_adds_up_to_the_stored_run(results):
    row = results.runs.iloc[-1]
    printed = command("out", *SLOW, "--run", "2").stdout
    log = pd.read_csv(StringIO(printed))
    sent = log[log["kind"] != "ack"]
    assert (sent["attempt"] == 0).sum() == row["messages"]
    assert (sent["attempt"] > 0).sum() == row["retransmissions"] > 0
    assert log["bytes"].sum() == row["bytes"]
    assert log["ended_s"].max() == pytest.approx(row["duration_s"])
    assert set(log["round"]) == {1, 2}
    assert command("lossy.yaml", *SLOW, "--run", "2").stdout == printed


def test_it_draws_the_chosen_round(results):
    ended = command("out", *SLOW, "--round", "2", "--sequence", "chart.svg", "--log", "log.csv")
    assert "additive, run 0: round 2" in Path("chart.svg").read_text()
    assert len(pd.read_csv("log.csv")) > 40
    assert ended.stdout == ""


def test_a_moved_input_file_can_be_named(results, tmp_path):
    before = command("out", *SLOW).stdout
    Path("means.csv").unlink()
    (moved := tmp_path / "moved.csv").write_text(MEANS)
    assert command("out", *SLOW, "--set", f"channels.file={moved}").stdout == before
    moved.write_text(MEANS + "d,0.2\n")
    with pytest.raises(InputError, match=r"moved\.csv has changed"):
        command("out", *SLOW, "--set", f"channels.file={moved}")


def test_a_changed_input_file_is_refused(results):
    Path("means.csv").write_text(MEANS.replace("0.9", "0.8"))
    with pytest.raises(InputError, match=r"means\.csv.*changed"):
        command("out", *SLOW)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (SLOW[:2], "--at topology.link.delay=VALUE, from 0.001, 0.02"),
        (SLOW[2:], "choose from plain, additive"),
        ((*SLOW[:3], "topology.link.delay=3ms"), "no such sweep point"),
        ((*SLOW[:3], "topology.link.dely=1ms"), "did you mean"),
        ((*SLOW, "--round", "1"), "add --sequence"),
        ((*SLOW, "--round", "3", "--sequence", "a.png"), "rounds 1 to 2"),
        ((*SLOW, "--plot", "a.gif"), "end its name"),
        ((*SLOW, "--plot", "nowhere/a.png"), "a folder that exists"),
        ((*SLOW, "--log", "means.csv"), "is an input file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(results, arguments, advice):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    with pytest.raises(InputError, match=advice):
        command("out", *arguments)
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_the_log_never_replaces_a_table_of_results(results):
    before = Path("out/runs.csv").read_bytes()
    with pytest.raises(InputError, match="part of stored results"):
        command("out", *SLOW, "--log", "out/runs.csv")
    assert Path("out/runs.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("written", "outages"),
    [("null", 0), ("~", 0), ("none", 0), ("[ {node: client,from: 1s, until: 2s} ]", 1)],
)
def test_a_sweep_point_is_named_as_the_sweep_writes_it(tmp_path, written, outages):
    file = tmp_path / "swept.yaml"
    file.write_text(
        "budget: 60\nchannels: {type: bernoulli, idle: [0.9, 0.1]}\nprotocols: [plain]\n"
        "sweep: {outages: [null, [{node: client, from: 1s, until: 2s}]]}"
    )
    found = Replay.find(str(file), [], [f"outages={written}"], None, 0)
    assert len(found.scenario.outages) == outages
