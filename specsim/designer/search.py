"""Spends runs where they matter, by branch and bound over the families and bisection in each.

It takes for granted that, within a family, a higher budget costs more, takes longer and is wrong
less often. Where that is untrue it may miss a cheaper design, but it still confirms the one it has.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, inf, isnan
from typing import NamedTuple

from specsim.designer.candidates import Candidate, Family
from specsim.designer.confirmation import Confirmation, lower_limit, upper_limit
from specsim.designer.result import Judgement
from specsim.designer.trials import COST_COLUMNS, Tally, Trials
from specsim.experiment.config.question import Question

_MOST_ATTEMPTS = 6
_FIRST_RUNS = 4
_ROUGH_RUNS = 32
_LOCAL_RUNS = 128
_RUNS_TO_COMPARE = 128
_RISK = 0.005
"""That of a wrong verdict at one look. Only the confirmation makes a claim."""
_RISK_OF_GIVING_UP = 0.05
WORTH_SAVING = 0.05
"""Near the target, it takes thousands of runs to tell apart designs whose costs differ by less."""
_RUNS_TO_RANK = (16, 48, 150)
_RUNS_OF_CLOSEST = 1000


class Finding(NamedTuple):
    candidate: Candidate
    tally: Tally
    verdict: Judgement
    local: Tally | None = None
    """The runs without a network that the verdict rests on, if any."""

    @property
    def expected(self) -> float:
        """The successes to expect of so many runs, with the accuracy that `local` measured."""
        if self.local is None:
            return self.tally.successes
        return self.local.accuracy * (self.tally.runs - self.tally.late - self.tally.failed)


class Search:
    def __init__(self, families: Sequence[Family], question: Question, trials: Trials) -> None:
        self._families, self._question, self._trials = families, question, trials
        self._cost = COST_COLUMNS[question.minimize]
        self.attempt = Confirmation(question, 1)
        self.findings: dict[Candidate, Finding] = {}
        """What is known of each candidate that was run."""
        self._lowest_by_local: dict[object, int] = {}
        self._too_often_wrong: dict[object, Candidate] = {}

    def answer(self) -> Finding | None:
        """The winner or else the closest candidate, with the seed and the tally of fresh runs."""
        if not self._families:
            return None
        found = self._winner_or_closest()
        limit = self._limit(found) if found.verdict is Judgement.WINNER else inf
        for candidate, each in self.findings.items():
            if each.verdict is Judgement.PROMISING:
                each = self._passed_over(each, limit)
            self.findings[candidate] = each._replace(verdict=self._in_the_end(each, limit))
        return found

    def _in_the_end(self, found: Finding, limit: float) -> Judgement:
        """What steered the search may rest on a few runs, or on a rival that fell later."""
        _, tally, verdict, local = found
        if verdict is Judgement.DEARER and tally.costs[self._cost].value < limit:
            return Judgement.UNDECIDED
        if verdict not in (Judgement.INACCURATE, Judgement.MISSES, Judgement.TOO_NEAR):
            return verdict
        if local and verdict is Judgement.INACCURATE:
            hits, runs = float(local.runs - local.wrong), local.runs
        else:
            hits, runs = found.expected, tally.runs
        if runs <= _ROUGH_RUNS and upper_limit(hits, runs, _RISK) >= self.attempt.bar:
            return Judgement.UNDECIDED
        return Judgement.TOO_NEAR if hits / runs >= self._question.success else verdict

    def _passed_over(self, found: Finding, limit: float) -> Finding:
        """Why a candidate that once looked promising was not pursued."""
        if found.tally.costs[self._cost].value >= limit:
            return found._replace(verdict=Judgement.DEARER)
        if local := found.candidate.without_network():
            without = self._until_accuracy_is_clear(local, self._question.most_runs // 2)
            if without.accuracy < self.attempt.bar:
                return found._replace(verdict=Judgement.INACCURATE, local=without)
        return found._replace(verdict=Judgement.UNDECIDED)

    def _winner_or_closest(self) -> Finding:
        lowest, most = self._cheapest_first(), self._question.most_runs // 2
        families = list(lowest)
        if rough := self._cheapest(lowest, _ROUGH_RUNS):  # its family will rule out most others
            lowest = {each: lowest[each] for each in families if rough.candidate in each} | lowest
        while self.attempt.number <= _MOST_ATTEMPTS:
            if not (best := self._cheapest(lowest, most) or self._closest_if_good(families, most)):
                break
            if (confirmed := self._confirm(best)).verdict is Judgement.WINNER:
                return confirmed
            self.attempt = Confirmation(self._question, self.attempt.number + 1)
        closest = self._closest(families)
        fresh, runs = self._afresh(closest), min(_RUNS_OF_CLOSEST, self._question.most_runs)
        self.findings[closest] = Finding(fresh, self._trials.tally(fresh, runs), Judgement.CLOSEST)
        return self.findings[closest]

    def _lowest_worth_trying(self, family: Family) -> int:
        """Below this, the budgets are clearly too low even without a network."""
        if not (highest := family[len(family) - 1].without_network()):
            return 0

        def may_do(index: int) -> bool:
            local = highest.changed(budget=family.budgets[index])
            tally = self._until_accuracy_is_clear(local, _LOCAL_RUNS)
            return upper_limit(tally.runs - tally.wrong, tally.runs, _RISK) >= self.attempt.bar

        if (alike := (highest.key, tuple(family.budgets))) not in self._lowest_by_local:
            self._lowest_by_local[alike] = bisect_left(range(len(family)), True, key=may_do)
        return self._lowest_by_local[alike]

    def _until_accuracy_is_clear(self, local: Candidate, most: int) -> Tally:
        for runs in _doubling(most):
            tally = self._trials.tally(local, runs)
            right = runs - tally.wrong
            low, high = lower_limit(right, runs, _RISK), upper_limit(right, runs, _RISK)
            if not low < self.attempt.bar <= high:
                break
        return tally

    def _cheapest_first(self) -> dict[Family, int]:
        """The families, each with the place of its lowest budget that may meet the target."""
        lowest = {family: self._lowest_worth_trying(family) for family in self._families}
        firsts = {family: family[min(at, len(family) - 1)] for family, at in lowest.items()}
        self._trials.make(firsts.values(), _FIRST_RUNS)
        order = {}
        for family, first in firsts.items():
            tally = self._trials.tally(first, _FIRST_RUNS)
            if lowest[family] == len(family) and (local := first.without_network()):
                without = self._until_accuracy_is_clear(local, _LOCAL_RUNS)
                self._note(Finding(first, tally, Judgement.INACCURATE, without))
            else:
                self._note(Finding(first, tally, Judgement.UNDECIDED))
            # Of equally many nodes, fewer bytes come first.
            order[family] = _or_infinite(tally.costs[self._cost].value), tally.costs["bytes"].value
        return {family: lowest[family] for family in sorted(order, key=order.__getitem__)}

    def _cheapest(self, lowest: Mapping[Family, int], most: int) -> Finding | None:
        best, limit = None, inf
        for family, low in lowest.items():
            high = len(family) - 1
            while low <= high and not self._is_dearer(family[low], limit):
                middle = (low + high) // 2
                found = self._judge(family[middle], limit, most)
                if found.verdict is Judgement.PROMISING:
                    best, limit = found, self._limit(found)
                low, high = (middle + 1, high) if self._needs_more(found) else (low, middle - 1)
        return best

    def _limit(self, best: Finding) -> float:
        """Only what costs less than this is worth more runs."""
        saving = 0 if self._cost == "nodes" else WORTH_SAVING
        return best.tally.costs[self._cost].value * (1 - saving)

    def _is_dearer(self, candidate: Candidate, limit: float) -> bool:
        if limit == inf:
            return False
        for runs in _doubling(_ROUGH_RUNS, _FIRST_RUNS):
            tally = self._trials.tally(candidate, runs)
            if not (cost := tally.costs[self._cost]).value >= limit:
                return False
            if cost.low >= limit:
                break
        self._note(Finding(candidate, tally, Judgement.DEARER))
        return True

    def _judge(self, candidate: Candidate, limit: float, most: int) -> Finding:
        """More and more runs, until it is clear whether a confirmation is worth its runs."""
        if (known := self.findings.get(candidate)) and known.verdict is Judgement.UNCONFIRMED:
            return known
        tally = self._trials.tally(candidate, _FIRST_RUNS)
        if tally.costs[self._cost].low >= limit:
            return self._note(Finding(candidate, tally, Judgement.DEARER))
        if not (local := candidate.without_network()):
            return self._judge_by_runs(candidate, limit, most)
        if candidate.sensing in self._too_often_wrong:
            return self._note(Finding(candidate, tally, Judgement.ALIKE))
        without = self._until_accuracy_is_clear(local, most)
        if without.accuracy < self.attempt.bar:
            return self._note(Finding(candidate, tally, Judgement.INACCURATE, without))
        fewer = min(most, max(most // 4, _RUNS_TO_COMPARE))
        return self._judge_by_runs(candidate, limit, fewer, without)

    def _judge_by_runs(
        self, candidate: Candidate, limit: float, most: int, local: Tally | None = None
    ) -> Finding:
        """If `local` gave the accuracy, the runs need only show how often it ends in time."""
        target, bar = self._question.success, self.attempt.bar
        for runs in _doubling(most, _FIRST_RUNS):
            tally = self._trials.tally(candidate, runs)
            if (cost := tally.costs[self._cost]).low >= limit:
                return self._note(Finding(candidate, tally, Judgement.DEARER))
            misses = upper_limit(tally.successes, runs, _RISK) < bar
            found = Finding(candidate, tally, Judgement.UNDECIDED, None if misses else local)
            hits = found.expected
            if misses or (hits / runs >= bar and lower_limit(hits, runs, _RISK) >= target):
                break
            if runs == _RUNS_TO_COMPARE and self._errs_like_one_that_missed(candidate):
                return self._note(Finding(candidate, tally, Judgement.ALIKE))
        if not local:
            self._remember_if_too_often_wrong(candidate, tally)
        if hits / runs < bar:
            verdict = Judgement.MISSES if hits / runs < target else Judgement.TOO_NEAR
        else:
            verdict = Judgement.PROMISING if cost.value < limit else Judgement.DEARER
        return self._note(found._replace(verdict=verdict))

    def _remember_if_too_often_wrong(self, candidate: Candidate, tally: Tally) -> None:
        if tally.runs > _RUNS_TO_COMPARE and tally.accuracy < self.attempt.bar:
            self._too_often_wrong.setdefault(candidate.sensing, candidate)

    def _errs_like_one_that_missed(self, candidate: Candidate) -> bool:
        """Protocols meet the same spectrum, so most make the same errors. One test does for all."""
        other = self._too_often_wrong.get(candidate.sensing, candidate)
        return other is not candidate and all(
            self._trials.tally(candidate, runs).wrong == self._trials.tally(other, runs).wrong
            for runs in _doubling(_RUNS_TO_COMPARE)
        )

    def _needs_more(self, found: Finding) -> bool:
        """More readings mend wrong choices, and make runs later and likelier to meet an outage."""
        if found.verdict in (Judgement.PROMISING, Judgement.DEARER):
            return False
        if found.verdict in (Judgement.ALIKE, Judgement.INACCURATE):
            return True
        tally = found.tally
        unfinished = lower_limit(tally.failed, tally.runs, _RISK) > 1 - self.attempt.bar
        return tally.wrong >= tally.late + tally.failed * unfinished

    def _confirm(self, found: Finding) -> Finding:
        fresh = self._afresh(found.candidate)
        planned = self.attempt.runs(found.expected, found.tally.runs)
        for runs in (planned * quarters // 4 or 1 for quarters in range(1, 5)):
            tally = self._trials.tally(fresh, runs)
            # It may give up early, but never passes early: only that would inflate the claim.
            hoped = upper_limit(tally.successes, runs, _RISK_OF_GIVING_UP) * (planned - runs)
            if not (passes := self.attempt.passes(tally.successes + ceil(hoped), planned)):
                break
        if not passes and found.candidate.without_network():
            self._remember_if_too_often_wrong(found.candidate, tally)
        verdict = Judgement.WINNER if passes else Judgement.UNCONFIRMED
        self.findings[found.candidate] = Finding(fresh, tally, verdict)
        return self.findings[found.candidate]

    def _afresh(self, candidate: Candidate) -> Candidate:
        return candidate.changed(seed=self.attempt.seed(candidate.scenario.seed))

    def _closest_if_good(self, families: Sequence[Family], most: int) -> Finding | None:
        found = self._judge(self._closest(families), inf, most)
        return found if found.verdict is Judgement.PROMISING else None

    def _closest(self, families: Sequence[Family]) -> Candidate:
        """The best third of the families goes on to more runs. Ties go to the cheaper ones."""
        for runs in _RUNS_TO_RANK:
            peaks = {family: self._peak(family, runs) for family in families}
            families = sorted(families, key=lambda family: -peaks[family][1])
            families = families[: max(2, len(families) // 3)]
        return peaks[families[0]][0]

    def _peak(self, family: Family, runs: int) -> tuple[Candidate, int]:
        """The budget at which wrong and late runs balance, and its number of successes."""
        tried, low, high = [], 0, len(family) - 1
        probe = high
        while low <= high:
            tally = self._trials.tally(family[probe], runs)
            misses = upper_limit(tally.successes, runs, _RISK) < self._question.success
            verdict = Judgement.MISSES if misses else Judgement.UNDECIDED
            self._note(Finding(family[probe], tally, verdict))
            tried.append((tally.successes, probe))
            low, high = (probe + 1, high) if tally.wrong >= tally.late else (low, probe - 1)
            probe = (low + high) // 2
        successes, best = max(tried)
        return family[best], successes

    def _note(self, found: Finding) -> Finding:
        """The record keeps the tally that has the most runs, and that of a confirmation."""
        known = self.findings.setdefault(candidate := found.candidate, found)
        if known.candidate is candidate and known.tally.runs <= found.tally.runs:
            self.findings[candidate] = found
        return found


def _doubling(most: int, runs: int = 2 * _FIRST_RUNS) -> Iterator[int]:
    while runs < most:
        yield runs
        runs *= 2
    yield most


def _or_infinite(cost: float) -> float:
    """A candidate has no duration if none of its runs finished."""
    return inf if isnan(cost) else cost
