"""Channel plans: the names and frequencies of a band's channels."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from specsim.core.bundled import bundled
from specsim.core.errors import InputError, suggest, under
from specsim.core.settings import Settings
from specsim.core.units import FREQUENCY, Hertz
from specsim.core.yamlfile import read_yaml
from specsim.spectrum.per_channel import OneOrMany, check_count, check_names, groups

Width = Annotated[Hertz, Field(gt=0)]


@dataclass(frozen=True)
class Channel:
    """It holds the frequencies from `low` up to, and without, `high`."""

    name: str
    low: float
    high: float


def megahertz(hertz: float) -> str:
    return f"{hertz / 1e6:.7f}".rstrip("0").rstrip(".") + "MHz"


def cut(low: float, high: float, width: float) -> list[Channel]:
    """Whole channels from the low edge of a band, named by their centres."""
    count = math.floor(min((high - low) / width + 1e-9, 1e18))
    if count == 0:
        band = f"{megahertz(low)} to {megahertz(high)}"
        raise InputError(f"no channel of {megahertz(width)} fits in {band}; lower the width")
    check_count(count)
    edges = [low + index * width for index in range(count + 1)]
    names = check_names(megahertz(edge + width / 2) for edge in edges[:-1])
    return list(map(Channel, names, edges, edges[1:]))


class ChannelPlan(Settings):
    """Channels of one width."""

    width: Width
    """The width of each channel."""
    centres: Annotated[OneOrMany[Hertz], groups(FREQUENCY)]
    """Centre frequencies by name, or a list of them, which then name their channels."""

    def channels(self) -> list[Channel]:
        if isinstance(self.centres, dict):
            names, centres = check_names(self.centres), list(self.centres.values())
        else:
            centres = self.centres if isinstance(self.centres, list) else [self.centres]
            names = check_names(map(megahertz, centres))
        half = self.width / 2
        pairs = zip(names, centres, strict=True)
        return [Channel(name, centre - half, centre + half) for name, centre in pairs]


class PlanFile(Settings):
    """A plan kept in a file."""

    file: Path
    """A YAML file with `width` and `centres`."""

    def channels(self) -> list[Channel]:
        document = read_yaml(self.file)
        try:
            return ChannelPlan.model_validate(document.data).channels()
        except ValidationError as invalid:
            first = invalid.errors()[0]
            cause = first.get("ctx", {}).get("error", first["msg"])
            key = (*first["loc"], *getattr(cause, "key", ()))
            where = f"{self.file}:{document.lines.get(key, 1)}: {'.'.join(map(str, key))}"
            raise InputError(f"{where}: {cause}; a plan has `width` and `centres`") from invalid


def _validate(raw: Any) -> Any:
    if isinstance(raw, dict):
        return (PlanFile if "file" in raw else ChannelPlan).model_validate(raw)
    if isinstance(raw, ChannelPlan | PlanFile):
        return raw
    known = bundled("channels/plans")
    name = str(raw)
    if name.lower() in known:
        return name.lower()
    if name.lower().endswith((".yaml", ".yml")):
        raise InputError(f"write a plan's path as {{file: {name}}}")
    raise InputError(f"unknown plan '{name}'; {suggest(name, known)}")


AnyPlan = Annotated[str | ChannelPlan | PlanFile, BeforeValidator(_validate)]


def plan_channels(plan: AnyPlan | None) -> list[Channel]:
    with under("plan"):
        return list(_bundled(plan)) if isinstance(plan, str) else plan.channels() if plan else []


@cache
def _bundled(name: str) -> list[Channel]:
    return PlanFile(file=bundled("channels/plans")[name]).channels()
