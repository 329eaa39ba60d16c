"""`specsim design` against an exhaustive sweep, on the bundled questions or those that are named.

The goals: the winner meets the target on another seed, and costs at most 10% more than the best of
the sweep, with at most a fifth of the sweep's runs.

The sweep has every protocol and algorithm that the search has, and its budgets down to a tenth of
the highest. Its best is the cheapest candidate whose 95% interval, from 1,000 runs, meets the
target. To save time, it stops a candidate that can no longer pass or is clearly dearer.
The answers go to `results/`.
"""

import sys
import time

import specsim
from specsim.designer.candidates import Candidate
from specsim.designer.space import SearchSpace
from specsim.designer.trials import COST_COLUMNS, Trials
from specsim.experiment.experiment import read_raw
from specsim.study.analysis.statistics import wilson
from specsim.study.execution.runner import Watcher
from specsim.study.execution.workers import Workers
from specsim.study.storage.store import Store

QUESTIONS = ["design-cellular", "design-lora", "design-recording"]
RUNS = 1000
OTHER_SEED = 777
RUNS_TO_PRICE = 2
FAR_DEARER = 1.3


def swept(space: SearchSpace) -> list[Candidate]:
    """Bytes hardly depend on the budget, so for them every third budget is enough."""
    step = 3 if space.question.minimize == "bytes" else 1
    return [
        family[index].changed(seed=OTHER_SEED + 1)
        for family in space.families
        for index in range(len(family) - 1, -1, -step)
        if family.budgets[index] >= family.budgets[-1] / 10
    ]


def best_of_sweep(space: SearchSpace, candidates: list[Candidate]) -> tuple[float, Candidate]:
    column, target = COST_COLUMNS[space.question.minimize], space.question.success
    trials = Trials(Store(), Workers(1, None, print), Watcher())

    def cost(candidate: Candidate, runs: int) -> float:
        mean = trials.tally(candidate, runs).costs[column].value
        return mean if mean == mean else 0  # no run finished, so it may cost anything

    def meets(candidate: Candidate, limit: float) -> bool:
        for runs in (8, 16, 32, *range(50, RUNS + 1, 50)):
            tally = trials.tally(candidate, runs)
            at_best = wilson(tally.successes + RUNS - runs, RUNS)
            if at_best.low < target or tally.costs[column].low > limit:
                return False
        return True

    best = (float("inf"), candidates[0])
    for candidate in sorted(candidates, key=lambda each: cost(each, RUNS_TO_PRICE)):
        if cost(candidate, RUNS_TO_PRICE) > FAR_DEARER * best[0]:
            break
        if meets(candidate, best[0]) and cost(candidate, RUNS) < best[0]:
            best = (cost(candidate, RUNS), candidate)
    return best


def compare(name: str) -> None:
    started = time.process_time()
    design = specsim.design(name, jobs=1, out=f"results/{name}-design", fresh=True)
    print(f"{name}: {design.runs:,} runs in {time.process_time() - started:.0f} processor seconds")
    print(f"  {design.paragraphs[0]}", flush=True)
    assert design.winner
    again = specsim.load(design.winner, {"seed": OTHER_SEED, "runs": RUNS})
    row = specsim.run(again, jobs=1).summary().iloc[0]
    print(f"  on another seed: {row.success:.1%} ({row.success_low:.1%} to {row.success_high:.1%})")
    space = SearchSpace(read_raw(name))
    candidates = swept(space)
    least, best = best_of_sweep(space, candidates)
    print(f"  the best of {len(candidates):,} swept candidates: {best}")
    print(f"  cost: {row[design.cost_column] / least:.3f} times that of the best")
    print(f"  runs: {design.runs / (len(candidates) * RUNS):.2%} of the sweep's", flush=True)


if __name__ == "__main__":
    for question in sys.argv[1:] or QUESTIONS:
        compare(question)
