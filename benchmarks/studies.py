"""Two workers against one, and how quickly the light commands answer. Needs two idle cores.

The goals are 1.8 times for two workers, 0.3 s for `--help` and 1 s for `check`.
"""

import subprocess
import sys
import time

import specsim

LONG_STUDY = {"runs": 10_000, "protocols": ["threshold"]}


def study_seconds(jobs: int) -> float:
    experiment = specsim.load("quickstart", LONG_STUDY)
    started = time.perf_counter()
    specsim.run(experiment, jobs=jobs)
    return time.perf_counter() - started


def command_seconds(*words: str) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "specsim", *words], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    print(f"specsim --help           {command_seconds('--help'):.2f} s (at most 0.3)")
    print(f"specsim check            {command_seconds('check', 'quickstart'):.2f} s (at most 1)")
    print(f"two workers against one  {study_seconds(1) / study_seconds(2):.2f} (at least 1.8)")


if __name__ == "__main__":
    main()
