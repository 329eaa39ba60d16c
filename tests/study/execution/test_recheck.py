"""Runs that other software stored are used again only if today's agree with them."""

import re

import pytest

import specsim
from specsim import InputError
from specsim.core.libraries import libraries
from specsim.network.topology import file as graph_files
from specsim.replay import Replay
from specsim.study import run
from specsim.study.execution import chunks, recheck
from specsim.study.execution.audit import run_audit
from tests.study.samples import repeatable, small

GRAPH = "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 delay 1e-02 ] ]"


@pytest.fixture
def misread(tmp_path, monkeypatch):
    """An experiment, and its folder as a version that read `1e-02` as 1 has left it."""
    (graph := tmp_path / "two.gml").write_text(GRAPH)
    place = {"client": "0", "user-*": "1"}
    experiment = small(topology={"type": "file", "file": graph, "place": place})
    with monkeypatch.context() as earlier:
        earlier.setattr(chunks, "__version__", "0.1.0")
        earlier.setattr(graph_files, "_TEXT_OR_BARE_EXPONENT", re.compile("(?!)"))
        run(experiment, out=tmp_path / "old")
    return experiment, tmp_path / "old"


def test_runs_of_a_reader_that_was_corrected_are_neither_served_nor_added_to(misread):
    experiment, folder = misread
    before = {path: path.read_bytes() for path in folder.iterdir()}
    why = r"made with specsim 0\.1\.0.* run 0 of plain with seed 3, `duration_s` was .*--fresh"
    for command in (
        lambda: run(experiment, out=folder),
        lambda: run(experiment | {"runs": 9}, out=folder),
        lambda: run_audit(specsim.load(experiment), 1, folder),
        lambda: Replay.find(str(folder), (), (), "plain", 0),
    ):
        with pytest.raises(InputError, match=why):
            command()
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("option", ["fresh", "force"])
def test_such_runs_can_be_replaced(misread, option):
    experiment, folder = misread
    assert repeatable(run(experiment, out=folder, **{option: True})) == repeatable(run(experiment))


def test_runs_that_a_later_command_left_out_are_checked_when_they_come_back(misread):
    experiment, folder = misread
    run(experiment | {"protocols": ["threshold"]}, out=folder)
    with pytest.raises(InputError, match=r"specsim 0\.1\.0"):
        run(experiment, out=folder)


def test_channels_that_differ_too_little_to_show_in_the_runs_are_noticed(tmp_path, monkeypatch):
    experiment = specsim.load(small())
    experiment.points[0].scenario.spectrum.means[2] += 1e-5
    with monkeypatch.context() as earlier:
        earlier.setattr(chunks, "__version__", "0.1.0")
        run(experiment, out=tmp_path)
    with pytest.raises(InputError, match=r"idle fraction of ch3 was 0\.40001, and is 0\.4;"):
        run(small(), out=tmp_path)


def test_an_upgraded_library_is_checked_too_and_in_later_runs(tmp_path, monkeypatch):
    run(small(), out=tmp_path).store.execute("UPDATE runs SET bytes = 1 WHERE run = 4")
    monkeypatch.setitem(libraries(), "simpy", "99")
    with pytest.raises(InputError, match=r"simpy 4.* run 4 of plain.*`bytes` was 1,"):
        run(small(), out=tmp_path)


@pytest.mark.parametrize(
    "experiment",
    [
        small(outages=[{"node": "aggregator-1"}], use={"for": "1s"}),
        {"runs": 2, "channels": small()["channels"], "horizon": 50, "policies": ["ucb"]},
    ],
)
def test_runs_that_agree_are_kept_and_checked_only_once(tmp_path, monkeypatch, experiment):
    with monkeypatch.context() as earlier:
        earlier.setattr(chunks, "__version__", "0.1.0")
        old = run(experiment, out=tmp_path).runs
    assert run(experiment, out=tmp_path).runs.equals(old)
    monkeypatch.delattr(recheck, "compute")
    assert run(experiment, out=tmp_path).runs.equals(old)
