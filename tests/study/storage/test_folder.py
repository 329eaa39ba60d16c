import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import specsim
from specsim import InputError
from specsim.cli import main
from specsim.study import read
from specsim.study.storage.folder import default_folder
from tests.running import run
from tests.study.samples import repeatable, small


def test_only_what_is_missing_is_added(tmp_path):
    first = run(small(runs=3, sweep={"budget": [30]}), out=tmp_path).runs
    more = small(sweep={"budget": [20, 30]}, protocols=["local", "additive", "plain"])
    grown = run(more, out=tmp_path)
    assert repeatable(grown) == repeatable(run(more))
    assert set(first.cpu_s) <= set(grown.runs.cpu_s)


def test_a_changed_protocol_is_run_again(tmp_path):
    run(small(), out=tmp_path)
    changed = small(protocols=[{"type": "additive", "aggregators": 5}])
    assert repeatable(run(changed, out=tmp_path)) == repeatable(run(changed))


def test_the_resolved_file_gives_the_same_results(tmp_path):
    results = run(small(sweep={"topology.link.delay": ["1ms", "9ms"]}), out=tmp_path)
    assert repeatable(run(tmp_path / "experiment.yaml")) == repeatable(results)


def test_force_removes_only_our_files(tmp_path):
    run(small(), out=tmp_path)
    (tmp_path / "figures").mkdir()
    for name in ("notes.txt", "figures/mine.png", "figures/ours.png"):
        (tmp_path / name).touch()
    (tmp_path / "figures/.written").write_text("ours.png\n../notes.txt\n")
    with pytest.raises(InputError, match=r"different experiment \(it differs in `seed`;"):
        run(small(seed=4), out=tmp_path)
    assert set(run(small(seed=4), out=tmp_path, force=True).runs.seed) == {4}
    assert (tmp_path / "notes.txt").exists()
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.png"]


def test_a_file_of_the_user_is_never_overwritten(tmp_path):
    (tmp_path / "experiment.yaml").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run(small(), out=tmp_path, force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_changed_input_file_is_another_experiment(tmp_path):
    file = tmp_path / "idle.csv"
    experiment = small(channels={"type": "bernoulli", "file": str(file)})
    file.write_text("channel,idle\na,0.5\nb,0.6\n")
    run(experiment, out=tmp_path / "out")
    file.write_text("channel,idle\na,0.5\nb,0.7\n")
    with pytest.raises(InputError, match=r"different experiment .*idle\.csv changed"):
        run(experiment, out=tmp_path / "out")


def test_another_axis_is_another_experiment(tmp_path):
    run(small(), out=tmp_path)
    with pytest.raises(InputError, match="sweeps nothing, and this one budget"):
        run(small(sweep={"budget": [30, 40]}), out=tmp_path)


def test_a_new_store_has_a_format_that_release_0_2_refuses(tmp_path):
    assert run(small(), out=tmp_path).store.execute("PRAGMA user_version")[0][0] > 2


def test_newer_and_damaged_stores_are_refused(tmp_path):
    run(small(), out=tmp_path).store.close()
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="upgrade specsim"):
        read(tmp_path)
    (tmp_path / "results.sqlite").write_text("no database" * 20)
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path)
    assert run(small(), out=tmp_path, force=True).complete


def test_the_default_folder_is_the_experiments_own_or_the_next_free(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one, other = (specsim.load(small(name="x[1]", seed=seed)) for seed in (1, 2))
    for experiment in (one, other):
        run(experiment, out=default_folder(experiment, print))
    assert default_folder(one, print) == Path("results/x[1]")
    Path("results/x[1]").rename("moved")
    assert default_folder(other, print) == Path("results/x[1]-2")


def test_force_removes_the_stored_tables_that_the_experiment_does_not_read(tmp_path):
    def with_table(rows):
        table = {"type": "table", "data": np.eye(rows, 3), "values": "idle", "interval": "1s"}
        return small(channels=table)

    run(with_table(3), out=tmp_path)
    (first,) = tmp_path.glob("data-*.npz")
    (own := tmp_path / "data-mine.npz").write_text("mine")
    run(with_table(4), out=tmp_path, force=True)
    run(tmp_path / "experiment.yaml", out=tmp_path, fresh=True)
    assert own.exists()
    assert not first.exists()
    assert len(list(tmp_path.glob("data-*.npz"))) == 2


@pytest.mark.parametrize("command", ["run", "audit"])
def test_a_problem_on_the_machine_ends_with_how_to_resume(command, tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr("specsim.study.storage.store.Store.set_cells", full)
    with pytest.raises(SystemExit, match="1"):
        main([command, "privacy", "--runs", "1", "--out", str(tmp_path)])
    assert "the disk is full; the finished runs are kept" in capsys.readouterr().err


def test_a_default_folder_is_never_that_of_a_namesake_with_a_number(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def folder_of(name, **settings):
        experiment = specsim.load(small(name=name, runs=1, protocols=["local"], **settings))
        return run(experiment, out=default_folder(experiment, print)).folder.name

    assert [folder_of("a-2"), folder_of("a"), folder_of("a", seed=9)] == ["a-2", "a", "a-3"]
    assert [folder_of("a-3", seed=9), folder_of("a", seed=9)] == ["a-3-2", "a-3"]
    Path("results/a").rename("results/b")
    assert folder_of("b") == "b"
