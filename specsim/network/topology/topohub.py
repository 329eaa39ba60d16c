"""Topology Zoo, SNDlib and other published networks, by name."""

from pathlib import Path
from typing import Any

from specsim.core.errors import InputError, SettingError, suggest
from specsim.network.chart import Chart
from specsim.network.topology.backbone import Backbone, chart_of
from specsim.network.topology.file import from_node_link


class Topohub(Backbone):
    """A network of the topohub package, with delays from its distances."""

    packages = ("topohub",)

    name: str
    """Such as `sndlib/polska` or `topozoo/Abilene`."""

    def read(self) -> Chart:
        try:
            import topohub
        except ImportError as error:
            message = "this topology needs the extra `topologies`; run `pip install topohub`"
            raise SettingError(message, "type") from error
        folder = Path(topohub.__file__).parent / "data"
        names = sorted(path.relative_to(folder).as_posix()[:-5] for path in folder.rglob("*.json"))
        name = {name.lower(): name for name in names}.get(self.name.lower())
        if name is None:
            alike = [name for name in names if name.lower().endswith(f"/{self.name.lower()}")]
            advice = f"write {' or '.join(alike[:3])}" if alike else suggest(self.name, names)
            raise SettingError(f"topohub has no network '{self.name}'; {advice}", "name")
        try:
            graph = from_node_link(topohub.get(name))
            if name.startswith("sndlib/") and _is_drawing(graph):
                for _, _, attributes in graph.edges(data=True):
                    attributes.pop("dist", None)
            return self._connected(chart_of(graph))
        except InputError as error:
            raise SettingError(f"{name}: {error}", "name") from error


def _is_drawing(graph: Any) -> bool:
    """SNDlib places some networks on a grid of whole numbers, which topohub takes for degrees."""
    return all(float(value).is_integer() for _, pos in graph.nodes(data="pos") for value in pos)
