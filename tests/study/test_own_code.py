"""Classes and instances stand wherever a `type` does, and `--plugin` names a file of them."""

import os
import pickle
import re
import subprocess
import sys

import pytest

import specsim
from specsim import InputError
from specsim.cli import main
from specsim.core.errors import PluginError
from specsim.spectrum.models.changing import Changing
from specsim.testing import ProtocolConformance
from tests.study.samples import small

CELL = """
from dataclasses import dataclass
import numpy as np
from specsim.plugins import *
from specsim.protocols.plain import Plain

BEST = 0

class Lit(Activity):
    def __init__(self, lamps):
        super().__init__(lamps)
        self.spectrum = lamps
    def readings(self, channel, start, slot, count, receiver=0):
        return np.full(count, int(self.spectrum.means[channel]))

@dataclass(frozen=True, eq=False, kw_only=True)
class Lamps(Spectrum):
    def unfold(self, streams):
        if self.notes and streams.run == 1:
            raise KeyError("no bulb")
        return Lit(self)

class OneLamp(ChannelModel):
    shift: int | None = 0
    fails: bool = False
    def load(self):
        means = np.eye(3)[BEST + (2 if self.shift is None else self.shift)]
        return Lamps(names=("a", "b", "c"), means=means, notes=("fails",) * self.fails)

class Keen(Detector):
    type: str = "sharp"
    def rates(self, users):
        return np.ones(users), np.zeros(users)

class Line(Topology):
    def chart(self, nodes, streams):
        place = {node: "xy"[node == "client"] for node in nodes}
        return Chart(sites=["x", "y"], links={("x", "y"): self.link}, place=place)

class Copy(Plain): pass

class Stay(Policy):
    arm: int = 0
    def play(self, bandit, generator):
        for _ in range(10):
            bandit.pull(self.arm)
"""


@pytest.fixture
def cell():
    exec(CELL, names := {"__name__": "__main__"})
    return names


def specsim_says(capsys, *arguments, status=0):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    printed = capsys.readouterr()
    assert (ended.value.code or 0) == status, printed.err
    return printed.out + printed.err


def test_every_kind_can_be_a_class_or_an_instance_and_be_swept(cell):
    lamp = cell["OneLamp"]
    forms = [lamp, lamp(shift=1), lamp(shift=None), {"type": lamp, "shift": -2}]
    later = [{"at": "1us", "to": lamp(shift=2)}]
    experiment = small(
        runs=1,
        sensing={"detector": cell["Keen"]},
        topology=cell["Line"](),
        protocols=[cell["Copy"], cell["Copy"](label="second")],
        sweep={"channels": [*forms, Changing(start=lamp(), changes=later)]},
    )
    runs = specsim.run(experiment).runs
    assert "".join(runs.chosen) == "aabbccbbcc"
    assert list(runs.protocol[:2]) == ["copy", "second"]
    assert runs.channels[0] == "one-lamp"


def test_dotted_keys_reach_into_own_policies(cell):
    experiment = {"channels": cell["OneLamp"], "horizon": 10, "policies": [cell["Stay"]()]}
    swept = specsim.load(experiment, {"sweep": {"policies.stay.arm": [0, 1]}, "runs": 1})
    assert list(specsim.run(swept).runs.regret) == [0, 10]


def test_a_changed_global_is_never_served_from_the_store(cell, tmp_path):
    loaded = specsim.load(small(channels=cell["OneLamp"]))
    first = specsim.run(loaded, out=tmp_path, report=False).runs
    cell["BEST"] = 1
    assert set(specsim.run(loaded, out=tmp_path, report=False).runs.chosen) == {"b"}
    cell["BEST"] = 0
    assert specsim.run(loaded, out=tmp_path, report=False).runs.equals(first)


def test_a_plugin_that_raises_is_named_with_the_seed_and_run(cell):
    experiment = small(channels=cell["OneLamp"](fails=True), protocols=[cell["Copy"]])
    blame = "^the channel model 'one-lamp' raised KeyError at <string>:20, in run 1 of copy with"
    with pytest.raises(KeyError, match="no bulb") as caught:
        specsim.run(experiment | {"sweep": {"budget": [30]}})
    assert re.match(f"{blame} seed 3 at budget=30: 'no bulb'", caught.value.__notes__[-1])


def test_a_plugins_exception_comes_back_from_a_worker_if_it_can():
    def sent(raised):
        return pickle.loads(pickle.dumps(PluginError("blame", raised)))

    assert sent(KeyError("no bulb")).raised.args == ("no bulb",)
    unsendable = sent(KeyError(lambda: 0))
    assert (str(unsendable), unsendable.raised) == ("blame", None)


def test_a_class_cannot_take_another_kinds_type_or_place(cell):
    with pytest.raises(InputError, match="another protocol has the type 'plain'"):
        specsim.load(small(protocols=[type("Plain", (cell["Copy"],), {"__module__": "mine"})]))
    with pytest.raises(InputError, match=r"channels: the class Keen .* subclass of ChannelModel"):
        specsim.load(small(channels=cell["Keen"]))


@pytest.mark.usefixtures("blank_figures")
def test_a_plugin_file_runs_on_workers_resumes_and_opens_without_it(tmp_path, capsys):
    (tmp_path / "lamp_choice.py").write_text("def best(): return 1\n")
    file, out = tmp_path / "mine.py", tmp_path / "out"
    file.write_text("import lamp_choice\n" + CELL.replace("[BEST", "[lamp_choice.best()"))
    own = ["--set", "channels=one-lamp", "--set", "sensing.detector=sharp", "--plugin", file]
    own += ["--set", "outages=null"]
    command = ["run", "quickstart", "--set", "protocols=[copy]", "--out", out, "--no-report", *own]
    another_process = [sys.executable, "-m", "specsim", *command, "--runs", "2", "--jobs", "2"]
    subprocess.run(another_process, check=True, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert "2 already stored, 1 added" in specsim_says(capsys, *command, "--runs", 3)
    assert set(specsim.read(out).runs.chosen) == {"b"}
    assert "chose b" in specsim_says(capsys, "trace", out, "--plugin", file)
    for lister in ("list", "schema"):
        assert "sharp" in specsim_says(capsys, lister, "--plugin", file)

    file.write_text(CELL)
    assert "'one-lamp' has changed" in specsim_says(capsys, *command, "--runs", 1)
    assert "--plugin" in specsim_says(capsys, "check", out / "experiment.yaml", status=2)
    file.unlink()
    specsim_says(capsys, "report", out)
    assert list(specsim.read(out).runs.chosen) == ["a"]
    assert (out / "report.html").exists()


@pytest.mark.parametrize("command", ["run", "audit"])
def test_a_protocol_of_a_plugin_file_runs_beside_another_on_workers(tmp_path, capsys, command):
    """The channels are built in, so that the runs of `plain` use nothing of the file."""
    (file := tmp_path / "mine.py").write_text(CELL)
    (experiment := tmp_path / "e.yaml").write_text(
        "{budget: 9, runs: 2, channels: {type: bernoulli, idle: [1, 0]}, protocols: [plain, copy]}"
    )
    options = [experiment, "--plugin", file, "--no-report", "--out"]
    here = specsim_says(capsys, command, *options, tmp_path / "one", "--jobs", 1)
    there = specsim_says(capsys, command, *options, tmp_path / "two", "--jobs", 2)
    assert there.replace(str(tmp_path / "two"), str(tmp_path / "one")) == here
    assert ", 0 added" in specsim_says(capsys, command, *options, tmp_path / "two")


def test_a_protocol_that_is_not_installed_takes_the_conformance_tests(cell):
    copy, suite = cell["Copy"], ProtocolConformance()
    for suite.protocol in (copy, copy(label="mine"), {"type": copy}):
        suite.test_goes_on_without_a_silent_user_if_it_declares_that()
        assert type(suite._scenario().protocols[0]) is copy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no such Python file"),
        ("x = 1", "defines no type"),
        ("\n1 / 0", "mine.py:2: ZeroDivisionError"),
        ("def f(:", "SyntaxError"),
    ],
)
def test_a_bad_plugin_file_is_explained(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "mine.py").write_text(text)
    command = ["check", "quickstart", "--plugin", tmp_path / "mine.py"]
    assert message in specsim_says(capsys, *command, status=2)


@pytest.mark.parametrize("name", ["mine", "mine.py", "mine:OneLamp", "mine.OneLamp"])
def test_an_experiment_file_runs_no_code(tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "e.yaml").write_text(f"budget: 9\nchannels: {{type: '{name}'}}")
    with pytest.raises(InputError, match="unknown channel model"):
        specsim.load(tmp_path / "e.yaml")
    assert not (tmp_path / "ran").exists()
