"""`MeshNetwork` and a node's epochs, compiled: queues, loss, acknowledgements and retries."""

from math import inf

from specsim.core.compiled import inlined
from specsim.engine.airtime import count_frame, note_acknowledgement
from specsim.engine.state import NONE, RETRY, Record, State
from specsim.engine.timers import after, push
from specsim.network.delivery.retry import retry_timeout

inlined(retry_timeout)


@inlined
def transmit(state: State, source: int, target: int, kind: int, size: int) -> Record:
    """`MeshNetwork.transmit`, for one message. `size` is without the header."""
    run, sender, number = state.run, state.nodes[source], state.run.first_free
    packet = state.packets[number]
    run.first_free = packet.newer
    run.free -= 1
    run.short |= run.free < run.margin
    packet.source, packet.target, packet.kind, packet.epoch = source, target, kind, sender.epoch
    packet.size, packet.attempt, packet.acknowledged_at = size + run.header, 0, inf
    packet.delivered = packet.withdrawn = False
    packet.flying = packet.in_outbox = True
    packet.older, packet.newer = sender.newest, NONE
    if sender.newest != NONE:
        state.packets[sender.newest].newer = number
    else:
        sender.oldest = number
    sender.newest = number

    packet.lane = state.lane_between[sender.group, state.nodes[target].group]
    lane, flight = state.lanes[packet.lane], _draw(state, 2 * packet.lane)
    packet.left_at = max(sender.free_at, run.now) + packet.size * lane.seconds_per_byte
    packet.lost = flight == inf
    delay = packet.left_at - run.now + (lane.max_delay if packet.lost else flight)
    push(run, state.arrivals, run.arrivals, run.now + delay).packet = number
    run.arrivals += 1
    sender.free_at = sender.transmitting_until = packet.left_at
    sender.messages += 1
    sender.bytes += packet.size
    return packet


@inlined
def _draw(state: State, row: int) -> float:
    stock = state.stocks[row]
    stock.next += 1
    state.run.short |= stock.end - stock.next < state.run.margin
    return float(state.draws[row, stock.next - 1])


@inlined
def arrive(state: State, number: int) -> bool:
    """`MeshNetwork._arrive` and `_lose`, then `Node.accept`. True if a role is to receive it."""
    run, packet = state.run, state.packets[number]
    target = state.nodes[packet.target]
    if packet.withdrawn:
        return False
    heard = target.up and not packet.lost
    if heard:
        target.bytes += run.header
        packet.acknowledged_at = run.now + _draw(state, 2 * packet.lane + 1)
    if run.metered:
        count_frame(state, packet.source, packet.target, packet.size)
        if heard:
            note_acknowledgement(state, packet)
    if packet.acknowledged_at == inf:
        _after_loss(state, number)
    if not heard or packet.delivered:
        return False
    packet.delivered = True
    if packet.epoch < target.epoch:
        run.progress_at = run.now
        return False
    target.heard_at = run.now
    return True


@inlined
def _after_loss(state: State, number: int) -> None:
    """`Network._after_loss`."""
    run, packet = state.run, state.packets[number]
    if packet.epoch == state.nodes[packet.source].epoch:
        round_trip = state.lanes[packet.lane].round_trip
        due = packet.left_at + retry_timeout(round_trip, packet.attempt, run.patience)
        after(state, max(0.0, due - run.now), RETRY, packet.source, number)


@inlined
def send_again(state: State, number: int, attempt: int) -> None:
    """`QueuedNetwork._send_again`. The new attempt takes the earlier one's place in the outbox."""
    earlier = state.packets[number]
    sender, size = state.nodes[earlier.source], earlier.size - state.run.header
    transmitting_until = sender.transmitting_until
    packet = transmit(state, earlier.source, earlier.target, earlier.kind, size)
    packet.attempt, packet.delivered = attempt, earlier.delivered
    packet.first, packet.end = earlier.first, earlier.end
    if attempt:
        sender.messages -= 1
        sender.retransmissions += 1
        sender.transmitting_until = transmitting_until
    if earlier.older != NONE:
        state.packets[earlier.older].newer = earlier.newer
    else:
        sender.oldest = earlier.newer
    state.packets[earlier.newer].older = earlier.older
    earlier.in_outbox = False
    recycle(state, number)


@inlined
def give_up(state: State, node: Record) -> None:
    """`QueuedNetwork._take_back`: withdraw the attempts that have not left. They stay listed."""
    now, number = state.run.now, node.newest
    if node.free_at <= now:
        return
    while number != NONE and state.packets[number].left_at > now:
        packet = state.packets[number]
        packet.withdrawn = True
        node.bytes -= packet.size
        node.retransmissions -= packet.attempt > 0
        node.messages -= packet.attempt == 0
        number = packet.older
    node.free_at = now
    node.transmitting_until = min(node.transmitting_until, now)


@inlined
def came_back(state: State, node: Record, down_since: float) -> None:
    """`MeshNetwork.came_back`: send what was held, and retry what it did not hear acknowledged."""
    number = node.oldest
    while number != NONE:
        packet = state.packets[number]
        following = packet.newer
        if packet.withdrawn:
            send_again(state, number, packet.attempt)
        number = following
    number = node.oldest
    while number != NONE:
        packet = state.packets[number]
        if down_since <= packet.acknowledged_at < state.run.now:
            packet.acknowledged_at = inf
            _after_loss(state, number)
        number = packet.newer


@inlined
def begin_epoch(state: State, node: Record, epoch: int) -> None:
    """`Node.begin_epoch`: give up all messages and timers."""
    give_up(state, node)
    node.epoch, node.occupied_until, node.newest = epoch, -inf, NONE
    node.generation += 1
    node.interruptions = 0
    while node.oldest != NONE:
        number = node.oldest
        node.oldest, state.packets[number].in_outbox = state.packets[number].newer, False
        recycle(state, number)


@inlined
def recycle(state: State, number: int) -> None:
    """A packet's record is used again once it is neither on its way nor in an outbox."""
    run, packet = state.run, state.packets[number]
    if not (packet.flying or packet.in_outbox):
        packet.newer, run.first_free = run.first_free, number
        run.free += 1
