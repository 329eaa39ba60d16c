"""A recording at a glance: each channel over time, and how often it was idle."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from specsim.report.style import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    RED,
    SKY,
    font_size,
    in_column,
    literal,
    new_figure,
    styled,
)
from specsim.spectrum.recordings.occupancy.grid import GAP, OccupancyGrid
from specsim.spectrum.recordings.sweeps import Levels

Extent = tuple[float, float, float, float]

_MAX_SWEEPS = 1500
_MAX_LABELS = 28
_TIME_UNITS = (("h", 3600, 7200), ("min", 60, 600), ("s", 1, 1), ("ms", 1e-3, 0))


@styled
def waterfall(grid: OccupancyGrid, title: str) -> Figure:
    figure = new_figure(height=min(2.6 + 0.11 * len(grid.names), 5.6))
    over_time, fractions = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    every = math.ceil(len(grid.states) / _MAX_SWEEPS)
    length = len(grid.states) * grid.interval
    unit, size = next((unit, size) for unit, size, start in _TIME_UNITS if length >= start)
    first, last = grid.begins / size, (grid.begins + length) / size
    extent = (first, last, -0.5, len(grid.names) - 0.5)

    gaps = grid.states[::every, 0] == GAP
    keys = [Patch(color=FAINT, label="not measured")] if gaps.any() else []
    if grid.levels:
        levels = np.where(gaps, np.nan, _thinned(grid.levels(), every))
        _draw_levels(over_time, grid, levels, extent)
    else:
        colours = ListedColormap([FAINT, RED, SKY])
        _image(over_time, grid.states[::every, 0], extent, cmap=colours, vmin=-1, vmax=1)
        keys += [Patch(color=SKY, label="idle"), Patch(color=RED, label="busy")]
    if keys:
        figure.legend(handles=keys, loc="outside lower right", ncols=3)

    shown = [f"one sweep in {every:,}"] * (every > 1)
    shown += ["first receiver"] * (grid.states.shape[1] > 1)
    over_time.set_xlabel("; ".join([f"Time without pauses, {unit}", *shown]))
    over_time.set_title("" if in_column() else literal(title))
    ticks = range(0, len(grid.names), math.ceil(len(grid.names) / _MAX_LABELS))
    over_time.set_yticks(ticks, [literal(grid.names[tick], most=20) for tick in ticks])
    _draw_idle_fractions(fractions, grid)
    return figure


def _thinned(blocks: Iterable[Levels], every: int) -> Levels:
    kept, seen = [], 0
    for block in blocks:
        kept.append(block[-seen % every :: every].copy())
        seen += len(block)
    return np.concatenate(kept)


def _image(ax: Axes, cells: NDArray[Any], extent: Extent, **colours: Any) -> AxesImage:
    ax.grid(False)
    return ax.imshow(
        cells.T, extent=extent, origin="lower", aspect="auto", interpolation="nearest", **colours
    )


def _draw_levels(ax: Axes, grid: OccupancyGrid, levels: Levels, extent: Extent) -> None:
    """Blue below the threshold and red above it."""
    threshold = grid.threshold or 0.0
    finite = np.append(levels[np.isfinite(levels)], threshold)
    low, high = np.quantile(finite, (0.002, 0.998))
    margin = max(1.0, abs(threshold) / 100)
    low, high = min(low, threshold - margin), max(high, threshold + margin)
    # The palest colours are left out, so that the two sides of the threshold never look alike.
    shades = np.r_[np.linspace(0.02, 0.4, 128), np.linspace(0.62, 0.98, 128)]
    colours = ListedColormap(colormaps["RdBu_r"](shades)).with_extremes(bad=FAINT)
    scale = TwoSlopeNorm(threshold + margin / 1000, low, high)
    image = _image(ax, levels.clip(low, high), extent, cmap=colours, norm=scale)
    bar = ax.figure.colorbar(image, ax=ax, location="bottom", aspect=45, pad=0.02)
    bar.ax.set_xscale("linear")
    bar.ax.axvline(threshold, color=INK, linewidth=2)
    bar.set_label(f"Power: idle up to {round(threshold, 2):g} {grid.unit}".strip() + ", busy above")


def _draw_idle_fractions(ax: Axes, grid: OccupancyGrid) -> None:
    """The most idle channels are green."""
    places = np.arange(len(grid.names))
    colours = [GREEN if idle == grid.idle.max() else BLUE for idle in grid.idle]
    thickness = min(10.0, max(200 / len(places), 0.3))
    ax.hlines(places, 0, grid.idle, colors=colours, linewidth=thickness)
    ax.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel="Idle fraction")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(False, axis="y")
    ax.tick_params(left=False)
    best = grid.best
    title = f"Best: {literal(best[0], most=12)}" if len(best) == 1 else f"{len(best)} tie for best"
    ax.set_title(title, color=GREEN, fontsize=font_size(8.5))
