"""A folder for each node, with the public plan, its peers' addresses and its own keys."""

import os
import re
from collections.abc import Mapping, Sequence
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from pydantic import ValidationError

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.settings import Settings
from specsim.core.version import __version__
from specsim.experiment import Experiment, load
from specsim.experiment.config.errors import located
from specsim.experiment.config.presets import settings_in
from specsim.experiment.features.channels import Channels
from specsim.experiment.features.search import Search
from specsim.experiment.scenarios import Selection
from specsim.network.names import CLIENT, is_pattern, matching, require_match
from specsim.spectrum.models.recording import Recording
from specsim.spectrum.models.table import Table
from specsim.testbed.keys import IDENTITY, SecretStreams, certify, tls_context, write_private
from specsim.testbed.peers import Address
from specsim.testbed.routes import routes_of, targets_of
from specsim.testbed.station import Part

NODE, KEYS = "node.yaml", "keys.yaml"
_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*(?!\d+$)[\w-]{1,63}", re.ASCII)
_LAST_PORT = 65535
_PUBLIC = Search.model_fields.keys() - Channels.model_fields.keys()
_HOW_TO_READ = {
    *("type", "encoding", "file_format", "layout", "header", "newest_first", "values", "linear"),
    *("unit", "time_column", "frequency_column", "level_column", "threshold"),
}


class NodeFile(Settings):
    """What `node.yaml` holds. None of it is secret."""

    version: str
    name: str
    address: Address
    peers: dict[str, Address]
    """The nodes that it dials."""
    channels: list[str]
    plan: dict[str, Any]
    """The keys of the experiment that every role knows."""
    routes: list[tuple[str, str, str]]
    readings: dict[str, Any] | None = None
    """For a user, how to read its file or pipe."""

    def scenario(self) -> Selection:
        """The channels are placeholders, since a plan depends only on their number and names."""
        channels = {"type": "bernoulli", "idle": dict.fromkeys(self.channels, 0.5)}
        return load(self.plan | {"channels": channels}).points[0].scenario.as_selection("deploy")


def deploy(experiment: Experiment, label: str | None, hosts: Path, out: Path) -> list[NodeFile]:
    """All the folders are written, or none."""
    scenario = experiment.points[0].scenario.as_selection("deploy")
    labels = [protocol.label for protocol in scenario.protocols]
    if label is None and len(labels) > 1:
        raise InputError(f"say which --protocol; choose from {listing(labels)}")
    with located(experiment.points.written(0)[1]):
        _check(experiment, scenario)
    plan, protocol = scenario.plan, scenario.protocol(label or labels[0])
    addresses = read_hosts(hosts, protocol.nodes(plan))
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder, and may hold keys; choose another --out")
    routes, names = routes_of(scenario, protocol), list(scenario.spectrum.names)
    public = scenario.model_dump(mode="json", include=_PUBLIC, exclude_none=True)
    public["protocols"] = [protocol.model_dump(mode="json", exclude_none=True)]
    readings = dict(zip(plan.users, _reading_settings(scenario), strict=True))
    keys, nodes = protocol.deal(plan, SecretStreams()), []
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as scratch:
        (draft := Path(scratch, "site")).mkdir(mode=0o700)
        for name, files in certify(addresses).items():
            # The client polls every node, even one to which its role sends nothing.
            peers = addresses if name == CLIENT else targets_of(name, addresses, routes)
            node = NodeFile(
                version=__version__,
                name=name,
                address=addresses[name],
                peers={peer: addresses[peer] for peer in peers if peer != name},
                channels=names,
                plan=public,
                routes=sorted(routes),
                readings=readings.get(name),
            )
            own = {NODE: node.model_dump(mode="json"), KEYS: dict(keys.get(name, {}))}
            write_private(draft / name, files | {file: _dumped(it) for file, it in own.items()})
            nodes.append(node)
        draft.replace(out.resolve())
    return nodes


def _check(experiment: Experiment, scenario: Selection) -> None:
    if len(experiment.points) > 1:
        raise InputError("a deployment has one plan; remove the sweep, as with --set sweep=null")
    if scenario.use:
        raise SettingError("it cannot be deployed; remove it, as with --set use=null", "use")
    if not scenario.spectrum.binary:
        key = ("sensing", "reward") if scenario.sensing.reward == "headroom" else ("channels",)
        raise SettingError(
            "a deployed user reads only idle or busy; use readings of that kind", *key
        )


def _dumped(data: Mapping[str, Any]) -> bytes:
    try:
        return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, encoding="utf-8")
    except yaml.YAMLError as error:
        raise InputError("the protocol must deal its keys as bytes, numbers or text") from error


def _reading_settings(scenario: Selection) -> list[dict[str, Any]]:
    """For each user. Of a recording, only its format, frequencies and threshold are passed on."""
    model, users = scenario.channels, scenario.plan.assignment.channels_of
    own = model.model_dump(mode="json", include=_HOW_TO_READ, exclude_none=True)
    if not isinstance(model, Recording):
        return [own if type(model) is Table else {"type": "table", "values": "idle"}] * len(users)
    grid, settings = model.occupancy(), []
    assert grid.bands is not None
    for channels in users:
        bands = [grid.bands[channel] for channel in channels]
        centres = {band.name: (band.low + band.high) / 2 for band in bands}
        plan = {"width": bands[0].high - bands[0].low, "centres": centres}
        settings.append(own | {"type": "recording", "plan": plan, "threshold": grid.threshold})
    return settings


def read_hosts(path: Path, nodes: Sequence[str]) -> dict[str, Address]:
    """The nodes of a pattern, such as `user-*`, take the ports from the given one upwards."""
    tree, found = settings_in(path), dict[str, Address]()
    with located(tree):
        for pattern in sorted(tree.entries, key=is_pattern):
            require_match([pattern], nodes, "node of this protocol", pattern)
            host, first = _address(str(tree.entries[pattern].plain()), pattern)
            free = [node for node in matching(nodes, [pattern]) if node not in found]
            for port, node in enumerate(free, first):
                if port > _LAST_PORT or (host, port) in found.values():
                    raise SettingError(f"port {port} is not free for {node}; give another", pattern)
                found[node] = host, port
        if lacking := [node for node in nodes if node not in found]:
            example = f"{lacking[0]}: 127.0.0.1:7000"
            raise InputError(
                f"there is no address for {listing(lacking)}; add one, like `{example}`"
            )
    return {node: found[node] for node in nodes}


def _address(text: str, key: str) -> Address:
    host, _, digits = text.rpartition(":")
    try:
        host, port = host.strip("[]"), int(digits)
        anywhere = not _HOST_NAME.fullmatch(host) and ip_address(host).is_unspecified
    except ValueError:
        raise SettingError(f"'{text}' is no address; write it like 127.0.0.1:7000", key) from None
    if anywhere:
        raise SettingError("its peers cannot dial this address; give the machine's own", key)
    if not 0 < port <= _LAST_PORT:
        raise SettingError(f"there is no port {port}; give one from 1 to {_LAST_PORT}", key)
    return host, port


def read_node(folder: Path) -> tuple[NodeFile, Part]:
    if not (folder / NODE).is_file():
        raise InputError(f"{folder} is no node's folder; name one that `specsim deploy` wrote")
    try:
        modes = [(folder / name).stat().st_mode & 0o077 for name in (".", KEYS, IDENTITY)]
        if os.name == "posix" and modes[0] and any(modes[1:]):
            raise InputError(f"others can read the keys in {folder}; run `chmod -R go= {folder}`")
        written, keys = (yaml.safe_load((folder / name).read_bytes()) for name in (NODE, KEYS))
        if (version := written["version"]) != __version__:
            raise InputError(f"{folder} is for specsim {version}; install that, or deploy again")
        node = NodeFile.model_validate(written)
        tls_context(folder, server=True)
    except (OSError, LookupError, TypeError, ValidationError, yaml.YAMLError) as error:
        raise InputError(f"{folder} is damaged ({error}); deploy again") from error
    scenario, routes = node.scenario(), frozenset(node.routes)
    return node, Part(
        node.name, scenario.plan, scenario.protocols[0], routes, keys, node.peers, folder
    )
