"""Scores claims against the truth, so that knowing nothing earns nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from statistics import median
from typing import Any

import numpy as np

from specsim.audit.attacks.inference import ClaimedSum, Claims
from specsim.audit.views import teams_by_round
from specsim.core.streams import Floats
from specsim.protocols.context import Plan

Errors = Sequence[Sequence[float]]
"""In metres, for each user outside a coalition: the error of its estimate, and that of a guess."""


def checkpoints(selections: int) -> list[int]:
    """After how many selections the users are located, up to this: 1, 2, 5, 10 and so on."""
    counts = (first * 10**power for power in range(len(str(selections))) for first in (1, 2, 5))
    return [count for count in counts if count <= selections]


@dataclass(frozen=True, eq=False)
class Truth:
    """What really happened in a run. An attacker has this only for its training runs."""

    plan: Plan
    sums: Mapping[tuple[int, int], int]
    """By round and sensor, while the sensor's channel is active."""
    rejected: Sequence[Sequence[int]]
    """The channels that left in each finished round."""
    chosen: Sequence[int]
    """Empty if the run failed."""
    left_out: Mapping[int, int] = field(default_factory=dict)
    """The round in which each silent user was left out."""

    @cached_property
    def values(self) -> set[tuple[int, int]]:
        """Every (round, value) that is a sum or a total."""
        return {(i, v) for table in (self.sums, self.totals) for (i, _), v in table.items()}

    @cached_property
    def totals(self) -> dict[tuple[int, int], int]:
        """By round and channel, the fused sum, where all of the channel's users have a sum."""
        teams = teams_by_round(self.plan, self.left_out)
        channel_of = self.plan.assignment.channel_of
        parts: dict[tuple[int, int], list[int]] = {}
        for (index, sensor), value in self.sums.items():
            if sensor in teams[index][channel_of[sensor]]:
                parts.setdefault((index, channel_of[sensor]), []).append(value)
        return {
            (index, channel): self.plan.fuse(values)
            for (index, channel), values in parts.items()
            if len(values) == len(teams[index][channel])
        }

    @cached_property
    def active(self) -> list[list[int]]:
        """The channels at the start of each finished round, and after the last."""
        active = [list(range(self.plan.channels))]
        for leaving in map(set, self.rejected):
            active.append([channel for channel in active[-1] if channel not in leaving])
        return active


@dataclass(frozen=True)
class Score:
    """Counts that add up over runs."""

    runs: int = 0
    decided: int = 0
    named: float = 0.0
    sums: int = 0
    sums_seen: int = 0
    sums_linked: int = 0
    totals: int = 0
    totals_seen: int = 0
    totals_linked: int = 0
    rejections: int = 0
    rejections_known: float = 0.0
    sums_read: int = 0
    """Those that were seen without the help of ties."""
    selections: int = 1
    errors: Sequence[Errors] = ((),)
    """At those `checkpoints` that come before the last selection of every run, and after that."""

    @staticmethod
    def total(scores: Iterable["Score"]) -> "Score":
        *counts, errors = zip(*(vars(each).values() for each in scores), strict=True)
        stages = [*zip(*(own[:-1] for own in errors), strict=False), [own[-1] for own in errors]]
        totals: list[Any] = [*map(sum, counts), [list(chain(*runs)) for runs in stages]]
        return Score(*totals)

    @staticmethod
    def of_run(selections: Sequence["Score"], errors: Sequence[Errors]) -> "Score":
        """A run's choices are much alike, so together they count as one trial."""
        whole = Score.total(selections)
        named = whole.named / (whole.decided or 1)
        return replace(
            whole, runs=1, decided=min(whole.decided, 1), named=named, errors=errors or [()]
        )

    def curve(self) -> list[tuple[float, ...]]:
        """The number of selections, with the two `medians`. The last is the runs' mean number."""
        counts = *checkpoints(self.selections)[: len(self.errors) - 1], self.selections / self.runs
        return [(count, *_medians(own)) for count, own in zip(counts, self.errors, strict=True)]

    def medians(self) -> dict[str, float]:
        """The errors of location. They are NaN if there was nobody to locate."""
        error, prior = _medians(self.errors[-1])
        return {"location_error_m": error, "location_prior_m": prior}

    def fractions(self) -> dict[str, float]:
        """The scores as fractions from 0 to 1. `names_choice` is NaN if every run failed."""
        return {
            "names_choice": round(self.named / self.decided, 12) if self.decided else np.nan,
            "sums_seen": _fraction(self.sums_seen, self.sums),
            "sums_linked": _fraction(self.sums_linked, self.sums),
            "order_recovered": _fraction(self.rejections_known, self.rejections),
            "totals_seen": _fraction(self.totals_seen, self.totals),
            "totals_linked": _fraction(self.totals_linked, self.totals),
        }


def _medians(errors: Errors) -> list[float]:
    return [round(median(each), 1) for each in zip(*errors, strict=True)] or [np.nan] * 2


def _fraction(part: float, whole: int) -> float:
    return round(max(0.0, part / whole), 12) if whole else 0.0


def score(claims: Claims, truth: Truth, own_users: Collection[int]) -> Score:
    """The sums of the coalition's own users count for nothing."""
    radios = truth.plan.assignment
    own_sensors = {sensor for user in own_users for sensor in radios.channels_of[user].values()}
    own_channels = {c for c, team in enumerate(radios.sensors_of) if own_sensors.issuperset(team)}
    named = _among_lowest(-claims.chosen, truth.plan.choose)[list(truth.chosen)]
    sums = _score_sums(claims.sums, truth.sums, own_sensors)
    return Score(
        1,
        bool(truth.chosen),
        named.sum().item() / truth.plan.choose,
        *sums,
        *_score_sums(claims.totals, truth.totals, own_channels),
        *_score_order(claims.staying, truth),
        sums_read=0 if claims.from_ties else sums[1],
    )


def location_errors(estimates: Floats, guess: Floats, true: Floats, own: Collection[int]) -> Errors:
    """To the centimetre. The coalition's own users count for nothing."""
    errors = np.transpose([np.hypot(*(each - true).T) for each in (estimates, guess)]).round(2)
    return [pair for user, pair in enumerate(errors.tolist()) if user not in own]


def _among_lowest(values: Floats, count: int) -> Floats:
    """The chance that each is among the `count` lowest, when a fair draw breaks ties."""
    cut = np.sort(values)[count - 1]
    below, level = values < cut, values == cut
    chances: Floats = below + level * (count - below.sum()) / level.sum()
    return chances


def _score_sums(
    claimed: Sequence[ClaimedSum], true: Mapping[tuple[int, int], int], own: Collection[int]
) -> tuple[int, int, int]:
    """Count all sums, the seen ones and the linked ones. Each wrong claim cancels a right one."""
    unclaimed = dict(true)
    loose: Counter[tuple[int, int]] = Counter()
    linked = mislinked = 0
    for round_index, value, owner in claimed:
        if owner is not None and unclaimed.get((round_index, owner)) == value:
            del unclaimed[round_index, owner]
            linked += owner not in own
        else:
            loose[round_index, value] += 1
            mislinked += owner is not None
    # An unlinked value that a member holds itself is taken to be the member's.
    loose -= Counter((index, value) for (index, owner), value in unclaimed.items() if owner in own)
    others = Counter((i, value) for (i, owner), value in unclaimed.items() if owner not in own)
    seen = linked + (loose & others).total() - (loose - others).total()
    return sum(owner not in own for _, owner in true), seen, min(seen, linked - mislinked)


def _score_order(staying: Floats, truth: Truth) -> tuple[int, float]:
    """Each round earns its rejections if the attack names them, and nothing on average if blind."""
    rejections, known = 0, 0.0
    for row, active, leaving in zip(staying, truth.active, truth.rejected, strict=False):
        if leaving:
            named = _among_lowest(row[active], len(leaving))[np.searchsorted(active, leaving)]
            blind = len(leaving) / len(active)
            rejections += len(leaving)
            known += (named.sum().item() - blind * len(leaving)) / (1 - blind)
    return rejections, known
