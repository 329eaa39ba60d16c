"""From an experiment to stored results and their summaries."""

from specsim.study.results import Results, read

__all__ = ["Results", "read"]
