import numpy as np
import pytest

from tests.spectrum.tools import load


def worth(correlation, count):
    """The closed form for readings whose correlation falls geometrically with the lag."""
    lags = np.arange(1, count)
    return count / (1 + 2 * ((1 - lags / count) * correlation**lags).sum())


@pytest.mark.parametrize(("mean", "count"), [(0.2, 1000), (0.2, 100_000), (60, 500), (0.001, 500)])
def test_on_off_readings_are_worth_what_the_closed_form_says(mean, count):
    expected = worth(np.exp(-0.01 * 2 / mean), count)
    markov = load("markov", mean_idle=mean, mean_busy=mean, count=2)
    assert markov.effective_readings(0, 0.01, count) == pytest.approx(expected)
    times = {"type": "gamma", "shape": 1, "mean": mean}  # the same, but it must be sampled
    sampled = load("on-off", idle=times, busy=times, count=2)
    assert sampled.effective_readings(0, 0.01, count) == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bernoulli", {"idle": [0.5, 0.2]}),
        ("markov", {"mean_idle": 1, "mean_busy": [0, 1]}),
        ("daily", {"base": [0.3, 0.5], "rise": 0.2}),
        ("periodic", {"period": 1, "busy": [0.5, 0.2]}),
    ],
)
def test_readings_that_average_out_keep_their_worth(kind, settings):
    assert 750 < load(kind, **settings).effective_readings(0, 0.01, 1000) <= 1000
