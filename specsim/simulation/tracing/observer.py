"""How to watch a run. Watching never changes it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from specsim.bandits.algorithms import Round
from specsim.core.streams import Ints
from specsim.network.capture import Transmission
from specsim.simulation.outcome import RoundRecord


class Reading(NamedTuple):
    """What one user added to its sum in one round."""

    time: float
    round: int
    user: str
    channel: str
    count: int  # type: ignore[assignment]
    total: int
    """The sum of `count` readings, with the user's noise."""


class Readings(NamedTuple):
    """The readings of many channels that one node took together."""

    time: float
    round: int
    user: str
    names: Sequence[str]
    arms: Ints
    """The places in `names` of the channels that were read."""
    counts: Ints
    totals: Ints


class Observer:
    """Override what you need. Times count from the start of the selection, and rounds from 0."""

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        pass

    def on_round_planned(self, round_index: int, round_: Round) -> None:
        """What the algorithm asks of the round that has just started."""

    def on_reading(self, reading: Reading) -> None:
        pass

    def on_readings(self, readings: Readings) -> None:
        """Override this too where a call for each channel in each round is too slow."""
        time, round_index, user, names, *columns = readings
        for arm, count, total in sorted(np.transpose(columns).tolist()):
            self.on_reading(Reading(time, round_index, user, names[arm], count, total))

    def on_left_out(self, time: float, round_index: int, user: str) -> None:
        """With `on_silent_user: continue`, this user's sums no longer count."""

    def on_rejection(self, time: float, round_index: int, channel: str) -> None:
        pass

    def on_round_end(self, round_index: int, record: RoundRecord) -> None:
        pass

    def on_message(self, transmission: Transmission) -> None:
        """Called once for every attempt and every acknowledgement, when its fate is known."""

    def on_network(self, reaches: Callable[[str, str], bool]) -> None:
        """Called first. Ask `reaches(source, target)` later whether there is a path just then."""

    def on_outage(self, time: float, name: str, up: bool) -> None:
        """A node, site, link or partition went down or came back."""


class Tap(Observer):
    """It passes each transmission to a function."""

    def __init__(self, on_message: Callable[[Transmission], None]) -> None:
        self.on_message = on_message  # type: ignore[assignment]
