"""What users read, and what a run is scored by, where a sweep missed a channel."""

import numpy as np
import pytest

import specsim
from specsim.core.streams import Streams
from tests.spectrum.tools import load, survey, told

GAP = np.nan


def test_a_gap_holds_the_last_measured_state_and_the_first_holds_the_end():
    data = np.array([[GAP, 1, GAP, GAP, 0, GAP, 1, 0], [1] * 8]).T
    spectrum = load("table", data=data, values="idle")
    assert spectrum.readings[:, 0, 0].tolist() == [0, 1, 1, 1, 0, 0, 1, 0]
    assert spectrum.means[0] == spectrum.unfold(Streams(0, 0)).total(0, 0, 0.01, 8) / 8


@pytest.mark.parametrize("gaps", ["scattered", "after busy", "after idle"])
def test_the_best_channel_is_found_despite_its_gaps(gaps):
    generator = np.random.default_rng(0)
    data = (generator.random((2000, 3)) < [0.8, 0.65, 0.5]).astype(float)
    if gaps == "scattered":
        data[generator.random(2000) < 0.35, 0] = GAP
    else:
        data[499, 0], data[500:1200, 0] = gaps == "after idle", GAP
    channels = {"type": "table", "data": data, "values": "idle"}
    experiment = {"channels": channels, "budget": 2000, "runs": 10, "protocols": ["local"]}
    results = specsim.run(experiment, jobs=1)
    assert results.points[0].means[0] == pytest.approx(0.8, abs=0.04)
    assert results.runs["correct"].all()


def test_a_table_leaves_out_a_channel_that_was_seldom_measured(tmp_path):
    found = survey(tmp_path, "a,rare,half\n1,1,1\n0,,0\n1,,\n0,,\n", "table", values="idle")
    assert found.names == ("a", "half")
    assert "are left out: rare (1)." in told(found)


def test_a_receiver_that_missed_a_channel_reads_what_another_heard(tmp_path):
    text = "x_a,x_b,y_a,y_b\n1,0,,1\n1,0,,1\n0,0,,1\n"
    found = survey(tmp_path, text, "table", values="idle", columns="{receiver}_{channel}")
    assert found.spectrum().readings[:, 1, 0].tolist() == [1, 1, 0]
