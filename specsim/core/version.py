"""The release, and the generation of its simulation."""

__version__ = "0.3.0"

# Goes up when a change makes the same seed give another run, which tells apart the development
# builds that share a `__version__`.
SIMULATION_VERSION = 10
