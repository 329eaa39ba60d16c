from collections import Counter

import pytest

from specsim.core.bundled import bundled
from specsim.core.yamlfile import parse_yaml, read_yaml
from specsim.crypto import AdditiveSharing, ShamirSharing
from specsim.crypto.aes import Aes
from specsim.experiment import load
from specsim.protocols import calibration
from specsim.protocols.costs import OPERATIONS, Cpu
from specsim.simulation import simulate


def costs(document):
    return Cpu.model_validate(document.data).costs("user")


def test_every_operation_is_timed():
    pytest.importorskip("phe")
    assert set(calibration.measure(passes=1)) == set(OPERATIONS)


def test_without_the_extra_paillier_is_left_out_and_the_table_says_so(monkeypatch):
    monkeypatch.setattr(calibration, "find_spec", lambda name: None)
    table = calibration.as_yaml(calibration.measure(passes=1))
    timed = set(costs(parse_yaml(table, "table")))
    assert timed == {name for name in set(OPERATIONS) if not name.startswith("paillier")}
    assert "`paillier` was not installed" in table


def test_a_cost_is_the_fastest_batch_over_its_number_of_operations(monkeypatch):
    readings = iter([0, 90, 100, 130, 200, 260])
    monkeypatch.setattr(calibration, "_CLOCK", lambda: next(readings))
    monkeypatch.setattr(
        calibration, "_arithmetic", lambda: [calibration.TimedCalls("add", int, 5, 2)]
    )
    monkeypatch.setattr(calibration, "_aes", list)
    monkeypatch.setattr(calibration, "_paillier", list)
    monkeypatch.setattr(calibration, "_blind", list)
    assert calibration.measure(passes=3) == {"add": 3}


@pytest.mark.parametrize("seconds", [3.21e-11, 1.234e-7, 9.996e-4, 0.0123, 4567.0])
def test_a_table_reads_back_to_three_figures(seconds):
    table = parse_yaml(calibration.as_yaml({"split": seconds}), "table")
    assert costs(table) == {"split": pytest.approx(seconds, rel=5e-3, abs=0)}


def test_the_small_device_is_the_measured_table_scaled_as_it_says():
    tables = bundled("cpus")
    measured, small = (costs(read_yaml(tables[name])) for name in ("epyc", "small-device"))
    assert set(measured) == set(OPERATIONS)
    assert small == pytest.approx({name: 20 * cost for name, cost in measured.items()}, rel=5e-3)
    assert tables["small-device"].read_text().startswith("# Scaled, not measured: `epyc` times 20")


@pytest.mark.parametrize(
    ("protocol", "owner", "operations"),
    [
        ("additive", AdditiveSharing, {"split": "additive_split", "combine": "add"}),
        ("threshold", ShamirSharing, {"split": "split", "combine": "interpolate"}),
        ("centralized", Aes, {"encrypt": "aes_encrypt", "decrypt": "aes_decrypt"}),
        ("ring", Aes, {"encrypt": "aes_encrypt", "decrypt": "aes_decrypt"}),
    ],
)
def test_compute_s_charges_each_real_call_once(monkeypatch, protocol, owner, operations):
    calls = Counter()

    def counted(method):
        real = getattr(owner, method)
        return lambda *arguments: calls.update([operations[method]]) or real(*arguments)

    for method in operations:
        monkeypatch.setattr(owner, method, counted(method))
    table = dict(zip(operations.values(), [1e-3, 1e-6], strict=True))
    settings = {"channels": "ladder", "budget": 500, "cpu": table, "protocols": [protocol]}
    scenario = load(settings).points[0].scenario
    outcome = simulate(scenario, scenario.protocols[0], 0)
    assert calls.keys() == table.keys()
    assert outcome.compute_s == pytest.approx(sum(table[name] * calls[name] for name in table))
