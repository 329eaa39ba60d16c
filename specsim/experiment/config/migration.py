"""An experiment that specsim 0.1 or 0.2 stored, rewritten so that it means today what it did."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from specsim.experiment.config.axes import SweepValue
from specsim.experiment.config.overrides import RawExperiment
from specsim.experiment.config.tree import ConfigNode

_UNVERSIONED_HEADING = re.compile(rb"# (Resolved|Found) by specsim.*\nname: ")
"""Later releases put their version between the two lines."""
_IDLE_OR_BUSY = ("bernoulli", "markov", "on-off", "periodic", "daily", "recording", "table")
_WIDEST_TOLERANCE = 0.999999


def migrated(raw: RawExperiment, path: Path) -> RawExperiment:
    """`path` is the file that it was read from. One that a user wrote stays as it is."""
    with path.open("rb") as file:
        if not _UNVERSIONED_HEADING.match(file.read(200)):
            return raw
    raw = _changed(raw, "topology", _with_delays_in_seconds)
    if raw.tree.nearest(("sensing", "reward")).value == "headroom":  # it was in tenths of a dB
        return _changed(raw, "tolerance", _if_number(lambda tenths: tenths / 10))
    if raw.tree.nearest(("channels", "type")).value in _IDLE_OR_BUSY:  # it had no upper limit
        return _changed(raw, "tolerance", _if_number(lambda gap: min(gap, _WIDEST_TOLERANCE)))
    return raw


def _with_delays_in_seconds(topology: ConfigNode) -> ConfigNode:
    if topology.nearest(("type",)).value != "file" or "delay_unit" in topology.entries:
        return topology
    return topology.with_entries({"delay_unit": topology.holding("s")})


def _if_number(change: Callable[[float], float]) -> Callable[[ConfigNode], ConfigNode]:
    return lambda it: it.holding(change(it.value)) if isinstance(it.value, int | float) else it


def _changed(
    raw: RawExperiment, key: str, change: Callable[[ConfigNode], ConfigNode]
) -> RawExperiment:
    """Changes a top-level key, both where it is set and where it is swept."""

    def swept(each: SweepValue) -> SweepValue:
        return SweepValue(change(each.value), each.text if each.value.entries else each.label)

    own = {key: change(raw.tree.entries[key])} if key in raw.tree.entries else {}
    return replace(raw, tree=raw.tree.with_entries(own)).with_each_value(key, swept)
