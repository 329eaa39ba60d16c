"""The cost of one run of each protocol, in yardsticks: the time of one bare SimPy timeout.

    uv run python benchmarks/selection.py [--quick]

The case is the paper's channels, `lan` and default settings, except that `blind` is 3-of-5. Every
run is timed between two yardsticks, in processor time, and the median ratio is shown.
"""

import resource
import sys
from statistics import median
from time import process_time

import simpy

import specsim
from specsim.simulation import simulate

SETTINGS = {"blind": {"aggregators": 5, "threshold": 3}}
# protocol, channels, budget, the most yardsticks that it should take, repeats
GOALS = [
    ("local", 100, 100_000, 4_000, 101),
    ("centralized", 100, 100_000, 200_000, 15),
    ("ring", 100, 100_000, 300_000, 15),
    ("additive", 100, 100_000, 220_000, 15),
    ("threshold", 100, 100_000, 650_000, 15),
    ("blind", 8, 2_000, 60_000, 15),
    ("blind", 100, 100_000, 5_000_000, 3),
]
LARGE_GOALS = [("threshold", 400, 100_000, 6_500_000, 3), ("threshold", 1000, 100_000, None, 1)]


def yardstick(timeouts=30_000):
    env = simpy.Environment()

    def loop():
        for _ in range(timeouts):
            yield env.timeout(1)

    env.process(loop())
    start = process_time()
    env.run()
    return (process_time() - start) / timeouts


def measure(protocol, channels, budget, repeats):
    """The median yardsticks and seconds of a run, and its messages."""
    idle = [0.8, 0.6] + [0.7] * (channels - 2)
    settings = {"budget": budget, "channels": {"type": "bernoulli", "idle": idle}}
    settings["protocols"] = [{"type": protocol} | SETTINGS.get(protocol, {})]
    scenario = specsim.load(settings).points[0].scenario
    ratios, seconds, before = [], [], yardstick()
    for run in range(repeats):
        start = process_time()
        outcome = simulate(scenario, scenario.protocols[0], run)
        seconds.append(process_time() - start)
        after = yardstick()
        ratios.append(seconds[-1] / ((before + after) / 2))
        before = after
    return median(ratios), median(seconds), outcome.messages


def main():
    print(f"one yardstick: {median(yardstick() for _ in range(9)) * 1e9:.0f} ns\n")
    print("protocol         K  yardsticks        goal   seconds   messages  each  peak MB")
    goals = GOALS + ([] if "--quick" in sys.argv else LARGE_GOALS)
    for protocol, channels, budget, goal, repeats in goals:
        ratio, seconds, messages = measure(protocol, channels, budget, repeats)
        each = f"{ratio / messages:.1f}" if messages else "-"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{protocol:12}{channels:6}{ratio:12,.0f}{f'{goal:,}' if goal else '-':>12}"
            f"{seconds:10.4f}{messages:11,}{each:>6}{peak:9.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
