"""The manual's tables of backups and of confidence, from the experiments `backups` and `confident`.

uv run python benchmarks/algorithms.py
"""

from statistics import median

import specsim
from specsim.simulation import simulate


def main():
    for name, runs in (("backups", 6000), ("confident", 1000)):
        print(f"{name}, {runs:,} runs: errors, confident runs, median readings, median rounds")
        for point in specsim.load(name).points:
            scenario = point.scenario
            made = [simulate(scenario, scenario.protocols[0], run) for run in range(runs)]
            print(
                *point.values.values(),
                f"{sum(not each.correct for each in made) / runs:.1%}",
                sum(bool(each.confident) for each in made),
                median(each.pulls for each in made),
                median(each.rounds for each in made),
                sep="\t",
                flush=True,
            )


if __name__ == "__main__":
    main()
