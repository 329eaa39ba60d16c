"""Cutting traffic into rounds, with nothing but addresses, sizes and times."""

import numpy as np

from specsim.audit.views import Traffic, View
from specsim.core.streams import Floats, Ints


def user_numbers(view: View) -> Ints:
    """For each node, its number among the users, or -1."""
    return np.array([view.public.user_number.get(name, -1) for name in view.public.nodes])


def round_starts(view: View) -> Floats:
    """When each round after the first began, as far as the view shows."""
    public, is_user = view.public, user_numbers(view) >= 0
    data = view.traffic.rows(view.traffic.size > public.header)
    sensing = [round_.readings * public.slot * (1 - 1e-9) for round_ in public.plan.rounds]
    orders = data.rows(~is_user[data.source] & is_user[data.target] & ~np.isnan(data.sent))
    if len(orders.size):
        return _after_answers(view, data, orders, sensing)
    if (to_users := is_user[data.target] & ~is_user[data.source]).any():
        return _after_pauses(data.time[to_users], sensing[:-1])
    return _after_pauses(data.time[is_user[data.source]], sensing[1:])


def _after_answers(view: View, data: Traffic, orders: Traffic, sensing: list[float]) -> Floats:
    """A round starts with new orders, after the sensing of the last one and an answer."""
    conductor, is_user = orders.source[0], user_numbers(view) >= 0
    orders = orders.rows(orders.source == conductor)
    answered = np.sort(data.arrived[(data.target == conductor) & ~np.isnan(data.arrived)])
    tokens = data.time[is_user[data.source] & is_user[data.target]]
    new, counts = _surely_new(view, orders), view.public.plan.active_counts()
    starts: list[float] = []
    since = orders.sent[0] + sensing[0]
    while (index := len(starts) + 1) < len(sensing):
        if (order := _first(new, _first(answered, since))) == np.inf:
            break
        start = _first(orders.sent, answered[answered <= order][-1])
        since = np.nextafter(order, np.inf)
        # A ring takes a pass for each rejection, and only a round's first pass waits to sense.
        if (
            counts[index - 1] - counts[index] == 1
            or _first(tokens, since) >= start + sensing[index]
        ):
            starts.append(start)
            since = max(since, start + sensing[index])
    return np.array(starts)


def _surely_new(view: View, orders: Traffic) -> Floats:
    """When those orders left that cannot be retries, since the one before was acknowledged."""
    traffic = view.traffic
    answers = traffic.rows(
        (traffic.size == view.public.header)
        & (traffic.target == orders.source[0])
        & ~np.isnan(traffic.arrived)
    )
    new = []
    for user in np.unique(orders.target):
        sent = orders.sent[orders.target == user]
        answered = np.searchsorted(np.sort(answers.arrived[answers.source == user]), sent, "right")
        new.append(sent[1:][np.diff(answered) > 0])
    return np.sort(np.concatenate(new))


def _after_pauses(times: Floats, pauses: list[float]) -> Floats:
    """Rounds are at least their sensing time apart."""
    starts = [_first(times, 0.0)]
    for pause in pauses:
        quiet = times[1:][np.diff(times) >= pause / 2]
        starts.append(_first(quiet, np.nextafter(starts[-1] + pause / 2, np.inf)))
    return np.array(starts[1:])


def _first(times: Floats, since: float) -> float:
    """The first of some sorted times from `since` on; infinite if there is none."""
    place = np.searchsorted(times, since)
    return float(times[place]) if place < len(times) else np.inf
