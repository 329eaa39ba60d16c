"""`specsim list`, `new` and `schema`: what there is to build an experiment from."""

import json
from collections.abc import Mapping
from os.path import lexists
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from specsim.cli.options import Plugins
from specsim.core.bundled import bundled
from specsim.core.errors import InputError
from specsim.core.text import print_note, printable

_BUNDLED_FOLDERS = {
    "Experiments": "experiments",
    "Channels": "channels",
    "Channel plans": "channels/plans",
    "Topologies": "topologies",
    "Regulations": "regulations",
    "Tables of costs (cpu)": "cpus",
}


def list_(plugins: Plugins = None) -> None:
    """List the bundled files and the installed types."""
    from specsim.bandits.algorithms import ALGORITHMS
    from specsim.bandits.policies import POLICIES
    from specsim.experiment.features.analysis import ATTACKS
    from specsim.network.topology.base import TOPOLOGIES
    from specsim.protocols.base import PROTOCOLS
    from specsim.spectrum.detectors import DETECTORS
    from specsim.spectrum.model import CHANNEL_MODELS
    from specsim.spectrum.recordings.formats.base import FILE_FORMATS

    for heading, folder in _BUNDLED_FOLDERS.items():
        _section(heading, {name: _first_line(path) for name, path in bundled(folder).items()})
    of_spectrum = (CHANNEL_MODELS, FILE_FORMATS, DETECTORS)
    for registry in (*of_spectrum, TOPOLOGIES, ALGORITHMS, PROTOCOLS, POLICIES, ATTACKS):
        kinds = {name: _description(registry, name) for name in registry.names()}
        if kinds:
            _section(f"Types of {registry.noun}", kinds)


def _first_line(path: Path) -> str:
    """The first paragraph of an experiment's description, or a file's opening comment."""
    from specsim.core.yamlfile import read_yaml

    text = path.read_text(encoding="utf-8")
    if text.startswith("description:"):
        return str(read_yaml(path).data["description"]).partition("\n")[0].removesuffix(".")
    line = text.partition("\n")[0]
    return line.lstrip("# ") if line.startswith("#") else ""


def _description(registry: Any, name: str) -> str:
    try:
        return str(registry.find(name).__doc__ or "").strip().partition("\n")[0]
    except InputError as error:
        return f"BROKEN: {error}"


def _section(heading: str, entries: Mapping[str, str]) -> None:
    from rich.padding import Padding
    from rich.table import Column, Table

    from specsim.cli.console import out

    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, text in entries.items():
        table.add_row(printable(name), printable(text))
    out.print(heading, Padding(table, (0, 0, 1, 2), expand=False))


def new(
    file: Annotated[Path, Argument(metavar="FILE", help="The YAML file to write.")],
    source: Annotated[
        str, Option("--from", metavar="EXPERIMENT", help="A path or a bundled name.")
    ] = "quickstart",
    plugins: Plugins = None,
) -> None:
    """Start an experiment file from another."""
    from specsim.experiment.config.standalone import standalone_text

    text = standalone_text(source)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as written:
            written.write(text)
    except OSError as error:
        problem = "exists already" if lexists(file) else f"cannot be written: {error.strerror}"
        raise InputError(f"{file} {problem}; choose another name") from error
    print_note(f"wrote {file}; edit it, then: specsim run {file}")


def schema(plugins: Plugins = None) -> None:
    """Print the JSON Schema of experiments, for completion in editors."""
    from specsim.experiment import json_schema

    print(json.dumps(json_schema(), indent=2))
