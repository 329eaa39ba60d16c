"""The example package, really installed, beside a package that is broken."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from specsim.cli import main
from specsim.testing import ProtocolConformance
from tests.core.plugins import on_path

PLUGIN = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with both packages installed."""
    site = tmp_path_factory.mktemp("site")
    install = ["uv", "pip", "install", "--no-config", "--offline", "--no-build-isolation"]
    where = ["--no-cache", "--python", sys.executable, "--target", site]
    subprocess.run([sys.executable, "-m", *install, *where, PLUGIN], check=True)
    (broken := site / "shaky-1.dist-info").mkdir()
    (broken / "METADATA").write_text("Metadata-Version: 2.1\nName: shaky\nVersion: 1\n")
    (broken / "entry_points.txt").write_text("[specsim.protocols]\nwobbly = shaky:Wobbly\n")
    (site / "shaky.py").write_text("raise RuntimeError('no licence server')\n")
    return site


@pytest.fixture
def python(site):
    """Runs `python -m ...`."""

    def run(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def specsim(site, capsys):
    """Runs a command in this process."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert (ended.value.code or 0) == status, printed.err
        return printed

    with on_path(site, ["specsim_example", "shaky"]):
        yield run


def test_its_kinds_run_from_yaml_on_two_workers(python, tmp_path):
    options = ["--jobs", 2, "--no-report", "--out", tmp_path]
    python("specsim", "run", PLUGIN / "blinking.yaml", *options)
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert len(runs) == 2 * 2 * 10
    assert set(runs["channels.period"]) == {0.1, 0.2}
    assert set(runs.chosen) == {"lamp2"}
    ours, plain = (list(runs.rejected[runs.protocol == label]) for label in ("increments", "plain"))
    assert ours == plain


def test_its_policy_has_the_regret_of_its_exploration(specsim, tmp_path):
    experiment = {"channels": {"type": "bernoulli", "idle": [0, 1, 0]}, "horizon": 1000}
    experiment["policies"] = [{"type": "explore-first", "tries": 7}]
    (tmp_path / "e.yaml").write_text(json.dumps(experiment))
    specsim("run", tmp_path / "e.yaml", "--no-report", "--out", tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out" / "runs.csv").regret) == [14]


def test_its_settings_are_validated_and_in_the_schema(specsim):
    wrong = ["--set", "sensing.detector.mises=1%"]
    refused = specsim("check", PLUGIN / "blinking.yaml", *wrong, status=2)
    assert "did you mean 'misses'" in refused.err
    assert "The chance that a busy slot is read as idle." in specsim("schema").out


def test_its_author_can_run_the_conformance_suite(python):
    done = python("pytest", "-p", "no:cacheprovider", "-n0", PLUGIN / "test_increments.py")
    tests = [name for name in dir(ProtocolConformance) if name.startswith("test_")]
    assert f" {len(tests)} passed" in done.stdout


def test_a_broken_plugin_is_named_to_those_who_ask_for_it(specsim):
    refused = specsim("check", "quickstart", "--set", "protocols=[wobbly]", status=2)
    assert "package shaky is broken: RuntimeError: no licence server" in refused.err
    assert "Traceback" not in refused.err
