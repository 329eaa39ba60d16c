"""A program is told all that the commands warn of."""

from threading import Timer
from unittest.mock import Mock

import numpy as np
import pytest
import simpy
from filelock import FileLock

import specsim
from specsim.cli import main
from tests.study.samples import small

BRIEF = {"type": "table", "data": np.eye(3)[[0, 0]], "values": "idle", "interval": "1s"}
WRAPS = small(channels=BRIEF, runs=1, protocols=["plain"])
SAYS = "wraps round"


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.usefixtures("blank_figures")
def test_a_study_warns_at_the_callers_line_and_wherever_it_is_shown(tmp_path, capsys):
    with pytest.warns(specsim.ExperimentWarning) as caught:
        specsim.run(WRAPS, out=tmp_path, report=False)
    assert [each.filename for each in caught if SAYS in str(each.message)] == [__file__]
    results = specsim.read(tmp_path)
    assert SAYS in squeezed(str(results))
    assert SAYS in results._repr_html_()
    for command in ("report", "trace"):
        with pytest.raises(SystemExit, match="0"):
            main([command, str(tmp_path)])
        assert SAYS in capsys.readouterr().err


def test_a_design_warns_of_what_it_found():
    question = WRAPS | {"algorithm": "uniform", "design": {"success": "50%", "max_runs": 40}}
    with pytest.warns(specsim.ExperimentWarning) as caught:
        found = specsim.design(question, jobs=1)
    assert [each.filename for each in caught if SAYS in str(each.message)] == [__file__]
    assert SAYS in squeezed(str(found))


def test_a_selection_in_a_hosts_model_warns():
    with pytest.warns(specsim.ExperimentWarning) as caught:
        specsim.select_channel(simpy.Environment(), WRAPS)
    assert [each.filename for each in caught if SAYS in str(each.message)] == [__file__]


@pytest.mark.filterwarnings("error")
def test_a_host_is_not_warned_of_the_channels_that_it_replaces():
    env = simpy.Environment()
    assert env.run(specsim.select_channel(env, WRAPS, is_idle=bool)).status == "ok"


@pytest.mark.filterwarnings("error")
def test_a_host_is_not_warned_of_the_topology_that_it_replaces():
    hasty = small(topology="satellite", protocols=[{"type": "additive", "grace": "1ms"}])
    with pytest.warns(specsim.ExperimentWarning, match="grace"):
        specsim.select_channel(simpy.Environment(), hasty)
    specsim.select_channel(simpy.Environment(), hasty, network=Mock())


def test_a_host_is_told_when_the_network_made_a_run_wrap_round():
    slow = {"type": "mesh", "link": {"delay": "2s"}}
    env, quick = simpy.Environment(), {"channels": BRIEF, "budget": 3, "algorithm": "uniform"}
    selection = specsim.select_channel(env, quick | {"topology": slow})
    with pytest.warns(specsim.ExperimentWarning, match="outlasted the 2 s"):
        env.run(selection)


@pytest.mark.filterwarnings("error")
def test_a_note_that_is_no_warning_is_only_shown():
    results = specsim.run(small(runs=1, design={"success": "50%"}))
    assert "`design` is ignored" in str(results)


def test_a_program_is_told_why_it_waits(tmp_path, monkeypatch):
    (lock := FileLock(tmp_path / ".lock", thread_local=False)).acquire()
    told = []
    monkeypatch.setattr("sys.stderr.write", lambda text: (told.append(text), lock.release()))
    (rescue := Timer(10, lock.release)).start()
    specsim.run(small(runs=1), out=tmp_path, report=False)
    rescue.cancel()
    assert told[0].startswith("waiting for another command")
