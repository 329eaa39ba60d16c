"""What the engine covers. It is a list of what is allowed, so a new setting is never ignored."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol

# Each rule can add groups of nodes, and the engine keeps random numbers for each pair of groups.
_MOST_LINK_RULES = 8

_SHARING = "label noise aggregators cover_traffic hide_rejections grace"
_LINK = "delay jitter loss rate"
_POWERS = "transmit receive sense"

_ALLOWED = {
    "experiment.scenarios.Selection": "seed channels sensing budget algorithm choose tolerance "
    "merge_phases topology outages patience deadline audit target baseline energy",
    "experiment.features.analysis.Audit": "coalitions",
    "experiment.features.costs.PowersByRole": f"{_POWERS} default client user aggregator "
    "comparator server relay",
    "experiment.features.costs.Powers": _POWERS,
    "protocols.plain.Plain": "label noise",
    "protocols.additive.Additive": _SHARING,
    "protocols.threshold.Threshold": f"{_SHARING} threshold",
    "bandits.noise.Noise": "epsilon",
    "bandits.algorithms.successive_rejects.SuccessiveRejects": "",
    "bandits.algorithms.sequential_halving.SequentialHalving": "",
    "bandits.algorithms.uniform.Uniform": "",
    "network.topology.mesh.Mesh": "header link links",
    "network.links.Link": _LINK,
    "network.links.LinkRule": f"{_LINK} between one_way",
    "network.faults.settings.Outage": "node count start until together mtbf mttr availability",
    "spectrum.sensing.Sensing": "slot detector reward",
}
ALLOWED = {f"specsim.{name}": frozenset(keys.split()) for name, keys in _ALLOWED.items()}
"""The settings that may differ from their defaults, by the exact class that holds them."""

# Both engines read the channels through one `Sampler`, so these are allowed with all their keys.
_SAMPLED = ("specsim.spectrum.models.", "specsim.spectrum.detectors.", "specsim.spectrum.plans.")


def obstacle(scenario: Selection, protocol: Protocol) -> str | None:
    """The first setting that the engine does not cover, in words for the user."""
    for found in (*_uncovered(protocol, "protocols"), *_uncovered(scenario, "")):
        return found
    if len(scenario.topology.links) > _MOST_LINK_RULES:
        return f"more than {_MOST_LINK_RULES} rules in `topology.links`"
    return None


def _uncovered(value: object, key: str) -> Iterator[str]:
    if isinstance(value, BaseModel):
        kind = type(value)
        path = f"{kind.__module__}.{kind.__qualname__}"
        allowed = kind.model_fields if path.startswith(_SAMPLED) else ALLOWED.get(path)
        if allowed is None:
            name = getattr(value, "type", kind.__name__)
            built_in = kind.__module__.startswith("specsim.")
            yield f"`{key}: {name}`" if built_in else f"the plugin `{name}`"
            return
        for name, field in kind.model_fields.items():
            inner, setting = f"{key}.{field.alias or name}".lstrip("."), getattr(value, name)
            if name in allowed:
                yield from _uncovered(setting, inner)
            elif name == "type" or inner == "protocols":  # each protocol is asked about alone
                continue
            elif setting != field.get_default(call_default_factory=True):
                yield f"`{inner}`"
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            if not isinstance(item, float):  # data can be long
                yield from _uncovered(item, key)
