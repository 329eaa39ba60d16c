"""How to watch an operation. Watching never changes it."""

from collections.abc import Sequence

from specsim.core.streams import Floats
from specsim.simulation.episode import Episode
from specsim.simulation.operation.transceiver import Score
from specsim.simulation.outcome import Outcome, SelectionRecord
from specsim.simulation.run import Run
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.world import SecondaryNetwork


class Follower:
    """Override what you need. Networks and channels count from 0, and bursts are in slots."""

    follows_bursts = False
    """Whether `on_burst` and `on_hopping` are called, which takes time."""
    edges: Sequence[int] = ()
    """Slots at which `on_references` starts a new stretch."""

    def __init__(self, observer: Observer | None = None) -> None:
        self._observer = observer

    def next_episode(self, secondary: SecondaryNetwork) -> Episode:
        """The selection that starts now. By default the observer gets only the very first."""
        is_first = not (secondary.selections or secondary.streams.network)
        return Episode(secondary, self._observer if is_first else None)

    def on_start(self, episode: Episode, run: Run) -> None:
        """A selection has its roles, none of which has acted yet."""

    def on_selection(
        self, record: SelectionRecord, episode: Episode, run: Run, outcome: Outcome
    ) -> None:
        """A selection has ended."""

    def on_burst(self, network: int, channel: int, start: int, end: int, score: Score) -> None:
        """A client has transmitted. `score` holds only during the call.

        A client that listens has a burst on each channel that it holds, and uses some of its slots.
        """

    def on_hopping(self, network: int, channel: int, start: int, end: int, score: Score) -> None:
        """With frames, a burst of the hopping client that stands in for that network's."""

    def on_references(self, start: int, outcomes: Floats) -> None:
        """Without frames, what `SteadyClient.references` gives for a stretch."""
