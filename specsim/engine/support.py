"""What the engine covers. It is a list of what is allowed, so a new setting is never ignored."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol

# Each rule can add groups of nodes, and the engine keeps random numbers for each pair of groups.
_MOST_LINK_RULES = 8

_SHARING = "label noise aggregators cover_traffic grace"
_LINK = "delay jitter loss rate"
_SYNTHETIC = "count plan"
_MEASURED = "file plan start until encoding threshold"

# The classes are named and not imported, so that asking loads no model that a study does not use.
_ALLOWED = {
    "experiment.scenarios.Selection": "seed channels sensing budget algorithm choose tolerance "
    "merge_phases topology outages patience deadline audit",
    "experiment.features.analysis.Audit": "coalitions",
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
    "spectrum.detectors.Perfect": "",
    "spectrum.detectors.Fixed": "detection false_alarm",
    "spectrum.detectors.Energy": "snr samples sample_rate false_alarm fading noise_uncertainty",
    "spectrum.plans.ChannelPlan": "width centres",
    "spectrum.plans.PlanFile": "file",
    "spectrum.models.bernoulli.Bernoulli": f"{_SYNTHETIC} idle rest file encoding",
    "spectrum.models.uniform.Uniform": f"{_SYNTHETIC} mean rest file encoding scale spread",
    "spectrum.models.on_off.Markov": f"{_SYNTHETIC} mean_idle mean_busy interval",
    "spectrum.models.on_off.OnOff": f"{_SYNTHETIC} idle busy",
    "spectrum.models.holding_times.Exponential": "mean",
    "spectrum.models.holding_times.Constant": "mean",
    "spectrum.models.holding_times.Gamma": "mean shape",
    "spectrum.models.holding_times.Weibull": "mean shape",
    "spectrum.models.holding_times.Lognormal": "mean sigma",
    "spectrum.models.holding_times.Pareto": "minimum scale shape",
    "spectrum.models.periodic.Periodic": f"{_SYNTHETIC} period busy offset",
    "spectrum.models.daily.Daily": f"{_SYNTHETIC} base rise peaks width shift starts_at",
    "spectrum.models.changing.Changing": "start changes",
    "spectrum.models.changing.Change": "at to",
    "spectrum.models.recording.Recording": f"{_MEASURED} band width linear layout unit "
    "time_column frequency_column level_column file_format newest_first",
    "spectrum.models.table.Table": f"{_MEASURED} data values interval columns header",
}
ALLOWED = {f"specsim.{name}": frozenset(keys.split()) for name, keys in _ALLOWED.items()}
"""The settings that may differ from their defaults, by the exact class that holds them."""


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
        allowed = ALLOWED.get(f"{kind.__module__}.{kind.__qualname__}")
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
