"""The event loop, and the other ways into the compiled code."""

from math import inf

from specsim.core.compiled import compiled_in_place, inlined
from specsim.engine.airtime import count_acknowledgements, count_frame
from specsim.engine.delivery import arrive, came_back, give_up, recycle, send_again
from specsim.engine.roles import check_quiet, give_orders, receive, report
from specsim.engine.state import (
    CALLBACK,
    CALLED_BACK,
    DECIDED,
    NONE,
    QUIET,
    RETRY,
    RUNNING,
    SENSED,
    SHORT,
    START,
    STARTED,
    WAITED,
    State,
)
from specsim.engine.timers import after, is_before, pause, pop, resume, set_timer, take_due_timer


@compiled_in_place
def advance(state: State, begins_round: bool) -> int:
    """`simpy.Environment.run`, until there is something for Python to do. It says what."""
    run, need = state.run, RUNNING
    if begins_round:
        give_orders(state)
    while need == RUNNING:
        if run.short:
            need = SHORT
        elif run.waking:
            need = _next_timer(state)
        elif run.arrivals and not is_before(run.timeout_at, run.timeout_serial, state.arrivals[0]):
            need = _next_arrival(state)
        else:
            run.now, run.timeout_at, run.waking = run.timeout_at, inf, True
    return need


@inlined
def _next_arrival(state: State) -> int:
    run = state.run
    run.now, number = state.arrivals[0].time, state.arrivals[0].packet
    run.arrivals -= 1
    pop(state.arrivals, run.arrivals)
    decided = arrive(state, number) and receive(state, state.packets[number])
    state.packets[number].flying = False
    recycle(state, number)
    return DECIDED if decided else RUNNING


@inlined
def _next_timer(state: State) -> int:
    run = state.run
    kind, node, subject = take_due_timer(state)
    if kind == SENSED:
        run.sensed += 1
        user = state.nodes[node]
        user.sensing, user.ended_at = False, run.now
        user.sensing_s += state.rounds[user.epoch].readings * run.slot
    if kind in (SENSED, WAITED):
        report(state, node)
    elif kind == RETRY:
        send_again(state, subject, state.packets[subject].attempt + 1)
    elif kind == QUIET:
        check_quiet(state, node)
    elif kind == START:
        return STARTED
    elif kind == CALLBACK:
        run.callback = subject
        return CALLED_BACK
    return RUNNING


@compiled_in_place
def add_timer(state: State, time: float, node: int, callback: int) -> None:
    """A Python callback at `time`, or with a node, its start after being up for that long."""
    if node == NONE:
        set_timer(state, time, CALLBACK, NONE, callback)
    else:
        after(state, time, START, node, NONE)


@compiled_in_place
def switch(state: State, number: int, up: bool) -> None:
    """`Network.bring_up` and `take_down`."""
    node = state.nodes[number]
    count_acknowledgements(state, state.run.now)
    if up:
        down_since = node.changed_at
        resume(state, number)
        came_back(state, node, down_since)
    else:
        pause(state, number)
        was_sending = node.free_at > state.run.now
        give_up(state, node)
        if node.messages > node.messages_by_then:  # as `Node.count_outage`
            node.interruptions, node.messages_by_then = 0, node.messages
        node.interruptions += was_sending


@compiled_in_place
def stop(state: State) -> None:
    """`Network.stop`. What is still in flight has been on the air."""
    for number in range(len(state.nodes)):
        give_up(state, state.nodes[number])
    if state.run.metered:
        count_acknowledgements(state, inf)
        for place in range(state.run.arrivals):
            packet = state.packets[state.arrivals[place].packet]
            if not packet.withdrawn:
                count_frame(state, packet.source, packet.target, packet.size)
