"""Spends runs where they matter, by branch and bound over the families and bisection in each.

It takes for granted that, within a family, a higher budget costs more, takes longer and is wrong
less often. Where that is untrue it may miss a cheaper design, but it still confirms the one it has.
The search only gathers runs. What they show of each candidate is judged once, at the end.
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

# Runs enough to tell a candidate's cost, its success roughly, and whether it errs as another does.
_FIRST_RUNS, _ROUGH_RUNS, _FAIR_RUNS = 4, 32, 128
_RUNS_OF_CLOSEST = 1000
_RISK = 0.005
"""That of a wrong turn at one look. Only the confirmation makes a claim."""
WORTH_SAVING = 0.05
"""Near the target, it takes thousands of runs to tell apart designs whose costs differ by less."""


class Finding(NamedTuple):
    candidate: Candidate
    tally: Tally
    local: Tally | None = None
    """The runs without a network that measured its accuracy, if any."""
    verdict: Judgement = Judgement.UNDECIDED

    @property
    def expected(self) -> float:
        """The successes to expect of so many runs, with the accuracy that `local` measured."""
        tally = self.tally
        if self.local is None:
            return tally.successes
        in_time = tally.runs - tally.late - tally.failed
        # A protocol may err more often than `local`, although it does not declare so.
        at_most = upper_limit(tally.successes, tally.runs, _RISK) * tally.runs
        return min(self.local.accuracy * in_time, at_most)


class Search:
    def __init__(self, families: Sequence[Family], question: Question, trials: Trials) -> None:
        self._families, self._question, self._trials = families, question, trials
        self._cost = COST_COLUMNS[question.minimize]
        self.attempt = Confirmation(question, 1)
        self.findings: dict[Candidate, Finding] = {}
        """What is known of each candidate that was run."""
        self._lowest_by_local: dict[object, int] = {}

    def answer(self) -> Finding | None:
        """The winner or else the closest candidate, with the seed and the tally of fresh runs."""
        if not self._families:
            return None
        found = self._winner_or_closest()
        limit = self._limit(found) if found.verdict is Judgement.WINNER else inf
        for candidate, each in self.findings.items():
            is_cheaper = each.tally.costs[self._cost].value < limit
            if is_cheaper and each.local and self._is_promising(each):
                # A few lucky runs must not leave it looking better than the winner.
                each = each._replace(local=self._local(candidate, self._question.most_runs // 2))
            if each.verdict is Judgement.UNDECIDED:
                self.findings[candidate] = each._replace(verdict=self._verdict(each, limit))
        return found

    def _verdict(self, found: Finding, limit: float) -> Judgement:
        hits, runs = found.expected, found.tally.runs
        if found.local and found.local.runs >= runs and self._is_inaccurate(found):
            hits, runs = found.local.runs - found.local.wrong, found.local.runs
        success = hits / runs if runs > _ROUGH_RUNS else upper_limit(hits, runs, _RISK)
        if success < self._question.success:
            return Judgement.MISSES
        if found.tally.costs[self._cost].value >= limit:
            return Judgement.DEARER
        is_near = runs > _ROUGH_RUNS and success < self.attempt.bar
        return Judgement.TOO_NEAR if is_near else Judgement.UNDECIDED

    def _winner_or_closest(self) -> Finding:
        lowest, most = self._cheapest_first(), self._question.most_runs // 2
        families = list(lowest)
        if rough := self._cheapest(lowest, _ROUGH_RUNS):  # its family will rule out most others
            lowest = {each: lowest[each] for each in families if rough.candidate in each} | lowest
        while self.attempt.number <= MOST_ATTEMPTS:
            best = self._cheapest(lowest, most) or self._measure(self._closest(families), inf, most)
            if not self._is_promising(best):
                break
            if (confirmed := self._confirm(best)).verdict is Judgement.WINNER:
                return confirmed
            self.attempt = Confirmation(self._question, self.attempt.number + 1)
        closest = self._closest(families)
        fresh, runs = self._afresh(closest), min(_RUNS_OF_CLOSEST, self._question.most_runs)
        tally = self._trials.tally(fresh, runs)
        self.findings[closest] = Finding(fresh, tally, verdict=Judgement.CLOSEST)
        return self.findings[closest]

    def _cheapest_first(self) -> dict[Family, int]:
        """The families, each with the place of its lowest budget that may meet the target."""
        lowest = {family: self._lowest_worth_trying(family) for family in self._families}
        firsts = {family: family[min(at, len(family) - 1)] for family, at in lowest.items()}
        self._trials.make(firsts.values(), _FIRST_RUNS)
        order = {}
        for family, first in firsts.items():
            local = self._local(first, _FAIR_RUNS) if lowest[family] == len(family) else None
            costs = self._look(first, _FIRST_RUNS, local).tally.costs
            # It has no duration if no run finished. Of equally many nodes, fewer bytes come first.
            cost = costs[self._cost].value
            order[family] = inf if isnan(cost) else cost, costs["bytes"].value
        return {family: lowest[family] for family in sorted(order, key=order.__getitem__)}

    def _lowest_worth_trying(self, family: Family) -> int:
        """Below this, the budgets are clearly too low even without a network."""
        if not (highest := family[len(family) - 1].without_network()):
            return 0

        def may_do(index: int) -> bool:
            local = self._local(family[index], _FAIR_RUNS)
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
                cost, promising = found.tally.costs[self._cost], self._is_promising(found)
                needs_more = not (promising or cost.low >= limit) and self._needs_more(found)
                if promising and cost.value < limit:
                    best, limit = found, self._limit(found)
                low, high = (middle + 1, high) if needs_more else (low, middle - 1)
        return best

    def _limit(self, best: Finding) -> float:
        """Only what costs less than this is worth more runs."""
        saving = 0 if self._cost == "nodes" else WORTH_SAVING
        return best.tally.costs[self._cost].value * (1 - saving)

    def _is_dearer(self, candidate: Candidate, limit: float) -> bool:
        if limit == inf:
            return False
        for runs in _doubling(_ROUGH_RUNS):
            cost = self._look(candidate, runs).tally.costs[self._cost]
            if not cost.low < limit <= cost.value:
                break
        return cost.value >= limit

    def _measure(self, candidate: Candidate, limit: float, most: int) -> Finding:
        """More and more runs, until it is clear whether a confirmation is worth its runs."""
        found = self._look(candidate, _FIRST_RUNS)
        if (known := self.findings[candidate]).verdict is not Judgement.UNDECIDED:
            return known
        if found.tally.costs[self._cost].low >= limit:
            return found
        if self._errs_like_one_that_missed(candidate):
            alike = self._look(candidate, _FAIR_RUNS)._replace(verdict=Judgement.ALIKE)
            self.findings[candidate] = alike
            return alike
        if local := self._local(candidate, most):  # it remains to show that it ends in time
            most = min(most, max(most // 4, _FAIR_RUNS))
        for runs in _doubling(most):
            found = self._look(candidate, runs, local)
            least = lower_limit(found.expected, runs, _RISK)
            if (
                found.tally.costs[self._cost].low >= limit
                or self._is_inaccurate(found)
                or self._clearly_misses(found.tally.successes, runs)
                or (self._is_promising(found) and least >= self._question.success)
            ):
                break
        return found

    def _local(self, candidate: Candidate, most: int) -> Tally | None:
        """Runs without a network until the accuracy is clear, if no network could change it."""
        if not (local := candidate.without_network()):
            return None
        for runs in _doubling(most):
            tally = self._trials.tally(local, runs)
            right = runs - tally.wrong
            least = lower_limit(right, runs, _RISK)
            if least >= self.attempt.bar or self._clearly_misses(right, runs):
                break
        return tally

    def _errs_like_one_that_missed(self, candidate: Candidate) -> bool:
        """Protocols meet the same spectrum, so most make the same errors. One test does for all."""
        return any(
            all(
                self._trials.tally(candidate, runs).wrong == self._trials.tally(other, runs).wrong
                for runs in _doubling(_FAIR_RUNS)
            )
            for other, found in self.findings.items()
            if found.tally.runs > _FAIR_RUNS and found.tally.accuracy < self.attempt.bar
            if not found.local and other is not candidate and other.sensing == candidate.sensing
        )

    def _clearly_misses(self, hits: float, runs: int) -> bool:
        return upper_limit(hits, runs, _RISK) < self.attempt.bar

    def _is_inaccurate(self, found: Finding) -> bool:
        return bool(found.local and found.local.accuracy < self.attempt.bar)

    def _is_promising(self, found: Finding) -> bool:
        is_open = found.verdict is Judgement.UNDECIDED
        return is_open and found.expected / found.tally.runs >= self.attempt.bar

    def _needs_more(self, found: Finding) -> bool:
        """More readings mend wrong choices, and make runs later and likelier to meet an outage."""
        if found.verdict is Judgement.ALIKE or self._is_inaccurate(found):
            return True
        tally = found.tally
        fails_too_often = self._clearly_misses(tally.runs - tally.failed, tally.runs)
        return tally.wrong >= tally.late + (tally.failed if fails_too_often else 0)

    def _confirm(self, found: Finding) -> Finding:
        fresh = self._afresh(found.candidate)
        planned = self.attempt.runs(found.expected, found.tally.runs)
        for runs in (planned * quarters // 4 or 1 for quarters in range(1, 5)):
            tally = self._trials.tally(fresh, runs)
            # It may give up early, but never passes early: only that would inflate the claim.
            hoped = upper_limit(tally.successes, runs, _RISK) * (planned - runs)
            if not (passes := self.attempt.passes(tally.successes + ceil(hoped), planned)):
                break
        verdict = Judgement.WINNER if passes else Judgement.UNCONFIRMED
        self.findings[found.candidate] = Finding(fresh, tally, verdict=verdict)
        return self.findings[found.candidate]

    def _afresh(self, candidate: Candidate) -> Candidate:
        return candidate.changed(seed=self.attempt.seed(candidate.scenario.seed))

    def _closest(self, families: Sequence[Family]) -> Candidate:
        """The best third of the families goes on to more runs. Ties go to the cheaper ones."""
        for runs in _doubling(_FAIR_RUNS, _ROUGH_RUNS // 2):
            peaks = {family: self._peak(family, runs) for family in families}
            families = sorted(families, key=lambda family: -peaks[family].tally.successes)
            families = families[: max(2, len(families) // 3)]
        return peaks[families[0]].candidate

    def _peak(self, family: Family, runs: int) -> Finding:
        """The budget at which wrong runs balance late and failed ones."""
        tried, low, high = [], 0, len(family) - 1
        probe = high
        while low <= high:
            tried.append(found := self._look(family[probe], runs))
            low, high = (probe + 1, high) if self._needs_more(found) else (low, probe - 1)
            probe = (low + high) // 2
        return max(tried, key=lambda each: (each.tally.successes, each.candidate.scenario.budget))

    def _look(self, candidate: Candidate, runs: int, local: Tally | None = None) -> Finding:
        """The record keeps the finding that has the most runs, or else the one with a verdict."""
        found = Finding(candidate, self._trials.tally(candidate, runs), local)
        known = self.findings.setdefault(candidate, found)
        if known.verdict is Judgement.UNDECIDED:
            tally = max(found.tally, known.tally, key=lambda each: each.runs)
            self.findings[candidate] = Finding(candidate, tally, local or known.local)
        return found


def _doubling(most: int, runs: int = _FIRST_RUNS) -> Iterator[int]:
    while runs < most:
        yield runs
        runs *= 2
    yield most
