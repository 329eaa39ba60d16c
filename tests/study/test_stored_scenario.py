"""What stored results know of their settings, without the files, the plugins or today's rules."""

import json
import zlib

import pytest

import specsim
from specsim.cli.app import main
from specsim.core.key_units import unit_of
from specsim.core.units import BaseUnit, Seconds
from specsim.experiment.scenarios import Selection
from specsim.protocols.threshold import Threshold
from specsim.report import sweep_curves
from specsim.study.storage.manifest import StoredPoint, written_values
from tests.study.samples import small

EVERYTHING = {
    "budget": 100,
    "channels": {"type": "daily", "base": {"88.1MHz": 0.1, "b": 0.2}, "rise": 0.1},
    "space": {"positions": {"user-1": [1, 2]}, "transmitters": [{"channel": "b"}]},
    "topology": {"type": "mesh", "link": {"delay": 1, "bursts": {"start": 0.1, "end": 0.5}}},
    "outages": [{"node": "user-1", "availability": 0.5}],
    "energy": {"user": {"transmit": 1}, "verifier": {"sense": 1}},
    "cpu": {"sign": 1, "verifier": {"sign": 1}},
    "use": {"for": 10},
    "protocols": ["plain", {"type": "threshold", "label": "v1.2"}],
}


@pytest.mark.parametrize("dumped", [False, True])
@pytest.mark.parametrize(
    ("key", "value", "text"),
    [
        ("topology.link.delay", 0.0010001, "1.0001 ms"),
        ("topology.link.rate", 1.5e6, "1.5 Mbit/s"),
        ("topology.link.bursts.start", 0.1, "10%"),
        ("topology.header", 48, "48 B"),
        ("patience", 90.0, "90 s"),
        ("use.for", 120.0, "2 min"),
        ("outages.0.from", 0.0, "0 s"),
        ("outages.0.availability", 0.07, "7%"),
        ("channels.width", 7200.0, "2 h"),
        ("channels.peaks.1", 3600.0, "1 h"),
        ("channels.base.88.1MHz", 0.25, "25%"),
        ("protocols.v1.2.grace", 0.5, "500 ms"),
        ("protocols.1.threshold", 3, "3"),
        ("sensing.detector.sample_rate", 2e6, "2 MHz"),
        ("energy.user.transmit", 0.12, "120 mW"),
        ("energy.verifier.sense", 2.0, "2 W"),
        ("cpu.sign", 0.001, "1 ms"),
        ("cpu.verifier.sign", 0.001, "1 ms"),
        ("space.shadowing", 4.0, "4 dB"),
        ("space.noise", -90.0, "-90 dBm"),
        ("space.transmitters.0.power", 30.0, "30 dBm"),
        ("space.positions.user-1.0", 500.0, "500 m"),
    ],
)
def test_a_key_has_the_unit_of_its_type(key, value, text, dumped):
    scenario = Selection.model_validate(EVERYTHING)
    settings = scenario.model_dump(mode="json", exclude_none=True) if dumped else scenario
    assert (unit_of(key, settings, Selection) or BaseUnit()).written(value) == text


def test_an_audit_heads_its_tables_with_the_unit(tmp_path, capsys):
    (tmp_path / "levels.csv").write_text("a,b\n" + "-90,-60\n-91,-62\n" * 20)
    (file := tmp_path / "audit.yaml").write_text(
        "{channels: {type: table, file: levels.csv, values: power, threshold: -70}, budget: 10,"
        " sensing: {reward: headroom}, protocols: [plain], sweep: {tolerance: [0.5dB]}}"
    )
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "audit",
                str(file),
                "--runs",
                "2",
                "--jobs",
                "1",
                "--out",
                str(tmp_path / "out"),
                "--no-report",
            ]
        )
    assert "tolerance = 0.5 dB; " in capsys.readouterr().out


def test_a_tolerance_has_the_unit_of_the_reward(tmp_path):
    (file := tmp_path / "levels.csv").write_text("a,b\n" + "-90,-60\n-91,-62\n" * 20)
    channels = {"type": "table", "file": str(file), "values": "power", "threshold": -70}
    sweep = {"tolerance": [0.25, 0.5]}
    for settings, text in (
        ({"channels": channels, "sensing": {"reward": "headroom"}}, "0.5 dB"),
        ({"channels": channels}, "50%"),
        ({"channels": {"type": "uniform", "mean": [2, 6]}}, "0.5"),
    ):
        results = specsim.run(small(runs=1, protocols=["local"], sweep=sweep, **settings), jobs=1)
        assert written_values(results.points, {"tolerance": 0.5}) == {"tolerance": text}
        assert sweep_curves(results).axes[-1].xaxis.get_major_formatter()(0.5) == text


class Dawdling(Threshold):
    pause: Seconds = 0


def test_what_a_plugin_declares_is_stored(tmp_path):
    protocols = [{"type": Dawdling, "aggregators": 4, "threshold": 3}]
    sweep = {"protocols.dawdling.pause": ["5ms"]}
    specsim.run(small(runs=1, protocols=protocols, sweep=sweep), jobs=1, out=tmp_path)
    [point] = specsim.read(tmp_path).points
    assert point.written == {"protocols.dawdling.pause": "5 ms"}
    [protocol] = point.scenario.protocols
    assert (protocol.needed, protocol.aggregators, protocol.private_against) == (3, 4, (2, 0))


def test_older_settings_open_though_they_would_now_be_refused():
    settings = {
        "seed": 1,
        "gone": True,
        "channels": {"type": "table", "file": "/nowhere.csv", "threshold": -70.0},
        "sensing": {"detector": {"type": "absent"}},
        "outages": [{"node": "user-1", "from": 5.0, "until": 1.0}],
        "protocols": [
            {"type": "absent", "label": "mine", "aggregators": ["a", "b"], "pause": 1.0},
            {"type": "threshold", "label": "refused", "aggregators": 2, "threshold": 9},
            {"type": "threshold", "label": "fine", "aggregators": 5, "threshold": 3},
            {"type": "absent", "label": "quorate", "aggregators": 3, "threshold": 2},
        ],
    }
    values = {"channels.threshold": -70.0, "protocols.mine.pause": 1.0}
    fields = {"names": [], "means": [], "slot": 1, "binary": True, "timeless": True, "readings": []}
    stored = json.dumps(fields | {"values": values, "settings": settings})
    point = StoredPoint.from_bytes(zlib.compress(stored.encode()))
    assert list(point.written.values()) == ["-70 dB", "1"]
    assert [each.needed for each in point.scenario.protocols] == [0, 0, 3, 0]
    assert point.scenario.protocol("quorate").quorum == 2
    assert point.scenario.outages[0].start == 5
