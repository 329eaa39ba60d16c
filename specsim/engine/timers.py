"""SimPy's queue, `Clock` and a node's timers, compiled.

The clock's timeout is kept step for step, with its short sleeps. They decide how a timer's time
is rounded, and whether it goes before a message that arrives at the same instant.
"""

from math import inf

import numpy as np

from specsim.core.compiled import inlined
from specsim.engine.state import CANCELLED, NONE, Record, State
from specsim.network.timers import MIN_SLEEP


@inlined
def is_before(time: float, serial: int, event: Record) -> bool:
    return bool((time < event.time) | ((time == event.time) & (serial < event.serial)))


@inlined
def push(run: Record, heap: Record, length: int, time: float) -> Record:
    """Add an event that goes after all others of its time. The caller fills in the rest."""
    place = length
    while place and time < heap[(place - 1) >> 1].time:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    run.serial += 1
    heap[place].time, heap[place].serial = time, run.serial
    return heap[place]


@inlined
def pop(heap: Record, left: int) -> None:
    """Remove the first event, so that `left` remain."""
    last, place, child = heap[left], 0, 1
    while child < left:  # as in `heapq`, going right down and then back up saves comparisons
        later = heap[child + 1]
        child += (child + 1 < left) & is_before(later.time, later.serial, heap[child])
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    while place and is_before(last.time, last.serial, heap[(place - 1) >> 1]):
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = last


@inlined
def sleep_towards(run: Record, when: float) -> None:
    """`Clock._sleep_towards`."""
    now = run.now
    if when > now + MIN_SLEEP:
        when = min(when, now + max(MIN_SLEEP, np.spacing(now), now / 8))
    run.serial += 1
    run.wakes_at, run.timeout_serial = when, run.serial
    run.timeout_at = now + (when - now) if when > now else now


@inlined
def set_timer(state: State, when: float, kind: int, node: int, subject: int) -> None:
    """`Clock.at`, and `Node._set_timer` unless `node` is NONE."""
    run = state.run
    timer = push(run, state.timers, run.timers, when)
    timer.kind, timer.node, timer.subject = kind, node, subject
    timer.generation = 0 if node == NONE else state.nodes[node].generation
    run.timers += 1
    run.short |= run.timers + run.margin > len(state.timers)
    if when < run.wakes_at:
        sleep_towards(run, when)


@inlined
def is_live(state: State, timer: Record) -> bool:
    if timer.node == NONE:
        return bool(timer.kind != CANCELLED)
    return bool(timer.generation == state.nodes[timer.node].generation)


@inlined
def take_due_timer(state: State) -> tuple[int, int, int]:
    """One turn of `Clock._expire_timers`: kind, node and subject. CANCELLED is nothing to do."""
    run, timer = state.run, state.timers[0]
    kind, node, subject = CANCELLED, timer.node, timer.subject
    if not run.timers:
        run.waking, run.wakes_at = False, inf
    elif timer.time > run.wakes_at and is_live(state, timer):
        run.waking = False
        sleep_towards(run, timer.time)
    else:
        if is_live(state, timer):
            kind = timer.kind
        run.timers -= 1
        pop(state.timers, run.timers)
    return kind, node, subject


@inlined
def after(state: State, delay: float, kind: int, node: int, subject: int) -> None:
    """`Node.after`: wait for `delay` seconds of being up."""
    run = state.run
    if state.nodes[node].up:
        set_timer(state, run.now + delay, kind, node, subject)
    else:
        run.serial += 1
        _hold(state, delay, run.serial, kind, node, subject)


@inlined
def _hold(state: State, left: float, serial: int, kind: int, node: int, subject: int) -> None:
    """Paused timers are kept in the order in which they were set."""
    run, paused, place = state.run, state.paused, state.run.paused
    while place and paused[place - 1].serial > serial:
        paused[place] = paused[place - 1]
        place -= 1
    held = paused[place]
    held.time, held.serial, held.kind, held.node, held.subject = left, serial, kind, node, subject
    run.paused += 1
    run.short |= run.paused + run.margin > len(paused)


@inlined
def pause(state: State, number: int) -> None:
    """`Node.pause`."""
    node, now = state.nodes[number], state.run.now
    node.up, node.changed_at = False, now
    for place in range(state.run.timers):
        timer = state.timers[place]
        if timer.node == number and is_live(state, timer):
            _hold(state, timer.time - now, timer.serial, timer.kind, number, timer.subject)
    node.generation += 1
    node.work_left = node.occupied_until - now
    node.occupied_until = min(node.occupied_until, now)


@inlined
def resume(state: State, number: int) -> None:
    """`Node.resume`."""
    run, node, kept = state.run, state.nodes[number], 0
    node.up, node.changed_at = True, run.now
    if node.work_left > 0:
        node.occupied_until = run.now + node.work_left
    for place in range(run.paused):
        timer = state.paused[place]
        if timer.node == number:
            set_timer(state, run.now + timer.time, timer.kind, number, timer.subject)
        else:
            state.paused[kept] = timer
            kept += 1
    run.paused = kept
