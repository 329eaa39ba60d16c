"""What rejections say about sums, to those who are shown no other's sum."""

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.views import View
from specsim.protocols.messages import Verdict
from specsim.protocols.ring import Loser

_LEAST_ODDS = 500
"""The odds against chance at which a tie is claimed. It takes six channels, which give 720."""


def read_departures(view: View, known: Knowledge) -> None:
    """Whoever drew the tie orders and gets the rejections is told them lowest sum first."""
    left = {loser.channel: loser.round for _, _, loser in view.read(Loser)}
    for _, _, verdict in view.read(Verdict):
        for label in (*verdict.missing, *verdict.rejected):
            if (channel := known.channel_of[verdict.round].get(label)) is not None:
                left.setdefault(channel, verdict.round)
    known.departures = {channel: index for channel, index in left.items() if index in known.ties}


def follow_tie_order(view: View, known: Knowledge) -> None:
    """If the last rejections all follow the tie order, the best channels have equal sums.

    So many channels stay level only if their readings never vary. This attack takes them to be
    always idle, which is wrong if every channel is always busy.
    """
    public = view.public
    if public.protocol.noise or public.plan.reading_range != (0, 1) or any(known.labelled):
        return
    guesses = {
        (index, sensor): public.readings_in_sum[index]
        for tied_in, channels in _tied_channels(known).items()
        for index in public.rounds_in_sum[tied_in]
        for channel in channels
        for sensor in known.teams[index][channel]
    }
    if all(known.sums[i].get(sensor, value) == value for (i, sensor), value in guesses.items()):
        for (index, sensor), value in guesses.items():
            known.sums[index][sensor] = value


def _tied_channels(known: Knowledge) -> dict[int, list[int]]:
    """By round, going back from the choice for as long as the tie order explains who left."""
    tied = [channel for channel in range(known.plan.channels) if channel not in known.departures]
    if len(tied) != 1:
        return {}
    by_round, odds = {}, 1
    for channel, index in reversed(known.departures.items()):
        ranks = known.ties[index]
        if any(ranks[other] < ranks[channel] for other in tied):
            break
        by_round[index] = tied = [*tied, channel]
        odds *= len(tied)
    return by_round if odds >= _LEAST_ODDS else {}


def play_tie_orders(view: View, known: Knowledge) -> None:
    """Who would stay if all channels tied. It helps one who has the tie orders and no verdicts."""
    if len(known.ties) < len(known.plan.rounds) or known.departures:
        return
    channels = range(known.plan.channels)
    active, stays = list(channels), known.extra_features.setdefault("stays if all tie", {})
    for index, ranks in sorted(known.ties.items()):
        active = sorted(active, key=ranks.__getitem__)[-known.counts[index + 1] :]
        stays |= {(index, channel): channel in active for channel in channels}


def bound_by_own_fate(view: View, known: Knowledge) -> None:
    """Whoever beats the highest possible sum has it too, and so for losing to the lowest."""
    plan, public, counts = known.plan, view.public, known.counts
    if public.protocol.noise or plan.scale > 1 or plan.drops_silent_users:
        return
    for (index, sensor), value in view.own_sums.items():
        fate = known.status[index + 1, plan.assignment.channel_of[sensor]]
        lowest, highest = public.sum_ranges[index]
        if (fate, value) == (OUT, highest):
            end, others = 1, counts[index + 1]
        elif (fate, value) == (IN, lowest):
            end, others = 0, counts[index] - counts[index + 1]
        else:
            continue
        for earlier in public.rounds_in_sum[index]:
            key = earlier, public.sum_ranges[earlier][end]
            known.at_least[key] = max(known.at_least[key], others + 1)
