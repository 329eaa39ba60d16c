"""A map of the primary transmitters, the radios, and who senses what."""

from collections import defaultdict
from functools import partial
from itertools import cycle
from math import dist

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from specsim.core.errors import InputError
from specsim.network.names import number_of
from specsim.report.colours import INK, PALETTE
from specsim.report.figures import drawing
from specsim.report.figures.run.stored import of_one_run
from specsim.report.style import Options, font_size, in_column, literal
from specsim.simulation.tracing.trace import (
    MAX_LINKS,
    MAX_SITES,
    REACH_DETECTION,
    SpaceTrace,
    Trace,
)

_MAX_NAMED = 60
_MAX_SHADED = 12
_mark = partial(drawing.marks, mec="white", mew=0.5, zorder=4)


@of_one_run
def space_map(trace: Trace, ax: Axes | None) -> Figure:
    """The primary transmitters with their reach, the users, and who senses what."""
    space = trace.space
    if space is None:
        raise InputError(
            f"this run has no `space`, or one of over {MAX_SITES:,} radios and transmitters "
            f"or {MAX_LINKS:,} assigned channels"
        )
    title = f"Run {trace.run}: transmitters, radios, and who senses what"
    figure, (ax,) = drawing.panels(ax, 1, 1, 5, title)
    channels = dict.fromkeys(each.channel for each in space.transmitters)
    colours = dict(zip(channels, cycle(PALETTE)))
    drawing.outline_area(ax, space.area)
    _transmitters(ax, space, colours)
    _radios(ax, space)
    if space.client:
        _mark(ax, space.client, "*", INK, ms=font_size(13), label="client")
    _assignment(ax, space, colours)
    ax.margins(0.06)
    ax.set_aspect("equal", adjustable="datalim" if in_column() else "box")
    ax.set(xlabel="x (m)", ylabel="y (m)")
    drawing.legend_beside(ax, labelspacing=0.8, markerscale=0.8 if in_column() else 1)
    return figure


def _transmitters(ax: Axes, space: SpaceTrace, colours: dict[str, str]) -> None:
    # Many circles would hide all else, so they get no fill and a fainter edge.
    fill, edge = (0.05, 0.5) if len(space.transmitters) <= _MAX_SHADED else (0, 0.13)
    for channel, at, reach in space.transmitters:
        colour = colours[channel]
        _mark(ax, at, "^", colour, ms=font_size(9))
        # As an artist and not a patch, so that a vast reach does not shrink the map.
        ax.add_artist(Circle(at, reach, fc=(colour, fill), ec=(colour, edge), lw=0.7, gid="reach"))
        if len(space.transmitters) <= _MAX_NAMED:
            drawing.note(ax, literal(channel, 20), at, 8, (0, 6), c=colour, ha="center", zorder=5)
    drawing.key(ax, "transmitter", ls="", marker="^", ms=7)
    if any(each.reach for each in space.transmitters):
        label = f"its reach: {REACH_DETECTION:.0%} detection\nwithout shadowing"
        drawing.key(ax, label, ls="", marker="o", ms=7, mfc="none", mew=0.7)


def _radios(ax: Axes, space: SpaceTrace) -> None:
    named = len(space.radios) <= _MAX_NAMED
    places, size = list(space.radios.values()), font_size(10) if named else 3
    _mark(ax, places, "o", INK, ms=size, zorder=3, label="user", gid="radios")
    inside: Options = {"ha": "center", "va": "center_baseline", "color": "white", "weight": "bold"}
    for name, (x, y) in space.radios.items() if named else ():
        ax.text(x, y, str(number_of(name)), size=6, zorder=3, **inside)


def _assignment(ax: Axes, space: SpaceTrace, colours: dict[str, str]) -> None:
    """A line from each radio to the nearest transmitter of each channel that it senses."""
    places = defaultdict(list)
    for each in space.transmitters:
        places[each.channel].append(each.at)
    for hears, dashes, words in ((True, "-", "{:.0%} or more"), (False, ":", "less than {:.0%}")):
        lines, shades = [], []
        for user, channel, detection in space.senses:
            if (detection >= REACH_DETECTION) == hears:
                radio = space.radios[user]
                lines.append((radio, min(places[channel], key=lambda at: dist(at, radio))))
                shades.append(colours[channel])
        if lines:
            gid = "heard" if hears else "hidden"
            ax.add_collection(LineCollection(lines, colors=shades, ls=dashes, lw=1, gid=gid))
            label = f"senses it, and detects\n{words.format(REACH_DETECTION)}"
            drawing.key(ax, label, ls=dashes, lw=1)
