"""Stored runs are used again only where the same code and the same software would make them."""

import pickle
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
import yaml

import specsim
from specsim import InputError
from specsim.core.libraries import libraries
from specsim.replay import Replay
from specsim.study import read
from specsim.study.execution.jobs import simulator
from specsim.study.kinds import SelectionStudy
from specsim.study.storage import store
from specsim.study.storage.folder import default_folder
from tests.core.plugins import installed
from tests.running import run, run_audit
from tests.study.samples import repeatable, small

PACKAGE = {
    "tuner/__init__": "",
    "tuner/early": "def best(): return 0\n",
    "tuner/late": "SHIFT = 0\n",
    "tuner/model": """
from specsim.plugins import ChannelModel
from specsim.spectrum.models.bernoulli import Bernoulli
from tuner.early import best

class Tuned(ChannelModel):
    def load(self):
        from . import late
        idle = [float(n == best() + late.SHIFT) for n in range(3)]
        return Bernoulli(type="bernoulli", idle=idle).load()
""",
}
TUNED = small(channels="tuned", runs=2)


def tuner(folder, **edited):
    """Each use is a new installation, which is imported anew."""
    (folder / "tuner").mkdir(parents=True)
    modules = PACKAGE | {f"tuner/{name}": text for name, text in edited.items()}
    for name in [name for name in sys.modules if name.partition(".")[0] == "tuner"]:
        del sys.modules[name]
    return installed(folder, modules, "[specsim.channels]\ntuned = tuner.model:Tuned\n")


def sent(experiment):
    point = specsim.load(experiment).points[0]
    return pickle.dumps(simulator(SelectionStudy(), point, point.scenario.methods[0]))


@pytest.mark.parametrize("edit", [{"early": "def best(): return 1\n"}, {"late": "SHIFT = 1\n"}])
def test_an_edit_to_a_helper_module_of_a_plugin_is_run_again(tmp_path, edit):
    with tuner(tmp_path / "a"):
        first = run(TUNED, out=tmp_path / "out").runs
    with tuner(tmp_path / "moved"):
        assert run(TUNED, out=tmp_path / "out").runs.equals(first)
    with tuner(tmp_path / "b", **edit):
        with pytest.raises(InputError, match="code of the channel model 'tuned' has changed"):
            Replay.find(str(tmp_path / "out"), (), (), "plain", 0)
        edited = run(TUNED, out=tmp_path / "out")
    assert set(edited.runs.chosen) == {edited.points[0].names[1]} != set(first.chosen)


def test_a_plugin_that_was_edited_after_its_import_is_refused(tmp_path):
    with tuner(tmp_path):
        specsim.load(TUNED)
        (tmp_path / "tuner/late.py").write_text("SHIFT = 1\n")
        with pytest.raises(InputError, match="tuner changed after it was imported; restart"):
            run(TUNED)


def test_a_worker_with_other_code_of_a_plugin_makes_no_run(tmp_path):
    with tuner(tmp_path / "client"):
        job = sent(TUNED)
    with tuner(tmp_path / "alike"):
        assert pickle.loads(job)(0).fields["correct"]
    with tuner(tmp_path / "other", late="SHIFT = 1\n"), pytest.raises(OSError, match="other code"):
        pickle.loads(job)(0)


def test_fresh_makes_every_run_again(tmp_path):
    run(small(), out=tmp_path).store.execute("UPDATE runs SET messages = 1")
    assert set(run(small(), out=tmp_path).runs.messages) == {1}
    again = specsim.run(small(), out=tmp_path, report=False, fresh=True)
    assert repeatable(again) == repeatable(run(small()))
    with pytest.raises(InputError, match="different experiment"):
        run(small(seed=4), out=tmp_path, fresh=True)


@pytest.fixture(params=["specsim", "simulation", *libraries()])
def upgrade(request, monkeypatch):
    """Gives one piece of software another version, and returns its name."""

    def upgrade():
        own = {"specsim": "__version__", "simulation": "SIMULATION_VERSION"}
        if request.param in own:
            monkeypatch.setattr(f"specsim.core.libraries.{own[request.param]}", "99")
        else:
            monkeypatch.setitem(libraries(), request.param, "99.0.0")
        return request.param

    return upgrade


def assert_counts_as_another_experiment(folder, experiment, why):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for command in (
        lambda: run(experiment, out=folder),
        lambda: run(experiment, out=folder, fresh=True),
        lambda: run_audit(experiment, 1, folder),
        lambda: Replay.find(str(folder), (), (), "plain", 0),
    ):
        with pytest.raises(InputError, match=why):
            command()
    assert default_folder(experiment, print) == folder.with_name(f"{folder.name}-2")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert read(folder).complete


def test_runs_of_other_software_are_neither_used_nor_added_to(tmp_path, monkeypatch, upgrade):
    monkeypatch.chdir(tmp_path)
    experiment = specsim.load(small(runs=1, protocols=["plain"]))
    run(experiment, out=(folder := default_folder(experiment, print))).store.execute(
        "UPDATE runs SET bytes = 1"
    )
    name = upgrade()
    assert_counts_as_another_experiment(folder, experiment, f"made with {name} .* is {name} 99")
    assert run(experiment, out=folder, force=True).runs.bytes[0] > 1


@pytest.mark.parametrize("fixture", ["format-1", "format-1-audit", "format-2"])
def test_a_folder_of_an_earlier_release_stays_as_it_is(tmp_path, monkeypatch, fixture):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(Path(__file__).parents[1] / fixture, Path("results/old"))
    experiment = specsim.load(yaml.safe_load(read(folder).experiment_yaml) | {"name": "old"})
    assert_counts_as_another_experiment(folder, experiment, r"made with specsim 0\.[12]\.0")


def test_a_design_never_rests_on_runs_of_other_software(tmp_path, upgrade):
    channels = {"type": "bernoulli", "idle": [1, 0]}
    question = {"channels": channels, "budget": 4, "algorithm": "uniform", "protocols": ["plain"]}
    question["design"] = {"success": "50%", "max_runs": 40}
    first = specsim.design(question, 1, tmp_path, report=False)
    with closing(sqlite3.connect(tmp_path / "design.sqlite")) as db, db:
        db.execute("UPDATE runs SET bytes = 1")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=f"made with {upgrade()} "):
        specsim.design(question, 1, tmp_path, report=False)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    again = specsim.design(question, 1, tmp_path, report=False, force=True)
    assert list(again.candidates.bytes) == list(first.candidates.bytes)


def test_a_worker_with_other_software_makes_no_run(upgrade):
    job = sent(small())
    with pytest.raises(OSError, match=f"a worker has {upgrade()} 99"):
        pickle.loads(job)(0)


def test_a_patch_of_python_keeps_the_runs(tmp_path, monkeypatch):
    first = run(small(runs=1), out=tmp_path).runs
    monkeypatch.setitem(libraries(), "python", libraries()["python"] + "9")
    assert run(small(runs=1), out=tmp_path).runs.equals(first)


def test_the_version_of_topohub_counts_where_its_networks_are_used(tmp_path, monkeypatch):
    abilene = small(runs=1, topology={"type": "topohub", "name": "topozoo/Abilene"})
    run(abilene, out=tmp_path / "abilene")
    first = run(small(runs=1), out=tmp_path / "mesh").runs
    monkeypatch.setattr("specsim.core.libraries._version", lambda _: "99")
    assert run(small(runs=1), out=tmp_path / "mesh").runs.equals(first)
    with pytest.raises(InputError, match="this is topohub 99"):
        run(abilene, out=tmp_path / "abilene")
    with pytest.raises(InputError, match="this is topohub 99"):
        Replay.find(str(tmp_path / "abilene"), (), (), "plain", 0)


@pytest.mark.parametrize("missing", [1, 1000, 4096, 20_000])
def test_force_replaces_a_store_that_was_cut_off(tmp_path, missing):
    whole = repeatable(run(small(), out=tmp_path))
    file = tmp_path / "results.sqlite"
    file.write_bytes(file.read_bytes()[:-missing])
    with pytest.raises(InputError, match=r"damaged.*--force"):
        run(small(), out=tmp_path)
    assert repeatable(run(small(), out=tmp_path, force=True)) == whole


def test_force_replaces_a_store_with_a_damaged_page_of_runs(tmp_path):
    results = run(small(), out=tmp_path)
    whole = repeatable(results)
    [(page,)] = results.store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'")
    with (tmp_path / "results.sqlite").open("r+b") as file:
        file.seek((page - 1) * results.store.execute("PRAGMA page_size")[0][0])
        file.write(bytes(100))
    assert repeatable(run(small(), out=tmp_path, force=True)) == whole


@pytest.mark.skipif(sys.platform == "win32", reason="it lets a POSIX folder stand for a share")
def test_sqlite_accepts_the_address_of_a_windows_network_path(tmp_path):
    """To POSIX, `//tmp/x` is `/tmp/x`, so the share `\\\\tmp\\x` can be opened here."""
    file = tmp_path / "a b#?%é.sqlite"
    share = PureWindowsPath(f"/{file}")
    assert share.drive.startswith("\\\\")
    with closing(sqlite3.connect(store.address_of(share), uri=True)) as db:
        db.execute("CREATE TABLE t (x)")
    assert file.exists()
    assert store.address_of(PureWindowsPath(r"C:\my runs")) == "file:///C:/my%20runs"
