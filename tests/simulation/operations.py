"""Holds an operation to a count of its bursts, slot by slot, and draws operations at random."""

from itertools import pairwise
from random import Random

import numpy as np
import pytest

from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.simulation import simulate
from specsim.simulation.operation.follower import Follower
from specsim.simulation.operation.run import operate
from tests.simulation.fault_scenarios import draw_case


class Bursts(Follower):
    def __init__(self, scenario, run=0):
        super().__init__()
        self.bursts, self.outcomes = [], {}
        self.usage = operate(
            scenario, scenario.protocols[0], Streams(scenario.seed, run), self
        ).usage

    def bursts_of(self, who, network):
        if who == "client":
            return lambda *burst: self.bursts.append((network, *burst[:3]))
        return None

    def select(self, secondary):
        outcome = yield from super().select(secondary)
        self.outcomes[secondary.streams.network + 1, secondary.selections] = outcome
        return outcome


def recounted(scenario):
    """An operation with frames, once its columns and the rules of the air have been checked."""
    seen, use = Bursts(scenario), scenario.use
    slots, activity = (
        round(use.duration / scenario.slot),
        scenario.spectrum.unfold(Streams(scenario.seed, 0)),
    )
    idle = activity.table(0, scenario.slot, slots).T
    sent = np.zeros((use.networks, *idle.shape), int)
    for network, channel, start, end in seen.bursts:
        sent[network, channel, start:end] += 1
    assert sent.sum(1).max() <= 1, "a client has one radio"
    alone = sent.sum(0) == 1
    counts = [(sent * where).sum((1, 2)) for where in (idle * alone, 1 - idle, idle * ~alone)]
    used = seen.usage
    own = np.array(
        [slots - round(it.start_s / scenario.slot) for it in used.log if it.selection == 1]
    )
    expected, through = np.sum(counts, 1) / own.sum(), counts[0] / own
    assert (used.throughput, used.collisions, used.clashes) == pytest.approx(expected)
    if through.any():
        assert used.fairness == pytest.approx(through.mean() ** 2 / (through**2).mean())
    if scenario.sensing.detector.type == "perfect" and not use.rules.closing_time:
        hears = use.coexistence and use.coexistence.hear
        clear = idle * (sent.sum(0) == 0) if hears else idle
        assert all(clear[channel, start - 1] for _, channel, start, _ in seen.bursts)
    return seen


def draw_operation(seed):
    """A case of the fault fuzzer that goes on to transmit."""
    settings, draw = draw_case(seed).settings, Random(-seed)
    rules = {"availability_check": 0.3, "closing_time": 0.25, "non_occupancy": 1, "move_time": 0.2}
    rivals = {"networks": draw.randint(1, 3), "hear": draw.random() < 0.6}
    rivals |= {"stagger": draw.choice([None, 0, 1]), "pick": draw.choice(["best", "sticky"])}
    options = {
        "confirm": 2,
        "reselect_every": draw.choice([1, 2.5]),
        "reselect_on": draw.choice(["no-backup", "vacating"]),
        "reselect_below": 0.6,
        "regulation": {key: value for key, value in rules.items() if draw.random() < 0.5},
        "coexistence": rivals,
    }
    use = {key: value for key, value in options.items() if draw.random() < 0.5}
    if use.keys() & {"reselect_on", "reselect_below"}:
        use["reselect_gap"] = draw.choice([0.7, 2])
    settings["use"] = use | {"for": 5, "sense_every": draw.choice([0.03, 0.2])}
    settings["patience"] = min(settings["patience"], 10)
    if draw.random() < 0.4:
        count = len(settings["channels"]["idle"])
        settings["channels"] = {"type": "markov", "count": count, "mean_idle": 1, "mean_busy": 0.5}
    if draw.random() < 0.2:
        settings["space"] = {"speed": 100, "shadowing": 6}
    return Selection.model_validate(settings)


def play_operation(scenario):
    """The usage, once it has been held to what must always be true."""
    seen, use = recounted(scenario), scenario.use
    log = seen.usage.log
    assert simulate(scenario, scenario.protocols[0], 0).usage == seen.usage, "watching changed it"
    for network in range(1, use.networks + 1):
        own = [each for each in log if each.network == network]
        assert all(a.end_s - 1e-6 <= b.start_s < use.duration for a, b in pairwise(own))
        triggered = [each.start_s for each in own if each.trigger not in ("start", "schedule")]
        assert all(np.diff(triggered) > use.reselect_gap - 1e-6)
    assert all(each.matches_plain or each.status == "failed" for each in seen.outcomes.values())
    hears = use.networks > 1 and use.coexistence.hear
    timed = hears or use.rules.non_occupancy or scenario.space or scenario.liars
    if scenario.spectrum.iid and not timed:
        local = Bursts(scenario.model_copy(update={"protocols": scenario.protocols[1:]})).outcomes
        for key in local.keys() & seen.outcomes.keys():
            own, plain = seen.outcomes[key], local[key]
            assert own.status != "ok" or (own.rejected, own.selected) == (
                plain.rejected,
                plain.selected,
            )
    return seen.usage
