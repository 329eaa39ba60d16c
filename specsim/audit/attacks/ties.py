"""What rejections say about sums, to those who are shown no other's sum."""

from itertools import product
from math import comb

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.views import View

_LEAST_ODDS = 500
"""The odds against chance at which a tie is claimed. It takes six channels, which give 720."""


def follow_tie_order(view: View, known: Knowledge) -> None:
    """If the last rejections all follow the tie order, the best channels have equal sums.

    So many channels stay level only if their readings never vary. This attack takes them to be
    always idle, which is wrong if every channel is always busy.
    """
    public = view.public
    if public.protocol.noise or public.plan.reading_range != (0, 1) or any(known.labelled):
        return
    if known.at_least or any(known.totals):
        return  # it has no need to guess
    guesses = {
        (index, sensor): public.readings_in_sum[index]
        for tied_in, channels in _tied_channels(known).items()
        for index in public.rounds_in_sum[tied_in]
        for channel in channels
        for sensor in known.teams[index][channel]
    }
    if all(known.sums[i].get(sensor, value) == value for (i, sensor), value in guesses.items()):
        for (index, sensor), value in guesses.items():
            known.from_ties |= sensor not in known.sums[index]
            known.sums[index][sensor] = value


def _tied_channels(known: Knowledge) -> dict[int, list[int]]:
    """By round, going back from the choice for as long as the tie order explains who left."""
    if not known.departures.keys() & known.ties.keys() >= set(range(len(known.plan.rounds))):
        return {}
    tied, by_round, odds = known.having(len(known.plan.rounds), IN), {}, 1
    steps = [
        (index, group)
        for index, leaving in sorted(known.departures.items())
        for group in ([[channel] for channel in leaving] if known.ranked else [list(leaving)])
    ]
    for index, group in reversed(steps):
        ranks = known.ties[index]
        if any(ranks[other] < ranks[channel] for other in tied for channel in group):
            break
        by_round[index] = tied = [*tied, *group]
        odds *= comb(len(tied), len(group))
    return by_round if odds >= _LEAST_ODDS else {}


def compare_with_choice(view: View, known: Knowledge) -> None:
    """A channel that would have won a tie against a chosen one had a lower sum.

    That gives both sums away if they have only two possible values.
    """
    public, last = view.public, len(known.plan.rounds) - 1
    low, high = public.sum_ranges[last]
    if high - low != 1 or last not in known.ties or known.plan.drops_silent_users:
        return
    ranks, chosen = known.ties[last], known.having(last + 1, IN)
    losers = (
        set(known.having(last, IN)).difference(chosen) if len(chosen) == known.plan.choose else ()
    )
    known.from_ties |= not known.values()
    for winner, loser in product(chosen, losers):
        if ranks[loser] > ranks[winner]:
            known.totals[last] |= {winner: high, loser: low}


def play_tie_orders(view: View, known: Knowledge) -> None:
    """Who would stay if all channels tied. It helps one who has the tie orders and no verdicts."""
    if len(known.ties) < len(known.plan.rounds) or len(known.departures) == len(known.plan.rounds):
        return
    active, stays = list(range(known.plan.channels)), known.extra_features["stays if all tie"]
    for index, ranks in sorted(known.ties.items()):
        active = sorted(active, key=ranks.__getitem__)[-known.counts[index + 1] :]
        stays[index] = 0
        stays[index, active] = 1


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
