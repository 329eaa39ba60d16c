"""An experiment's text, made to run from any folder."""

from specsim.core.yamlfile import replace_scalars
from specsim.experiment import load, locate
from specsim.experiment.config.files import absolute, is_file, portable
from specsim.experiment.config.presets import YAML_SUFFIXES


def standalone_text(source: str) -> str:
    """Comments and layout are kept, and each relative path is replaced where it stands."""
    path = locate(source)
    inputs = load(path).checksums

    def anchored(value: str) -> str:
        target = absolute(value, path.parent)
        if str(target) in inputs:
            return portable(str(target))
        is_preset = target.suffix.lower() in YAML_SUFFIXES and is_file(target)
        return str(target) if is_preset else value

    return replace_scalars(path.read_text(encoding="utf-8-sig"), anchored)
