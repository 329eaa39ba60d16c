"""Users that walk between random waypoints."""

from dataclasses import replace
from math import exp, sqrt

import numpy as np

from specsim.core.streams import Floats, SeekableRng, Streams
from specsim.spectrum.space import Scene, Space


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
        _, radio, transmitter = scene.paths
        moving, shape = np.isin(radio, walkers), (len(walkers), len(scene.transmitters))
        rows = np.searchsorted(walkers, radio[moving])
        fresh = space.shadows(self._fading, shape, rows, transmitter[moving])
        shadows[moving] = kept * shadows[moving] + sqrt(1 - kept**2) * fresh
        moved = replace(scene, radios=radios, shadows=shadows)
        self._scene, self._time = replace(moved, snr=space.sensors_snr(moved)), time
        return self._scene

    def _walk(self, user: int, at: Floats, metres: float) -> Floats:
        while True:
            waypoint = self._waypoints.seek(user, 2 * self._legs[user]).random(2) * self._space.area
            distance = float(np.hypot(*(waypoint - at)))
            if distance > metres:
                return at + (waypoint - at) * (metres / distance)
            at, metres = waypoint, metres - distance
            self._legs[user] += 1
