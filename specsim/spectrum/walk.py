"""Users that walk between random waypoints."""

from dataclasses import replace
from math import exp, sqrt

import numpy as np

from specsim.core.streams import Floats, SeekableRng, Streams
from specsim.spectrum.space import Scene, Space, snr_by_channel


class Walk:
    """A user's path follows from the run alone, whenever its position is asked for."""

    def __init__(self, space: Space, scene: Scene, streams: Streams, walkers: list[int]) -> None:
        self._space, self._scene, self._time = space, scene, 0.0
        self._walkers = walkers
        self._waypoints = SeekableRng(streams.lasting, "waypoints")
        self._fading = streams.lasting.generator("shadowing on the way")
        self._legs = [0] * len(scene.radios)

    def scene_at(self, time: float) -> Scene:
        """Time only goes forward. Shadowing forgets exponentially with the distance walked."""
        space, scene, walkers = self._space, self._scene, self._walkers
        if (metres := space.speed * (time - self._time)) <= 0:
            return scene
        radios, shadows = scene.radios.copy(), scene.shadows.copy()
        for user in walkers:
            radios[user] = self._walk(user, radios[user], metres)
        kept = exp(-metres / space.decorrelation)
        fresh = self._fading.normal(0, space.shadowing, shadows[walkers].shape)
        shadows[walkers] = kept * shadows[walkers] + sqrt(1 - kept**2) * fresh
        heard = space.mean_snr(radios, scene.transmitters, scene.snr_at_1m) + shadows
        snr = snr_by_channel(heard, scene.channel_of)
        self._scene, self._time = replace(scene, radios=radios, shadows=shadows, snr=snr), time
        return self._scene

    def _walk(self, user: int, at: Floats, metres: float) -> Floats:
        while True:
            waypoint = self._waypoints.seek(user, 2 * self._legs[user]).random(2) * self._space.area
            distance = float(np.hypot(*(waypoint - at)))
            if distance > metres:
                return at + (waypoint - at) * (metres / distance)
            at, metres = waypoint, metres - distance
            self._legs[user] += 1
