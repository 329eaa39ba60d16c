"""`tolerance` is in the units of the reward, and cannot make every choice correct unnoticed."""

import pytest
from pandas import DataFrame

import specsim
from specsim.core.errors import InputError
from tests.scenarios import scenario, settings

# Readings of `a` have 10 dB of headroom, and of `b` 16 or 0, so that a short run may choose either.
LEVELS = DataFrame({"a": [-90.0] * 20, "b": [-96.0, -70.0] * 10, "c": [-70.0] * 20})
TABLE = {"type": "table", "data": LEVELS, "values": "power", "threshold": -80, "interval": 1}
HEADROOM = {"channels": TABLE, "sensing": {"reward": "headroom"}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tolerance": 5}, "give less than 100%, such as 0.05 or 5%"),
        ({"tolerance": "100%"}, "give less than 100%"),
        ({"tolerance": "1dB"}, "'dB' is not a unit of a fraction"),
        (HEADROOM | {"tolerance": "5%"}, "use dB"),
        (HEADROOM | {"tolerance": "16dB"}, "give less than 16dB"),
        ({"channels": {"type": "uniform", "mean": [1, 5]}, "tolerance": 1e6}, "give less than"),
    ],
)
def test_nonsense_is_refused(changes, message):
    with pytest.raises(InputError, match=f"tolerance: .*{message}"):
        scenario(**changes)


def test_with_headroom_it_is_in_decibels():
    sweep = {"tolerance": ["1.9dB", "2 dB", 2.5]}
    experiment = settings("local", **HEADROOM, budget=4, runs=12, sweep=sweep)
    results = specsim.run(experiment, report=False)
    runs = results.runs
    assert "2.5 dB" in str(results)
    assert runs[runs.chosen == "b"].groupby("tolerance").correct.mean().tolist() == [0, 1, 1]


def test_a_tolerance_that_takes_in_every_channel_gets_a_warning():
    assert "any choice counts as correct" in " ".join(scenario(tolerance=0.6).notes())
    assert "any choice counts as correct" in " ".join(scenario(tolerance=0.45, choose=2).notes())
    assert not scenario(tolerance=0.45).notes()
