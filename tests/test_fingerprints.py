"""The same seed gives the same run, unless a change is meant to alter it.

fingerprints.json holds what each case of fingerprint_cases.py gave, one protocol or policy a line.
After you add a case, or raise SIMULATION_VERSION because runs are meant to change, rewrite it:

    python -m tests.test_fingerprints

That command refuses to alter or remove a stored line unless SIMULATION_VERSION was raised.
"""

import csv
import json
import runpy
import sys
from collections import Counter
from contextlib import chdir, contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
import simpy

import specsim
from specsim.core.version import SIMULATION_VERSION
from tests import fingerprint_cases as cases

STORED = Path(__file__).with_name("fingerprints.json")
REWRITE = "python -m tests.test_fingerprints"

# Columns are listed so that a new one alters no fingerprint. `cpu_s` and `version` vary by design.
OUTCOME = (
    *("status", "reason", "chosen", "best", "correct", "regret", "rejected", "matches_plain"),
    *("pulls", "rounds", "nodes", "duration_s", "sensing_s", "compute_s"),
    *("messages", "retransmissions", "bytes", "liars"),
)
USE = (
    *("throughput", "collisions", "no_channel_s", "oracle_throughput", "oracle_collisions"),
    *("random_throughput", "random_collisions", "selections", "failed_selections"),
)
FRAMES = ("throughput", "collisions", "clashes", "hopping_throughput", "vacates", "total_bytes")
ROUNDS = ("run", "round", "start_s", "end_s", "active", "rejected")
NODES = ("node", "role", "messages", "retransmissions", "bytes", "compute_s", *cases.OPERATIONS)
LEARNING = ("run", "seed", "regret", "guarantee")
CURVES = ("slot", "mean", "std")
SCORES = (
    *("coalition", "runs", "failed", "names_choice", "names_choice_low", "names_choice_high"),
    *("chance", "sums_seen", "sums_linked", "order_recovered", "totals_seen", "totals_linked"),
    "note",
)
LOG = ("sent_s", "ended_s", "round", "source", "target", "kind", "bytes", "attempt", "fate")
PROSE = ("reason", "note")


def rounded(value):
    """Plain JSON values, without the last digits of floats, which differ between processors."""
    if isinstance(value, list | tuple):
        return [rounded(each) for each in value]
    if value is None or value != value:
        return None
    if isinstance(value, float):
        # Rounding twice keeps a value that lies half way, such as 15 ns, from going either way.
        value = round(round(float(value), 11), 8)
        return int(value) if value.is_integer() else value
    return value


def digest(rows):
    return sha256(json.dumps(rounded(rows)).encode()).hexdigest()[:12]


def cells(row, columns):
    """Of prose, only whether there is any: its wording may change."""
    return [bool(rounded(row[name])) if name in PROSE else rounded(row[name]) for name in columns]


def headline(row):
    """The part of a run that is stored in the clear, so that a difference can be understood."""
    names = ("status", "chosen", "duration_s", "messages", "retransmissions", "bytes")
    return dict(zip(names, cells(row, names), strict=True))


class Events(specsim.Observer):
    """Everything that an observer is told."""

    def __init__(self):
        self.kinds, self.messages, self.steps = Counter(), [], []

    def on_message(self, sent):
        self.kinds[sent.kind] += 1
        what = sent.source, sent.target, sent.kind, sent.size, sent.attempt, sent.fate
        self.messages.append(rounded([sent.sent, sent.ended, *what]))

    def on_reading(self, reading):
        who = reading.round, reading.user, reading.channel
        self.steps.append(["reading", reading.time, *who, int(reading.count), int(reading.total)])

    def on_round_start(self, time, round_index, active):
        self.steps.append(["start", time, round_index, list(active)])

    def on_rejection(self, time, round_index, channel):
        self.steps.append(["rejection", time, round_index, channel])

    def on_round_end(self, round_index, record):
        ended = record.start_s, record.end_s, record.active, record.rejected
        self.steps.append(["end", round_index, *ended])

    def on_outage(self, time, name, up):
        self.steps.append(["outage", time, name, up])


class LossyWire:
    """A host's network that delays, reorders, repeats and loses packets."""

    def __init__(self, env):
        self.env, self.draw = env, Random(3).random

    def send(self, packet):
        luck = self.draw()
        if luck < 0.1:
            packet.drop()
            return
        for _ in range(2 if luck > 0.95 else 1):
            delay = 0.005 + 0.02 * self.draw() + packet.size * 1e-5
            self.env.timeout(delay).callbacks.append(lambda _: packet.deliver())

    def round_trip(self, packet):
        return 0.04


def watch(experiment, label, network=None, **options):
    """The outcome of one selection inside a host's model, and a fingerprint of its events."""
    env, events = simpy.Environment(), Events()
    options |= {"observer": events, "network": network and network(env)}
    outcome = env.run(specsim.select_channel(env, experiment, label, **options))
    row = {name: getattr(outcome, name) for name in OUTCOME}
    return row, {
        "outcome": digest(cells(row, OUTCOME)),
        "kinds": dict(sorted(events.kinds.items())),
        "log": digest(sorted(events.messages)),
        "steps": digest(sorted(rounded(events.steps))),
    }


def rows_by(key, table):
    groups = {}
    for row in table.to_dict("records"):
        groups.setdefault(row[key], []).append(row)
    return groups


def digests(key, table, columns):
    return {
        label: digest([cells(row, columns) for row in rows])
        for label, rows in rows_by(key, table).items()
    }


def study(settings):
    experiment = specsim.load(settings)
    results = specsim.run(experiment, jobs=1)
    if "policies" in settings:
        runs = digests("policy", results.runs, LEARNING)
        curves = digests("policy", results.curves, CURVES)
        for label, rows in rows_by("policy", results.runs).items():
            regrets = rounded([row["regret"] for row in rows])
            yield label, {"regret": regrets, "runs": runs[label], "curve": curves[label]}
        return
    columns = (*settings.get("sweep", ()), "run", "seed", *OUTCOME)
    of_use = FRAMES if "vacates" in results.runs else USE if "use" in settings else ()
    runs = digests("protocol", results.runs, columns + of_use)
    rounds = digests("protocol", results.rounds, ROUNDS)
    nodes = digests("protocol", results.nodes, NODES)
    for label, rows in rows_by("protocol", results.runs).items():
        tables = {"runs": runs[label], "rounds": rounds.get(label), "nodes": nodes.get(label)}
        yield label, headline(rows[0]) | tables | watch(experiment, label, run=1)[1]


def hosted(settings, **options):
    experiment = specsim.load(settings)
    for protocol in cases.having(settings["protocols"]):
        label = protocol.get("label", protocol["type"])
        row, events = watch(experiment, label, LossyWire, run=1, **options)
        yield label, headline(row) | events


def sensed_by_host():
    draw = Random(5).random
    settings = cases.selection(["local", *cases.PAIR])
    return hosted(settings, is_idle=lambda channel: draw() < 0.5 + int(channel[-1]) / 20)


def command(name, settings, *options):
    Path("case.yaml").write_text(json.dumps(settings))
    with (
        patch.object(sys, "argv", ["specsim", name, "case.yaml", *options]),
        pytest.raises(SystemExit, match=r"^0$"),
    ):
        runpy.run_module("specsim", run_name="__main__")


def audit():
    command("audit", cases.AUDIT, "--out", "out", "--jobs", "1", "--no-report")
    for label, rows in rows_by("protocol", specsim.read("out").audit).items():
        yield label, {"scores": [cells(row, SCORES) for row in rows]}


def trace():
    command("trace", cases.STUDIES["mesh/outages"], "--protocol", "packed", "--log", "log.csv")
    rows = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    for row in rows:
        row |= {name: float(row[name]) for name in ("sent_s", "ended_s")}
    kinds = dict(sorted(Counter(row["kind"] for row in rows).items()))
    yield "packed", {"kinds": kinds, "log": digest([cells(row, LOG) for row in rows])}


CASES = {
    **{name: partial(study, settings) for name, settings in cases.STUDIES.items()},
    **{name: partial(hosted, settings) for name, settings in cases.HOSTED.items()},
    "host/is-idle": sensed_by_host,
    "command/audit": audit,
    "command/trace": trace,
}


@contextmanager
def among_input_files():
    with TemporaryDirectory() as folder, chdir(folder):
        for name, text in cases.input_files().items():
            Path(name).write_bytes(text.encode())
        yield


def fingerprints(case):
    with among_input_files():
        return {f"{case}: {part}": found for part, found in CASES[case]()}


def read_stored(path):
    lines = json.loads(path.read_text())
    return lines.pop("SIMULATION_VERSION"), lines


def rewrite(path, version, lines):
    old_version, old = read_stored(path)
    altered = [name for name in old if lines.get(name) != old[name]]
    if version < old_version:
        sys.exit(f"SIMULATION_VERSION is {version}, and may not fall below {old_version}.")
    if altered and version == old_version:
        advice = "Nothing was written. Undo what alters these, or raise SIMULATION_VERSION:"
        sys.exit("\n  ".join([advice, *altered]))
    entries = {"SIMULATION_VERSION": version, **lines}
    body = ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in entries.items())
    path.write_text(f"{{\n{body}\n}}\n")


@pytest.fixture(scope="module")
def stored():
    version, lines = read_stored(STORED)
    assert version == SIMULATION_VERSION, f"SIMULATION_VERSION has changed, so run `{REWRITE}`."
    return lines


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_stored_outcome(case, stored):
    expected = {name: each for name, each in stored.items() if name.startswith(f"{case}: ")}
    assert expected, f"This case is new, so run `{REWRITE}`."
    advice = f"If runs are meant to change, raise SIMULATION_VERSION and run `{REWRITE}`."
    assert fingerprints(case) == expected, advice


def test_every_stored_case_is_still_played(stored):
    assert {name.partition(": ")[0] for name in stored} <= set(CASES)


@pytest.mark.parametrize(
    ("version", "lines", "allowed"),
    [
        (2, {"old": 1, "new": 2}, True),
        (2, {"old": 9}, False),
        (2, {"renamed": 1}, False),
        (3, {"old": 9}, True),
        (1, {"old": 1}, False),
    ],
)
def test_a_rewrite_alters_a_line_only_under_a_higher_version(tmp_path, version, lines, allowed):
    path = tmp_path / "fingerprints.json"
    path.write_text('{"SIMULATION_VERSION": 2, "old": 1}')
    if allowed:
        rewrite(path, version, lines)
    else:
        with pytest.raises(SystemExit, match="SIMULATION_VERSION"):
            rewrite(path, version, lines)
    assert read_stored(path) == ((version, lines) if allowed else (2, {"old": 1}))


if __name__ == "__main__":
    found = {name: each for case in CASES for name, each in fingerprints(case).items()}
    rewrite(STORED, SIMULATION_VERSION, found)
    print(f"{STORED.name} holds {len(found)} fingerprints.")
