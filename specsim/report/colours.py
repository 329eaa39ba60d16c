"""The colours, markers and dashes by which methods and roles are known in every figure."""

from collections.abc import Collection, Iterable, Mapping
from itertools import cycle
from typing import NamedTuple
from zlib import crc32

INK, MUTED, FAINT, GRID = "#1f2328", "#59636e", "#afb8c1", "#e6e9ed"
# Okabe and Ito's colours without their yellow, and then the darker of Paul Tol's muted ones.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, INDIGO, WINE, OLIVE = "#cc79a7", "#56b4e9", "#332288", "#882255", "#999933"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INDIGO, WINE, OLIVE)
GREY = "#7d8590"
_OF_PLUGINS = (WINE, "#44aa99", "#aa4499", "#8c510a", "#117733")
"""No built-in type has one of these."""

_BY_TYPE = {
    "local": INK,
    "plain": GREY,
    "additive": ORANGE,
    "threshold": BLUE,
    "packed": SKY,
    "blind": INDIGO,
    "centralized": GREEN,
    "ring": PURPLE,
    "paillier": RED,
    "uniform": GREY,
    "successive-rejects": BLUE,
    "sequential-halving": ORANGE,
    "accepts-and-rejects": GREEN,
    "ucb": GREY,
    "thompson": INK,
    "dp-ftpl-gauss": BLUE,
    "dp-ftpl-beta": SKY,
    "dp-ftpl-new": INDIGO,
    "gdp-elim-new": GREEN,
    "dp-se": OLIVE,
    "dp-ucb": ORANGE,
    "dp-ucb-bound": RED,
    "dp-ucb-int": PURPLE,
}
_BY_ROLE = {
    "client": (RED, "p"),
    "server": (PURPLE, "h"),
    "user": (BLUE, "o"),
    "aggregator": (GREEN, "s"),
    "comparator": (PURPLE, "D"),
}
_BY_MESSAGE = {"order": GREEN, "notice": ORANGE, "share": SKY, "batch": BLUE, "verdict": PURPLE}
_MARKERS = "osD^vPXph<>*"
_DASHES = ("-", "--", ":", "-.")


class LineStyle(NamedTuple):
    """`ax.plot(x, y, **style._asdict())`"""

    color: str
    marker: str
    linestyle: str

    def variant(self, number: int) -> "LineStyle":
        """For a further series of the same method. Number 0 is the style itself."""
        marker = _MARKERS[(_MARKERS.index(self.marker) + 5 * number) % len(_MARKERS)]
        dashes = _DASHES[(_DASHES.index(self.linestyle) + number) % len(_DASHES)]
        return LineStyle(self.color, marker, dashes)


Styles = Mapping[str, LineStyle]


def role_styles(roles: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return each role's colour and marker, in order: the built-in ones, a plugin's, relays."""
    present = set(roles)
    spare = zip(cycle((ORANGE, INDIGO, WINE, OLIVE, SKY)), cycle("XPH8"))
    of_plugins = sorted(present - _BY_ROLE.keys() - {"relay"})
    styles = _BY_ROLE | dict(zip(of_plugins, spare, strict=False))
    styles["relay"] = GREY, "o"
    return {role: style for role, style in styles.items() if role in present}


def message_colours(kinds: Collection[str]) -> dict[str, str]:
    """A share has one colour in every chart, and so has any sort of order. Red is for outages."""
    by_noun = {noun: kind for noun in _BY_MESSAGE for kind in kinds if kind.endswith(noun)}
    usual = {kind: _BY_MESSAGE[noun] for noun, kind in by_noun.items()} | {"ack": FAINT}
    spare = cycle(each for each in PALETTE if each not in (RED, *usual.values()))
    return {kind: usual.get(kind) or next(spare) for kind in sorted(kinds)}


def level_styles(names: Iterable[str]) -> dict[str, LineStyle]:
    """For series that are no methods, such as the values of a swept key."""
    looks = zip(cycle(PALETTE), cycle(_MARKERS))
    return {name: LineStyle(*look, "-") for name, look in zip(names, looks, strict=False)}


def _colours(kinds: Iterable[str]) -> dict[str, str]:
    """A plugin's colour follows from its type's name, unless another plugin here has taken it."""
    colours: dict[str, str] = {}
    for kind in sorted(kinds):
        first = crc32(kind.encode(errors="replace")) % len(_OF_PLUGINS)
        liked = _OF_PLUGINS[first:] + _OF_PLUGINS[:first]
        unused = (each for each in liked if each not in colours.values())
        colours[kind] = _BY_TYPE.get(kind) or next(unused, liked[0])
    return colours


def line_styles(types: Mapping[str, str]) -> dict[str, LineStyle]:
    """Return a line style for each label, given each label's type.

    A type has the same colour in every experiment. Further labels of that type take the unused
    colours. If there are too few, they take their type's colour with other dashes.
    """
    by_type = {kind: [label for label in types if types[label] == kind] for kind in types.values()}
    own = _colours(by_type)
    free = [each for each in PALETTE if each not in own.values()]
    enough = len(types) - len(by_type) <= len(free)
    spare, marker = iter(free), dict(zip(types, cycle(_MARKERS)))
    found = {}
    for kind, labels in by_type.items():
        for rank, label in enumerate(sorted(labels, key=lambda label: label != kind)):
            if enough:
                found[label] = LineStyle(next(spare) if rank else own[kind], marker[label], "-")
            else:
                found[label] = LineStyle(own[kind], marker[label], _DASHES[rank % len(_DASHES)])
    return {label: found[label] for label in types}
