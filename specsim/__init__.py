"""A SimPy simulator and plugin for private spectrum access."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from specsim.core.version import __version__

if TYPE_CHECKING:
    from specsim.api import run
    from specsim.core.errors import InputError
    from specsim.experiment import Experiment, load
    from specsim.network.delivery.host import Packet, Transport
    from specsim.simulation import Observer, Outcome
    from specsim.simulation.embedding import select_channel
    from specsim.study import Results, read

__all__ = [
    "Experiment",
    "InputError",
    "Observer",
    "Outcome",
    "Packet",
    "Results",
    "Transport",
    "__version__",
    "load",
    "read",
    "run",
    "select_channel",
]

# Imported on first use, so that `specsim --help` need not wait for NumPy and pandas.
_HOMES = {
    "Experiment": "experiment",
    "InputError": "core.errors",
    "Observer": "simulation",
    "Outcome": "simulation",
    "Packet": "network.delivery.host",
    "Results": "study",
    "Transport": "network.delivery.host",
    "load": "experiment",
    "read": "study",
    "run": "api",
    "select_channel": "simulation.embedding",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'specsim' has no attribute '{name}'")
        return getattr(import_module(f"specsim.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
