"""Finds the run that a figure shows, among those whose traces are stored."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError, suggest
from specsim.report.style import literal, styled
from specsim.simulation.tracing.trace import Trace
from specsim.study.results import Results


def of_one_run(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """Style a function that draws a trace, and let it pick one of `results.traces` too."""

    def drawn(
        results: Results | Trace,
        ax: Axes | None = None,
        *,
        protocol: str | None = None,
        failed: bool = False,
        point: int | None = None,
        **own: Any,
    ) -> Figure:
        trace = results if isinstance(results, Trace) else _stored(results, protocol, failed, point)
        return draw(trace, ax, **own)

    drawn.__name__, drawn.__doc__ = draw.__name__, draw.__doc__
    return styled(drawn)


def run_title(trace: Trace, text: str) -> str:
    return f"{literal(trace.protocol)}, run {trace.run}: {text}"


def _stored(results: Results, protocol: str | None, failed: bool, point: int | None) -> Trace:
    """By default, of the last protocol that has such a run."""
    if protocol is not None and protocol not in results.labels:
        advice = suggest(protocol, results.labels)
        raise InputError(f"no protocol is labelled '{protocol}'; {advice}")
    kind = "failed" if failed else "typical"
    for label in reversed(results.labels) if protocol is None else [protocol]:
        for stored in results.traces:
            if (stored.protocol, stored.kind) == (label, kind) and point in (None, stored.point):
                return stored.trace
    whose = "" if protocol is None else f" of '{protocol}'"
    whose += "" if point is None else f" at point {point}"
    raise InputError(f"no {kind} run{whose} is stored; `specsim trace` replays any run")
