"""The cost of one run of each protocol, in yardsticks: the time of one bare SimPy timeout.

    uv run python benchmarks/selection.py [--quick]

The case is the paper's channels, `lan` and default settings. Every
run is timed between two yardsticks, in processor time, and the median ratio is shown. Where the
compiled engine covers a case, the engines take turns, and the goals are the compiled engine's.
"""

import resource
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import simpy

import specsim
from specsim import engine, simulation
from specsim.study.execution.engines import load_engine

# protocol, channel model, channels, budget, the most yardsticks, the least gain, repeats
GOALS = [
    ("local", "bernoulli", 100, 100_000, 4_000, None, 101),
    ("centralized", "bernoulli", 100, 100_000, 200_000, None, 9),
    ("ring", "bernoulli", 100, 100_000, 300_000, None, 9),
    ("plain", "bernoulli", 100, 100_000, None, None, 9),
    ("additive", "bernoulli", 100, 100_000, 30_000, None, 9),
    ("threshold", "bernoulli", 100, 100_000, 65_000, None, 9),
    ("threshold", "markov", 100, 100_000, None, 5, 5),
    ("threshold", "recording", 100, 100_000, None, 5, 5),
    ("blind", "bernoulli", 8, 2_000, 60_000, None, 15),
    ("blind", "bernoulli", 100, 100_000, 3_500_000, None, 3),
]
LARGE_GOALS = [
    ("threshold", "bernoulli", 400, 100_000, None, 12, 3),
    ("threshold", "bernoulli", 1000, 100_000, None, None, 1),
]


def yardstick(timeouts=30_000):
    env = simpy.Environment()

    def loop():
        for _ in range(timeouts):
            yield env.timeout(1)

    env.process(loop())
    start = process_time()
    env.run()
    return (process_time() - start) / timeouts


def scenario_of(protocol, model, count, budget):
    """The recording is synthetic: 2,000 sweeps, a second apart, read in slots of 10 ms."""
    idle = [0.8, 0.6] + [0.7] * (count - 2)
    with TemporaryDirectory() as folder:
        file = Path(folder, "sweeps.csv")
        if model == "recording":
            powers = np.where(np.random.default_rng(0).random((2000, count)) < idle, "-100", "-60")
            band = f"{10**8}, {10**8 + count * 10**5}, {10**5}, 1"
            times = (f"2024-01-01, 10:{at // 60:02}:{at % 60:02}" for at in range(len(powers)))
            rows = (", ".join([at, band, *row]) for at, row in zip(times, powers, strict=True))
            file.write_text("\n".join(rows))
        channels = {
            "bernoulli": {"idle": idle},
            "markov": {"mean_idle": idle, "mean_busy": [1 - each for each in idle]},
            "recording": {"file": str(file), "width": "100kHz", "threshold": "-80dBm"},
        }
        settings = {"budget": budget, "sensing": {"slot": "10ms"}}
        settings["protocols"] = [protocol]
        settings["channels"] = {"type": model} | channels[model]
        return specsim.load(settings).points[0].scenario


def measure(scenario, repeats):
    """For each engine that covers the case, the median yardsticks and seconds. Then messages."""
    protocol = scenario.protocols[0]
    engines = [simulation] if engine.obstacle(scenario, protocol) else [simulation, engine]
    timings, before = [[] for _ in engines], yardstick()
    for run in range(repeats):
        for each, own in zip(engines, timings, strict=True):
            start = process_time()
            outcome = each.simulate(scenario, protocol, run)
            seconds, after = process_time() - start, yardstick()
            own.append((seconds / ((before + after) / 2), seconds))
            before = after
    return [np.median(own, axis=0) for own in timings], outcome.messages


def main():
    load_engine()
    print(f"one yardstick: {median(yardstick() for _ in range(9)) * 1e9:.0f} ns\n")
    print(
        f"{'protocol':12}{'model':10}{'K':>5}{'messages':>11}{'SimPy':>12}{'seconds':>9}"
        f"{'compiled':>12}{'seconds':>9}{'gain':>6}{'goal':>9}{'peak MB':>9}"
    )
    goals = GOALS if "--quick" in sys.argv else GOALS + LARGE_GOALS
    for protocol, model, count, budget, most, gain, repeats in goals:
        timings, messages = measure(scenario_of(protocol, model, count, budget), repeats)
        times = "".join(f"{ratio:12,.0f}{seconds:9.4f}" for ratio, seconds in timings)
        times += f"{timings[0][0] / timings[1][0]:6.1f}" if timings[1:] else ""
        goal = f"{most:,}" if most else f"{gain} times" if gain else "-"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{protocol:12}{model:10}{count:5}{messages:11,}{times:48}{goal:>9}{peak:9.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
