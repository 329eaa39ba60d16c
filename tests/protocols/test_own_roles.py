"""A plugin's role `verifier` and operation `sign` work wherever those of a built-in do."""

from pathlib import Path

import pandas as pd
import pytest

import specsim
from specsim import InputError, report, testing
from specsim.cli.app import main
from specsim.core.registry import registered
from specsim.experiment.schema import json_schema
from tests.protocols.signed import Signed

EXPERIMENT = {
    "runs": 2,
    "budget": 30,
    "algorithm": "uniform",
    "channels": {"type": "bernoulli", "idle": [0.9, 0.5, 0.1]},
    "topology": {"type": "mesh", "header": 40, "link": {"delay": "1ms", "rate": 8000}},
    "protocols": [Signed],
}


class TestSigned(testing.ProtocolConformance):
    protocol = Signed


def run(**changes):
    return specsim.run(EXPERIMENT | changes, jobs=1, report=False)


def notes(**changes):
    return " ".join(specsim.load(EXPERIMENT | changes).points[0].scenario.notes())


def test_they_are_in_cpu_energy_nodes_and_the_figures():
    cpu = {"sign": "1ms", "verifier": {"sign": "5ms"}}
    results = run(cpu=cpu, energy={"verifier": {"transmit": "2W"}})
    nodes = results.nodes.set_index("node")
    assert list(nodes.sign[["client", "user-1", "verifier"]]) == [0, 1, 3]
    assert list(nodes.compute_s[["user-1", "verifier"]]) == pytest.approx([0.001, 0.015])
    assert nodes.transmit_j["verifier"] == pytest.approx(2 * nodes.bytes["verifier"] / 1000)
    assert nodes.transmit_j["user-1"] == 0
    for draw, words in [
        (report.cost_by_role, ["verifier", "sign"]),
        (report.sequence_chart, ["verifier"]),
        (report.topology_map, ["verifier"]),
    ]:
        texts = draw(results).findobj(lambda artist: hasattr(artist, "get_text"))
        shown = " ".join(text.get_text() for text in texts).lower()
        assert all(word in shown for word in words), draw


def test_the_role_takes_a_named_table_and_the_operation_can_be_swept():
    sweep = {"cpu.sign": ["1ms", "2ms"]}
    points = specsim.load(EXPERIMENT | {"cpu": {"verifier": "epyc"}, "sweep": sweep}).points
    costs = [point.scenario.cpu.costs("verifier") for point in points]
    assert [each["sign"] for each in costs] == [0.001, 0.002]
    assert costs[0]["compare"] > 0


def test_they_are_in_the_schema_only_while_the_plugin_is():
    with registered([Signed]):
        tables = json_schema()["$defs"]
    assert {"sign", "verifier"} <= tables["Cpu"]["properties"].keys()
    assert "verifier" in tables["PowersByRole"]["properties"]
    assert "verifier" not in str(json_schema())


def test_a_sweep_may_leave_the_plugin_out_of_a_point():
    changes = {"cpu": {"verifier": {"sign": "1ms"}}, "sweep": {"protocols": [["plain"], [Signed]]}}
    assert len(specsim.load(EXPERIMENT | changes).points) == 2


def test_the_audit_examines_the_role_of_a_plugin_in_a_loose_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("signed.yaml").write_text(
        "{runs: 2, budget: 30, channels: {type: bernoulli, idle: [0.9, 0.1]}, protocols: [signed],"
        " cpu: {sign: 1ms}}"
    )
    plugin = str(Path(__file__).with_name("signed.py"))
    with pytest.raises(SystemExit, match="0"):
        main(["audit", "signed.yaml", "--plugin", plugin, "--jobs", "1"])
    assert "verifier" in set(pd.read_csv("results/signed/audit.csv").coalition)


def test_an_operation_that_cpu_leaves_out_is_not_free_in_silence():
    assert "`sign` for the user, `sign` for the verifier" in notes(cpu="epyc")
    assert "no time to `sign` for the verifier," in notes(cpu={"user": {"sign": "1ms"}})
    assert "cpu" not in notes() + notes(cpu={"sign": 0}) + notes(cpu="epyc", protocols=["blind"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cpu": {"sing": "1ms"}}, "cpu.sing.*unknown key.*sign"),
        ({"cpu": {"user": {"sing": "1ms"}}}, "cpu.user.sing.*unknown key.*sign"),
        ({"cpu": {"verifer": "epyc"}}, "cpu.verifer.*unknown key.*verifier"),
        ({"cpu": {"verifier": "1ms"}}, "cpu.verifier.*is a role"),
        ({"cpu": {"sign": {"add": "1ms"}}}, "cpu.sign.*is an operation"),
        ({"cpu": {"sign": "-1ms"}}, "cpu.sign.*too small"),
        ({"energy": {"verifer": {"sense": 1}}}, "energy.verifer.*unknown key.*verifier"),
        ({"energy": {"transmitt": "1W"}}, "energy.transmitt.*unknown key.*transmit"),
        ({"energy": {"verifier": "1W"}}, "energy.verifier.*is a role"),
    ],
)
def test_a_name_that_no_protocol_declares_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        specsim.load(EXPERIMENT | changes)


def test_a_sweep_may_begin_without_an_installed_plugin_that_is_not_yet_imported(monkeypatch):
    def working():
        operations = {"notary": ["stamp"]}
        return {"late": type("Late", (), {"operations": operations})}

    changes = {"protocols": ["plain"], "cpu": {"notary": {"stamp": "1ms"}}}
    with pytest.raises(InputError, match="unknown key"):
        specsim.load(EXPERIMENT | changes)
    monkeypatch.setattr("specsim.protocols.base.PROTOCOLS.working", working)
    assert (
        specsim.load(EXPERIMENT | changes).points[0].scenario.cpu.costs("notary")["stamp"] == 1e-3
    )
