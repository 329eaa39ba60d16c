"""The public part of a run's space, in the form in which the location attack takes it."""

from collections.abc import Sequence

import numpy as np

from specsim.audit.attacks.location import RadioMap
from specsim.experiment.scenarios import Selection
from specsim.spectrum.detectors import SNR_LIMIT
from specsim.spectrum.space import Scene, snr_by_channel

_POINTS_A_SIDE = 64
_LEVELS_PER_DECIBEL = 4


def sums_show_location(scenario: Selection) -> bool:
    return scenario.in_space and scenario.sensing.detector.needs_space


def radio_map(scenario: Selection, scene: Scene, channel_at: Sequence[int]) -> RadioMap:
    """It takes only the transmitters from the scene. Team i senses channel `channel_at[i]`."""
    space, channels = scenario.space, list(channel_at)
    assert space is not None
    steps = (np.arange(_POINTS_A_SIDE) + 0.5) / _POINTS_A_SIDE
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * space.area
    heard = space.mean_snr(points, scene.transmitters, scene.snr_at_1m)
    snr = snr_by_channel(heard, scene.channel_of).T[channels].clip(-SNR_LIMIT, SNR_LIMIT)
    ratios = np.linspace(-SNR_LIMIT, SNR_LIMIT, 2 * SNR_LIMIT * _LEVELS_PER_DECIBEL + 1)
    detection, false_alarm = scenario.sensing.detector.for_slot(scenario.slot).rates_at(ratios)
    idle = scenario.spectrum.means[channels, None]
    count = sum(scenario.readings_per_round)
    worth = [scenario.spectrum.effective_readings(each, scenario.slot, count) for each in channels]
    occupancy = idle * (1 - idle) * (count / np.array(worth)[:, None] - 1)
    return RadioMap(
        points,
        levels=np.rint((snr + SNR_LIMIT) * _LEVELS_PER_DECIBEL).astype(np.int64),
        shadowing=space.shadowing * _LEVELS_PER_DECIBEL,
        reads_idle=idle * (1 - false_alarm) + (1 - idle) * (1 - detection),
        bursts=occupancy * (detection - false_alarm) ** 2,
    )
