"""What the synthetic models share: how their channels are counted and named."""

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from pydantic import Field

from specsim.core.errors import SettingError, listing, suggest, under
from specsim.core.limits import MAX_CHANNELS
from specsim.core.units import Count
from specsim.spectrum.model import ChannelModel
from specsim.spectrum.per_channel import check_names, numbered
from specsim.spectrum.plans import AnyPlan, Channel, plan_channels

Names = tuple[str, ...]


class Named(TypedDict):
    """The arguments of a `Spectrum` that say which channels it has."""

    names: Names
    bands: list[Channel] | None


class SyntheticModel(ChannelModel):
    count: Annotated[Count, Field(le=MAX_CHANNELS)] | None = None
    """The number of channels, where the other settings do not show it."""
    plan: AnyPlan | None = None
    """A channel plan that names the channels: a bundled name, a mapping or `{file: PATH}`."""

    def per_channel(
        self, settings: Mapping[str, Any], rest: float | None = None
    ) -> tuple[Named, list[list[Any]]]:
        """The channels that these settings imply, and each setting's value for each channel.

        `rest` stands for the channels that a setting leaves out.
        """
        plan = {channel.name: channel for channel in plan_channels(self.plan)}
        if plan and self.count and self.count > len(plan):
            raise SettingError(f"the plan has only {len(plan)} channels; use fewer", "count")
        names = tuple(plan)[: self.count] or numbered(self.count or 0)
        if rest is None:
            names = self._keys(settings, tuple(plan)) or names or _counted(settings)
        elif not names:
            message = "the number of channels is unknown; add a `count` or a `plan`"
            raise SettingError(message, "rest")
        named = Named(names=names, bands=[plan[name] for name in names] if plan else None)
        return named, [_spread(key, values, names, rest) for key, values in settings.items()]

    def _keys(self, settings: Mapping[str, Any], planned: Names) -> Names:
        """The names in the first setting that is a mapping."""
        for key, values in settings.items():
            if isinstance(values, dict):
                _refuse_unknown_names(key, values, planned or tuple(values))
                if self.count not in (None, len(values)):
                    message = f"`{key}` names {len(values)} channels; leave this out"
                    raise SettingError(message, "count")
                with under(key):
                    return check_names(values)
        return ()


def _counted(settings: Mapping[str, Any]) -> Names:
    for key, values in settings.items():
        if isinstance(values, list):
            with under(key):
                return check_names(numbered(len(values)))
    message = "one value for all does not say how many channels there are"
    raise SettingError(f"{message}; give a list, a `count` or a `plan`", next(iter(settings)))


def _spread(key: str, values: Any, names: Names, rest: float | None) -> list[Any]:
    if isinstance(values, dict):
        _refuse_unknown_names(key, values, names)
        if rest is None and (missing := listing(name for name in names if name not in values)):
            raise SettingError(f"there is no value for {missing}; each channel needs one", key)
        return [values.get(name, rest) for name in names]
    if not isinstance(values, list):
        values = [values] * (len(names) if rest is None else 1)
    if (short := len(names) - len(values)) < 0 or (short and rest is None):
        message = f"there are {len(values)} values for {len(names)} channels; give one for each"
        raise SettingError(message, key)
    return [*values, *[rest] * short]


def _refuse_unknown_names(key: str, values: Mapping[str, Any], names: Names) -> None:
    known = set(names)
    for name in values:
        if name not in known:
            raise SettingError(f"no channel is named '{name}'; {suggest(name, names)}", key, name)
