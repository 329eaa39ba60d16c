"""What members hold, what messages say outright, and what their keys open."""

from collections import Counter

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.views import View
from specsim.protocols.messages import Ciphertext, Lineup, Order, Verdict
from specsim.protocols.ring import Loser, RingOrder, Token


def read_own_state(view: View, known: Knowledge) -> None:
    """A user knows its own sums, and that it is out when it is no longer asked to sense."""
    known.ties |= {index: list(order) for index, order in enumerate(view.tie_orders)}
    last_rounds: dict[int, int] = {}
    for (index, sensor), value in view.own_sums.items():
        known.sums[index][sensor] = value
        last_rounds[sensor] = max(index, last_rounds.get(sensor, 0))
    radios = known.plan.assignment
    for sensor, last in last_rounds.items():
        if last + 1 < len(known.plan.rounds) and radios.user_of[sensor] not in view.left_out:
            known.mark(last + 1, radios.channel_of[sensor], OUT)


def read_own_output(view: View, known: Knowledge) -> None:
    known.departures, active = view.rejections, set(range(known.plan.channels))
    for index, leaving in sorted(view.rejections.items()):
        known.mark(index + 1, leaving, OUT)
        if view.rejections.keys() >= set(range(index)):
            active.difference_update(leaving)
            known.mark(index + 1, active, IN)
    known.mark(len(known.plan.rounds), view.chosen, IN)


def trust_ranking(view: View, known: Knowledge) -> None:
    """Rejections come lowest total first, unless the training runs show otherwise."""
    known.ranked = all(isinstance(each, list) for each in view.rejections.values())


def read_decisions(view: View, known: Knowledge) -> None:
    for _, user, order in view.read(Order):
        if user not in view.public.user_number:
            continue
        if order.senders:
            if not (order.active and view.public.encoding.pad_bits):
                channel = known.plan.assignment.channel_of[view.sensor(user, order)]
                known.mark(order.round, channel, IN if order.active else OUT)
        else:  # it is dismissed
            own = known.plan.assignment.channels_of[view.public.user_number[user]]
            known.mark(order.round, own, OUT)
    for _, _, verdict in view.read(Verdict):
        known.verdicts.setdefault(verdict.round, {*verdict.rejected, *verdict.missing})


def read_ring(view: View, known: Knowledge) -> None:
    for _, _, order in view.read(RingOrder):
        known.mark(order.round, order.channel, IN)
        if order.successor is not None:
            known.mark(order.round, order.successor, IN)
    for _, _, loser in view.read(Loser):
        known.mark(loser.round, loser.channel, IN)
        known.mark(loser.round + 1, loser.channel, OUT)
    for source, _, token in view.read(Token):
        known.mark(token.round, view.public.user_number[source], IN)
        if numbers := _decrypt(view, token.ciphertext, count=2):
            least, holder = numbers
            known.sums[token.round][holder] = least


def link_lineups(view: View, known: Knowledge) -> None:
    """A lineup is in tie order, so whoever drew that knows whose each position is."""
    radios, reports = known.plan.assignment, _reports(view)
    for _, _, lineup in view.read(Lineup):
        heard = Counter(radios.channel_of[sensor] for sensor in reports.get(lineup.round, ()))
        whole = [channel for channel, users in heard.items() if users == len(radios.teams[channel])]
        if lineup.round in known.ties and len(whole) == len(lineup.ciphertext):
            in_line = sorted(whole, key=known.ties[lineup.round].__getitem__)
            known.channel_of[lineup.round] |= dict(enumerate(in_line))


def open_ciphertexts(view: View, known: Knowledge) -> None:
    for index, reports in sorted(_reports(view).items()):
        # Under Paillier, a user sends only what its new readings add.
        adds = "paillier" in view.keys and index > 0 and not known.plan.rounds[index].afresh
        for sensor, ciphertext in reports.items():
            before = known.sums[index - 1].get(sensor) if adds else 0
            if before is not None and (numbers := _decrypt(view, ciphertext)):
                team = known.teams[index][known.plan.assignment.channel_of[sensor]]
                known.sums[index][sensor] = before + numbers[0] // known.plan.weight(len(team))
    for _, _, lineup in view.read(Lineup):
        for place, ciphertext in enumerate(lineup.ciphertext):
            if numbers := _decrypt(view, ciphertext):
                known.labelled[lineup.round][place] = numbers[0]


def _reports(view: View) -> dict[int, dict[int, bytes]]:
    """By round and sensor."""
    number = view.public.user_number
    reports: dict[int, dict[int, bytes]] = {}
    for user, _, report in view.read(Ciphertext):
        if user in number:
            reports.setdefault(report.round, {})[view.sensor(user, report)] = report.ciphertext
    return reports


def _decrypt(view: View, ciphertext: bytes, count: int = 1) -> tuple[int, ...]:
    """Nothing without the key."""
    if "paillier" in view.keys:
        return (view.keys["paillier"].decrypt(ciphertext),)
    if "aes" in view.keys:
        from specsim.crypto.aes import Aes

        return Aes(view.keys["aes"], bytes, count).decrypt(ciphertext)
    return ()
