"""Spends runs where they matter, by branch and bound over the families and bisection in each.

It takes for granted that, within a family, a higher budget costs more, takes longer and is wrong
less often. Where that is untrue it may miss a cheaper design, but it still confirms the one it has.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, inf, isnan
from typing import NamedTuple

from specsim.designer.candidates import Candidate, Family
from specsim.designer.confirmation import MOST_ATTEMPTS, Confirmation, lower_limit, upper_limit
from specsim.designer.result import Judgement
from specsim.designer.trials import COST_COLUMNS, Tally, Trials
from specsim.experiment.config.question import Question
from specsim.study.analysis.statistics import Estimate

# Runs enough to tell a candidate's cost, its success roughly, and whether it errs as another does.
_FIRST_RUNS, ROUGH_RUNS, _FAIR_RUNS = 4, 32, 128
_RUNS_OF_CLOSEST = 1000
_RISK = 0.005
"""That of a wrong turn at one look. Only the confirmation makes a claim."""
WORTH_SAVING = 0.05
"""Near the target, it takes thousands of runs to tell apart designs whose costs differ by less."""


class Finding(NamedTuple):
    candidate: Candidate
    tally: Tally
    cost: Estimate
    stand_in: Tally | None = None
    """The runs of another candidate that makes the same choices, if they measured its accuracy."""
    verdict: Judgement | None = None
    """That of fresh runs, if it had any."""

    @property
    def expected(self) -> float:
        """The successes to expect of so many runs, with the accuracy of the stand-in."""
        tally = self.tally
        if self.stand_in is None:
            return tally.successes
        in_time = tally.runs - tally.late - tally.failed
        # A protocol may err more often than `local`, although it does not declare so.
        most = at_most(tally.successes, tally.runs) * tally.runs
        return min(self.stand_in.accuracy * in_time, most)


def at_most(hits: float, runs: int) -> float:
    return upper_limit(hits, runs, _RISK)


class Search:
    def __init__(self, families: Sequence[Family], question: Question, trials: Trials) -> None:
        self._families, self.question, self._trials = families, question, trials
        self._most = question.most_runs // 2
        self.attempt = Confirmation(question, 1)
        self.findings: dict[Candidate, Finding] = {}
        """What is known of each candidate that was run."""
        self._lowest_by_local: dict[object, int] = {}

    def answer(self) -> Finding:
        """The winner or else the closest candidate, with the seed and the tally of fresh runs."""
        lowest = self._cheapest_first()
        families = list(lowest)
        if rough := self._cheapest(lowest, ROUGH_RUNS):  # its family will rule out most others
            lowest = {each: lowest[each] for each in families if rough.candidate in each} | lowest
        while self.attempt.number <= MOST_ATTEMPTS:
            best = self._cheapest(lowest, self._most)
            best = best or self._measure(self._closest(families), inf, self._most)
            if not self._is_promising(best):
                break
            if (confirmed := self._confirm(best)).verdict is Judgement.WINNER:
                self._dispel_luck(self.limit(confirmed))
                return confirmed
            self.attempt = Confirmation(self.question, self.attempt.number + 1)
        self._dispel_luck(inf)
        runs = min(_RUNS_OF_CLOSEST, self.question.most_runs)
        return self._afresh(self._closest(families), runs, Judgement.CLOSEST)

    def limit(self, best: Finding) -> float:
        """Only what costs less than this is worth more runs."""
        return best.cost.value * (1 if self.question.minimize == "nodes" else 1 - WORTH_SAVING)

    def is_inaccurate(self, found: Finding) -> bool:
        return bool(found.stand_in and found.stand_in.accuracy < self.attempt.bar)

    def _cheapest_first(self) -> dict[Family, int]:
        """The families, each with the place of its lowest budget that may meet the target."""
        lowest = {family: self._lowest_worth_trying(family) for family in self._families}
        firsts = {family: family[min(at, len(family) - 1)] for family, at in lowest.items()}
        self._trials.make(firsts.values(), _FIRST_RUNS)

        def order(family: Family) -> tuple[float, float]:
            local = firsts[family].without_network() if lowest[family] == len(family) else None
            found = self._look(firsts[family], _FIRST_RUNS, self._accuracy(local, _FAIR_RUNS))
            # It has no duration if no run finished. Of equally many nodes, fewer bytes come first.
            cost = found.cost.value
            return inf if isnan(cost) else cost, found.tally.costs["bytes"].value

        return {family: lowest[family] for family in sorted(lowest, key=order)}

    def _lowest_worth_trying(self, family: Family) -> int:
        """Below this, the budgets are clearly too low even without a network."""
        if not (highest := family.highest.without_network()):
            return 0

        def may_do(index: int) -> bool:
            local = self._accuracy(family[index].without_network(), _FAIR_RUNS)
            return not (local and self._clearly_misses(local.runs - local.wrong, local.runs))

        if (alike := (highest.key, tuple(family.budgets))) not in self._lowest_by_local:
            self._lowest_by_local[alike] = bisect_left(range(len(family)), True, key=may_do)
        return self._lowest_by_local[alike]

    def _cheapest(self, lowest: Mapping[Family, int], most: int) -> Finding | None:
        best, limit = None, inf
        for family, low in lowest.items():
            high = len(family) - 1
            while low <= high and not self._is_dearer(family[low], limit):
                middle = (low + high) // 2
                found = self._measure(family[middle], limit, most)
                promising = self._is_promising(found)
                needs_more = not (promising or found.cost.low >= limit) and self._needs_more(found)
                if promising and found.cost.value < limit:
                    best, limit = found, self.limit(found)
                low, high = (middle + 1, high) if needs_more else (low, middle - 1)
        return best

    def _is_dearer(self, candidate: Candidate, limit: float) -> bool:
        if limit == inf:
            return False
        for runs in _doubling(ROUGH_RUNS):
            cost = self._look(candidate, runs).cost
            if not cost.low < limit <= cost.value:
                break
        return cost.value >= limit

    def _measure(self, candidate: Candidate, limit: float, most: int) -> Finding:
        """More and more runs, until it is clear whether a confirmation is worth its runs."""
        found = self._look(candidate, _FIRST_RUNS)
        if (known := self.findings[candidate]).verdict:
            return known
        if found.cost.low >= limit:
            return found
        stand_in = self._accuracy(candidate.without_network() or self._alike(candidate), most)
        if stand_in:  # it remains to show that it ends in time
            most = min(most, max(most // 4, _FAIR_RUNS))
        for runs in _doubling(most):
            found = self._look(candidate, runs, stand_in)
            is_enough = lower_limit(found.expected, runs, _RISK) >= self.question.success
            if (
                found.cost.low >= limit
                or self.is_inaccurate(found)
                or self._clearly_misses(found.tally.successes, runs)
                or (self._is_promising(found) and is_enough)
            ):
                break
        return found

    def _accuracy(self, stand_in: Candidate | None, most: int) -> Tally | None:
        """More and more runs, until it is clear whether it chooses well enough."""
        if stand_in is None:
            return None
        for runs in _doubling(most):
            tally = self._trials.tally(stand_in, runs)
            right = runs - tally.wrong
            least = lower_limit(right, runs, _RISK)
            if least >= self.attempt.bar or self._clearly_misses(right, runs):
                break
        return tally

    def _alike(self, candidate: Candidate) -> Candidate | None:
        """Protocols meet the same spectrum, so most make the same errors. One test does for all."""
        tally = self._trials.tally
        for other, found in self.findings.items():
            missed = found.tally.runs > _FAIR_RUNS and found.tally.accuracy < self.attempt.bar
            if missed and other is not candidate and other.sensing == candidate.sensing:
                looks = _doubling(_FAIR_RUNS)
                if all(tally(candidate, runs).wrong == tally(other, runs).wrong for runs in looks):
                    return other
        return None

    def _clearly_misses(self, hits: float, runs: int) -> bool:
        return at_most(hits, runs) < self.attempt.bar

    def _is_promising(self, found: Finding) -> bool:
        return not found.verdict and found.expected / found.tally.runs >= self.attempt.bar

    def _needs_more(self, found: Finding) -> bool:
        """More readings mend wrong choices, and make runs later and likelier to meet an outage."""
        tally = found.tally
        fails_too_often = self._clearly_misses(tally.runs - tally.failed, tally.runs)
        others = tally.late + (tally.failed if fails_too_often else 0)
        return self.is_inaccurate(found) or tally.wrong >= others

    def _confirm(self, found: Finding) -> Finding:
        planned = self.attempt.runs(found.expected, found.tally.runs)
        for runs in (planned * quarters // 4 or 1 for quarters in range(1, 5)):
            fresh = self._afresh(found.candidate, runs, Judgement.UNCONFIRMED)
            # It may give up early, but never passes early: only that would inflate the claim.
            hoped = ceil(at_most(fresh.tally.successes, runs) * (planned - runs))
            if not self.attempt.passes(fresh.tally.successes + hoped, planned):
                return fresh
        return self._afresh(found.candidate, planned, Judgement.WINNER)

    def _dispel_luck(self, limit: float) -> None:
        """A few lucky runs must not leave a candidate looking better than the winner."""
        for candidate, each in self.findings.items():
            if each.cost.value < limit and each.stand_in and self._is_promising(each):
                local = self._accuracy(candidate.without_network(), self._most)
                self._look(candidate, _FIRST_RUNS, local)

    def _closest(self, families: Sequence[Family]) -> Candidate:
        """The best third of the families goes on to more runs. Ties go to the cheaper ones."""
        for runs in _doubling(_FAIR_RUNS, ROUGH_RUNS // 2):
            peaks = {family: self._peak(family, runs) for family in families}
            families = sorted(families, key=lambda family: -peaks[family].tally.successes)
            families = families[: max(2, len(families) // 3)]
        return peaks[families[0]].candidate

    def _peak(self, family: Family, runs: int) -> Finding:
        """The budget at which wrong runs balance the others. Failures may not depend on it."""
        tried = []
        for needs_more in (self._needs_more, lambda it: it.tally.wrong >= it.tally.late):
            low, high, probe = 0, len(family) - 1, len(family) - 1
            while low <= high:
                tried.append(found := self._look(family[probe], runs))
                low, high = (probe + 1, high) if needs_more(found) else (low, probe - 1)
                probe = (low + high) // 2

        def merit(found: Finding) -> tuple[int, int]:
            tally, budget = found.tally, found.candidate.scenario.budget
            return tally.successes, -budget if tally.late > tally.wrong else budget

        return max(tried, key=merit)

    def _look(self, candidate: Candidate, runs: int, stand_in: Tally | None = None) -> Finding:
        """The record keeps the most runs of each candidate, or else its fresh ones."""
        found = self._run(candidate, runs)._replace(stand_in=stand_in)
        known = self.findings.setdefault(candidate, found)
        if not known.verdict:
            longest = max(found, known, key=lambda each: each.tally.runs)
            self.findings[candidate] = longest._replace(stand_in=stand_in or known.stand_in)
        return found

    def _afresh(self, candidate: Candidate, runs: int, verdict: Judgement) -> Finding:
        fresh = candidate.changed(seed=self.attempt.seed(candidate.scenario.seed))
        self.findings[candidate] = self._run(fresh, runs)._replace(verdict=verdict)
        return self.findings[candidate]

    def _run(self, candidate: Candidate, runs: int) -> Finding:
        tally = self._trials.tally(candidate, runs)
        return Finding(candidate, tally, tally.costs[COST_COLUMNS[self.question.minimize]])


def _doubling(most: int, runs: int = _FIRST_RUNS) -> Iterator[int]:
    while runs < most:
        yield runs
        runs *= 2
    yield most
