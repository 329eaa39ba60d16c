"""The bytes that were on the air, counted as `MeshNetwork` counts them. It times nothing.

A frame is heard if its receiver is up when the frame ends.
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from specsim.core.compiled import inlined
from specsim.engine.state import CLIENT, Record, State


@inlined
def count_frame(state: State, sender: int, receiver: int, size: int) -> None:
    """Users never talk to one another, so each frame has a node that is no user at one end."""
    users, heard = state.run.users, int(state.nodes[receiver].up)
    inward = CLIENT < sender <= users
    hub, other = (receiver, sender) if inward else (sender, receiver)
    state.aired[max(0, hub - users), other, int(inward), heard] += size


@inlined
def note_acknowledgement(state: State, packet: Record) -> None:
    run = state.run
    answer = state.answers[run.answers]
    answer.time = packet.acknowledged_at
    answer.sender, answer.receiver = packet.target, packet.source
    run.answers += 1
    if run.answers == len(state.answers):
        count_acknowledgements(state, run.now)
        run.short |= 2 * run.answers > len(state.answers)


@inlined
def count_acknowledgements(state: State, before: float) -> None:
    """Count those that have ended. It must be called before any node goes down or comes back."""
    run, kept = state.run, 0
    for place in range(run.answers):
        answer = state.answers[place]
        if not before <= answer.time < inf:  # one that is lost ends at once
            count_frame(state, answer.sender, answer.receiver, run.header)
        else:
            state.answers[kept] = answer
            kept += 1
    run.answers = kept


def bytes_on_air(state: State, names: Sequence[str]) -> dict[tuple[str, str, bool], int]:
    """By sender, receiver, and whether the receiver was up."""
    hubs, others, inward, heard = found = np.nonzero(state.aired)
    hubs = np.where(hubs, hubs + state.run["users"], CLIENT)
    senders, receivers = np.array(names, object)[np.where(inward, [others, hubs], [hubs, others])]
    keys = zip(senders, receivers, heard.astype(bool).tolist(), strict=True)
    return dict(zip(keys, state.aired[found].tolist(), strict=True))
