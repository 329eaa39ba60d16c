"""Small experiments in which algorithm, topology, protocol, loss and faults are drawn together."""

from dataclasses import dataclass
from random import Random

import networkx as nx
import simpy

from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.simulation import simulate
from specsim.simulation.episode import Episode
from specsim.simulation.run import start_selection
from specsim.simulation.world import SecondaryNetwork, World

AMPLE_PATIENCE = 1e6
MOST_EVENTS = 2_000_000
PROTOCOLS = {"plain": 2, "additive": 3, "threshold": 8, "packed": 3, "blind": 5}
PROTOCOLS |= {"centralized": 2, "ring": 2, "paillier": 1}
ONLY_KEEP_THE_TOP = ("ring", "blind")


def draw_link(draw):
    link = {
        "delay": draw.choice([0, 0.001, 0.02, 0.3]),
        "jitter": draw.choice([0, 0, 0.01]),
        "loss": draw.choice([0, 0, 0.02, 0.1, 0.3, 0.3, 0.6]),
        "rate": draw.choice([None, 2e4, 1e6]),
    }
    extras = {
        "distribution": draw.choice(["exponential", "half-normal", "lognormal", "pareto"]),
        "queue": draw.randint(1, 4),
        "medium": "air",
        "mtu": 200,
    }
    if link["loss"] <= 0.1:
        extras["bursts"] = {"start": 0.05, "end": 0.3}
    return link | {key: value for key, value in extras.items() if draw.random() < 0.15}


def draw_topology(draw):
    sites = [f"site-{index}" for index in range(draw.randint(2, 5))]
    tree = [[site, draw.choice(sites[:index])] for index, site in enumerate(sites) if index]
    slow_users = {"between": ["user-*", "*"], "one_way": draw.random() < 0.5, "delay": 0.1}
    shapes = [
        {"type": "mesh"},
        {"type": "mesh", "links": [slow_users]},
        {"type": "star", "hub": draw.choice(["hub", "client", "user-1"])},
        {"type": "graph", "sites": sites, "links": [*tree, draw.sample(sites, 2)]},
        {"type": "geometric", "relays": 2, "range": 700},
    ]
    return draw.choices(shapes, [3, 1, 2, 3, 1])[0] | {"link": draw_link(draw)}


def draw_protocol(draw):
    kind = draw.choices(list(PROTOCOLS), list(PROTOCOLS.values()))[0]
    count = draw.randint(2, 5)
    threshold = draw.randint(1, count)
    shared = {"cover_traffic": draw.random() < 0.7, "comparators": draw.choice([1, 1, 2])}
    shared |= {"aggregators": count, "grace": draw.choice([None, 0.05])}
    liars = draw.randint(0, (count - threshold) // 2)
    hiding = shared | {"hide_rejections": draw.random() < 0.8}
    blind = {"threshold": draw.randint(2, count // 2 + 1), "tolerate_liars": draw.choice([0, 1, 2])}
    blind["aggregators"] = count + 1 + blind["tolerate_liars"] + draw.randint(0, 1)
    settings = {
        "additive": hiding,
        "threshold": hiding | {"threshold": threshold, "tolerate_liars": liars},
        "packed": shared | {"threshold": threshold},
        "blind": blind,
        "paillier": {"key_bits": 128},
    }
    return {"type": kind} | settings.get(kind, {})


def draw_algorithm(draw, protocol, channels):
    fixed = ["successive-rejects"] * 3 + ["sequential-halving", "uniform"]
    adaptive = ["accepts-and-rejects", "successive-elimination"] * 2
    algorithm = draw.choice(fixed if protocol["type"] in ONLY_KEEP_THE_TOP else fixed + adaptive)
    most = 200 if algorithm == "successive-elimination" else 40
    return {
        "algorithm": algorithm,
        "budget": draw.randint(8, most),
        "choose": draw.randint(1, channels - 1),
        "tolerance": draw.choice([0, 0.3]),
    }


def draw_radios(draw, protocol, channels):
    """Teams of up to three, in any way that the protocol declares."""
    each = draw.randint(1, 3) if protocol.adds_users else 1
    ways = [{"users_per_channel": each}]
    if protocol.follows_assignment:
        ways += [{"users_per_channel": each, "users": draw.randint(each, each * channels)}] * 2
    if protocol.weighs_teams:
        own = {}
        for channel in range(1, channels + 1):
            for user in draw.sample(range(4), draw.randint(1, 3)):
                own.setdefault(user, []).append(f"ch{channel}")
        assignment = {f"user-{number}": names for number, names in enumerate(own.values(), 1)}
        ways += [{"users": draw.randint(1, 3 * channels)}, {"assignment": assignment}]
    detector = draw.choice(["perfect", {"type": "fixed", "detection": 0.8, "false_alarm": 0.1}])
    return draw.choice(ways) | {
        "sensing": {"retune": draw.choice([0, 0.02]), "detector": detector},
        "fusion": draw.choice(["mean", "median"]) if protocol.takes_median else "mean",
    }


def draw_outage(draw, chart):
    nodes, sites = list(chart.place), list(chart.sites)
    spare = [node for node in nodes if node.startswith(("aggregator", "comparator"))] or nodes
    ends = draw.choice(list(chart.links))[:: draw.choice([1, -1])] if chart.links else None
    subject = draw.choice(
        [
            {"node": [draw.choice(nodes)]},
            {"node": [draw.choice(spare)]},
            {"node": draw.sample(nodes, 2), "together": True},
            {"site": [draw.choice(sites)]},
            {"link": ends or draw.sample(nodes, 2), "one_way": draw.random() < 0.5},
            {"partition": draw.sample(nodes, 2), "one_way": draw.random() < 0.5},
            {"partition": [draw.choice(sites)]},
        ]
    )
    start = draw.choice([0, draw.uniform(0, 0.1), draw.uniform(0, 2)])
    spell = {"from": start, "until": start + draw.choice([0.001, 0.1, 5]) * draw.random()}
    flapping = {"mtbf": draw.uniform(1, 4), "mttr": draw.uniform(0.01, 0.5)}
    many = {"node": ["*"], "count": draw.randint(0, len(nodes))}
    return draw.choice(
        [subject | {"from": start}, subject | spell, subject | flapping, many | spell | flapping]
    )


def stays_reachable(chart, outages, protocol):
    """Whether, with all that fails for good taken out, the nodes that are needed are joined."""
    place, meshed = chart.place, chart.links is None
    graph = nx.complete_graph(place) if meshed else nx.Graph(list(chart.links))
    gone = set()
    for outage in outages:
        if "until" not in outage and "mtbf" not in outage:
            gone.update(*(outage.get(key, []) for key in ("node", "site", "partition")))
            if "link" in outage:
                graph.remove_edges_from([outage["link"]])
                gone.update([min(outage["link"])] if meshed else [])  # A mesh does not relay.
    graph.remove_nodes_from(gone)
    if place["client"] not in graph:
        return False
    island = nx.node_connected_component(graph, place["client"])
    alive = [node for node, site in place.items() if site in island and node not in gone]
    aggregators = protocol.get("threshold", protocol.get("aggregators", 0))
    liars = protocol.get("tolerate_liars", 0)
    if protocol["type"] == "blind":
        for_reports = (protocol["aggregators"] + aggregators - liars) / 2 if liars else 0
        aggregators = max(2 * aggregators - 1, for_reports)
    needed = {"aggregator": aggregators + 2 * liars, "comparator": 1}
    for role in {node.partition("-")[0] for node in place}:
        everyone = [node for node in place if node.startswith(role)]
        if sum(node in alive for node in everyone) < needed.get(role, len(everyone)):
            return False
    return True


@dataclass(frozen=True)
class Case:
    seed: int
    settings: dict
    must_finish: bool
    must_not_err: bool


def draw_case(seed):
    draw = Random(seed)
    protocol = draw_protocol(draw)
    idle = [draw.choice([0.2, 0.5, 1]) for _ in range(draw.randint(2, 4))]
    settings = {
        "seed": seed,
        **draw_algorithm(draw, protocol, len(idle)),
        "channels": {"type": "bernoulli", "idle": idle},
        "topology": draw_topology(draw),
        "protocols": [protocol, "local"],
    }
    able = Selection.model_validate(settings).protocols[0]
    policies = ["drop"] * able.drops_users + ["continue"] * 2 * able.continues
    if policies and draw.random() < 0.4:
        settings["on_silent_user"] = draw.choice(policies)
    if draw.random() < 0.5:
        settings |= draw_radios(draw, able, len(idle))
        settings["budget"] *= 3
        if isinstance(able, SharingProtocol):  # its median takes whole and equal teams
            plan = Selection.model_validate(settings | {"protocols": ["local"]}).plan
            if plan.continues or len(plan.assignment.team_sizes) > 1:
                settings["fusion"] = "mean"
    if draw.random() < 0.15:
        settings["cpu"] = dict.fromkeys(["split", "add", "aes_encrypt", "compare"], 0.02)
        settings["cpu"] |= {"blind_seal": 0.02, "blind_combine": 0.001}
    tolerated = protocol.get("tolerate_liars", 0)
    liars = draw.randint(0, tolerated) + ("aggregators" in protocol and draw.random() < 0.1)
    guarded = liars <= tolerated
    if liars:
        start = draw.choice([0, draw.random()])
        settings["liars"] = [{"node": "aggregator-*", "count": liars, "from": start}]
        settings["liars"][0]["alters"] = draw.choice([None, None, "steps", "results"])
    if "aggregators" in protocol and draw.random() < 0.15:
        deceived = draw.sample(range(1, protocol["aggregators"] + 1), draw.randint(1, 2))
        cheat = {"node": "user-*", "count": 1, "deceives": [f"aggregator-{x}" for x in deceived]}
        settings["liars"] = [*settings.get("liars", []), cheat]
        # The check of `blind` must hold against these on top of all the liars that it tolerates.
        guarded = guarded and protocol["type"] == "blind" and tolerated > 0
        liars += len(deceived)
    if draw.random() < 0.1:
        reports = draw.choice(["idle", "busy", "inverted"])
        lying_user = {"node": "user-*", "count": 1, "reports": reports}
        settings["liars"] = [*settings.get("liars", []), lying_user]
    scenario = Selection.model_validate(settings)
    chart = scenario.topology.chart(scenario.protocols[0].nodes(scenario.plan), Streams(seed, 0))
    settings["outages"] = [draw_outage(draw, chart) for _ in range(draw.randint(0, 3))]
    must_finish = (
        settings["topology"]["link"]["loss"] <= 0.3
        and liars <= tolerated
        and draw.random() < 0.9
        and stays_reachable(chart, settings["outages"], protocol)
    )
    settings["patience"] = AMPLE_PATIENCE if must_finish else draw.choice([0.2, 3, 10])
    link = settings["topology"]["link"]
    if link["rate"] and draw.random() < 0.25:
        link["duty_cycle"] = draw.choice([0.01, 0.1, 0.5])
        link["duty_window"] = draw.choice([0, 0.1, 10])
    whole_totals = settings.get("fusion") != "median" and not scenario.plan.continues
    takes_noise = whole_totals and not scenario.algorithm.states_confidence
    if able.adds_in_secret and takes_noise and draw.random() < 0.15:
        noise = {"noise": {"epsilon": 0.5, "shared": True}}
        settings["protocols"] = [protocol | noise, {"type": "local"} | noise]
    return Case(seed, settings, must_finish, guarded)


def play(case):
    """The outcome, once it has been held to what must always be true."""
    scenario, env = Selection.model_validate(case.settings), simpy.Environment()
    protocol, local = scenario.protocols
    streams = Streams(case.seed, 0)
    world = World(scenario.spectrum, streams, env)
    run = start_selection(Episode(SecondaryNetwork(world, scenario, protocol, streams)))
    for _ in range(MOST_EVENTS):
        if env.peek() == simpy.core.Infinity:
            break
        env.step()
    assert run.ended.processed, f"it did not end: {case}"
    assert env.peek() == simpy.core.Infinity, f"events go on after the end: {case}"
    outcome = run.ended.value
    assert outcome.matches_plain or (outcome.status == "failed" and not case.must_not_err), case
    assert outcome.status == "ok" or (outcome.reason and not case.must_finish), (outcome, case)
    if outcome.status == "ok":
        plain = simulate(scenario, local, 0)
        assert (outcome.rejected, outcome.confident) == (plain.rejected, plain.confident), case
        assert outcome.selected == plain.selected, case
    return outcome
