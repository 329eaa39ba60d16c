"""An experiment's text, made to run from any folder."""

import re
from json import detect_encoding

from specsim.core.yamlfile import replace_scalars
from specsim.experiment import load, locate
from specsim.experiment.config.files import absolute, is_file, portable
from specsim.experiment.config.migration import OWN_HEADING
from specsim.experiment.config.presets import YAML_SUFFIXES


def standalone_text(source: str) -> str:
    """Comments and layout are kept, and each relative path is replaced where it stands."""
    path = locate(source)
    experiment, written = load(path), path.read_bytes()
    text = written.decode(detect_encoding(written)).replace("\r\n", "\n")  # YAML may be UTF-16
    if re.match(OWN_HEADING, text):  # a copy is the user's, which specsim must never replace
        return experiment.to_yaml()

    def anchored(value: str) -> str:
        target = absolute(value, path.parent)
        if str(target) in experiment.checksums:
            return portable(str(target))
        is_preset = target.suffix.lower() in YAML_SUFFIXES and is_file(target)
        return str(target) if is_preset else value

    return replace_scalars(text, anchored)
