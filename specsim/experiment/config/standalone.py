"""An experiment's text, made to run from any folder."""

import json

import yaml

from specsim.experiment import load, locate
from specsim.experiment.config.files import absolute, is_file, portable
from specsim.experiment.config.presets import YAML_SUFFIXES


def standalone_text(source: str) -> str:
    """Comments and layout are kept, and each relative path is replaced where it stands."""
    path = locate(source)
    inputs = load(path).checksums
    text = path.read_text(encoding="utf-8-sig")
    for token in reversed(list(yaml.scan(text, yaml.SafeLoader))):
        if not isinstance(token, yaml.ScalarToken) or token.style in ("|", ">"):
            continue
        target = absolute(token.value, path.parent)
        is_input = str(target) in inputs
        if is_input or (target.suffix.lower() in YAML_SUFFIXES and is_file(target)):
            name = json.dumps(
                portable(str(target)) if is_input else str(target), ensure_ascii=False
            )
            text = text[: token.start_mark.index] + name + text[token.end_mark.index :]
    return text
