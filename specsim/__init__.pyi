from .api import run
from .core.errors import InputError
from .core.version import __version__
from .experiment import Experiment, load
from .network.delivery.host import Packet, Transport
from .simulation import Observer, Outcome
from .simulation.embedding import select_channel
from .study import Results, read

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
