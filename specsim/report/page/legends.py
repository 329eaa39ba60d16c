"""What the headings of the page's tables mean."""

import re
from collections.abc import Iterable

_INTERVAL = " The brackets give the 95% confidence interval."

SUMMARY = {
    "runs": "How many runs were made.",
    "runs done": "The runs that ended with a choice.",
    r"correct \(.*": "The runs that chose a best channel. A failed run is not correct." + _INTERVAL,
    "agrees with .*": "Of the runs that both protocols finished, those in which they chose alike.",
    "confident": "The runs that reached the confidence asked for before the budget ran out.",
    "confident, wrong": "The runs that ended confident of a choice that was wrong.",
    "in time": "The runs that decided within the deadline, rightly or not.",
    r"success \(.*": "The runs that were both correct and in time." + _INTERVAL,
    "throughput": "The slots in which the client transmitted successfully.",
    "collisions": "The slots in which the client transmitted while the channel was busy.",
    "median time": "The median simulated time to a choice, in the runs that finished.",
    "p95 time": "The time within which 95% of the finished runs had decided.",
    "median readings": "The median number of readings that a run took.",
    "messages": "The mean number of messages in a run.",
    "bytes": "The mean number of bytes sent in a run.",
    "energy": "The mean energy that the nodes spent in a run.",
    "(time|bytes) vs .*": "The mean cost as a multiple of that protocol's, on the same seeds.",
    "fault-free (time|bytes) vs .*": "The mean cost as a multiple of that protocol's, in runs that "
    "were made again without the faults.",
    "slowdown from faults": "The time with the faults, as a multiple of the time without them.",
    r"regret \(.*": "The mean reward that was lost by not always taking the best channel, with "
    "the half-width of its 95% confidence interval.",
    r"throughput \(.*": "The slots in which the policy was on an idle channel, with "
    "the half-width of the 95% confidence interval.",
    "guarantee": "The differential privacy that the policy claims. A per-step guarantee covers "
    "one slot's choice, and a global one covers all of them.",
}

COSTS = {
    "channels": "The number of channels, K, at which the costs are given.",
    "compute_s|duration_s": "The simulated seconds of computation, and of a whole run.",
    ".*_exponent": "The fitted power of K with which that cost grows.",
    "survives|stopped_by": "The outages that it finished under, and those that stopped it.",
}

PRIVACY = {
    "secure": "Whether it declares that no aggregator, on its own, learns a sum.",
    "aggregators": "How many aggregators can collude and learn no sum. A server that relays "
    "encrypted sums counts as one, for as long as the cipher holds.",
    "nodes": "The same when comparators count too. It is 0 if one node sees the sums, even "
    "without knowing whose they are.",
    "noise": "Whether users add noise. It hides single readings, and not sums.",
}

CHANNELS = {
    "rank": "Channels that tie share a rank, and each of the best counts as correct.",
    "idle.*": "The sweeps in which the channel was idle. An interval, in brackets, allows for the "
    "correlation between sweeps.",
    "headroom": "The mean margin below the threshold, which is 0 in a busy sweep.",
    "chance of best": "The chance that it is the best on the air, and not just in this file. "
    "Channels that tie share it.",
    "chosen in": "The runs that chose it, over all protocols.",
}


def legend_of(headers: Iterable[str], meanings: dict[str, str]) -> dict[str, str]:
    """`meanings` is by a pattern for the heading. Headings of one meaning share an entry."""
    headers = list(headers)
    legend = {}
    for pattern, meaning in meanings.items():
        if matching := [header for header in headers if re.fullmatch(pattern, header)]:
            legend[", ".join(matching)] = meaning
    return legend
