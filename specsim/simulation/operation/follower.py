"""How to watch an operation. Watching never changes it."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import simpy

from specsim.simulation.episode import Episode
from specsim.simulation.outcome import Outcome
from specsim.simulation.run import start_selection
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.world import SecondaryNetwork

Score = Callable[[int, int], Sequence[float]]
"""Of the slots from one to another, how many got through, collided and clashed."""
OnBurst = Callable[[int, int, int, Score], None]
"""It is told the channel, the first slot and the end of a burst that is over, and its score,
which holds only during the call. A client that listens has a burst on each channel that it holds,
and uses some of its slots."""


class Follower:
    """Override what you need. Networks and channels count from 0."""

    def __init__(self, observer: Observer | None = None) -> None:
        self._observer = observer

    def select(self, secondary: SecondaryNetwork) -> Generator[simpy.Event, Any, Outcome]:
        """Make a network's next selection. By default the observer gets only the very first."""
        is_first = not (secondary.selections or secondary.streams.network)
        return start_selection(Episode(secondary, self._observer if is_first else None)).process()

    def bursts_of(self, who: str, network: int) -> OnBurst | None:
        """What to call for the `client`, or for the reference `hopping`, `oracle` or `random`."""
        return None
