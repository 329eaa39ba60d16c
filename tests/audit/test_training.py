import numpy as np
import pytest

from specsim.audit.attacks.traffic_analysis import Examples, Features, fit, may_become_significant
from specsim.audit.recorded_run import RecordedRun
from specsim.audit.training import train_attackers
from specsim.protocols.additive import Additive
from tests.audit.broken import broken
from tests.audit.rig import scenario


def last_round(rng, active, noise):
    """Channel 0 leaves. The first measurement shows that through noise, and the others nothing."""
    tables = rng.normal(size=(20, 1, active))
    tables[0, 0] = noise * tables[0, 0] + (np.arange(active) > 0)
    features = Features([(str(name), "this round") for name in range(20)], tables)
    return Examples.of(features, [0], [list(range(active)), list(range(1, active))])


@pytest.mark.parametrize(("active", "runs"), [(2, 24), (4, 12)])
def test_training_is_never_given_up_on_a_leak_that_all_its_runs_would_show(active, runs):
    rng, found, given_up = np.random.default_rng(0), 0, 0
    for noise in np.geomspace(0.1, 3, 20):
        # The noisy runs come first, which is the worst case.
        examples = [last_round(rng, active, noise * (run < runs / 2)) for run in range(runs)]
        hopeful = all(
            may_become_significant(examples[:made], (runs - made) * (active - 1))
            for made in range(1, runs)
        )
        assert hopeful or not fit(examples).weights
        found += bool(fit(examples).weights)
        given_up += not hopeful
    assert min(found, given_up) >= 3


@pytest.mark.parametrize(
    ("channels", "plugin", "made"), [(4, False, {24}), (10, False, range(10, 18)), (10, True, {24})]
)
def test_only_long_runs_of_a_built_in_protocol_end_the_training_early(
    monkeypatch, channels, plugin, made
):
    released = []
    monkeypatch.setattr(RecordedRun, "release", lambda run: released.append(None))
    monkeypatch.setattr("specsim.audit.training._ENOUGH_ROWS", 500)
    setting = scenario([0.5] * channels, budget=20_000)
    protocol = broken(base=Additive) if plugin else setting.protocol("additive")
    train_attackers(setting, protocol, [("aggregator-1",)])
    assert len(released) in made
