"""What a plugin builds on."""

from specsim.bandits.algorithms import (
    Algorithm,
    Bounds,
    BudgetError,
    Decision,
    Problem,
    Progress,
    Round,
    Rule,
)
from specsim.bandits.policies import Bandit, Guarantee, Policy, Scope
from specsim.core.errors import SettingError
from specsim.core.settings import Settings
from specsim.core.streams import Streams
from specsim.core.units import Count, Decibels, Hertz, Probability, Seconds
from specsim.experiment.features.analysis import Attack
from specsim.network.chart import Chart
from specsim.network.topology.base import Topology
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.fields import Bits, Element, Flag, Int64, MessageBody, UInt8, UInt16, UInt32
from specsim.protocols.messages import Order
from specsim.protocols.roles import Collector, Conductor, Role, User, lowest
from specsim.spectrum.detectors import Detector
from specsim.spectrum.model import Activity, ChannelModel, Spectrum
from specsim.spectrum.recordings.cells import number
from specsim.spectrum.recordings.formats.base import FileFormat, Sample, Sweep
from specsim.spectrum.recordings.formats.source import DataFile

__all__ = [
    "Activity",
    "Algorithm",
    "Attack",
    "Bandit",
    "Bits",
    "Bounds",
    "BudgetError",
    "ChannelModel",
    "Chart",
    "Collector",
    "Conductor",
    "Context",
    "Count",
    "DataFile",
    "Decibels",
    "Decision",
    "Detector",
    "Element",
    "FileFormat",
    "Flag",
    "Guarantee",
    "Hertz",
    "Int64",
    "Keys",
    "MessageBody",
    "Order",
    "Plan",
    "Policy",
    "PrivateAgainst",
    "Probability",
    "Problem",
    "Progress",
    "Protocol",
    "Role",
    "Round",
    "Rule",
    "Sample",
    "Scope",
    "Seconds",
    "SettingError",
    "Settings",
    "Spectrum",
    "Streams",
    "Sweep",
    "Topology",
    "UInt8",
    "UInt16",
    "UInt32",
    "User",
    "lowest",
    "number",
]
