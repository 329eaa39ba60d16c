"""Radios and primary transmitters on a plane, and how well each radio hears each channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import log10, pi
from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Field, Tag

from specsim.core.assignment import Assignment
from specsim.core.errors import SettingError, listing, suggest
from specsim.core.settings import NULL_IS_DEFAULT, Settings
from specsim.core.streams import Floats, Ints, Streams
from specsim.core.units import BaseUnit, Coordinate, Decibels, Dimension, Metres, Number
from specsim.spectrum.plans import Channel

MAX_PATHS = 10**7
"""The most pairs of a radio and a transmitter."""

_SPEED_OF_LIGHT = 299_792_458.0
_THERMAL_NOISE = -174.0  # dBm in one hertz, at 290 K
_NOISE_FIGURE = 7.0
# For channels without frequencies. They are those of a channel of 2 MHz at 2.4 GHz.
_USUAL_LOSS, _USUAL_NOISE = 40.0, -104.0

Level = Annotated[Decibels, Field(ge=-300, le=300)]
Power = Annotated[Level, BaseUnit("dBm")]
Position = tuple[Coordinate, Coordinate]
Side = Annotated[Metres, Field(gt=0, le=1e9)]
_SPEED = Dimension("a speed", "1.4m/s", {"m/s": "1", "km/h": str(1 / 3.6)})
Speed = Annotated[float, Field(ge=0, le=1e4), _SPEED, BaseUnit("m/s")]


class PathLoss(Settings):
    """The log-distance model: the loss at 1 m, and 10 x `exponent` dB for each tenfold distance."""

    exponent: Annotated[Number, Field(ge=1, le=10)] = 3.5
    """It is 2 in free space, and 3 to 5 among buildings."""
    at_1m: Level | None = None
    """The loss at one metre, and at any shorter distance. The default is that of free space at
    the channel's frequency, or 40 dB if it has none."""

    def first_metre(self, band: Channel | None) -> float:
        if self.at_1m is not None:
            return self.at_1m
        if band is None:
            return _USUAL_LOSS
        wavelengths = (band.low + band.high) / 2 / _SPEED_OF_LIGHT
        return 20 * log10(max(4 * pi * wavelengths, 1))  # Friis, which below 24 MHz gives a gain


class PrimaryTransmitters(Settings):
    """One transmitter for each channel, placed at random in each run."""

    power: Power = 30.0
    """The transmitted power, in dBm."""


class PrimaryTransmitter(PrimaryTransmitters):
    """A primary user's transmitter. It is on whenever its channel is busy."""

    channel: str
    """The name of its channel."""
    at: Position | None = None
    """Where it stands, which may be outside `area`. The default is at random in each run."""


def _form(written: Any) -> str:
    return "list" if isinstance(written, list | tuple) else "mapping"


@dataclass(frozen=True, eq=False)
class Scene:
    """The space of one run. A position is a row of x and y, in metres."""

    radios: Floats
    transmitters: Floats
    channel_of: Ints
    """The channel of each transmitter."""
    snr_at_1m: Floats
    """The ratio at one metre from each transmitter, in decibels."""
    snr: Floats
    """In decibels, with a row for each radio and a column for each channel."""
    shadows: Floats
    """What shadowing adds, in decibels, for each radio and each transmitter."""
    client: Floats
    client_snr: Floats
    """By channel."""

    def snr_of(self, assignment: Assignment) -> Floats:
        """By sensor."""
        return self.snr[assignment.user_of, assignment.channel_of]


class Space(Settings):
    """Where the radios and the primary users are. It gives the detector its `snr`."""

    area: tuple[Side, Side] = (1000.0, 1000.0)
    """The width and height of the rectangle in which random positions are drawn."""
    positions: dict[str, Position] = Field(default_factory=dict)
    """Where some users, or the `client`, stand. The others are placed at random in each run."""
    transmitters: Annotated[
        Annotated[PrimaryTransmitters, Tag("mapping")]
        | Annotated[tuple[PrimaryTransmitter, ...], Tag("list")],
        Discriminator(_form),
    ] = Field(default_factory=PrimaryTransmitters)
    """The power of one random transmitter for each channel, or a list of transmitters."""
    path_loss: PathLoss = Field(default_factory=PathLoss)
    """How a signal weakens with distance."""
    shadowing: Annotated[Decibels, Field(ge=0, le=50)] = 0.0
    """The standard deviation of a further loss, drawn once a run for each radio and transmitter."""
    speed: Annotated[Speed, NULL_IS_DEFAULT] = 0.0
    """How fast the users walk between random waypoints. Each selection meets them where they are
    when it starts."""
    decorrelation: Annotated[Side, NULL_IS_DEFAULT] = 50.0
    """The distance walked over which the correlation of shadowing falls to 1/e."""
    noise: Power | None = None
    """The noise power in a channel, in dBm. The default is the thermal noise in the channel's
    width with a noise figure of 7 dB, or -104 dBm if it has no width."""

    def noise_in(self, band: Channel | None) -> float:
        if self.noise is not None:
            return self.noise
        if band is None:
            return _USUAL_NOISE
        return _THERMAL_NOISE + 10 * log10(max(band.high - band.low, 1)) + _NOISE_FIGURE

    def mean_snr(self, radios: Floats, transmitters: Floats, snr_at_1m: Floats) -> Floats:
        """In decibels and without shadowing, for each radio (a row) and each transmitter."""
        across, up = (radios[:, axis, None] - transmitters[:, axis] for axis in (0, 1))
        metres = np.maximum(np.hypot(across, up), 1)
        return snr_at_1m - 10 * self.path_loss.exponent * np.log10(metres)

    def reach(self, snr_at_1m: Floats, snr: float) -> Floats:
        """The distance from each transmitter at which `mean_snr` falls to this."""
        loss = snr_at_1m - snr
        return np.where(loss < 0, 0, 10 ** (loss / (10 * self.path_loss.exponent)))

    def draw(
        self,
        streams: Streams,
        users: Sequence[str],
        channels: Sequence[str],
        positions: Mapping[str, Position] | None = None,
        bands: Sequence[Channel] | None = None,
    ) -> Scene:
        """A run's start. Rival networks share the transmitters. A network may give `positions`."""
        generator, listed = streams.lasting.generator, self._listed(channels)
        fixed = positions or self.positions
        radios = self._placed([fixed.get(user) for user in users], generator("radios"))
        client = self._placed([fixed.get("client")], generator("client"))
        shared = replace(streams.lasting, network=0).generator("transmitters")
        transmitters = self._placed([each.at for each in listed], shared)
        index = {name: channel for channel, name in enumerate(channels)}
        channel_of = np.array([index[each.channel] for each in listed])
        on = [bands[channel] if bands else None for channel in channel_of]
        snr_at_1m = np.array([each.power for each in listed], float)
        snr_at_1m -= [self.path_loss.first_metre(band) + self.noise_in(band) for band in on]
        shadows = np.vstack(
            [
                generator(purpose).normal(0, self.shadowing, (rows, len(listed)))
                for purpose, rows in (("shadowing", len(users)), ("client's shadowing", 1))
            ]
        )
        heard = self.mean_snr(np.vstack([radios, client]), transmitters, snr_at_1m) + shadows
        snr = snr_by_channel(heard, channel_of)
        return Scene(
            radios, transmitters, channel_of, snr_at_1m, snr[:-1], shadows[:-1], client[0], snr[-1]
        )

    def check(self, radios: Sequence[str], channels: Sequence[str]) -> None:
        """`radios` are the names that may have a position."""
        listed, known_radios, known_channels = self._listed(channels), set(radios), set(channels)
        for name in self.positions:
            if name not in known_radios:
                message = "only users, the client and the radios of a `geometric` network have one"
                raise SettingError(f"{message}; {suggest(name, radios)}", "positions", name)
        for index, each in enumerate(listed):
            if each.channel not in known_channels:
                message = f"there is no channel '{each.channel}'; {suggest(each.channel, channels)}"
                raise SettingError(message, "transmitters", index, "channel")
        served = {each.channel for each in listed}
        if bare := [name for name in channels if name not in served]:
            message = f"no transmitter is on {listing(bare, most=6)}; give every channel one"
            raise SettingError(message, "transmitters")
        if len(radios) * len(listed) > MAX_PATHS:
            limit = f"the limit of {MAX_PATHS:,} pairs of a radio and a transmitter"
            raise SettingError(f"that is more than {limit}; use fewer of either")

    def _listed(self, channels: Sequence[str]) -> Sequence[PrimaryTransmitter]:
        if isinstance(self.transmitters, tuple):
            return self.transmitters
        power = self.transmitters.power
        return [PrimaryTransmitter.model_construct(channel=name, power=power) for name in channels]

    def _placed(self, fixed: Sequence[Position | None], generator: np.random.Generator) -> Floats:
        """All are drawn, so that fixing one, or adding more, moves no other."""
        drawn = generator.random((len(fixed), 2)) * self.area
        return np.array([given or point for given, point in zip(fixed, drawn, strict=True)])


def snr_by_channel(snr: Floats, channel_of: Ints) -> Floats:
    """Add up the power of each channel's transmitters. Both ratios are in decibels."""
    linear = np.zeros((channel_of.max() + 1, len(snr)))
    np.add.at(linear, channel_of, 10 ** (snr.T / 10))
    return 10 * np.log10(linear.T)
