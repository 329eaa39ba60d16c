import pytest
import simpy
from scipy.sparse.csgraph import dijkstra

import specsim
from tests.scenarios import settings


@pytest.mark.parametrize("start", [0, 3])
def test_a_library_that_is_slow_to_load_does_not_make_a_strict_host_late(monkeypatch, start):
    """The wall clock moves only when the host sleeps, and on the first search for routes."""
    now, loaded = [0.0], []

    def sleep(seconds):
        now[0] += seconds + 1e-9

    def slow_at_first(*arguments, **options):
        sleep(0 if loaded else 60)
        loaded.append(True)
        return dijkstra(*arguments, **options)

    monkeypatch.setattr("scipy.sparse.csgraph.dijkstra", slow_at_first)
    monkeypatch.setattr("simpy.rt.sleep", sleep)
    monkeypatch.setattr("simpy.rt.monotonic", lambda: now[0])
    monkeypatch.setattr("specsim.simulation.embedding.monotonic", lambda: now[0], raising=False)
    experiment = specsim.load(settings(topology={"type": "geometric", "link": {"delay": "10ms"}}))
    env = simpy.RealtimeEnvironment(strict=True)

    def radio():
        yield env.timeout(start)
        return (yield specsim.select_channel(env, experiment))

    outcome = env.run(env.process(radio()))
    assert outcome.status == "ok"
    assert now[0] == pytest.approx(60 + start + outcome.duration_s, abs=1e-3)
