"""The space of a run, as its trace keeps it for the map."""

import numpy as np

from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.simulation.tracing.trace import (
    MAX_LINKS,
    MAX_SITES,
    REACH_DETECTION,
    SpaceTrace,
    TransmitterTrace,
)
from specsim.spectrum.detectors import SNR_LIMIT

_STEPS_PER_DECIBEL = 20


def trace_space(scenario: Selection, streams: Streams) -> SpaceTrace | None:
    space, users, names = scenario.space, scenario.plan.users, scenario.spectrum.names
    if space is None:
        return None
    scene = scenario.scene(streams)
    detection, _ = scenario.detector_rates(streams)
    if len(users) + len(scene.transmitters) > MAX_SITES or len(detection) > MAX_LINKS:
        return None
    reaches = space.reach(scene.snr_at_1m, _least_snr(scenario))
    placed = zip(scene.channel_of, scene.transmitters.tolist(), reaches, strict=True)
    sensed = zip(
        scenario.who_senses.user_of, scenario.who_senses.channel_of, detection, strict=True
    )
    client_senses = scenario.use and (scenario.use.listen or scenario.use.frame)
    return SpaceTrace(
        area=space.area,
        radios=dict(zip(users, scene.radios.tolist(), strict=True)),
        client=scene.client.tolist() if client_senses else None,
        transmitters=[TransmitterTrace(names[channel], at, reach) for channel, at, reach in placed],
        senses=[(users[user], names[channel], chance) for user, channel, chance in sensed],
    )


def _least_snr(scenario: Selection) -> float:
    """The ratio at the edge of a transmitter's reach. It is infinite if there is no such edge."""
    detector = scenario.sensing.detector.for_slot(scenario.slot)
    if not detector.needs_space:
        return np.inf
    ratios = np.linspace(-SNR_LIMIT, SNR_LIMIT, 2 * SNR_LIMIT * _STEPS_PER_DECIBEL + 1)
    return float(np.interp(REACH_DETECTION, detector.rates_at(ratios)[0], ratios, np.inf, np.inf))
