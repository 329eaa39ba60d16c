"""From the true state of the channels to the sums that users report."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from specsim.core.assignment import Assignment
from specsim.core.errors import SettingError, under
from specsim.core.settings import NULL_IS_DEFAULT, Settings
from specsim.core.streams import Floats, Ints, RoundTable, SeekableRng, Streams
from specsim.core.units import PositiveSeconds, Seconds
from specsim.spectrum.detectors import DETECTORS, SNR_LIMIT, Detector, Energy, Perfect
from specsim.spectrum.model import DEFAULT_SLOT, Activity, ChannelModel, IidSpectrum, Spectrum


class Sensing(Settings):
    """How users take readings."""

    slot: PositiveSeconds | None = None
    """The time that one reading takes. The default is 10 ms, or the interval of measured data."""
    detector: Annotated[Detector, DETECTORS] = Field(
        default_factory=lambda: Perfect(type="perfect")
    )
    """How often a reading is wrong. The default is `perfect`, or `energy` with `space`."""
    reward: Annotated[Literal["idle", "headroom"], NULL_IS_DEFAULT] = "idle"
    """What a reading is. With `idle` it is 1 for idle and 0 for busy. With `headroom`
    it is the margin below the threshold in tenths of a decibel, and 0 for busy."""
    retune: Annotated[Seconds, NULL_IS_DEFAULT] = 0.0
    """The time that a radio with several channels takes to change channel."""

    def spectrum_of(self, channels: ChannelModel) -> Spectrum:
        """The channels as these users read them. A SettingError has the whole key."""
        with under("channels"):
            spectrum = channels.load_headroom() if self.reward == "headroom" else channels.load()
        if spectrum is None:
            message = "headroom needs measured levels; use a `recording`, or a `table` of `power`"
            raise SettingError(message, "sensing", "reward")
        return spectrum

    def slot_for(self, spectrum: Spectrum) -> float:
        return self.slot or spectrum.slot or DEFAULT_SLOT

    def rates(
        self, spectrum: Spectrum, assignment: Assignment, snr: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """For each sensor, the chance of reading a busy channel as busy, and an idle one.

        `snr` is each sensor's, for a detector that needs `space`.
        """
        detector = self.detector.for_slot(self.slot_for(spectrum))
        if snr is not None:
            return detector.rates_at(snr)
        detection, false_alarm = detector.rates(assignment.users)
        if assignment.is_default:
            return detection, false_alarm
        return detection[assignment.user_of], false_alarm[assignment.user_of]

    def check(self, spectrum: Spectrum, assignment: Assignment, in_space: bool = False) -> None:
        """Raises SettingError, with a key inside `sensing`, if this cannot sense that spectrum."""
        if 1 < spectrum.receivers < (team := assignment.largest_team):
            have = f"the table has {spectrum.receivers} receivers for {team} users"
            raise SettingError(f"{have} of one channel; lower `users_per_channel` or `users`")
        with under("slot"):
            spectrum.check_slot(self.slot_for(spectrum))
        if in_space and isinstance(self.detector, Energy) and not self.detector.needs_space:
            raise SettingError(
                "`space` gives each user its own; remove one of the two", "detector", "snr"
            )
        weakest = np.array([-SNR_LIMIT], float) if in_space and self.detector.needs_space else None
        with under("detector"):
            if weakest is None:
                self.detector.for_slot(self.slot_for(spectrum)).check_rates(assignment.users)
            detection, false_alarm = self.rates(spectrum, assignment, weakest)
        if not spectrum.binary and (detection.min() < 1 or false_alarm.max() > 0):
            message = "these channels give rewards, not idle or busy; set the detector `perfect`"
            raise SettingError(message, "detector")


class Sampler:
    """What each user reads on each of its channels in one selection. `Assignment` numbers them.

    The users of a channel see the same occupancy, unless a table gives each its own receiver.
    With `most_rounds`, the rounds are not known ahead, and `readings_by_round` grows as they begin.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        sensing: Sensing,
        streams: Streams,
        readings_by_round: Sequence[int],
        assignment: Assignment,
        activity: Activity | None = None,
        most_rounds: int | None = None,
        snr: Floats | None = None,
    ) -> None:
        self._spectrum = spectrum
        self._streams = streams
        self._activity = activity
        self._slot = sensing.slot_for(spectrum)
        self._counts = readings_by_round
        self._assignment = assignment
        detection, false_alarm = sensing.rates(spectrum, assignment, snr)
        self._missed, self._cleared = 1 - detection, 1 - false_alarm
        self._makes_errors = bool(self._missed.any() or false_alarm.any())
        timeless = spectrum.iid and activity is None
        self._drawn = self._round_table(most_rounds) if timeless else None
        self._cached_round: int = -1
        self._cached_sums: list[int] = []

    @cached_property
    def activity(self) -> Activity:
        return self._activity or self._spectrum.unfold(self._streams)

    def of_user(self, round_index: int, sensor: int, spans: Sequence[tuple[float, int]]) -> int:
        """The sum of a user's new readings of a channel, in spans of (start, number of slots)."""
        if self._drawn is not None:
            if round_index != self._cached_round:
                self._cached_round = round_index
                self._cached_sums = self._drawn[round_index].tolist()
            return self._cached_sums[sensor]
        channel = self._assignment.channel_of[sensor]
        receiver = (sensor - self._assignment.sensors_of[channel].start) % self._spectrum.receivers
        idle = 0
        for start, count in spans:
            idle += self.activity.total(channel, start, self._slot, count, receiver)
        return self._detected(round_index, sensor, idle) if self._makes_errors else idle

    def of_channels(self, round_index: int, channels: Ints, start: float | Floats) -> Ints:
        """For each channel, the total of its team's new readings from `start`, or from its own.

        This is the quick way, and needs teams of one size.
        """
        each = self._assignment.largest_team
        if self._drawn is not None:
            sums = self._drawn[round_index]
            return (sums if each == 1 else sums.reshape(-1, each).sum(1))[channels]
        count = int(self._counts[round_index])
        seen = [
            self.activity.totals(channels, start, self._slot, count, receiver)
            for receiver in range(min(each, self._spectrum.receivers))
        ]
        totals = np.zeros(len(channels), np.int64)
        for member in range(each):
            idle = seen[member % len(seen)]
            if self._makes_errors:
                pairs = zip((channels * each + member).tolist(), idle.tolist(), strict=True)
                idle = np.array([self._detected(round_index, *pair) for pair in pairs], np.int64)
            totals += idle
        return totals

    @cached_property
    def _errors(self) -> SeekableRng:
        return SeekableRng(self._streams, "detector")

    def _detected(self, round_index: int, sensor: int, idle: int) -> int:
        draw = self._errors.seek(round_index * self._assignment.sensors + int(sensor)).binomial
        busy = int(self._counts[round_index]) - idle
        return int(draw(idle, self._cleared[sensor]) + draw(busy, self._missed[sensor]))

    def _round_table(self, most_rounds: int | None) -> RoundTable:
        """Each sensor's sum in each round. Occupancy has its own stream, whatever the detector."""
        counts, assignment, makes_errors = self._counts, self._assignment, self._makes_errors
        spectrum, cleared, missed = cast(IidSpectrum, self._spectrum), self._cleared, self._missed

        def occupy(generator: np.random.Generator, rounds: range) -> Ints:
            return spectrum.sums(generator, np.array(counts[rounds.start : rounds.stop]))

        def detect(generator: np.random.Generator, rounds: range) -> Ints:
            idle = np.take([occupancy[index] for index in rounds], assignment.channel_of, axis=1)
            if not makes_errors:
                return idle
            busy = np.array(counts[rounds.start : rounds.stop])[:, None] - idle
            return generator.binomial(idle, cleared) + generator.binomial(busy, missed)

        most, ahead = most_rounds or len(counts), most_rounds is None
        occupancy = RoundTable(self._streams, "readings", most, len(spectrum.names), occupy, ahead)
        if assignment.largest_team == 1 and not makes_errors:
            return occupancy
        return RoundTable(self._streams, "detector", most, assignment.sensors, detect, ahead)
