from .figures.paper import error_bound, running_time, table_of_costs
from .figures.run.stored import (
    channel_use,
    sequence_chart,
    time_series,
    topology_map,
)
from .figures.summary.audit import audit_heat_map, collusion
from .figures.summary.comparison import comparison
from .figures.summary.regret import final_regret, regret
from .figures.summary.roles import cost_by_role
from .figures.summary.sweeps import heat_map, sweep_curves
from .figures.summary.trade_offs import availability, trade_off
from .writer import write_report

__all__ = [
    "audit_heat_map",
    "availability",
    "channel_use",
    "collusion",
    "comparison",
    "cost_by_role",
    "error_bound",
    "final_regret",
    "heat_map",
    "regret",
    "running_time",
    "sequence_chart",
    "sweep_curves",
    "table_of_costs",
    "time_series",
    "topology_map",
    "trade_off",
    "write_report",
]
