import runpy
import subprocess
import sys

import pytest
from pydantic import ValidationError

from specsim.bandits.policies import POLICIES
from specsim.core.compiled import compiled
from tests.bandits.policies.helpers import EVERY_POLICY, name, play, policy


@pytest.mark.parametrize("written", EVERY_POLICY, ids=name)
def test_settings_round_trip(written):
    built = policy(**written)
    assert POLICIES.build(built.model_dump(mode="json", exclude_none=True)) == built


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"type": "dp-se", "epsilon": -1}, "cannot be negative"),
        ({"type": "dp-ftpl-new", "epsilon": -1, "delta": 0.1}, "cannot be negative"),
        ({"type": "dp-ucb", "epsilon": 0}, "needs an epsilon above 0"),
        ({"type": "dp-ucb", "epsilon": 1e9}, "epsilon must lie between"),
        ({"type": "dp-ucb-int", "epsilon": 0, "delta": 0.1}, "needs an epsilon above 0"),
        ({"type": "dp-ucb-int", "epsilon": 1, "delta": 0}, "needs a delta above 0"),
        ({"type": "dp-ftpl-gauss", "epsilon": 1, "delta": 0}, "needs a delta above 0"),
        ({"type": "dp-ftpl-beta", "epsilon": 1, "delta": 0}, "needs a delta above 0"),
        ({"type": "dp-ftpl-beta", "epsilon": 1, "delta": 1}, "delta must be at least"),
        ({"type": "dp-ftpl-new", "epsilon": 1, "delta": -0.1}, "delta must be at least"),
        ({"type": "gdp-elim-new", "epsilon": 0}, "cannot both be 0"),
        ({"type": "dp-se", "epsilon": 1, "delta": 0.1}, "private with a delta of 0"),
        ({"type": "ucb", "epsilon": 1}, "unknown key"),
    ],
)
def test_impossible_settings_are_refused(written, message):
    with pytest.raises(ValidationError, match=message):
        policy(**written)


@pytest.mark.parametrize("type", ["dp-se", "dp-ucb", "dp-ucb-bound", "dp-ftpl-new"])
def test_a_delta_of_zero_may_be_written_out(type):
    assert policy(type, epsilon=1, delta=0) == policy(type, epsilon=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("written", EVERY_POLICY[2:], ids=name)
def test_the_extremes_that_are_accepted_can_be_played(written):
    for epsilon, delta in [(1e-9, 1e-100), (1e-9, 0.999), (100, 1e-100), (100, 0.999)]:
        extreme = {"epsilon": epsilon, "delta": delta}
        chosen = policy(**{key: extreme.get(key, value) for key, value in written.items()})
        assert chosen.start_phase(2, 10**9) >= 2
        assert play(chosen, [0.2, 0.8], 40).pulls.sum() == 40


def test_validating_policies_does_not_import_numba():
    code = (
        "import sys; from specsim.bandits.policies import POLICIES;"
        f"[POLICIES.build(written).start_phase(9, 100) for written in {EVERY_POLICY}];"
        "print('numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "False\n", done.stderr


@pytest.mark.parametrize("writable", [True, False])
def test_a_loop_is_cached_if_it_can_be_and_runs_either_way(writable, tmp_path, monkeypatch):
    """A file stands where the cache folders would go, which stops even the superuser."""
    source, cache = tmp_path / "loop.py", tmp_path / "__pycache__"
    source.write_text("def one(): return 1\n")
    if not writable:
        cache.touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(cache))
    assert compiled(runpy.run_path(str(source), run_name="__main__")["one"])() == 1
    assert any(tmp_path.rglob("*.nbi")) == writable
