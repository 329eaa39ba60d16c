import pytest
import simpy
from hypothesis import given
from hypothesis import strategies as st

from specsim.network.timers import BareEvent, Clock, run_until


@given(st.lists(st.tuples(st.floats(0, 1e4), st.booleans()), max_size=20))
def test_timers_expire_on_time_and_in_order_unless_cancelled(timers):
    env, expired = simpy.Environment(), []
    clock = Clock(env)
    for index, (when, cancelled) in enumerate(timers):
        timer = clock.at(when, lambda index=index: expired.append((env.now, index)))
        if cancelled:
            timer.cancel()
    env.run()
    due = sorted((when, index) for index, (when, cancelled) in enumerate(timers) if not cancelled)
    assert [index for _, index in expired] == [index for _, index in due]
    assert [when for when, _ in expired] == pytest.approx([when for when, _ in due])


def test_a_timer_can_set_others():
    env, expired = simpy.Environment(), []
    clock = Clock(env)
    clock.at(9, lambda: expired.append(env.now))
    clock.at(1, lambda: [clock.after(d, lambda: expired.append(env.now)) for d in (2, 0)])
    env.run()
    assert expired == pytest.approx([1, 3, 9])


def test_a_stopped_clock_leaves_only_a_short_timer():
    env, expired = simpy.Environment(initial_time=1000), []
    clock = Clock(env)
    clock.after(1e6, lambda: expired.append(env.now))
    clock.after(8, clock.stop)
    env.run()
    assert not expired
    assert 1008 <= env.now <= 1009


def test_elapsed_time_counts_from_the_origin():
    assert Clock(simpy.Environment(initial_time=7), origin=2).elapsed == 5


def test_simpy_runs_a_bare_event_as_one_of_its_own():
    class Event(BareEvent):
        __slots__ = ("callbacks",)

    env, event, seen = simpy.Environment(), Event(), []
    event.callbacks = [lambda event: seen.append((env.now, event))]
    env.schedule(event, delay=2)
    env.run()
    assert seen == [(2, event)]


def test_running_until_an_event_keeps_simpy_s_order_and_leaves_what_follows():
    env, order = simpy.Environment(), []
    clock, end = Clock(env), env.timeout(2, "value")
    for when in (1, 3):
        clock.at(when, lambda: order.append(("timer", env.now)))
    env.timeout(1.5).callbacks.append(lambda _: order.append(("timeout", env.now)))
    assert (run_until(env, end), env.now) == ("value", 2)
    assert order == [("timer", 1), ("timeout", 1.5)]


def test_a_wait_that_is_put_off_costs_no_event_and_keeps_its_place_among_equal_times():
    env, order = simpy.Environment(), []
    clock = Clock(env)
    clock.at(0.04, lambda: order.append("timer"))
    env.timeout(0.04).callbacks.append(lambda _: order.append("earlier"))
    for step in range(1, 20):
        env.run(step / 1024)
        clock.after(0, list)
    env.run(0.03)
    env.timeout(0.04 - 0.03).callbacks.append(lambda _: order.append("later"))
    assert len(env._queue) <= 4
    env.run()
    assert order == ["earlier", "timer", "later"]
