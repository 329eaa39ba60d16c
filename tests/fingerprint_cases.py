"""The experiments whose outcomes test_fingerprints.py stores. Add cases, and never edit one.

NumPy 2.5 changed the binomial draws whose mean is above 30, so a round on `bernoulli` or `uniform`
channels takes at most 60 readings of a channel here.
"""

import json
from random import Random

BASE = {
    "seed": 7,
    "runs": 2,
    "budget": 120,
    "channels": {"type": "bernoulli", "idle": [0.62, 0.7, 0.5, 0.66]},
    "patience": "6s",
}

THRESHOLD = {"type": "threshold", "aggregators": 4, "threshold": 2}
PACKED = {"type": "packed", "aggregators": 4, "threshold": 3, "secrets_per_block": 2}
PAILLIER = {"type": "paillier", "key_bits": 512}
SHARING = ["additive", THRESHOLD, PACKED]
NETWORKED = ["plain", *SHARING, "centralized", "ring", PAILLIER]
PAIR = ["plain", THRESHOLD]

ROUGH = {"delay": "10ms", "jitter": "15ms", "loss": 0.15, "rate": "200kbit/s"}
MARKOV = {"type": "markov", "mean_idle": ["40ms", "50ms", "30ms", "45ms"], "mean_busy": "30ms"}
OPERATIONS = (
    *("compare", "add", "additive_split", "split", "interpolate", "aes_encrypt", "aes_decrypt"),
    *("paillier_encrypt", "paillier_decrypt", "paillier_add"),
)
CPU = {name: f"{101 + 37 * place}us" for place, name in enumerate(OPERATIONS)}


def having(protocols, **settings):
    return [({"type": each} if isinstance(each, str) else each) | settings for each in protocols]


def selection(protocols, **settings):
    return BASE | {"protocols": protocols} | settings


def mesh(**link):
    return {"type": "mesh", "link": link}


def graph(**link):
    return {
        "type": "graph",
        "sites": ["north", "south", "annex"],
        "link": link,
        "links": [
            ["north", "south"],
            ["south", "annex"],
            {"between": ["annex", "north"], "delay": "40ms"},
        ],
        "place": {"client": "north", "user-*": ["south", "annex"]},
    }


# Each of these is played on a mesh, hop by hop, and over a host's own network. A mesh
# takes its fast path only while its links are plain and all its outages are of nodes.
ON_EVERY_PATH = {
    "clean": selection(["local", *NETWORKED]),
    "outages": selection(
        NETWORKED,
        channels=MARKOV,
        outages=[
            {"node": "user-2", "from": "0.1s", "until": "0.9s"},
            {"node": "user-[34]", "mtbf": "1s", "mttr": "0.2s"},
        ],
    ),
    "partition": selection(
        PAIR, outages=[{"partition": ["client", "user-1"], "from": "0.2s", "until": "0.7s"}]
    ),
    "drop": selection(
        ["plain", "additive", THRESHOLD, "centralized", PAILLIER],
        on_silent_user="drop",
        outages=[{"node": "user-2", "from": "0.3s"}],
    ),
    "failed": selection(NETWORKED, patience="2s", outages=[{"node": "user-2", "from": "0.3s"}]),
    "no-cover": selection(having(SHARING, cover_traffic=False)),
    "standby": selection(
        having(SHARING, comparators=2), outages=[{"node": "comparator", "from": "0.3s"}]
    ),
    "liars": selection(
        [
            THRESHOLD | {"label": "unguarded"},
            *having([THRESHOLD, PACKED], aggregators=6, tolerate_liars=1),
        ],
        liars=["aggregator-1"],
        outages=[{"node": "aggregator-3"}],
    ),
    "cpu": selection(NETWORKED, cpu=CPU),
}

ON_ONE_PATH = {
    "defaults": BASE,
    "noise": selection(having(["local", *NETWORKED], noise={"epsilon": 0.3})),
    "cooperative": selection(["local", "plain", *SHARING, PAILLIER], users_per_channel=2, cpu=CPU),
    "cooperative-drop": selection(
        PAIR, users_per_channel=2, on_silent_user="drop", outages=[{"node": "user-3"}]
    ),
    "halving": selection(["local", *NETWORKED], algorithm="sequential-halving"),
    "uniform-algorithm": selection(["local", *NETWORKED], algorithm="uniform"),
    **{
        f"merge-{merge}": selection(
            ["local", THRESHOLD],
            budget=20,
            channels={"type": "bernoulli", "idle": ["7 x 0.3..0.9"]},
            merge_phases=merge,
        )
        for merge in (True, False)
    },
    "whole-blocks": selection([{"type": "packed"}], cpu=CPU),
    "cpu-by-role": selection(SHARING, cpu={"user": "small-device", "default": "epyc"}),
    "rejected-user-down": selection(
        having(SHARING, grace="0.5s"),
        channels={"type": "bernoulli", "idle": [0.9, 0.8, 0.0, 0.7]},
        outages=[{"node": "user-3", "from": "0.3s"}],
    ),
    "late-liars": selection(
        having([THRESHOLD], aggregators=7, tolerate_liars=2),
        liars=[{"node": "aggregator-*", "count": 2, "from": "0.25s"}],
    ),
    "random-outages": selection(
        ["additive", THRESHOLD],
        runs=4,
        outages=[
            {"node": "aggregator-*", "availability": 0.8},
            {"node": "user-*", "count": 2, "availability": 0.7, "mttr": "0.2s", "together": True},
        ],
    ),
    "use": selection(
        ["local", *PAIR],
        channels=MARKOV,
        patience="1s",
        use={"for": "6s", "reselect_every": "1.5s"},
        outages=[
            {"node": "user-1", "from": "1.4s", "until": "2.95s"},
            {"node": "client", "from": "4s", "until": "4.2s"},
        ],
    ),
    "use-frames": selection(
        ["local", "plain"],
        channels=MARKOV,
        choose=2,
        space={"speed": 20, "shadowing": 4},
        use={
            "for": "4s",
            "reselect_every": "1.5s",
            "reselect_on": "no-backup",
            "regulation": {"sense_every": "100ms", "closing_time": "50ms", "non_occupancy": "0.5s"},
            "coexistence": {"networks": 2},
        },
    ),
    "use-once": selection(["plain"], use={"for": "0.9s"}, sensing={"slot": "15ms"}),
    "sweep": selection(PAIR, sweep={"budget": [60, 90], "topology.link.loss": [0, "5%"]}),
}

TOPOLOGIES = {
    **{name: {"topology": name} for name in ("ideal", "cellular", "satellite", "lora")},
    **{
        law: {"topology": mesh(delay="5ms", jitter="5ms", loss=0.1, distribution=law)}
        for law in ("exponential", "half-normal", "lognormal", "pareto")
    },
    "bursts": {"topology": mesh(delay="5ms", mtu=60, bursts={"start": 0.1, "end": 0.4})},
    "queue": {"topology": mesh(delay="5ms", rate="50kbit/s", queue=2)},
    "link-rules": {
        "topology": mesh(**ROUGH) | {"links": [{"between": ["user-1", "*"], "delay": "30ms"}]}
    },
    "one-way": {
        "topology": mesh(delay="5ms")
        | {"header": 20, "links": [{"between": ["user-*", "*"], "one_way": True, "delay": "30ms"}]},
        "outages": [{"partition": ["user-1"], "one_way": True, "until": "0.6s"}],
    },
    "mesh-link-outage": {
        "topology": mesh(**ROUGH),
        "outages": [{"link": ["client", "user-1"], "until": "0.5s"}],
    },
    "star": {"topology": {"type": "star", "link": ROUGH | {"medium": "air"}}},
    "graph-outages": {
        "topology": graph(delay="5ms", rate="100kbit/s", queue=3),
        "outages": [
            {"link": ["north", "south"], "from": "0.1s", "until": "0.6s"},
            {"site": "annex", "from": "0.7s", "until": "1s"},
        ],
    },
    "route-around-jitter": {
        "topology": graph(delay="25ms")
        | {
            "links": [
                ["north", "south"],
                ["south", "annex"],
                {"between": ["annex", "north"], "jitter": "80ms"},
            ]
        }
    },
    "geometric": {"topology": {"type": "geometric", "relays": 4, "link": {"delay": "3ms"}}},
    "file": {"topology": {"type": "file", "file": "sites.json"}},
    "topohub": {"topology": {"type": "topohub", "name": "sndlib/polska"}},
}

CHANNELS = {
    "bernoulli-file": {"type": "bernoulli", "file": "means.csv"},
    "uniform": {"type": "uniform", "mean": [500, 510, 490, 505]},
    "markov": MARKOV,
    "on-off": {
        "type": "on-off",
        "idle": [
            {"type": "exponential", "mean": "40ms"},
            {"type": "constant", "mean": "43ms"},
            {"type": "gamma", "mean": "50ms", "shape": 2},
            {"type": "weibull", "mean": "45ms", "shape": 0.7},
            {"type": "pareto", "minimum": "5ms", "scale": "30ms", "shape": 0.3},
        ],
        "busy": {"type": "lognormal", "mean": "30ms", "sigma": 0.5},
    },
    "periodic": {"type": "periodic", "period": ["73ms", "91ms", "57ms"], "busy": "27ms"},
    "daily": {"type": "daily", "base": [0.1, 0.2, 0.15], "rise": 0.4, "starts_at": "11h"},
    "changing": {
        "type": "changing",
        "start": BASE["channels"],
        "changes": [{"at": "0.15s", "to": MARKOV}],
    },
    "recording": {"type": "recording", "file": "scan.csv", "width": "200kHz"},
    "table": {"type": "table", "file": "table.csv", "values": "idle"},
}
RECEIVERS = CHANNELS["table"] | {"columns": "{receiver}_{channel}"}

DETECTORS = {
    "perfect": "perfect",
    "fixed": {"type": "fixed", "detection": [0.9, 0.6, 0.8, 0.7], "false_alarm": 0.2},
    "energy": {"type": "energy", "snr": {"user-*": "-8dB", "user-3": "-15dB"}, "samples": 100},
    "rayleigh": {"type": "energy", "snr": "-8dB", "samples": 100, "fading": "rayleigh"},
}

ON_RADIOS = ["local", "plain", "additive", THRESHOLD]
RADIOS = {
    "in-turn": {"users": 2, "sensing": {"retune": "2ms"}, "channels": MARKOV},
    "continue": {
        "assignment": {
            "user-1": ["ch1", "ch2"],
            "user-2": ["ch2", "ch3"],
            "user-3": ["ch1", "ch4"],
        },
        "on_silent_user": "continue",
        "outages": [{"node": "user-1", "from": "150ms"}],
    },
    "median": {
        "users": 11,
        "fusion": "median",
        "liars": [{"node": "user-2", "reports": "inverted"}],
        "protocols": ["local", "plain"],
    },
    "space": {
        "space": {"area": ["2km", "2km"], "shadowing": "4dB"},
        "sensing": {"detector": {"type": "energy", "sample_rate": "20kHz"}},
        "topology": {"type": "geometric", "range": "1200m", "relays": 2},
        "protocols": ["local", "plain"],
    },
    "space-on-a-plan": {
        "channels": {"type": "bernoulli", "plan": "tv-us", "count": 3, "idle": [0.2, 0.8, 0.5]},
        "space": {"area": ["2km", "2km"]},
        "sensing": {"detector": {"noise_uncertainty": "0.1dB"}},
        "protocols": ["local"],
    },
    "duty-window": {
        "topology": mesh(rate="50kbit/s", duty_cycle="10%", duty_window="1s"),
        "protocols": PAIR,
    },
    "duty-cycle": {"topology": mesh(rate="50kbit/s", duty_cycle="10%"), "protocols": PAIR},
}

POLICIES = [
    "ucb",
    "thompson",
    *having(["dp-ftpl-gauss", "dp-ftpl-beta", "dp-ftpl-new"], epsilon=8, delta=0.05),
    *having(["gdp-elim-new", "dp-ucb-int"], epsilon=1, delta=0.05),
    *having(["dp-se", "dp-ucb", "dp-ucb-bound"], epsilon=8),
    {"type": "dp-ftpl-new", "epsilon": 2, "label": "dp-ftpl-new-pure"},
    {"type": "gdp-elim-new", "epsilon": 2, "label": "gdp-elim-new-pure"},
]


def learning(policies, channels, horizon, **settings):
    common = {"seed": 7, "runs": 2, "horizon": horizon}
    return common | {"policies": policies, "channels": channels} | settings


STUDIES = {
    **{
        f"{path}/{name}": experiment | {"topology": topology, "runs": 1}
        for name, experiment in ON_EVERY_PATH.items()
        for path, build in (("mesh", mesh), ("routed", graph))
        for topology in [build(delay="10ms") if name in ("clean", "cpu") else build(**ROUGH)]
    },
    **{f"lan/{name}": experiment for name, experiment in ON_ONE_PATH.items()},
    **{
        f"topology/{name}": selection([THRESHOLD], runs=1, **keys)
        for name, keys in TOPOLOGIES.items()
    },
    **{
        f"channels/{name}": selection(["local", "plain"], channels=channels)
        for name, channels in CHANNELS.items()
    },
    "blind/rough": selection(["blind"], topology=mesh(**ROUGH), runs=1),
    **{f"radios/{name}": selection(ON_RADIOS, runs=1) | keys for name, keys in RADIOS.items()},
    "channels/receivers": selection(["local", "plain"], channels=RECEIVERS, users_per_channel=2),
    **{
        f"detector/{name}-{channels['type']}": selection(
            ["local"], channels=channels, sensing={"detector": detector}
        )
        for name, detector in DETECTORS.items()
        for channels in (BASE["channels"], MARKOV)
    },
    "policy/bernoulli": learning(POLICIES, {"type": "bernoulli", "idle": [0.3, 0.8, 0.6]}, 3000),
    "policy/markov": learning(
        POLICIES, MARKOV | {"mean_idle": ["9ms", "90ms", "40ms"]}, 1000, runs=1
    ),
    # The gaps lie at the margins of the first phase, so that the draws decide what it eliminates.
    **{
        f"policy/{name}-margin": learning(
            [{"type": name, "epsilon": 0.25}], {"type": "bernoulli", "idle": idle}, 6000, runs=8
        )
        for name, idle in (("gdp-elim-new", [0.25, 0.75]), ("dp-se", [0.5, 0.684]))
    },
    "policy/uniform": learning(["ucb"], CHANNELS["uniform"], 500),
    "policy/detector": learning(["ucb"], MARKOV, 500, sensing={"detector": DETECTORS["rayleigh"]}),
}

HOSTED = {f"host/{name}": experiment for name, experiment in ON_EVERY_PATH.items()}

AUDIT = selection(
    ["plain", "additive", THRESHOLD | {"cover_traffic": False}],
    runs=4,
    budget=45,
    channels={"type": "bernoulli", "idle": [0.8, 0.6, 0.4]},
    audit={"coalitions": [["eavesdropper"], ["comparator", "aggregator-1"], ["client"]]},
)


def input_files():
    """Synthetic files by name. Their bytes are part of an experiment's identity in the store."""
    draw = Random(1).random
    shares = (0.6, 0.7, 0.5, 0.65)
    table, scan = ["a_x,a_y,b_x,b_y"], []
    for second in range(60):
        table.append(",".join(str(int(draw() < share)) for share in shares))
        levels = [-40 if draw() < share else -15 for share in shares]
        bins = [f"{level + draw():.2f}" for level in levels for _ in range(4)]
        hop = f"2024-01-01, 12:00:{second:02}, 88000000, 88800000, 50000.00, 10"
        scan.append(", ".join([hop, *bins]))
    sites = {
        "nodes": [{"id": name} for name in "abcd"],
        "links": [
            {"source": source, "target": target, "delay_ms": delay}
            for source, target, delay in (
                ("a", "b", 3),
                ("b", "c", 5),
                ("c", "d", 7),
                ("d", "a", 9),
            )
        ],
    }
    return {
        "means.csv": "channel,idle\nnorth,0.6\nsouth,0.7\nannex,0.65\n",
        "table.csv": "\n".join(table) + "\n",
        "scan.csv": "\n".join(scan) + "\n",
        "sites.json": json.dumps(sites),
    }
