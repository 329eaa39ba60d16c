"""A map of the topology, with each node at its site."""

from collections import Counter
from itertools import combinations
from math import cos, sin, sqrt

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, offset_copy

from specsim.core.errors import InputError
from specsim.network.names import role_and_number, role_of
from specsim.report.colours import FAINT, GREY, MUTED, role_styles
from specsim.report.figures import drawing
from specsim.report.figures.run.stored import of_one_run, run_title
from specsim.report.style import Options, font_size, literal
from specsim.simulation.tracing.trace import MAX_LINKS, MAX_SITES, MapTrace, Trace

_MAX_NAMED = 60
_MAX_MESHED = 40
_GOLDEN_ANGLE = 2.39996
_SIDES = (
    (0, -1, "center", "top"),
    (0, 1, "center", "bottom"),
    (1, 0, "left", "center"),
    (-1, 0, "right", "center"),
)


@of_one_run
def topology_map(trace: Trace, ax: Axes | None) -> Figure:
    """The sites and links, with the roles on them."""
    layout = trace.layout
    if layout is None:
        raise InputError(
            f"'{trace.protocol}' has no network, or one of over {MAX_SITES:,} sites or nodes "
            f"or {MAX_LINKS:,} links"
        )
    width, height = np.ptp(list(layout.sites.values()), axis=0)
    inches = float(np.clip(5.8 * height / width if width else 5, 2.2, 5))
    figure, (ax,) = drawing.panels(ax, 1, 1, inches + 0.5, run_title(trace, "the network"))
    _nodes(ax, layout)
    _sites_and_links(ax, layout)
    ax.margins(0.09)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    drawing.legend_beside(ax, labelspacing=0.8)
    return figure


def _sites_and_links(ax: Axes, layout: MapTrace) -> None:
    sites, links, name = layout.sites, layout.links, "link"
    if links is None:
        name = "every pair\nis linked"
        links = list(combinations(sites, 2)) if len(sites) <= _MAX_MESHED else []
    lines = [(sites[one], sites[other]) for one, other in links]
    width = 1 if len(lines) < 100 else 0.4
    ax.add_collection(LineCollection(lines, colors=FAINT, lw=width, zorder=1, gid="links"))
    drawing.key(ax, name, FAINT)
    relays = {site: at for site, at in sites.items() if site not in layout.place}
    if relays:
        drawing.marks(ax, list(relays.values()), "o", GREY, ms=3.5, label="site")
    ax.add_artist(_SiteNames(ax, layout, list(relays)))


class _SiteNames(Artist):
    """Once the scale is known, gives each name a free side of its site, or else leaves it out."""

    zorder = 0

    def __init__(self, ax: Axes, layout: MapTrace, sites: list[str]) -> None:
        super().__init__()
        hosted, size = Counter(layout.place.values()), _marker_size(layout)
        self._ax, self._sites = ax, layout.sites
        self._radii = {site: 2 + 0.7 * size * sqrt(hosted[site]) for site in layout.sites}
        named = sorted(sites, key=lambda site: -hosted[site])
        if len(named) > _MAX_NAMED:
            named = [site for site in named[:_MAX_NAMED] if hosted[site]]
        self._names = {
            site: drawing.note(
                ax, literal(site, 20), layout.sites[site], 7, c=MUTED, in_layout=False
            )
            for site in named
        }

    def draw(self, renderer: RendererBase) -> None:
        pixels = self._ax.figure.dpi / 72
        centres = self._ax.transData.transform(list(self._sites.values()))
        taken = [
            Bbox([centre, centre]).padded(pixels * radius)
            for centre, radius in zip(centres, self._radii.values(), strict=True)
        ]
        for site, name in self._names.items():
            reach = self._radii[site] + 1.5
            for x, y, across, up in _SIDES:
                name.set(position=(x * reach, y * reach), ha=across, va=up, visible=True)
                if not (box := name.get_window_extent(renderer)).count_overlaps(taken):
                    taken.append(box.padded(pixels))
                    break
                name.set_visible(False)


def _marker_size(layout: MapTrace) -> float:
    return 10 if len(layout.place) <= _MAX_NAMED else 5


def _nodes(ax: Axes, layout: MapTrace) -> None:
    """The nodes of one site spiral out from it."""
    size, placed = _marker_size(layout), Counter[str]()
    styles = role_styles(map(role_of, layout.place))
    for node, site in layout.place.items():
        turn, placed[site] = placed[site], placed[site] + 1
        reach, angle = 0.72 * size * sqrt(turn + 1.2) * bool(turn), turn * _GOLDEN_ANGLE
        beside = offset_copy(
            ax.transData, ax.figure.figure, reach * cos(angle), reach * sin(angle), "points"
        )
        role, number = role_and_number(node)
        (colour, marker), (x, y) = styles[role], layout.sites[site]
        mark = Line2D([x], [y], marker=marker, color=colour, ms=size, mec="white", mew=0.5)
        mark.set(transform=beside, gid=node, zorder=3, clip_on=False)
        ax.add_artist(mark)
        if len(layout.place) <= _MAX_NAMED and node != role:
            inside: Options = {"transform": beside, "ha": "center", "va": "center_baseline"}
            ax.text(x, y, str(number), size=font_size(5.5), color="white", weight="bold", **inside)
    ax.update_datalim(list(layout.sites.values()))
    for role, (colour, marker) in styles.items():
        drawing.key(ax, literal(role), colour, ls="", marker=marker, ms=7)
