"""The figures and the table of the papers that specsim follows, from stored results alone."""

from specsim.report.figures.paper.bound import error_bound
from specsim.report.figures.paper.table import costs_table, table_of_costs
from specsim.report.figures.paper.timing import running_time

__all__ = ["costs_table", "error_bound", "running_time", "table_of_costs"]
