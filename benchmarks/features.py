"""What `breadth.py` times: the settings that turn each feature on, and random pairs of them."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import specsim

SMALL = 6, 2_000
MEDIUM = 40, 20_000
PAPER = 100, 100_000


class Feature(NamedTuple):
    name: str
    changes: dict[str, Any]
    """The protocol is `threshold` unless they name another."""
    large: tuple[int, int] = MEDIUM
    """The channels and the budget of the large case."""
    asked: int | None = None
    goal: int | None = None

    def settings(self, channels: int, budget: int) -> dict[str, Any]:
        idle = [0.8, 0.6] + [0.7] * (channels - 2)
        model = {"type": "bernoulli", "idle": idle}
        if self.changes.get("channels") == "markov":
            model = {"type": "markov", "mean_idle": [10 * each for each in idle]}
            model["mean_busy"] = [10 - 10 * each for each in idle]
        if "policies" in self.changes:
            return {"channels": model, "horizon": 10 * budget} | self.changes
        return {"budget": budget, "protocols": ["threshold"]} | self.changes | {"channels": model}


def protocol(name: str, **keys: Any) -> dict[str, Any]:
    return {"protocols": [{"type": name, **keys}]}


def adaptive(algorithm: str) -> dict[str, Any]:
    return protocol("local") | {"algorithm": algorithm}


def operation(**use: Any) -> dict[str, Any]:
    use = {"for": "20min", "sense_every": 1, "reselect_every": "5min"} | use
    return protocol("local") | {"channels": "markov", "choose": 3, "use": use}


ENERGY = {"energy": {"transmit": "120mW", "receive": "40mW", "sense": "40mW"}}
STAR = {"topology": {"type": "star", "link": {"delay": "5ms", "rate": "10Mbit/s"}}}
TEAMS = {"users_per_channel": 3}
HARDENED = protocol("threshold", aggregators=7, threshold=3, tolerate_liars=1)
SPACE = {
    "space": {"area": ["2km", "2km"], "transmitters": {"power": "30dBm"}, "noise": "-104dBm"},
    "sensing": {"detector": {"type": "energy", "samples": 200, "false_alarm": "10%"}},
}
FLAPPING = {"node": "aggregator-*", "count": 2, "mtbf": "20s", "mttr": "2s"}

WITH_GOALS = [
    Feature("`local`", protocol("local"), PAPER, 2_300, 1_200),
    Feature("`centralized`", protocol("centralized"), PAPER, 100_000, 60_000),
    Feature("`ring`", protocol("ring"), PAPER, 111_000, 60_000),
    Feature("`threshold`", {}, PAPER, 38_000, 25_000),
    Feature("`energy`", ENERGY, PAPER, 60_000, 40_000),
    Feature("`star`", STAR, PAPER, 1_300_000, 900_000),
    Feature("`lora`", {"topology": "lora", "patience": "1h"}, PAPER, 1_300_000, 900_000),
    Feature("`blind`", protocol("blind"), PAPER, 3_500_000, 2_000_000),
    Feature("`lora-eu868`", {"topology": "lora-eu868", "patience": "10h"}, asked=350_000),
    Feature("`accepts-and-rejects`", adaptive("accepts-and-rejects"), asked=2_650),
    Feature("`successive-elimination`", adaptive("successive-elimination"), asked=1_650),
]
NEW_PROCESS = Feature("20 runs in a new process", {}, PAPER, 100_000, 60_000)
OTHERS = [
    Feature("`additive`", protocol("additive")),
    Feature("`packed`", protocol("packed")),
    Feature("`markov`", {"channels": "markov"}),
    Feature("`space`", SPACE),
    Feature("Loss and outages", {"topology": "cellular", "outages": [FLAPPING]}),
    Feature("`cpu`", {"cpu": "small-device"}),
    Feature("The median", TEAMS | {"fusion": "median"}, (15, 20_000)),
    Feature("Shared noise", TEAMS | protocol("additive", noise={"epsilon": 1, "shared": True})),
    Feature("`tolerate_liars`", HARDENED | {"liars": ["aggregator-1"]}),
    Feature("`blind` with `tolerate_liars`", protocol("blind", tolerate_liars=1), (20, 10_000)),
    Feature("An operation", operation()),
    Feature("Rival networks", operation(coexistence={"networks": 3})),
    Feature("A regulation", operation(regulation="dfs-etsi", sense_every=0.1)),
    Feature("`thompson`", {"policies": ["thompson"]}),
]


def untuned(seed: int, count: int) -> list[Feature]:
    """Pairs of features that go together, at sizes that no other case has."""
    return list(islice(_pairs(Random(seed)), count))


def _pairs(draw: Random) -> Iterator[Feature]:
    while True:
        first, second = draw.sample(WITH_GOALS + OTHERS, 2)
        if first.changes.keys() & second.changes.keys() or not (first.changes and second.changes):
            continue
        name = f"Drawn: {first.name} + {second.name}"
        large = draw.randint(12, 30), draw.randint(5_000, 50_000)
        pair = Feature(name, first.changes | second.changes, large)
        try:
            specsim.load(pair.settings(*large))
        except specsim.InputError:
            continue
        yield pair
