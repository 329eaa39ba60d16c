"""Starts a selection, for a study, an audit, a trace or a host model."""

from specsim.core.errors import InputError
from specsim.simulation.episode import Episode
from specsim.simulation.local_run import LocalRun
from specsim.simulation.networked_run import NetworkedRun

Run = LocalRun | NetworkedRun


def start_selection(episode: Episode) -> Run:
    """It starts at the world's present time, and never runs the environment."""
    if not episode.protocol.networked:
        return LocalRun(episode)
    clock = episode.world.new_clock()
    try:
        return NetworkedRun(episode, clock)
    except InputError:
        clock.stop()
        raise
