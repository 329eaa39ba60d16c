"""Runs that outlast their data are told by the time that they took."""

import pytest
from pandas import DataFrame

import specsim
from specsim.audit.training import train_attackers
from specsim.cli import main
from tests.scenarios import mesh, scenario, settings

DATA = DataFrame({"a": [1, 1, 0] * 10, "b": [0] * 30})
TABLE = {"type": "table", "data": DATA, "values": "idle", "interval": 1}
SHORT = settings("plain", channels=TABLE, budget=10, algorithm="uniform", runs=2)


def test_the_time_of_the_network_counts(tmp_path):
    """Sensing takes 5 s, and the order and the report each take one delay."""
    slow = SHORT | {"topology": mesh(), "sweep": {"topology.link.delay": [12, 14]}}
    specsim.run(slow, out=tmp_path, report=False)
    said = " ".join(specsim.read(tmp_path).verdict())
    assert "2 of 4 finished runs outlasted the data" in said
    assert "The longest took 33 s, and the data lasts 30 s" in said


@pytest.mark.parametrize(("delay", "wraps"), [(12, False), (14, True)])
def test_a_traced_run_says_so_too(tmp_path, capsys, delay, wraps):
    specsim.run(SHORT | {"topology": mesh(delay=delay)}, out=tmp_path, report=False)
    with pytest.raises(SystemExit, match="0"):
        main(["trace", str(tmp_path)])
    assert ("outlasted the 30 s" in capsys.readouterr().err) == wraps


@pytest.mark.parametrize(("delay", "wraps"), [(12, False), (14, True)])
def test_an_audit_says_so_too(delay, wraps):
    selection = specsim.load(SHORT | {"topology": mesh(delay=delay)}).points[0].scenario
    notes = train_attackers(selection, selection.protocols[0], [], training_runs=2).notes
    assert ("outlast the 30 s" in " ".join(notes)) == wraps


@pytest.mark.parametrize("outages", [[], [{"node": "user-1"}]], ids=["quick", "failed"])
def test_other_runs_are_not_blamed(outages):
    results = specsim.run(SHORT | {"outages": outages, "patience": 60}, report=False)
    assert "outlasted" not in " ".join(results.verdict())


def test_a_design_says_so_too():
    question = {"topology": mesh(delay=20), "design": {"success": 0.5, "max_runs": 40}}
    assert "outlasted the data" in str(specsim.design(SHORT | question | {"patience": 60}, jobs=1))


@pytest.mark.parametrize(("until", "repeats_at"), [(120, None), (140, 130)])
def test_data_that_is_one_of_several_models_counts_while_it_is_in_force(until, repeats_at):
    model = {"type": "bernoulli", "idle": {"a": 0.5, "b": 0.4}}
    changes = [{"at": 100, "to": TABLE}, {"at": until, "to": model}]
    channels = {"type": "changing", "start": model, "changes": changes}
    assert scenario(channels=channels).spectrum.length == repeats_at
