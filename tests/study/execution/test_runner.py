import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import yaml

import specsim
from specsim.study import read
from specsim.study.execution.runner import Watcher
from tests.running import run, run_audit
from tests.study.samples import Interrupting, audit_of, repeatable, small

LONG = small(runs=300)


@pytest.fixture(autouse=True)
def _interruptible():
    """A shell's background job ignores Ctrl-C, and the commands started here would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def unbroken():
    return repeatable(run(LONG, jobs=1))


class Notes(Watcher):
    def __init__(self):
        self.heard = []

    def notify(self, note):
        self.heard.append(note)


def ctrl_c():
    raise KeyboardInterrupt


def command(folder, *options):
    (folder / "long.yaml").write_text(yaml.safe_dump(LONG))
    words = ["run", folder / "long.yaml", "--out", folder / "out", "--no-report", *options]
    return [sys.executable, "-m", "specsim", *words]


def has_runs(folder):
    with suppress(specsim.InputError):
        return any(cell.runs for cell in read(folder).cells)
    return False


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_command_goes_on(tmp_path, unbroken, sent, status):
    words = command(tmp_path, "--runs", "1e5", "--jobs", "2")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not has_runs(tmp_path / "out"):
            time.sleep(0.05)
        process.send_signal(sent)
        _, said = process.communicate(timeout=60)  # a worker left behind would hold the pipe
    assert (process.returncode, "Traceback" in said) == (status, False)
    assert sent == signal.SIGKILL or said.splitlines()[-1].startswith("interrupted; ")
    assert "cut short" in read(tmp_path / "out").verdict()[0]
    assert repeatable(run(LONG, out=tmp_path / "out")) == unbroken


def test_ctrl_c_does_not_break_into_starting_workers(tmp_path):
    """A terminal sends it to every process. Here the first worker does, as its Python starts."""
    (tmp_path / "sitecustomize.py").write_text(
        "import contextlib, os, signal, sys\n"
        "if any('popen_loky' in word for word in sys.orig_argv):\n"
        "    with contextlib.suppress(FileExistsError):\n"
        "        os.mkdir(__file__ + '.sent')\n"
        "        os.killpg(0, signal.SIGINT)\n"
    )
    done = subprocess.run(
        command(tmp_path, "--jobs", "2"),
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        start_new_session=True,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (130, False)


def test_a_full_disk_loses_nothing(tmp_path, unbroken):
    limited = ["sh", "-c", 'ulimit -f 300; exec "$@"', "sh", *command(tmp_path)]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert has_runs(tmp_path / "out")
    assert repeatable(run(LONG, out=tmp_path / "out")) == unbroken


def test_two_studies_take_turns_on_a_folder(tmp_path):
    with ThreadPoolExecutor() as threads:
        both = list(threads.map(lambda runs: run(small(runs=runs), out=tmp_path), [30, 40]))
    assert [repeatable(each) for each in both] == [repeatable(run(small(runs=n))) for n in (30, 40)]


def test_until_stops_alike_on_workers_and_after_a_resume(tmp_path):
    idle = {"channels.idle": [[0.9, 0.1], [0.55, 0.5]]}
    experiment = small(runs={"until": "8%", "max": 1000}, protocols=["local"], sweep=idle)
    whole = run(experiment, jobs=1)
    summary = whole.summary()
    assert summary.runs[0] == 40  # Wilson's half-width is 8.06% for 20 of 20
    assert 100 < summary.runs[1] < 200
    assert all(summary.correct_high - summary.correct_low <= 0.16)
    with pytest.raises(KeyboardInterrupt):
        run(experiment, out=tmp_path, watcher=Interrupting(50, ctrl_c))
    assert repeatable(run(experiment, out=tmp_path, jobs=2)) == repeatable(whole)


@pytest.mark.parametrize(("until", "runs", "warned"), [("3%", 20, False), ("0.01%", 40, True)])
def test_with_use_until_goes_by_the_throughput(until, runs, warned):
    """Every choice is as good as the next, while `correct` would take a thousand runs."""
    channels = {"type": "bernoulli", "idle": [0.5, 0.499]}
    keys = {"channels": channels, "protocols": ["local"], "use": {"for": "10s"}}
    results = run(small(runs={"until": until, "max": 40}, **keys), jobs=1)
    assert len(results.runs) == runs
    assert any("was asked for" in each for each in results.verdict()) == warned
    assert not any("`correct` known" in each for each in results.verdict())


def test_an_audit_resumes_and_grows_to_the_table_of_an_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):  # after the 24 training runs and the first batch
        run_audit(audit_of(8), 1, tmp_path, watcher=Interrupting(25, ctrl_c))
    assert read(tmp_path).audit is None
    notes = Notes()
    run_audit(audit_of(8), 1, tmp_path, watcher=notes)
    run_audit(audit_of(12), 1, tmp_path, watcher=notes)
    assert notes.heard == ["runs: 3 already stored, 5 added", "runs: 8 already stored, 4 added"]
    assert read(tmp_path).audit.equals(run_audit(audit_of(12), 1).audit)


def test_scores_of_attackers_that_were_trained_otherwise_are_not_reused(tmp_path):
    notes = Notes()
    run_audit(audit_of(4), 1, tmp_path)
    grown = run_audit(audit_of(50), 1, tmp_path, watcher=notes)  # 25 training runs, and not 24
    assert (notes.heard, set(grown.audit.runs)) == ([], {50})
