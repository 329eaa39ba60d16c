import numpy as np
import pytest

from specsim.audit.attacks.attacker import deduce
from specsim.audit.attacks.inference import IN, OUT
from specsim.audit.attacks.packed_parity import read_parities
from specsim.audit.attacks.share_reconstruction import read_labels
from tests.audit.rig import PACKED, Audit, record

LONG = {"budget": 10**5, "idle": [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]}
"""The sums are too large for the lattice search."""


def statuses(run, numbers):
    """What the aggregators deduce, and the truth."""
    view = run.view([f"aggregator-{number}" for number in numbers])
    channels = range(run.public.plan.channels)
    true = [np.where(np.isin(channels, active), IN, OUT) for active in run.truth.active]
    return deduce(view, (read_labels, read_parities)), np.array(true)


@pytest.mark.parametrize(
    ("protocol", "settings"),
    [
        ("packed", {}),
        ({"type": "packed", "noise": {"epsilon": 0.001}}, {"users_per_channel": 2}),
        (PACKED, {"algorithm": "sequential-halving"}),
        ("packed", {"channels": {"type": "uniform", "mean": [1e12] * 7, "spread": 1e11}}),
    ],
    ids=["default", "noise and pairs", "halving", "sums that wrap round"],
)
def test_parities_tell_nothing_false(protocol, settings):
    for number in range(3):
        run = record(protocol, number, **LONG | settings)
        for coalition in ([1], [2], [3, 4], [1, 3], [4, 7, 10]):
            known, true = statuses(run, coalition)
            assert (known.status != -true).all()


def test_an_even_aggregator_knows_the_fate_of_the_first_user_of_each_full_block():
    known, true = statuses(record("packed", **LONG), [10])
    for index, channel_of in enumerate(known.channel_of):
        assert known.status[index, channel_of[0]] == true[index, channel_of[0]]


def test_one_aggregator_recovers_some_of_the_order_and_no_sum():
    found = Audit("packed", "aggregator-10", training_runs=2, budget=10**5).on()["aggregator-10"]
    assert found.order_recovered > 0.1
    assert found.sums_seen == 0


def test_one_random_coefficient_hides_the_parities():
    known, _ = statuses(record({"type": "packed", "secrets_per_block": 5}, **LONG), [10])
    assert not known.status[1:].any()
