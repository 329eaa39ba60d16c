"""The attacks that need no knowledge of the protocol. They learn from runs with known sums.

Most protocols hide sums with linear algebra. So one attack asks whether a sum is an affine function
of the numbers that a coalition has in a round. Sums that arrive shuffled are no such function, so
the other looks for the sums themselves. Both learn from first rounds, in which every channel is
active, and go on to later rounds with whatever holds there too.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal, NamedTuple

import numpy as np

from specsim.audit.attacks.inference import IN, ClaimedSum, Knowledge
from specsim.audit.attacks.numbers import Numbers, Slot, numbers_by_round, rank_of
from specsim.audit.views import PublicParameters, View
from specsim.core.streams import Ints
from specsim.crypto.field import signed, times_small

SURPLUS = 40
"""By how many the samples must outnumber the unknowns, so that no function fits by chance."""
_MAX_UNKNOWNS = 300
_FEWEST_MISFITS = 10


class Owner(NamedTuple):
    """A channel, which has a total, or a sensor, which has a sum."""

    is_channel: bool
    number: int


class Sample(NamedTuple):
    """A training run, by round: what the coalition had, and the true sums and totals."""

    numbers: Sequence[Numbers]
    secrets: Sequence[Mapping[Owner, int]]


@dataclass(frozen=True)
class Affine:
    owner: Owner
    constant: int
    weights: Mapping[Slot, int]
    goes_on: bool = True
    """Whether it holds after the first round."""
    adds: bool = False
    """Whether it gives only what a round adds to the sum."""
    shifts: bool = False
    """Whether its positions are in lists of the active channels, which close up as those leave."""
    when_out: Literal["nothing", "stale", "anything"] = "nothing"
    """What it gives for a channel that is out. A stale value is zero or the last sum."""

    def values(self, rounds: Sequence[Numbers], public: PublicParameters) -> dict[int, int]:
        """By round, where its numbers are there and give a plausible value."""
        found: dict[int, int] = {}
        for index, numbers in enumerate(rounds if self.goes_on else rounds[:1]):
            slots = (_shifted(slot, numbers) if self.shifts else slot for slot in self.weights)
            held = zip(self.weights.values(), map(numbers.get, slots), strict=True)
            terms = [weight * number for weight, number in held if number is not None]
            grows = self.adds and index > 0 and not public.plan.rounds[index].afresh
            if terms and (before := found.get(index - 1) if grows else 0) is not None:
                value = signed(
                    (before + self.constant + sum(terms)) % public.modulus, public.modulus
                )
                if public.is_sum(index, value):
                    found[index] = value
        return found


def _shifted(slot: Slot, numbers: Numbers) -> Slot:
    return slot._replace(place=(*slot.place[:-1], numbers.get(rank_of(slot.place[-1]))))


def _is_stale(values: Mapping[int, int], index: int) -> bool:
    return values[index] in (0, values.get(index - 1))


class Bare(NamedTuple):
    """A field whose values are themselves totals, or sums."""

    target: str
    field: str
    totals: bool
    goes_on: bool
    channel_field: str | None
    """The field beside it that names each total's channel, if there is one."""


@dataclass(frozen=True, eq=False)
class LinearAttack:
    functions: Sequence[Affine]
    bare: Sequence[Bare]
    complete: bool
    """Whether it could try all of the coalition's numbers together."""

    def __bool__(self) -> bool:
        return bool(self.functions or self.bare)

    def __call__(self, view: View, known: Knowledge) -> None:
        rounds = numbers_by_round(view)
        for each in self.functions:
            is_channel, number = each.owner
            channel = number if is_channel else known.plan.assignment.channel_of[number]
            values = each.values(rounds, view.public)
            for index, value in values.items():
                is_new = each.when_out == "stale" and not _is_stale(values, index)
                if each.when_out == "nothing" or is_new or known.status[index, channel] == IN:
                    (known.totals if is_channel else known.sums)[index][number] = value
        for index, numbers in enumerate(rounds if self.bare else ()):
            self._read_bare(index, numbers, known)

    def _read_bare(self, index: int, numbers: Numbers, known: Knowledge) -> None:
        by_field, sums = _by_field(numbers, index, known.public), Counter[int]()
        for each in (each for each in self.bare if each.goes_on or not index):
            held = by_field[each.target, each.field]
            if not each.totals:
                sums |= Counter(held.values())
                continue
            known.at_least |= Counter((index, value) for value in held.values())
            for slot, value in held.items() if each.channel_field else ():
                channel = numbers.get(slot._replace(field=str(each.channel_field)))
                if channel is not None and 0 <= channel < known.plan.channels:
                    known.totals[index][channel] = value
        known.unlinked_sums += [ClaimedSum(index, value, None) for value in sums.elements()]


def samples_needed(samples: Sequence[Sample], public: PublicParameters) -> int:
    """How many the attack wants in all, to judge by these first ones."""
    unknowns = max(map(len, _systems(_columns(samples, public), public)), default=0)
    return unknowns + SURPLUS + len(samples)


def learn(samples: Sequence[Sample], public: PublicParameters) -> LinearAttack:
    if len(samples) < SURPLUS:
        return LinearAttack([], [], complete=False)
    columns, functions = _columns(samples, public), dict[Owner, Affine]()
    complete = len(columns) <= min(_MAX_UNKNOWNS, len(samples) - SURPLUS)
    for slots in _systems(columns, public):
        for what, constant, weights in _relations(slots, columns, samples, public.modulus):
            of_messages = any(slot.source for slot in weights)
            if isinstance(what, Owner) and of_messages and what not in functions:
                functions[what] = _extended(Affine(what, constant, weights), samples, public)
    return LinearAttack(list(functions.values()), list(_find_bare(samples, public)), complete)


def unexplained(
    samples: Sequence[Sample], public: PublicParameters, senders: Collection[str]
) -> set[Slot]:
    """What `senders` send that no chain of affine relations ties to a sum or to what they got.

    Such a number may be any function of a sum, so finding nothing in it shows nothing.
    """
    columns = _columns(samples, public)
    loose = {slot for slot in columns if slot.source in senders}
    relations = [
        {what, *weights}
        for slots in _systems(columns, public)
        for what, _, weights in _relations(slots, columns, samples, public.modulus)
    ]
    while tied := [each for each in relations if each & loose and each - loose]:
        loose = loose.difference(*tied)
    return loose


def _columns(samples: Sequence[Sample], public: PublicParameters) -> dict[Slot, tuple[int, ...]]:
    """The first round's slots that vary, with their values. What is missing counts as zero."""
    firsts = [each.numbers[0] for each in samples]
    seen, modulus = dict.fromkeys(slot for numbers in firsts for slot in numbers), public.modulus
    # Elimination prefers the first columns, and a user's own messages keep their places best.
    slots = sorted(seen, key=lambda s: (bool(s.source), s.source not in public.user_number))
    columns = {slot: tuple((each.get(slot) or 0) % modulus for each in firsts) for slot in slots}
    return {slot: column for slot, column in columns.items() if len(set(column)) > 1}


def _systems(columns: Mapping[Slot, object], public: PublicParameters) -> list[list[Slot]]:
    """All slots together or, if they are too many, those of each team's own messages."""
    if len(columns) <= _MAX_UNKNOWNS:
        return [list(columns)]
    teams = ({"", *team} for team in public.plan.teams)
    local = ([s for s in columns if s.source in team or s.target in team] for team in teams)
    return [slots for slots in local if len(slots) <= _MAX_UNKNOWNS]


def _relations(
    slots: Sequence[Slot],
    columns: Mapping[Slot, Sequence[int]],
    samples: Sequence[Sample],
    modulus: int,
) -> Iterator[tuple[Slot | Owner, int, dict[Slot, int]]]:
    """Each slot and secret that is an affine function of the slots, with constant and weights.

    This is Gauss-Jordan elimination, with a column on the right for each secret.
    """
    owners = list(samples[0].secrets[0]) if samples else []
    secrets = [[each.secrets[0][owner] % modulus for each in samples] for owner in owners]
    table = np.array([[1] * len(samples), *map(columns.get, slots), *secrets], np.int64).T.copy()
    pivots: list[int] = []
    for column in range(1 + len(slots)):
        rank = len(pivots)
        if len(units := np.flatnonzero(np.gcd(table[rank:, column], modulus) == 1)):
            table[[rank, rank + units[0]]] = table[[rank + units[0], rank]]
            rest = table[:, column:]
            row = _times(rest[rank], np.array(pow(int(rest[rank, 0]), -1, modulus)), modulus)
            rest[:] = (rest - _times(row, rest[:, :1], modulus)) % modulus
            rest[rank] = row
            pivots.append(column)
    if len(pivots) + SURPLUS > len(samples):
        return
    names: list[Slot | Owner] = [*slots, *owners]
    for what, solution in zip(names, table[:, 1:].T.tolist(), strict=True):
        if not any(solution[len(pivots) :]):
            terms = zip(pivots, solution, strict=False)
            yield what, solution[0], {slots[c - 1]: w for c, w in terms if c and w}


def _times(elements: Ints, factors: Ints, modulus: int) -> Ints:
    high = times_small(times_small(elements, np.array(2**31), modulus), factors >> 31, modulus)
    return (high + times_small(elements, factors & 2**31 - 1, modulus)) % modulus


def _extended(function: Affine, samples: Sequence[Sample], public: PublicParameters) -> Affine:
    """What a function of the first round gives in the later ones: sums, their growth or neither."""
    best, most = replace(function, goes_on=False), len(samples)
    for shifts, adds in product((False, True), repeat=2):
        each, right, stale = replace(function, shifts=shifts, adds=adds), [], []
        for sample in samples:
            values = each.values(sample.numbers, public)
            for index, value in values.items():
                if (true := sample.secrets[index].get(each.owner)) is None:
                    stale.append(_is_stale(values, index))
                else:
                    right.append(value == true)
        if all(right) and len(right) > most:
            most = len(right)
            best = replace(each, when_out="stale" if all(stale) else "anything") if stale else each
    return best


def _by_field(
    numbers: Numbers, index: int, public: PublicParameters
) -> dict[tuple[str, str], dict[Slot, int]]:
    """By receiver and field, the numbers that could be sums."""
    found: dict[tuple[str, str], dict[Slot, int]] = defaultdict(dict)
    for slot, value in numbers.items():
        if slot.target and value is not None and public.is_sum(index, value):
            found[slot.target, slot.field][slot] = value
    return found


def _find_bare(samples: Sequence[Sample], public: PublicParameters) -> Iterator[Bare]:
    """A field counts if it always fits the sums of its own run, and often not those of the next."""
    held = [[_by_field(n, i, public) for i, n in enumerate(each.numbers)] for each in samples]
    for key in dict.fromkeys(key for rounds in held for key in rounds[0]):
        own = [([by_field[key] for by_field in h], s) for h, s in zip(held, samples, strict=True)]
        for totals in {True, public.plan.scale == 1}:
            if not all(_among(rounds[0], each.secrets[0], totals) for rounds, each in own):
                continue
            others = (_among(a[0][0], b[1].secrets[0], totals) for a, b in pairwise(own))
            if sum(not fits for fits in others) >= _FEWEST_MISFITS:
                cases = [case for rounds, each in own for case in zip(rounds, *each, strict=True)]
                goes_on = all(_among(values, secrets, totals) for values, _, secrets in cases)
                firsts = [(rounds[0], each.numbers[0], each.secrets[0]) for rounds, each in own]
                yield Bare(*key, totals, goes_on, _channel_field(cases if goes_on else firsts))


def _among(values: Mapping[Slot, int], secrets: Mapping[Owner, int], totals: bool) -> bool:
    true = Counter(value for owner, value in secrets.items() if owner.is_channel == totals)
    return Counter(values.values()) <= true


def _channel_field(
    cases: Sequence[tuple[Mapping[Slot, int], Numbers, Mapping[Owner, int]]],
) -> str | None:
    for field in dict.fromkeys(slot.field for slot in cases[0][1]):
        if all(
            (channel := numbers.get(slot._replace(field=field))) is not None
            and secrets.get(Owner(True, channel)) == value
            for values, numbers, secrets in cases
            for slot, value in values.items()
        ):
            return field
    return None
