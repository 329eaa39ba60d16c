"""`Selection` gathers its features, whose defaults are values."""

import pytest
import yaml

import specsim
from tests.scenarios import scenario, settings

DEFAULTS = {
    "choose": 1,
    "tolerance": 0,
    "fusion": "mean",
    "sensing.reward": "idle",
    "sensing.retune": 0,
    "use.listen": False,
}


@pytest.mark.parametrize(("key", "default"), DEFAULTS.items())
def test_a_default_is_the_same_whether_it_is_written_null_or_left_out(key, default):
    plain = specsim.load(settings(use={"for": 10}))
    swept = specsim.load(plain, {f"sweep.{key}": [None, default]})
    points = [*plain.points, *swept.points, *specsim.load(plain, {key: None}).points]
    assert len({point.key(point.scenario.protocols[0]) for point in points}) == 1
    *section, name = key.split(".")
    written = yaml.safe_load(plain.to_yaml())
    assert (written[section[0]] if section else written)[name] == default


def test_a_use_that_ends_before_the_client_may_transmit_is_warned_of():
    def warned(**use):
        notes = scenario(budget=60, algorithm="uniform", sensing={"slot": 1}, use=use).notes()
        return any("never transmit" in note for note in notes)

    wait, rules = scenario(budget=60, algorithm="uniform").sensing_time * 100, {"sense_every": 2}
    assert (warned(**{"for": wait - 1}), warned(**{"for": wait + 1})) == (True, False)
    assert warned(regulation=rules | {"availability_check": 2}, **{"for": wait + 1})


def test_the_notes_of_all_features_are_gathered():
    notes = scenario(
        tolerance=0.6,
        space={},
        use={"for": 10, "sense_every": "25ms", "reselect_gap": 5},
        energy={"transmit": "1W"},
        topology={"type": "mesh"},
    ).notes()
    for words in ("within `tolerance`", "whole slots", "`reselect_gap`", "without a `rate`"):
        assert sum(words in note for note in notes) == 1
