import pytest
import simpy
from hypothesis import given
from hypothesis import strategies as st

from specsim.network.timers import Clock


@given(st.lists(st.tuples(st.floats(0, 1e4), st.booleans()), max_size=20))
def test_alarms_ring_on_time_and_in_order_unless_cancelled(alarms):
    env, rung = simpy.Environment(), []
    clock = Clock(env)
    for index, (when, cancelled) in enumerate(alarms):
        alarm = clock.at(when, lambda index=index: rung.append((env.now, index)))
        if cancelled:
            alarm.cancel()
    env.run()
    due = sorted((when, index) for index, (when, cancelled) in enumerate(alarms) if not cancelled)
    assert [index for _, index in rung] == [index for _, index in due]
    assert [when for when, _ in rung] == pytest.approx([when for when, _ in due])


def test_an_alarm_can_set_others():
    env, rung = simpy.Environment(), []
    clock = Clock(env)
    clock.at(9, lambda: rung.append(env.now))
    clock.at(1, lambda: [clock.after(d, lambda: rung.append(env.now)) for d in (2, 0)])
    env.run()
    assert rung == pytest.approx([1, 3, 9])


def test_a_stopped_clock_leaves_only_a_short_timer():
    env, rung = simpy.Environment(initial_time=1000), []
    clock = Clock(env)
    clock.after(1e6, lambda: rung.append(env.now))
    clock.after(8, clock.stop)
    env.run()
    assert not rung
    assert 1008 <= env.now <= 1009


def test_elapsed_time_counts_from_the_origin():
    assert Clock(simpy.Environment(initial_time=7), origin=2).elapsed == 5
