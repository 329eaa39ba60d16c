"""Radios and primary transmitters on a plane, and how well each radio hears each channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import log10, pi
from typing import Annotated, Any, NamedTuple, Self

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

_DRAWS_AT_ONCE = 1 << 16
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


class Paths(NamedTuple):
    """From each sensor's radio to each transmitter on its channel. No others are kept."""

    sensor: Ints
    radio: Ints
    transmitter: Ints

    @classmethod
    def sensed(cls, assignment: Assignment, channel_of: Ints) -> Self:
        teams = [assignment.sensors_of[channel] for channel in channel_of]
        sensor = np.concatenate([np.arange(team.start, team.stop) for team in teams])
        transmitter = np.repeat(np.arange(len(teams)), [len(team) for team in teams])
        return cls(sensor, np.take(assignment.user_of, sensor), transmitter)


@dataclass(frozen=True, eq=False)
class Scene:
    """The space of one run. A position is a row of x and y, in metres."""

    radios: Floats
    transmitters: Floats
    channel_of: Ints
    """The channel of each transmitter."""
    snr_at_1m: Floats
    """The ratio at one metre from each transmitter, in decibels."""
    paths: Paths
    shadows: Floats
    """What shadowing adds on each path, in decibels."""
    snr: Floats
    """By sensor, in decibels."""
    client: Floats
    client_snr: Floats
    """By channel."""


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
        return self._between(radios[:, None], transmitters, snr_at_1m)

    def sensors_snr(self, scene: Scene) -> Floats:
        """What `snr` is for the scene's positions and shadows."""
        sensor, radio, heard = scene.paths
        mean = self._between(scene.radios[radio], scene.transmitters[heard], scene.snr_at_1m[heard])
        return snr_by_channel((mean + scene.shadows)[None], sensor).ravel()

    def shadows(
        self, generator: np.random.Generator, shape: tuple[int, int], rows: Ints, columns: Ints
    ) -> Floats:
        """Some cells of a table by radio and transmitter, which is drawn a few rows at a time.

        All of it is drawn, so that a path's shadow does not depend on which others are sensed.
        """
        (height, width), found = shape, np.zeros(len(rows))
        step = _DRAWS_AT_ONCE // width + 1
        for first in range(0, height if self.shadowing else 0, step):
            block = generator.normal(0, self.shadowing, (min(step, height - first), width))
            inside = (first <= rows) & (rows < first + step)
            found[inside] = block[rows[inside] - first, columns[inside]]
        return found

    def _between(self, radios: Floats, transmitters: Floats, snr_at_1m: Floats) -> Floats:
        across, up = (radios[..., axis] - transmitters[..., axis] for axis in (0, 1))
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
        assignment: Assignment,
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
        paths, shape = Paths.sensed(assignment, channel_of), (len(users), len(listed))
        shadows = self.shadows(generator("shadowing"), shape, paths.radio, paths.transmitter)
        at_client = self.mean_snr(client, transmitters, snr_at_1m)
        at_client += generator("client's shadowing").normal(0, self.shadowing, len(listed))
        client_snr, unknown = snr_by_channel(at_client, channel_of)[0], np.empty(0)
        scene = Scene(
            radios,
            transmitters,
            channel_of,
            snr_at_1m,
            paths,
            shadows,
            unknown,
            client[0],
            client_snr,
        )
        return replace(scene, snr=self.sensors_snr(scene))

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
