"""All that the compiled loop knows, as arrays of records, and how room is made in them."""

from typing import Any, NamedTuple

import numpy as np

Record = Any
"""One element of an array below. Compiled code reads and writes its fields as attributes."""

NONE = -1
CLIENT = 0
"""Nodes are numbered as `Protocol.nodes` lists them: client, users, aggregators, comparator."""

# What a packet carries. A user's `order` is the kind of packet that the client sends it next.
SENSE, WAIT, DISMISSAL, NOTICE, SUM, SHARE, BATCH, VERDICT = range(8)
# What a timer is for.
RETRY, SENSED, WAITED, QUIET, START, CALLBACK, CANCELLED = range(7)
# Why the loop returns to Python.
RUNNING, SHORT, STARTED, DECIDED, CALLED_BACK = range(5)


def _record(times: str = "", numbers: str = "", flags: str = "") -> np.dtype[Any]:
    kinds = {"f8": times, "i8": numbers, "?": flags}
    fields = [(name, kind) for kind, names in kinds.items() for name in names.split()]
    return np.dtype(fields, align=True)


RUN = _record(
    times="now wakes_at timeout_at progress_at slot patience grace",
    numbers="users aggregators needed header order_size report_size batch_size bytes_per_share "
    "serial timeout_serial arrivals timers paused answers free first_free margin callback "
    "sensed reported unread rebuilt compared",
    flags="metered waking short has_notice decided",
)
"""`arrivals` to `answers` count what is in those arrays. See `roles` for the rest."""
ROUND = _record(numbers="readings active senders notice_size verdict_size")
NODE = _record(
    times="heard_at changed_at occupied_until transmitting_until free_at work_left "
    "began_at ended_at quiet_since sensing_s",
    numbers="messages retransmissions bytes reports interruptions messages_by_then "
    "epoch generation group oldest newest order received forwarded shares",
    flags="up sensing overdue",
)
"""A timer is live while it has its node's `generation`. `oldest` to `newest` is the outbox."""
PACKET = _record(
    times="left_at acknowledged_at",
    numbers="source target kind epoch attempt size lane first end older newer",
    flags="delivered lost flying withdrawn in_outbox",
)
"""One attempt, as `MeshPacket`. A batch holds places `first` to `end` of its sender's `senders`."""
ARRIVAL = _record(times="time", numbers="serial packet")
TIMER = _record(times="time", numbers="serial kind node generation subject")
"""The `subject` is a packet to retry, or the number of a Python callback."""
ANSWER = _record(times="time", numbers="sender receiver")
LANE = _record(times="seconds_per_byte max_delay round_trip")
STOCK = _record(numbers="next end")


class State(NamedTuple):
    run: Record
    rounds: Any
    """By epoch, which is the number of the round."""
    nodes: Any
    packets: Any
    arrivals: Any
    """A heap: SimPy's queue, without the clock's one timeout."""
    timers: Any
    """A heap, as in `Clock`."""
    paused: Any
    """The timers of nodes that are down, each with the time that it has left."""
    lane_between: Any
    """By the groups of source and target."""
    lanes: Any
    stocks: Any
    """The unread part of each row of `draws`."""
    draws: Any
    """Two rows for each lane: the flights of messages, and those of acknowledgements."""
    senders: Any
    """For each aggregator, the users whose shares it got in this round, in order."""
    holders: Any
    """For each user, the first aggregators whose shares of its sum the comparator got."""
    answers: Any
    """With `energy`, the acknowledgements that are not yet in `aired`, and when each ends."""
    aired: Any
    """With `energy`, bytes by the two ends, the direction, and whether the receiver was up."""


def with_room(state: State) -> State:
    """The state, or one with longer arrays, in which `margin` more of everything fits."""
    run, margin = state.run, int(state.run["margin"])

    def longer(array: Any) -> Any:
        grown = np.zeros(2 * len(array) + margin, array.dtype)
        grown.view("u1")[: array.nbytes] = array.view("u1")  # far quicker than field by field
        return grown

    if run["free"] < margin:
        had, packets = len(state.packets), longer(state.packets)
        packets["newer"][had:] = np.append(np.arange(had + 1, len(packets)), run["first_free"])
        run["first_free"] = had
        run["free"] += len(packets) - had
        state = state._replace(packets=packets, arrivals=longer(state.arrivals))
    if run["timers"] + margin > len(state.timers):
        state = state._replace(timers=longer(state.timers))
    if run["paused"] + margin > len(state.paused):
        state = state._replace(paused=longer(state.paused))
    if 2 * run["answers"] >= len(state.answers):
        state = state._replace(answers=longer(state.answers))
    return state
