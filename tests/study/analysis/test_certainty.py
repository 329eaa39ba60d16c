"""What a study says of a recording's evidence, of ties and of correlated readings."""

import numpy as np
import pytest
from scipy import stats

import specsim
from specsim.core.errors import InputError
from specsim.protocols.base import PROTOCOLS
from tests.running import run
from tests.spectrum.tools import rtl_power, written


def study(channels, out=None, **settings):
    experiment = {"runs": 2, "budget": 60, "protocols": ["local"], "channels": channels}
    return run(experiment | settings, jobs=1, out=out)


def said(results):
    return " ".join(results.verdict())


@pytest.fixture
def tied(tmp_path):
    levels = np.tile([-40, -40.4, -33, -10], (40, 1))
    file = written(tmp_path, rtl_power(levels))
    return {"type": "recording", "file": file, "width": "100kHz", "threshold": -30}


def test_the_chance_stands_beside_the_choice_and_is_stored(tmp_path):
    rows = ["0,1", *["1,1"] * 19]
    file = written(tmp_path, "\n".join(["a,b", *rows]))
    channels = {"type": "table", "file": file, "values": "idle"}
    study(channels, tmp_path / "out", algorithm="uniform", budget=40)
    file.unlink()
    stored = specsim.read(tmp_path / "out")
    chance = stored.points[0].evidence.p_best[1]
    worth = 3 * 20**0.5  # of channels that seldom change
    other = stats.beta(1 + 0.95 * worth, 1 + 0.05 * worth)
    # Channels that look alike are drawn together, so it is less sure than with a uniform prior.
    assert 0.55 < chance < stats.beta(1 + worth, 1).expect(other.cdf)
    assert f"20 sweeps, the chance that b is really the most idle is {chance:.0%}" in said(stored)


def test_sixteen_idle_sweeps_against_fifteen_are_no_certainty(shared):
    file = shared("recordings/hackrf_2400_20sweeps.csv")
    channels = {"type": "recording", "file": file, "plan": "wifi-1-6-11", "threshold": -55}
    assert 0.5 < study(channels).points[0].evidence.p_best[0] < 0.65


def test_ties_are_named_in_order_of_headroom(tied):
    results = study(tied)
    assert results.verdict()[0] == (
        "3 channels tie for the best, as each is idle 100% of the time; the quietest is 100.15MHz, "
        "10.4 dB below the threshold, ahead of 100.05MHz (10.0 dB), 100.25MHz (3.0 dB)."
    )
    assert results.points[0].evidence.low_hz[1] == 100.1e6


def test_every_protocol_finds_the_quietest_channel(tied):
    small = {"paillier": {"key_bits": 512}}
    protocols = [{"type": name, **small.get(name, {})} for name in PROTOCOLS.names()]
    results = study(tied, runs=1, protocols=protocols, sensing={"reward": "headroom"})
    assert set(results.runs["chosen"]) == {"100.15MHz"}
    assert "which has a mean headroom of 10.4 dB" in said(results)


def test_a_sweep_of_the_reward_senses_each(tied):
    results = study(tied, sweep={"sensing.reward": ["idle", "headroom"]})
    assert [point.means for point in results.points] == [[1, 1, 1, 0], [100, 104, 30, 0]]


def test_headroom_needs_levels():
    with pytest.raises(InputError, match=r"sensing\.reward: headroom needs measured levels"):
        study({"type": "bernoulli", "idle": [0.5, 0.6]}, sensing={"reward": "headroom"})


@pytest.mark.parametrize(("mean", "warns"), [(0.19, True), (0.005, False)])
def test_correlated_readings_are_counted_for_what_they_are_worth(mean, warns):
    """A mean of 0.19 s gives a correlation of 0.9, so 19 readings are worth one."""
    idle = [mean, mean * 1.001]  # where all tie, more readings would tell nothing
    channels = {"type": "markov", "mean_idle": idle, "mean_busy": mean}
    sentences = said(study(channels, budget=19_000))
    assert ("budget of 19,000 is worth about 1,000 independent" in sentences) == warns
    assert ("correlated" in sentences) == warns
