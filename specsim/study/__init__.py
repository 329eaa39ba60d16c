"""From an experiment to stored results and their summaries."""

from specsim.study.analysis.results import Results, read
from specsim.study.execution.runner import run

__all__ = ["Results", "read", "run"]
