import pytest

from specsim.study.analysis.display import as_settings, key_in_words


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("budget", "budget"),
        ("users_per_channel", "users per channel"),
        ("topology.link.delay", "link delay"),
        ("outages.0.availability", "availability"),
        ("liars.0.count", "number of liars"),
        ("protocols.my_v1.2.noise.epsilon", "epsilon of my_v1.2"),
        ("protocols.threshold.threshold", "threshold"),
        ("protocols.1.aggregators", "aggregators"),
        ("sensing.detector.samples", "detector samples"),
    ],
)
def test_a_swept_key_is_named_in_words(key, words):
    assert key_in_words(key) == words


def test_keys_that_would_read_alike_stay_apart():
    values = {"outages.0.until": "1 s", "outages.1.until": "2 s", "sensing.slot": "1 ms"}
    assert (
        as_settings(values) == "outages.0.until = 1 s, outages.1.until = 2 s, sensing slot = 1 ms"
    )
