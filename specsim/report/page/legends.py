"""What the columns of the page's tables mean. The summary's come from the table of metrics."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

COSTS = {
    "channels": "The number of channels, K, at which the costs are given.",
    **dict.fromkeys(
        ("compute_s", "duration_s"), "The simulated seconds of computation, and of a whole run."
    ),
    **dict.fromkeys(
        ("messages_exponent", "bytes_exponent", "compute_exponent"),
        "The fitted power of K with which that cost grows.",
    ),
    "survives": "The outages under which it finished.",
    "stopped_by": "The outages that stopped it.",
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
    "idle": "The fraction of slots in which the channel is idle.",
    "idle (95% CI)": "The sweeps in which the channel was idle. The interval, in brackets, allows "
    "for the correlation between sweeps.",
    "headroom": "The mean margin below the threshold, which is 0 in a busy sweep.",
    "chance of best": "The chance that it is the best on the air, and not just in this file. "
    "Channels that tie share it.",
    "chosen in": "The runs that chose it, over all protocols.",
}


def legend_of(headers: Iterable[str], meanings: Mapping[str, str]) -> dict[str, str]:
    """Columns of one meaning share an entry."""
    alike = defaultdict(list)
    for header in headers:
        if header in meanings:
            alike[meanings[header]].append(header)
    return {", ".join(names): meaning for meaning, names in alike.items()}
