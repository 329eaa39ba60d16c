"""`specsim design` against an exhaustive sweep, on the bundled questions or those that are named.

The goals: the winner meets the target on another seed, and costs at most 10% more than the best of
the sweep, with at most a fifth of the sweep's runs.

The sweep has every protocol and algorithm that the search has, and its budgets down to a tenth of
the highest. Its best is the cheapest candidate whose 95% interval, from 1,000 runs with a seed of
its own, meets the target. docs/background/search.md says which runs are left out,
and why they cannot matter. The answers and the sweep's runs go to `results/`.
"""

import sys
import time
from math import inf
from pathlib import Path

import specsim
from specsim.designer.candidates import Candidate
from specsim.designer.confirmation import upper_limit
from specsim.designer.families import SearchSpace
from specsim.designer.folder import claimed
from specsim.designer.trials import COST_COLUMNS, Tally, Trials
from specsim.experiment.experiment import read_raw
from specsim.study.analysis.statistics import wilson
from specsim.study.execution.runner import Runner

QUESTIONS = ["design-cellular", "design-lora", "design-recording"]
RUNS = 1000
LOOKS = (4, 8, 16, 24, 32, 48, 64, *range(100, RUNS + 1, 50))
RISK_OF_A_LOOK = 0.001
OTHER_SEED = 777


class Sweep:
    def __init__(self, space: SearchSpace, runner: Runner) -> None:
        runner.open(claimed)
        self.trials = Trials(runner)
        self.column, target = COST_COLUMNS[space.question.minimize], space.question.success
        self.needed = next(hits for hits in range(RUNS + 1) if wilson(hits, RUNS).low >= target)
        self.families = [
            (family.highest.changed(seed=OTHER_SEED + 1), budgets)
            for family in space.families
            for budgets in [[each for each in family.budgets if each >= family.budgets[-1] / 10]]
        ]
        self.size = sum(len(budgets) for _, budgets in self.families)
        self._accurate: dict[tuple[str, int], bool] = {}

    def best(self, limit: float) -> tuple[float, Candidate | None]:
        """The cheapest candidate that passes, of those that cost less than `limit`."""
        best = None
        for highest, budgets in self.families:
            local = highest.without_network()
            for budget in budgets:
                if local and not self._is_accurate(local, budget):
                    continue
                candidate = highest.changed(budget=budget)
                tally = self._run(candidate, limit)
                cost = tally.costs[self.column]
                if cost.low > limit:
                    break  # and the higher budgets cost no less
                if tally.successes >= self.needed and cost.value < limit:
                    limit, best = cost.value, candidate
        return limit, best

    def _is_accurate(self, local: Candidate, budget: int) -> bool:
        """Only what `local` clearly fails at is left out: a near miss may be bad luck."""
        if (key := (local.key, budget)) not in self._accurate:
            tally = self._run(local.changed(budget=budget), inf)
            self._accurate[key] = not self._is_hopeless(tally)
        return self._accurate[key]

    def _is_hopeless(self, tally: Tally) -> bool:
        return upper_limit(tally.successes, tally.runs, RISK_OF_A_LOOK) < self.needed / RUNS

    def _run(self, candidate: Candidate, limit: float) -> Tally:
        networked = candidate.protocol.networked
        for runs in LOOKS:
            tally = self.trials.tally(candidate, runs)
            if self._is_hopeless(tally) or tally.costs[self.column].low > limit:
                break
            if networked and tally.successes + RUNS - runs < self.needed:
                break
        return tally


def compare(name: str) -> None:
    started, folder = time.process_time(), Path("results", f"{name}-design")
    design = specsim.design(name, jobs=1, out=folder, fresh=True)
    print(f"{name}: {design.runs:,} runs in {time.process_time() - started:.0f} processor seconds")
    print(f"  {design.paragraphs[0]}", flush=True)
    assert design.winner
    again = specsim.load(design.winner, {"seed": OTHER_SEED, "runs": RUNS})
    row = specsim.run(again, jobs=1).summary().iloc[0]
    print(f"  on another seed: {row.success:.1%} ({row.success_low:.1%} to {row.success_high:.1%})")
    with Runner(jobs=1, out=folder / "sweep") as runner:
        sweep = Sweep(SearchSpace(read_raw(name)), runner)
        share = design.runs / (sweep.size * RUNS)
        print(f"  runs: {share:.2%} of those of {sweep.size:,} swept candidates", flush=True)
        cost = row[design.cost_column]
        for limit in (cost / 1.1, cost):  # the goal first, which is quickly settled
            least, best = sweep.best(limit)
            found = f"{best}; the winner costs {cost / least:.3f} times as much" if best else "none"
            print(f"  the sweep's best below {limit:.4g}: {found}", flush=True)
        print(f"  that took {runner.runs:,} runs", flush=True)


if __name__ == "__main__":
    for question in sys.argv[1:] or QUESTIONS:
        compare(question)
