"""A recording at a glance: each channel over time, and how often it was idle."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from specsim.core.streams import Floats
from specsim.report.colours import BLUE, FAINT, GREEN, INK, RED, SKY
from specsim.report.figures import drawing
from specsim.report.style import font_size, in_column, literal, styled
from specsim.spectrum.evidence import Waterfall

if TYPE_CHECKING:
    from specsim.spectrum.recordings.occupancy.grid import OccupancyGrid
    from specsim.spectrum.recordings.sweeps import Levels

_MAX_SWEEPS = 1500
_MAX_LABELS = 28


def waterfall(grid: "OccupancyGrid", title: str, style: str = "wide") -> Figure:
    sweeps = grid.waterfall(_MAX_SWEEPS)
    return draw_waterfall(sweeps, grid.names, grid.idle, grid.best, title, style=style)


@styled
def draw_waterfall(
    sweeps: Waterfall, names: Sequence[str], idle: Floats, best: Sequence[str], title: str
) -> Figure:
    height = min(2.6 + 0.11 * len(names), 5.6)
    figure, (over_time, fractions) = drawing.panels(
        None, 1, 2, height, sharey=True, width_ratios=(4, 1)
    )
    unit, size = drawing.time_unit(sweeps.length)
    first, last = sweeps.begins / size, (sweeps.begins + sweeps.length) / size
    extent = (first, last, -0.5, len(names) - 0.5)
    image = over_time.imshow(
        sweeps.cells.T, extent=extent, origin="lower", aspect="auto", interpolation="nearest"
    )
    over_time.grid(False)

    if np.isnan(sweeps.cells).any():
        drawing.swatch(over_time, "not measured", FAINT)
    if sweeps.threshold is None:
        image.set(cmap=ListedColormap([RED, SKY]).with_extremes(bad=FAINT), clim=(0, 1))
        drawing.swatch(over_time, "idle", SKY)
        drawing.swatch(over_time, "busy", RED)
    else:
        _colour_levels(image, sweeps.cells, sweeps.threshold, sweeps.unit)
    drawing.shared_legend([over_time])

    time = f"Time without pauses ({unit})"
    if sweeps.every > 1:
        time += f"; one sweep in {sweeps.every:,}"
    over_time.set_xlabel(f"{time}; first receiver" if sweeps.receivers > 1 else time)
    over_time.set_title("" if in_column() else literal(title))
    drawing.name_ticks(over_time.yaxis, names, most=_MAX_LABELS, length=20)
    _draw_idle_fractions(fractions, dict(zip(names, idle, strict=True)), best)
    return figure


def _colour_levels(image: AxesImage, levels: "Levels", threshold: float, unit: str) -> None:
    """Blue below the threshold and red above it."""
    finite = np.append(levels[np.isfinite(levels)], threshold)
    low, high = np.quantile(finite, (0.002, 0.998))
    margin = max(1.0, abs(threshold) / 100)
    low, high = min(low, threshold - margin), max(high, threshold + margin)
    # The palest colours are left out, so that the two sides of the threshold never look alike.
    shades = np.r_[np.linspace(0.02, 0.4, 128), np.linspace(0.62, 0.98, 128)]
    colours = ListedColormap(colormaps["RdBu_r"](shades)).with_extremes(bad=FAINT)
    scale = TwoSlopeNorm(threshold + margin / 1000, low, high)
    image.set(data=levels.clip(low, high).T, cmap=colours, norm=scale)
    bar = image.figure.colorbar(image, location="bottom", aspect=45, pad=0.02)
    bar.ax.set_xscale("linear")
    bar.ax.axvline(threshold, color=INK, linewidth=2)
    bar.set_label(f"Power: idle up to {round(threshold, 2):g} {unit}".strip() + ", busy above")


def _draw_idle_fractions(ax: Axes, idle: Mapping[str, float], best: Sequence[str]) -> None:
    """The best channels are green."""
    places, green = np.arange(len(idle)), set(best)
    colours = [GREEN if name in green else BLUE for name in idle]
    thickness = min(10.0, max(200 / len(places), 0.3))
    ax.hlines(places, 0, list(idle.values()), colors=colours, linewidth=thickness)
    ax.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel="Idle fraction")
    drawing.percent_ticks(ax.xaxis)
    ax.grid(False, axis="y")
    ax.tick_params(left=False)
    title = f"Best: {literal(best[0], most=12)}" if len(best) == 1 else f"{len(best)} tie for best"
    ax.set_title(title, color=GREEN, fontsize=font_size(8.5))
