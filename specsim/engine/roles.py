"""When each role of `plain`, `additive` and `threshold` sends, compiled. Values play no part."""

from math import inf

from specsim.core.compiled import inlined
from specsim.engine.delivery import begin_epoch, transmit
from specsim.engine.state import (
    BATCH,
    CLIENT,
    DISMISSAL,
    NONE,
    NOTICE,
    QUIET,
    SENSE,
    SENSED,
    SHARE,
    SUM,
    VERDICT,
    WAIT,
    WAITED,
    Record,
    State,
)
from specsim.engine.timers import after, set_timer


@inlined
def comparator(run: Record) -> int:
    return int(run.users + run.aggregators + 1)


@inlined
def give_orders(state: State) -> None:
    """`Conductor.begin_round`, with `give_orders` of `SharingClient` or `Collector`."""
    run, client = state.run, state.nodes[CLIENT]
    begin_epoch(state, client, client.epoch + 1)
    run.sensed = run.reported = 0
    run.has_notice = run.decided = False
    if run.aggregators:
        transmit(state, CLIENT, comparator(run), NOTICE, state.rounds[client.epoch].notice_size)
    for dismissing in (False, True):
        for user in range(1, run.users + 1):
            node = state.nodes[user]
            node.shares = 0
            if node.order != NONE and (node.order == DISMISSAL) == dismissing:
                transmit(state, CLIENT, user, node.order, run.order_size)


@inlined
def receive(state: State, packet: Record) -> bool:
    """Every role's `forget` and `receive`. True if the client can now end the round."""
    run, node = state.run, state.nodes[packet.target]
    if packet.epoch > node.epoch:
        begin_epoch(state, node, packet.epoch)
        node.received, node.forwarded, node.overdue = 0, 0, False
    if packet.kind == SHARE:
        _collect(state, packet.target, packet.source)
    elif packet.kind in (SENSE, WAIT):
        _obey(state, packet.target, packet.kind == SENSE)
    elif packet.kind in (NOTICE, BATCH):
        _compare(state, packet)
    elif packet.kind == SUM:  # `Collector.collect`
        run.reported += 1
        if run.reported == state.rounds[node.epoch].active:
            run.compared += run.reported
            return True
    return bool(packet.kind == VERDICT)


@inlined
def _obey(state: State, user: int, senses: bool) -> None:
    """`SharingUser.receive`, with the radio's `sense` or `wait`."""
    run, node = state.run, state.nodes[user]
    readings = state.rounds[node.epoch].readings
    if readings:
        node.sensing, node.began_at = senses, run.now
        node.occupied_until = run.now + readings * run.slot
        set_timer(state, node.occupied_until, SENSED if senses else WAITED, user, NONE)
    else:
        report(state, user)


@inlined
def report(state: State, user: int) -> None:
    """`report` of `SharingUser` or `PlainUser`."""
    run = state.run
    if run.aggregators:
        state.nodes[user].reports += 1
        for aggregator in range(run.users + 1, comparator(run)):
            transmit(state, user, aggregator, SHARE, run.report_size)
    else:
        transmit(state, user, CLIENT, SUM, run.report_size)


@inlined
def _collect(state: State, aggregator: int, user: int) -> None:
    """`Aggregator.receive`."""
    run, node = state.run, state.nodes[aggregator]
    state.senders[aggregator - run.users - 1, node.received] = user
    node.received += 1
    if node.overdue or node.received == state.rounds[node.epoch].senders:
        _forward(state, aggregator)
    elif node.received == 1 and run.grace < inf:
        node.quiet_since = node.heard_at
        after(state, run.grace, QUIET, aggregator, NONE)


@inlined
def check_quiet(state: State, aggregator: int) -> None:
    """The check of `Node.when_quiet`, and `Aggregator._stop_waiting`."""
    run, node = state.run, state.nodes[aggregator]
    if node.heard_at <= node.quiet_since:
        node.overdue = True
        _forward(state, aggregator)
    else:
        node.quiet_since = node.heard_at
        left = max(node.heard_at, node.changed_at) + run.grace - run.now
        after(state, max(0.0, left), QUIET, aggregator, NONE)


@inlined
def _forward(state: State, aggregator: int) -> None:
    """`Aggregator.forward`."""
    run, node = state.run, state.nodes[aggregator]
    if node.received > node.forwarded:
        size = run.batch_size + (node.received - node.forwarded) * run.bytes_per_share
        batch = transmit(state, aggregator, comparator(run), BATCH, size)
        batch.first, batch.end, node.forwarded = node.forwarded, node.received, node.received


@inlined
def _compare(state: State, packet: Record) -> None:
    """`Comparator.receive`. It rebuilds dummies too, and nothing before it has the notice."""
    run = state.run
    if run.decided or packet.epoch < state.nodes[CLIENT].epoch:  # it has decided that round
        return
    if packet.kind == NOTICE:
        run.has_notice = True
    else:
        aggregator = packet.source - run.users
        for place in range(packet.first, packet.end):
            user = state.senders[aggregator - 1, place]
            node = state.nodes[user]
            if node.shares < run.needed:
                state.holders[user - 1, node.shares] = aggregator
                node.shares += 1
                if node.shares == run.needed:
                    run.unread += 1
                    run.reported += node.order == SENSE
    if run.has_notice:
        run.rebuilt, run.unread = run.rebuilt + run.unread, 0
        if run.reported == state.rounds[packet.epoch].active:
            run.decided = True
            run.compared += run.reported
            transmit(state, packet.target, CLIENT, VERDICT, state.rounds[packet.epoch].verdict_size)
