"""The experiment files that earlier releases stored still load, and mean what they did."""

import json

import pytest

import specsim

RESOLVED = "# Resolved by specsim: running this file gives the same results.\n"
FOUND = "# Found by specsim design: running this file repeats the fresh runs that measured it.\n"
START = "name: old\nbudget: 20\nprotocols: [plain]\n"
IDLE = "channels: {type: bernoulli, idle: [0.9, 0.5]}\n"
LEVELS = """\
channels: {type: table, file: levels.csv, values: power, threshold: -80, interval: 1}
sensing: {reward: headroom}
"""
GRAPH = "{type: file, file: graph.json}"


@pytest.fixture
def load(tmp_path):
    links = [{"source": "a", "target": "b", "delay": 2}]
    graph = {"nodes": [{"id": "a"}, {"id": "b"}], "links": links}
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    (tmp_path / "levels.csv").write_text("a,b\n" + "-90,-70\n-95,-85\n" * 10)

    def load(text):
        (tmp_path / "experiment.yaml").write_text(text)
        return specsim.load(tmp_path / "experiment.yaml")

    return load


@pytest.mark.parametrize("heading", [RESOLVED, FOUND])
@pytest.mark.parametrize("graph", [f"topology: {GRAPH}", f"sweep: {{topology: [{GRAPH}, lan]}}"])
def test_the_bare_delays_of_a_graph_are_still_seconds(load, heading, graph):
    assert load(heading + START + IDLE + graph).points[0].scenario.topology.delay_unit == "s"
    with pytest.raises(specsim.InputError, match="delay_unit"):
        load(START + IDLE + graph)


@pytest.mark.parametrize("tolerance", ["tolerance: 5.0", "sweep: {tolerance: [5, 10]}"])
def test_a_tolerance_in_tenths_of_a_decibel_is_converted_once(load, tolerance):
    old = load(RESOLVED + START + LEVELS + tolerance)
    stored_again = load(RESOLVED + old.to_yaml())
    assert old.points[0].scenario.tolerance == stored_again.points[0].scenario.tolerance == 0.5


@pytest.mark.parametrize(("stored", "meant"), [(0.05, 0.05), (5.0, 1)])
def test_a_tolerance_past_the_limit_still_takes_in_every_channel(load, stored, meant):
    old = load(f"{RESOLVED}{START}{IDLE}tolerance: {stored}")
    assert old.points[0].scenario.tolerance == pytest.approx(meant, abs=1e-5)
