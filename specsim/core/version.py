"""The release, and the generation of its simulation."""

__version__ = "0.2.0"

# Goes up when a change makes the same seed give another run, so that old and new never mix.
SIMULATION_VERSION = 1
