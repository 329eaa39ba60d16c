"""Builds one run, supervises it, and checks it against the plain algorithm."""

from specsim.simulation.operation.run import simulate
from specsim.simulation.outcome import NodeCost, Outcome, RoundRecord, Usage
from specsim.simulation.tracing.observer import Observer, Reading

__all__ = ["NodeCost", "Observer", "Outcome", "Reading", "RoundRecord", "Usage", "simulate"]
