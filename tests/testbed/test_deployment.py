"""What `deploy` writes and refuses, and a user's readings."""

import asyncio
import os
import stat
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from randomgen import ChaCha

from specsim import InputError
from specsim.cli.app import main
from specsim.testbed.deployment import read_hosts, read_node
from specsim.testbed.keys import SecretStreams
from specsim.testbed.readings import Receiver, open_readings
from specsim.testbed.service import _DEAF
from specsim.testbed.station import WireNetwork
from tests.testbed.site import Site, rtl_power_lines

BLIND = {"type": "blind", "aggregators": 3, "threshold": 2}
SCAN = {"type": "recording", "threshold": -60, "plan": {"width": 1e6, "centres": {"a": 101.5e6}}}


def test_a_folder_is_private_and_holds_only_its_own_secrets(tmp_path):
    channels = {"type": "bernoulli", "idle": [0.123456, 0.5, 0.5]}
    with Site(tmp_path, BLIND, seed=987654321, channels=channels) as site:
        pass
    paths = [site.folder, *site.folder.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    everything = "".join(path.read_text() for path in paths if path.is_file())
    assert not any(word in everything for word in ("987654321", "0.123456", "seed"))
    assert everything.count("BEGIN PRIVATE KEY") == len(site.names)
    keys = {name: read_node(site.folder / name)[1].keys for name in site.names}
    assert keys["client"] == {}
    assert set(keys["user-2"]) == {"seal 1 1", "seal 1 2", "seal 1 3"}
    assert set(keys["aggregator-1"]) == {
        "seal 0 1",
        "seal 1 1",
        "seal 2 1",
        "mask (2,)",
        "mask (3,)",
    }
    assert list(read_node(site.folder / "user-2")[0].peers) == ["client"]
    with Site(tmp_path / "again", BLIND, seed=987654321, channels=channels) as again:
        others = read_node(again.folder / "user-2")[1].keys
    assert set(others.values()).isdisjoint(keys["user-2"].values())


@pytest.mark.parametrize(
    "changes",
    [
        {"choose": 2, "patience": "7s", "on_silent_user": "continue", "users_per_channel": 2},
        {"assignment": {"user-1": ["ch1", "ch3"], "user-2": "ch2"}, "merge_phases": False},
        {"algorithm": "accepts-and-rejects", "tolerance": "5%", "budget": 900},
    ],
)
def test_a_node_has_the_experiments_plan_and_protocol(tmp_path, changes):
    protocol = {"type": "additive", "noise": {"epsilon": 2}, "cover_traffic": False}
    with Site(tmp_path, protocol, **changes) as site:
        part, plan = read_node(site.folder / "client")[1], site.scenario.plan
    assert replace(part.plan, adaptive=None) == replace(plan, adaptive=None)
    assert getattr(part.plan.adaptive, "args", 0) == getattr(plan.adaptive, "args", 0)
    assert part.protocol == site.scenario.protocols[0]


def test_secrets_and_tie_orders_come_from_a_cipher_with_a_fresh_key(tmp_path):
    generators = [SecretStreams().lasting.generator("shares") for _ in range(2)]
    assert all(type(each.bit_generator) is ChaCha for each in generators)
    assert generators[0].bytes(16) != generators[1].bytes(16)
    assert type(SecretStreams().byte_source("aes").__self__.bit_generator) is ChaCha
    with Site(tmp_path, "plain") as site:
        part = read_node(site.folder / "client")[1]
    roles = [WireNetwork(part, None, 1).make_role(None, _DEAF) for _ in range(30)]
    assert len({tuple(role._tie_orders[0]) for role in roles}) > 1


def test_each_selection_of_blind_has_nonces_of_its_own(tmp_path):
    with Site(tmp_path, BLIND, users=1) as site:
        part = read_node(site.folder / "aggregator-1")[1]
    roles = [WireNetwork(part, None, it).make_role(None, _DEAF) for it in (1, 2, 2**32 + 1)]
    assert len({role.setup.nonce(index) for role in roles for index in range(2)}) == 6


def test_a_pattern_takes_the_ports_from_its_own_upwards(tmp_path):
    (path := tmp_path / "hosts.yaml").write_text('user-*: 127.0.0.1:7000\nuser-2: "[::1]:7000"')
    assert read_hosts(path, ["user-1", "user-2", "user-3"]) == {
        "user-1": ("127.0.0.1", 7000),
        "user-2": ("::1", 7000),
        "user-3": ("127.0.0.1", 7001),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("client: 127.0.0.1:7000", "no address for user-1"),
        ("clent: 127.0.0.1:7000", "did you mean 'client'"),
        ("client: 127.0.0.1", "hosts.yaml:1: client: '127.0.0.1' is no address"),
        ("client: 127.0.0.999:7000", "is no address"),
        ("client: 127.0..1:7000", "is no address"),
        ("client: localhost:70000", "there is no port 70000"),
        ("client: 0.0.0.0:7000", "cannot dial"),
        ("client: 127.0.0.1:7000\nuser-1: 127.0.0.1:7000", "not free for user-1"),
        ("'*': 127.0.0.1:65535", "not free for user-1"),
    ],
)
def test_bad_addresses_are_refused(tmp_path, text, message):
    (path := tmp_path / "hosts.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_hosts(path, ["client", "user-1"])


def test_the_commands_refuse_bad_input_and_lose_no_keys(tmp_path, monkeypatch, capsys):
    def refusal(line):
        with pytest.raises(SystemExit, match="2"):
            main(line.split())
        return capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    with Site(tmp_path, "plain"):
        key = Path("site/client/identity.pem").read_bytes()
    deploy = "deploy quickstart --hosts hosts.yaml --out site --set users=3"
    assert "say which --protocol" in refusal(deploy)
    assert "may hold keys" in refusal(f"{deploy} --protocol plain")
    assert Path("site/client/identity.pem").read_bytes() == key
    assert "no node's folder" in refusal("node site")
    assert "needs --readings" in refusal("node site/user-1")
    assert "no frequencies" in refusal("node site/user-1 --readings -")
    assert "senses nothing" in refusal("node site/client --readings table.csv")
    Path("other.csv").write_text("a,b\n0,1\n1,0\n")
    assert "no readings of ch1" in refusal("node site/user-1 --readings other.csv")
    Path("site/client/latest-selection").write_text("")
    assert "nonces could repeat" in refusal("node site/client")
    Path("site/user-2/identity.pem").write_text("")
    assert "is damaged" in refusal("node site/user-2")
    for path in ("site/user-3", "site/user-3/keys.yaml"):
        Path(path).chmod(0o755)
    assert "others can read" in refusal("node site/user-3")


def piped(lines, settings=SCAN):
    reading, writing = os.pipe()
    os.write(writing, "".join(lines).encode())
    os.close(writing)
    try:
        return list(open_readings(f"/dev/fd/{reading}", settings, ["a"]))
    finally:
        os.close(reading)


def test_a_pipe_reads_as_the_same_file_does_and_knows_live_sweeps(tmp_path):
    levels = np.random.default_rng(0).uniform(-70, -50, (40, 3)).round(2)
    (file := tmp_path / "scan.csv").write_text("".join(rtl_power_lines(levels)))
    expected = [([idle], False) for idle in levels[:, 1] <= -60]
    for rows in (open_readings(str(file), SCAN, ["a"]), piped(rtl_power_lines(levels))):
        assert [(states.tolist(), live) for states, live in rows] == expected
    now = f"{datetime.now():%Y-%m-%d, %H:%M:%S}"
    assert [live for _, live in piped(rtl_power_lines(levels[:2], now))] == [True] * 2


def test_a_user_reads_its_levels_as_the_experiment_read_its_own(tmp_path):
    lines = list(rtl_power_lines([[50, 5], [500, 5]] * 20))  # 17 dB and 27 dB
    (file := tmp_path / "scan.csv").write_text("".join(lines))
    plan = {"width": 1e6, "centres": {"a": 100.5e6, "b": 101.5e6}}
    channels = {"type": "recording", "file": file, "linear": True, "threshold": 18, "plan": plan}
    with Site(tmp_path, BLIND, channels=channels) as site:
        settings = read_node(site.folder / "user-1")[0].readings
    for rows in (open_readings(str(file), settings, ["a"]), piped(lines, settings)):
        assert [states.item() for states, _ in rows] == [1, 0] * 20


def sensed(part, rows, rounds):
    """The sums of rounds of 4 readings, when all the rows come before the first."""

    async def sense():
        (receiver := Receiver(iter(rows))).start(sums.put_nowait)
        while receiver._queue.qsize() <= sum(not live for _, live in rows):
            await asyncio.sleep(0.001)
        radio, found = receiver.radio(WireNetwork(part, None, 1)), []
        for _ in range(rounds):
            radio.sense(0, 4, sums.put_nowait)
            found.append(await sums.get())
        return found

    sums = asyncio.Queue()
    return asyncio.run(asyncio.wait_for(sense(), 60))


def test_a_user_drops_stale_sweeps_and_adds_its_noise(tmp_path):
    with Site(tmp_path, "plain") as site:
        part = read_node(site.folder / "user-1")[1]
    idle, busy = np.ones(1, np.int8), np.zeros(1, np.int8)
    assert sensed(part, [(busy, True)] * 9 + [(idle, False)] * 4, 1) == [4]
    noisy = type(part.protocol)(type="plain", noise={"epsilon": 0.5})
    sums = sensed(replace(part, protocol=noisy), [(idle, False)] * 1000, 250)
    ratio = np.exp(-0.5)
    assert 0.3 < np.var(sums) / (2 * ratio / (1 - ratio) ** 2) < 3
