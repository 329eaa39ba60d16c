"""Small random experiments that the compiled engine covers, to run on both engines."""

from dataclasses import asdict
from random import Random

from numpy.random import default_rng
from pandas import DataFrame

from specsim import engine, simulation
from specsim.experiment.scenarios import Selection


def draw_link(draw):
    """Round numbers and no jitter make events fall on one instant, where only order decides."""
    return {
        "delay": draw.choice([0, 0.001, 0.01, 0.02, 0.25]),
        "jitter": draw.choice([0, 0, 0.01]),
        "loss": draw.choice([0, 0, 0, 0.02, 0.1, 0.3, 0.6]),
        "rate": draw.choice([None, None, 6400, 2e4, 1e6]),
    }


def draw_topology(draw):
    names = ["client", "user-*", "user-1", "user-2", "aggregator-1", "comparator", "*"]
    rules = [
        {"between": draw.sample(names, 2), "one_way": draw.random() < 0.5} | draw_link(draw)
        for _ in range(draw.choice([0, 0, 0, 1, 2]))
    ]
    header = draw.choice([48, 48, 0])
    return {"type": "mesh", "header": header, "link": draw_link(draw), "links": rules}


def draw_protocol(draw, patience):
    protocol = {"type": draw.choices(["plain", "additive", "threshold"], [1, 1, 3])[0]}
    if protocol["type"] != "plain":
        protocol["aggregators"] = draw.randint(2, 4)
        protocol["cover_traffic"] = draw.random() < 0.7
        protocol["hide_rejections"] = draw.random() < 0.7
        protocol["grace"] = draw.choice([None, 0.01, patience / 10])
    if protocol["type"] == "threshold":
        protocol["threshold"] = draw.randint(1, protocol["aggregators"])
    return protocol | ({"noise": {"epsilon": 0.5}} if draw.random() < 0.15 else {})


def draw_channels(draw, count):
    idle = [draw.choice([0.2, 0.5, 1]) for _ in range(count)]
    markov = {"type": "markov", "mean_idle": [each / 10 for each in idle], "mean_busy": 0.05}
    periodic = {"type": "periodic", "period": 0.13, "busy": [each / 10 for each in idle]}
    bernoulli = {"type": "bernoulli", "idle": idle}
    changing = {"type": "changing", "start": markov, "changes": [{"at": 0.3, "to": periodic}]}
    daily = {"type": "daily", "base": [each / 2 for each in idle], "rise": 0.2}
    models = [bernoulli, markov, periodic, changing, daily]
    return draw.choices(models, [6, 3, 1, 1, 1])[0]


def draw_outage(draw, nodes):
    subject = draw.choice(
        [
            {"node": [draw.choice(nodes)]},
            {"node": [draw.choice(nodes)]},
            {"node": draw.sample(nodes, 2), "together": True},
            {"node": ["*"], "count": draw.randint(0, 3)},
        ]
    )
    start = draw.choice([0, 0.01, 0.02, 0.25, draw.uniform(0, 0.1), draw.uniform(0, 2)])
    length = draw.choice([0.001, 0.01, 0.25, 5]) * draw.choice([1, draw.random()])
    spell = {"from": start, "until": start + length}
    flapping = {"mtbf": draw.uniform(0.05, 2), "mttr": draw.uniform(0.01, 0.5)}
    timings = [{"from": start}, spell, flapping, spell | flapping, {"availability": 0.8}]
    return subject | draw.choices(timings, [1, 5, 3, 1, 1])[0]


def draw_settings(draw, seed):
    channels = draw.choices([2, 3, 4, 5, 12], [20, 30, 20, 10, 1])[0]
    patience = draw.choice([0.2, 1, 3, 30])
    protocol = draw_protocol(draw, patience)
    nodes = ["client", *(f"user-{number + 1}" for number in range(channels))]
    if "aggregators" in protocol:
        nodes += [f"aggregator-{number + 1}" for number in range(protocol["aggregators"])]
        nodes += ["comparator"]
    settings = {
        "seed": seed,
        "algorithm": draw.choice(["successive-rejects"] * 3 + ["sequential-halving", "uniform"]),
        "budget": draw.randint(4 * channels, draw.choice([5, 30]) * channels),
        "merge_phases": draw.random() < 0.7,
        "choose": draw.choice([1, draw.randint(1, channels - 1)]),
        "tolerance": draw.choice([0, 0.3]),
        "channels": draw_channels(draw, channels),
        "topology": draw_topology(draw),
        "outages": [draw_outage(draw, nodes) for _ in range(draw.choice([0, 1, 1, 2, 3]))],
        "patience": patience,
        "protocols": [protocol],
    }
    if draw.random() < 0.15:
        settings["sensing"] = {"detector": {"type": "fixed", "detection": 0.9, "false_alarm": 0.1}}
    if draw.random() < 0.5:
        settings["energy"] = {"transmit": 0.12, "receive": 0.04, "user": {"sense": 0.03}}
    return settings


def draw_scenario(seed):
    return Selection.model_validate(draw_settings(Random(seed), seed))


def draw_unusual_spectrum(draw, count):
    """The channel models and detectors that `draw_settings` leaves out, and other slots."""
    slot = draw.choice([1e-6, 0.003, 0.25, 3600])
    shapes = {"constant": {}, "gamma": {"shape": 2}, "weibull": {"shape": 0.5}}
    shapes["lognormal"] = {"sigma": 1}
    spell = max(slot, 1e-4)  # a run can last for minutes, and every spell in them is drawn
    times = [{"type": name, "mean": 3 * spell} | shape for name, shape in shapes.items()]
    times.append({"type": "pareto", "scale": spell, "shape": 0.5})
    on_off = {"type": "on-off", "count": count, "idle": draw.choice(times)}
    on_off["busy"] = draw.choice(times)
    levels = DataFrame(
        default_rng(draw.getrandbits(32)).normal(-80, 10, (23, 2 * count)),
        columns=[f"{receiver}_ch{number}" for receiver in "ab" for number in range(count)],
    )
    table = {"type": "table", "data": levels, "columns": "{receiver}_{channel}"}
    table |= {"values": "power", "threshold": -80, "interval": slot * draw.choice([1, 2.5])}
    means = [draw.choice([-1, 0, 1]) * draw.choice([1, 2**50]) for _ in range(count)]
    rewards = {"type": "uniform", "mean": means, "spread": draw.choice([0, 100])}
    each = [draw.uniform(0.5, 1) for _ in range(count)]
    energy = {"type": "energy", "snr": each, "fading": draw.choice(["awgn", "rayleigh"])}
    detectors = [
        {"type": "perfect"},
        {"type": "fixed", "detection": each, "false_alarm": 0.2},
        energy | draw.choice([{"samples": 4}, {"sample_rate": 4 / slot}]),
    ]
    channels, sensing = draw.choice(
        [
            (on_off, {"detector": draw.choice(detectors)}),
            (table, {"detector": draw.choice(detectors)}),
            (table, {"reward": "headroom"}),
            (rewards, {}),
        ]
    )
    return {"channels": channels, "sensing": sensing | {"slot": slot}}


def draw_unusual_scenario(seed):
    """A case of `draw_scenario`, with settings and extremes that it never has."""
    draw = Random(seed)
    settings = draw_settings(draw, seed)
    count = len(Selection.model_validate(settings).spectrum.names)
    spectrum, (protocol,) = draw_unusual_spectrum(draw, count), settings["protocols"]
    if spectrum["sensing"]["slot"] > 1:  # hours of retries would take too long to simulate
        settings |= {"outages": [], "patience": 1e5}
    elif draw.random() < 0.3:
        settings["outages"].append({"node": "*", "count": 2, "availability": 0.9, "mttr": 0.05})
    if protocol["type"] == "threshold":
        protocol["aggregators"] += draw.choice([0, 6, 20])
        protocol["threshold"] = draw.randint(1, protocol["aggregators"])
    if draw.random() < 0.3:  # some rounds of Successive Rejects then take no reading
        settings |= {"algorithm": "successive-rejects", "budget": count + draw.randint(1, count)}
    names = ["client", "user-*", "user-1*", ["user-2", "client"], "aggregator-*", "comparator"]
    changes = [{"loss": 0.2}, {"loss": 0}, {"jitter": 0.3}, {"delay": 1}, {"rate": 2000}]
    rules = [
        {"between": draw.sample(names, 2), "one_way": draw.random() < 0.5} | draw.choice(changes)
        for _ in range(draw.choice([0, 3, 8]))
    ]
    if rules and draw.random() < 0.1:
        rules[-1]["loss"] = 1
    settings["topology"] |= {"links": rules, "header": draw.choice([1, 48, 1500])}
    return Selection.model_validate(settings | spectrum)


def compare(scenario, run=0):
    """The outcome, once it is the same on both engines to the last digit, type and key."""
    protocol = scenario.protocols[0]
    assert engine.obstacle(scenario, protocol) is None
    reference = simulation.simulate(scenario, protocol, run)
    compiled = engine.simulate(scenario, protocol, run)
    if repr(vars(compiled)) != repr(vars(reference)):
        ours, theirs = asdict(compiled), asdict(reference)
        different = [key for key in theirs if repr(ours[key]) != repr(theirs[key])]
        raise AssertionError({key: (ours[key], theirs[key]) for key in different})
    return reference
