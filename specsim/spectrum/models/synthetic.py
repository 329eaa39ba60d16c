"""What the synthetic models share: how their channels are counted and named."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import Field

from specsim.core.errors import SettingError, listing, suggest, under
from specsim.core.limits import MAX_CHANNELS
from specsim.core.units import Count
from specsim.spectrum.model import ChannelModel
from specsim.spectrum.per_channel import check_names, numbered
from specsim.spectrum.plans import AnyPlan, Channel, plan_channels

T = TypeVar("T")
Names = tuple[str, ...]


class SyntheticModel(ChannelModel):
    count: Annotated[Count, Field(le=MAX_CHANNELS)] | None = None
    """The number of channels, where the other settings do not show it."""
    plan: AnyPlan | None = None
    """A channel plan that names the channels: a bundled name, a mapping or `{file: PATH}`."""

    def channel_names(self, settings: Mapping[str, Any], *, filled: bool = False) -> Names:
        """The names that these per-channel settings imply. `filled` lets them leave some out."""
        planned = self._planned()
        if filled and not (planned or self.count):
            raise SettingError(
                "the number of channels is unknown; add a `count` or a `plan`", "rest"
            )
        for key, values in settings.items():
            if isinstance(values, dict) and not filled:
                return self._keys(key, values, planned)
        if planned or self.count:
            return planned[: self.count] if planned else numbered(self.count or 0)
        for key, values in settings.items():
            if isinstance(values, list):
                return self._keys(key, dict.fromkeys(numbered(len(values))), ())
        message = "one value for all does not say how many channels there are"
        raise SettingError(f"{message}; give a list, a `count` or a `plan`", next(iter(settings)))

    def bands(self, names: Names) -> list[Channel] | None:
        """The frequencies of these channels, if there is a plan."""
        if not self.plan:
            return None
        planned = {channel.name: channel for channel in plan_channels(self.plan)}
        return [planned[name] for name in names]

    def _planned(self) -> Names:
        names = tuple(channel.name for channel in plan_channels(self.plan)) if self.plan else ()
        if names and self.count and self.count > len(names):
            raise SettingError(f"the plan has only {len(names)} channels; use fewer", "count")
        return names

    def _keys(self, key: str, values: Mapping[str, Any], planned: Names) -> Names:
        if planned:
            _refuse_unknown_names(key, values, planned)
        if self.count not in (None, len(values)):
            raise SettingError(f"`{key}` names {len(values)} channels; leave this out", "count")
        with under(key):
            return check_names(values)


def per_channel(
    key: str, values: T | list[T] | dict[str, T], names: Names, rest: T | None = None
) -> list[T]:
    """The value of the setting `key` for each channel. `rest` stands for any that it leaves out."""
    if isinstance(values, dict):
        _refuse_unknown_names(key, values, names)
        if rest is not None:
            return [values.get(name, rest) for name in names]
        if missing := [name for name in names if name not in values]:
            raise SettingError(
                f"there is no value for {listing(missing)}; each channel needs one", key
            )
        return [values[name] for name in names]
    if not isinstance(values, list):
        return [values] + [values if rest is None else rest] * (len(names) - 1)
    short = len(names) - len(values)
    if short > 0 and rest is not None:
        return values + [rest] * short
    if short:
        message = f"there are {len(values)} values for {len(names)} channels; give one for each"
        raise SettingError(message, key)
    return values


def _refuse_unknown_names(key: str, values: Mapping[str, Any], names: Names) -> None:
    known = set(names)
    for name in values:
        if name not in known:
            raise SettingError(f"no channel is named '{name}'; {suggest(name, names)}", key, name)
