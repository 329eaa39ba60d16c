"""Topology Zoo, SNDlib and other published networks, by name."""

from pathlib import Path

from specsim.core.errors import InputError, SettingError, suggest
from specsim.network.chart import Chart
from specsim.network.topology.backbone import Backbone, chart_of
from specsim.network.topology.file import from_node_link


class Topohub(Backbone):
    """A network of the topohub package, with delays from its distances."""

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
            return chart_of(from_node_link(topohub.get(name)))
        except InputError as error:
            raise SettingError(f"{name}: {error}", "name") from error
