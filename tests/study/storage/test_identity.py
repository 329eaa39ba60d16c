"""Stored runs are used again only where the same code and the same draws would make them."""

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
from specsim.study import read, run
from specsim.study.execution.jobs import simulator
from specsim.study.kinds import kind_of
from specsim.study.storage import store
from specsim.study.storage.folder import default_folder
from tests.core.plugins import installed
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
    point = (loaded := specsim.load(experiment)).points[0]
    return pickle.dumps(simulator(kind_of(loaded), point, point.scenario.methods[0]))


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


@pytest.fixture
def numpy_is(monkeypatch):
    return lambda version: monkeypatch.setitem(libraries(), "numpy", version)


@pytest.fixture
def released(tmp_path):
    """A folder of format 1, which was made with NumPy 2.4.6, and a longer study for it."""
    folder = shutil.copytree(Path(__file__).parents[1] / "format-1", tmp_path / "old")
    return folder, yaml.safe_load(read(folder).experiment_yaml) | {"runs": 3}


@pytest.mark.parametrize("version", ["2.4.9", "2.0.2"])
def test_a_released_folder_resumes_where_numpy_draws_alike(released, numpy_is, version):
    folder, longer = released
    numpy_is(version)
    assert read(folder).runs.libraries.str.contains("numpy 2.4.6").all()
    made_with = run(longer, out=folder).runs.libraries.str.extract(r"numpy ([\d.]+)")[0]
    assert list(made_with) == ["2.4.6", "2.4.6", version] * 2


def test_runs_whose_draws_may_differ_are_never_mixed(released, numpy_is):
    folder, longer = released
    numpy_is("2.5.0")
    before = (folder / "results.sqlite").read_bytes()
    with pytest.raises(InputError, match=r"NumPy 2\.5\.0 may draw .*numpy==2\.4\.6.*--fresh"):
        run(longer, out=folder)
    with pytest.raises(InputError, match=r"numpy==2\.4\.6"):
        Replay.find(str(folder), (), (), "plain", 0)
    assert (folder / "results.sqlite").read_bytes() == before
    assert run(longer, out=folder, fresh=True).runs.libraries.str.contains("numpy 2.5.0").all()


def test_the_default_folder_stays_the_experiments_own(tmp_path, monkeypatch, numpy_is):
    monkeypatch.chdir(tmp_path)
    experiment = specsim.load(small())
    run(experiment, out=(folder := default_folder(experiment)))
    numpy_is("9.0.0")
    assert default_folder(experiment) == folder


def test_a_worker_whose_numpy_may_draw_otherwise_makes_no_run(numpy_is):
    job = sent(small())
    numpy_is("9.0.0")
    with pytest.raises(OSError, match=r"a worker has NumPy 9\.0\.0"):
        pickle.loads(job)(0)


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
