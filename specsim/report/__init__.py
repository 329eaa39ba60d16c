"""Figures and the HTML page, from stored results alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from specsim.report.figures.paper import error_bound, running_time, table_of_costs
    from specsim.report.figures.run.stored import (
        channel_use,
        sequence_chart,
        time_series,
        topology_map,
    )
    from specsim.report.figures.summary.audit import audit_heat_map, collusion
    from specsim.report.figures.summary.comparison import comparison
    from specsim.report.figures.summary.regret import final_regret, regret
    from specsim.report.figures.summary.roles import cost_by_role
    from specsim.report.figures.summary.sweeps import heat_map, sweep_curves
    from specsim.report.figures.summary.trade_offs import availability, trade_off
    from specsim.report.folder import write_report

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

# Imported on first use, so that a study without a report need not wait for matplotlib.
_HOMES = {
    "figures.summary.audit": ("audit_heat_map", "collusion"),
    "figures.summary.comparison": ("comparison",),
    "folder": ("write_report",),
    "figures.paper": ("error_bound", "running_time", "table_of_costs"),
    "figures.summary.regret": ("final_regret", "regret"),
    "figures.summary.roles": ("cost_by_role",),
    "figures.summary.sweeps": ("heat_map", "sweep_curves"),
    "figures.run.stored": ("channel_use", "sequence_chart", "time_series", "topology_map"),
    "figures.summary.trade_offs": ("availability", "trade_off"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"specsim.report.{module}"), name)
        raise AttributeError(f"module 'specsim.report' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
