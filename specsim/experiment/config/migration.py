"""An experiment that specsim 0.1 or 0.2 stored, rewritten so that it means today what it did."""

import re
from dataclasses import replace
from pathlib import Path

from specsim.experiment.config.overrides import RawExperiment
from specsim.experiment.config.tree import ConfigNode

OWN_HEADING = "# (Resolved|Found) by specsim"
_UNVERSIONED_HEADING = re.compile(f"{OWN_HEADING}.*\nname: ".encode())
"""Later releases put their version between the two lines."""
_IDLE_OR_BUSY = ("bernoulli", "markov", "on-off", "periodic", "daily", "recording", "table")
_WIDEST_TOLERANCE = 0.999999


def migrated(raw: RawExperiment, path: Path) -> RawExperiment:
    """`path` is the file that it was read from. One that a user wrote stays as it is."""
    with path.open("rb") as file:
        if not _UNVERSIONED_HEADING.match(file.read(200)):
            return raw
    tree = raw.tree

    def tolerance(old: ConfigNode) -> ConfigNode:
        if not isinstance(old.value, int | float):
            return old
        if tree.nearest(("sensing", "reward")).value == "headroom":  # it was in tenths of a dB
            return old.holding(old.value / 10)
        if tree.nearest(("channels", "type")).value in _IDLE_OR_BUSY:  # it had no upper limit
            return old.holding(min(old.value, _WIDEST_TOLERANCE))
        return old

    for key, change in (("topology", _with_delays_in_seconds), ("tolerance", tolerance)):
        if key in tree.entries:
            raw = replace(raw, tree=raw.tree.with_entries({key: change(tree.entries[key])}))
        raw = raw.with_each_value(key, change)
    return raw


def _with_delays_in_seconds(old: ConfigNode) -> ConfigNode:
    if old.nearest(("type",)).value != "file" or "delay_unit" in old.entries:
        return old
    return old.with_entries({"delay_unit": old.holding("s")})
