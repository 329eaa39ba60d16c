"""The throughputs of operations beside a prototype's, and what a frame costs.

    python -m benchmarks.operation [throughput] [speed]

The prototype was an independent program, whose figures have standard errors of at most 0.005. A
yardstick is the time of one bare SimPy timeout. The exit status is 1 if a goal is missed.
"""

import sys
import tracemalloc
from statistics import fmean, median
from time import process_time

import specsim
from benchmarks.breadth import yardstick
from specsim.simulation import simulate

CHANNELS = {"type": "markov", "mean_idle": [*range(2, 19, 2)], "mean_busy": [*range(18, 1, -2)]}
RUNS = 30
TOLERANCE = 0.03
MOST_YARDSTICKS = 10
MOST_GROWTH = 12

BELOW = {"reselect_every": None, "reselect_below": 0.6}
TOGETHER = {"pick": "best", "stagger": 0}
# The settings, and the prototype's throughputs of the client and of the hopping client.
THROUGHPUTS = {
    "choose 1": ({}, 0.663),
    "choose 1, retuning": ({"retune": 5}, 0.617),
    "only reselect_below": (BELOW, 0.738),
    "choose 3": ({"choose": 3}, 0.843, 0.856),
    "choose 3, retuning": ({"choose": 3, "retune": 5}, 0.580, 0.512),
    "3 deaf networks": ({"coexistence": TOGETHER | {"hear": False}}, 0.061),
    "with hear": ({"coexistence": TOGETHER}, 0.052),
    "with hear and stagger": ({"coexistence": {"pick": "best"}}, 0.582),
    "choose 3, sticky": ({"choose": 3, "coexistence": {}}, 0.744, 0.813),
}

NOISY = {"type": "fixed", "detection": 0.9, "false_alarm": 0.1}
SPEEDS = {
    "10 slots a frame": {},
    "100 slots a frame": {"slot": 0.01},
    "with detector errors": {"detector": NOISY},
    "dfs-etsi": {"regulation": "dfs-etsi", "sense_every": 0.1, "slot": 0.01, "for": 1000},
    "3 networks": {"coexistence": {}},
    "30 networks": {"coexistence": {"networks": 30}, "for": 1200},
}


def usage(run=0, choose=1, slot=0.1, retune=0, detector="perfect", budget=900, **use):
    settings = {
        "channels": CHANNELS,
        "budget": budget,
        "choose": choose,
        "protocols": ["local"],
        "sensing": {"slot": slot, "retune": retune, "detector": detector},
        "use": {"for": "2h", "sense_every": 1, "reselect_every": 60} | use,
    }
    scenario = specsim.load(settings).points[0].scenario
    start = process_time()
    used = simulate(scenario, scenario.protocols[0], run).usage
    return used, process_time() - start, scenario.use


def throughput():
    for name, (settings, *expected) in THROUGHPUTS.items():
        runs = [usage(run, **settings)[0] for run in range(RUNS)]
        for column, theirs in zip(("throughput", "hopping_throughput"), expected, strict=False):
            ours = fmean(getattr(each, column) for each in runs)
            hourly = fmean(each.selections for each in runs) / 2
            print(f"{name:24}{column:20}{ours:.3f}, prototype {theirs:.3f}; {hourly:.1f} an hour")
            yield abs(ours - theirs) <= TOLERANCE


def frame_cost(**settings):
    """In yardsticks for each network, with its hopping client and one small selection."""
    once, costs = {"reselect_every": None, "budget": 30, "choose": 3}, []
    for run in range(5):
        before = yardstick()
        _, seconds, use = usage(run, **once | settings)
        costs.append(
            seconds / (use.networks * use.duration / use.frame) / fmean([before, yardstick()])
        )
    return median(costs)


def peak_memory(hours):
    tracemalloc.start()
    use = {"for": hours * 3600, "sense_every": 10, "reselect_every": None}
    usage(detector=NOISY, coexistence={"networks": 2}, **use)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def speed():
    for name, settings in SPEEDS.items():
        print(f"{name:24}{(cost := frame_cost(**settings)):.1f} yardsticks a frame")
        yield cost <= MOST_YARDSTICKS
    deaf = TOGETHER | {"hear": False}
    for name, small, large in (
        ("the duration", {}, {"for": "20h"}),
        ("3 networks", SPEEDS["3 networks"] | {"for": 1200}, SPEEDS["30 networks"]),
        *(
            (noun, *({"for": 300, "coexistence": own | {"networks": n}} for n in (10, 100)))
            for noun, own in (("the networks", {}), ("the deaf networks", deaf))
        ),
    ):
        growth = 10 * frame_cost(**large) / frame_cost(**small)
        print(f"ten times {name} takes {growth:.1f} times as long")
        yield growth <= MOST_GROWTH
    short, long = peak_memory(20), peak_memory(200)
    print(f"the peak memory is {short / 1e6:.2f} MB for 20 h, and {long / 1e6:.2f} MB for 200 h")
    yield long < 1.2 * short


if __name__ == "__main__":
    parts = [part for part in (throughput, speed) if part.__name__ in sys.argv or not sys.argv[1:]]
    met = [goal for part in parts for goal in part()]
    sys.exit(not all(met))
