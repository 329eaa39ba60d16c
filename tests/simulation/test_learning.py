import tracemalloc

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from specsim.bandits.policies import Policy
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.experiment.scenarios import Learning
from specsim.simulation.learning import learn
from tests.bandits.policies.helpers import EVERY_POLICY, name

BERNOULLI = {"type": "bernoulli", "idle": [0.1, 0.9, 0.3]}
MARKOV = {
    "type": "markov",
    "mean_idle": ["5ms", "45ms", "15ms"],
    "mean_busy": ["45ms", "5ms", "35ms"],
}
UNIFORM = {"type": "uniform", "mean": [-900, 700, -500], "spread": 100}


def learning(channels=BERNOULLI, policies=("ucb",), horizon=1000, **settings):
    written = {"channels": channels, "policies": policies, "horizon": horizon}
    return Learning.model_validate(written | settings)


def first_run(*args, **settings):
    scenario = learning(*args, **settings)
    return learn(scenario, scenario.policies[0], 0)


class RoundRobin(Policy):
    """A plugin in plain Python, which keeps what it was paid."""

    paid: list[int]

    def play(self, bandit, generator):
        while bandit.left:
            self.paid.append(bandit.pull(bandit.slot % bandit.arms))


def paid_by_channel(scenario):
    plugin = RoundRobin(type="round-robin", paid=[])
    learn(scenario, plugin, 0)
    return np.reshape(plugin.paid, (-1, len(scenario.spectrum.means)))


def test_regret_adds_up_the_gaps_of_the_channels_used():
    result = first_run(policies=[RoundRobin(type="round-robin", paid=[])], horizon=3000)
    gaps = np.tile([0.8, 0, 0.6], 1000)
    assert result.curve == pytest.approx(gaps.cumsum()[result.slots - 1])
    assert (result.regret, result.slots[-1]) == (pytest.approx(1400), 3000)
    assert (result.pulls.tolist(), result.guarantee) == ([1000] * 3, "none")


@pytest.mark.parametrize("channels", [MARKOV, UNIFORM], ids=lambda model: model["type"])
@pytest.mark.parametrize("written", EVERY_POLICY, ids=name)
def test_every_policy_finds_the_best_channel(channels, written):
    result = first_run(channels, [written], horizon=50_000)
    assert result.pulls[1] > 30_000


def test_a_policy_is_paid_the_state_of_its_channel_in_that_slot():
    scenario = learning(MARKOV, horizon=900, sensing={"slot": "7ms"}, seed=3)
    states = scenario.spectrum.unfold(Streams(3, 0)).table(0, 0.007, 900)
    slots = np.arange(900)
    assert np.array_equal(paid_by_channel(scenario).ravel(), states[slots, slots % 3])


def test_a_table_is_replayed(tmp_path):
    file = tmp_path / "trace.csv"
    file.write_text("a,b\n" + "0,1\n1,1\n0,1\n0,0\n" * 25)
    result = first_run({"type": "table", "file": file, "values": "idle", "interval": "10ms"})
    assert result.pulls[1] > 900
    assert result.regret == pytest.approx(0.5 * result.pulls[0])


@pytest.mark.parametrize("written", EVERY_POLICY, ids=name)
def test_every_policy_learns_from_a_recording(tmp_path, written):
    """The upper channel is idle in three sweeps of four, and the lower one never."""
    file = tmp_path / "scan.csv"
    file.write_text(
        "".join(
            f"2024-01-01, 10:00:{second:02}, 88000000, 88400000, 200000, 1, -10, {power}\n"
            for second, power in enumerate([-40, -40, -40, -10] * 10)
        )
    )
    recording = {"type": "recording", "file": file, "width": "200kHz", "threshold": "-20dB"}
    result = first_run(recording, [written], horizon=12_000, sensing={"slot": "300ms"})
    assert result.pulls[1] > 9000
    assert result.regret == pytest.approx(0.75 * result.pulls[0])


@pytest.mark.parametrize("channels", [BERNOULLI, MARKOV], ids=lambda model: model["type"])
def test_a_policy_sees_channels_through_the_detector(channels):
    detector = {"type": "fixed", "detection": [0.5, 0.9, 1], "false_alarm": [0, 0.8, 0.1]}
    scenario = learning(channels, horizon=30_000, sensing={"detector": detector})
    seen_idle = [0.1 + 0.9 * 0.5, 0.9 * 0.2 + 0.1 * 0.1, 0.3 * 0.9]
    assert paid_by_channel(scenario).mean(axis=0) == pytest.approx(seen_idle, abs=0.025)
    misled = learn(scenario, scenario.policies[0], 0)
    assert misled.regret == pytest.approx(0.8 * 30_000, rel=0.05)


def test_graded_readings_pay_0_or_1_in_proportion():
    paid = paid_by_channel(learning(UNIFORM, horizon=30_000))
    assert set(paid.flat) == {0, 1}
    assert paid.mean(axis=0) == pytest.approx(np.array([100, 1700, 500]) / 1900, abs=0.015)


def test_a_run_depends_on_its_seed_and_number_alone():
    alone, joined = learning(policies=["thompson"]), learning(policies=["ucb", "thompson"])
    thompson = alone.policies[0]
    curve = learn(alone, thompson, 1).curve
    assert np.array_equal(learn(joined, joined.policies[1], 1).curve, curve)
    assert not np.array_equal(learn(alone, thompson, 2).curve, curve)
    assert not np.array_equal(learn(learning(seed=1), thompson, 1).curve, curve)


def test_memory_does_not_grow_with_the_horizon():
    first_run()
    tracemalloc.start()
    first_run(horizon=3 * 10**6)
    first_run(policies=[{"type": "dp-se", "epsilon": 1}], horizon=10**9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


def test_a_policy_that_stops_early_is_named():
    class Idle(Policy):
        def play(self, bandit, generator):
            bandit.pull(0)

    with pytest.raises(InputError, match="'idle' is broken: it stopped with 999 slots left"):
        first_run(policies=[Idle(type="idle")])


@pytest.mark.parametrize(("horizon", "warned"), [(3 * 827, True), (3 * 827 + 1, False)])
def test_a_horizon_inside_the_start_phase_gets_a_warning(horizon, warned):
    policies = ["ucb", {"type": "dp-ftpl-beta", "epsilon": 1, "delta": 0.01}]
    notes = learning(policies=policies, horizon=horizon).notes()
    assert ["start phase of 'dp-ftpl-beta' (2,481 slots)" in note for note in notes] == [
        True
    ] * warned


def test_a_horizon_longer_than_the_data_gets_a_warning(tmp_path):
    file = tmp_path / "trace.csv"
    file.write_text("a,b\n" + "0,1\n" * 100)
    table = {"type": "table", "file": file, "values": "idle", "interval": "10ms"}
    assert "wraps round" in " ".join(learning(table, horizon=110).notes())
    assert "wraps round" not in " ".join(learning(table, horizon=90).notes())


def test_policies_of_one_type_are_labelled_by_what_differs():
    private = [{"type": "dp-ftpl-new", "epsilon": epsilon, "delta": 0.1} for epsilon in (1, 0.25)]
    scenario = learning(policies=["ucb", *private, {**private[0], "label": "mine"}])
    labels = [policy.label for policy in scenario.policies]
    assert labels == ["ucb", "dp-ftpl-new epsilon 1", "dp-ftpl-new epsilon 0_25", "mine"]
    resolved = scenario.model_dump(mode="json", exclude_none=True)
    assert Learning.model_validate(resolved).policies == scenario.policies


def test_the_same_policy_twice_is_refused():
    with pytest.raises((InputError, ValidationError), match="label"):
        learning(policies=["ucb", "ucb"]).check()


@pytest.mark.parametrize("channels", [BERNOULLI, MARKOV], ids=lambda model: model["type"])
def test_throughput_is_the_fraction_of_slots_found_idle(channels):
    scenario = learning(channels, horizon=3000)
    plugin = RoundRobin(type="round-robin", paid=[])
    throughput = learn(scenario, plugin, 0).throughput
    assert throughput == pytest.approx(1.3 / 3 if channels is BERNOULLI else np.mean(plugin.paid))


def test_throughput_is_not_misled_by_the_detector():
    deaf = {"detector": {"type": "fixed", "detection": 0, "false_alarm": 0}}
    plugin = RoundRobin(type="round-robin", paid=[])
    result = learn(learning(MARKOV, horizon=3000, sensing=deaf), plugin, 0)
    assert (np.mean(plugin.paid), result.throughput) == (1, pytest.approx(1.3 / 3, abs=0.03))


@pytest.mark.parametrize("delta", [0.01, 1e-12, 1e-60])
def test_the_draws_that_are_skipped_stay_within_delta(delta):
    [policy] = learning(policies=[{"type": "dp-ftpl-beta", "epsilon": 1, "delta": delta}]).policies
    skipped = stats.beta(500, 500).sf(0.5 + (policy.tail_bound(9) / 1001) ** 0.5)
    assert 9 * (1 + np.e) * skipped <= delta / 1000
