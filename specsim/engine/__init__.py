"""A compiled engine for large studies, whose outcomes are identical to those of the SimPy roles.

A compiled loop times every message. It holds no sums, since the time and size of a reply follow
from its order and never from a secret. Python wakes once a round to sense, share and decide.
Each function here names the SimPy twin whose rules it follows: change the two together.
"""

from specsim.engine.run import simulate
from specsim.engine.support import obstacle

__all__ = ["obstacle", "simulate"]
