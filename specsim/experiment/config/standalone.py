"""An experiment's text, made to run from any folder."""

import json
from collections.abc import Iterator

import yaml

from specsim.experiment import load, locate
from specsim.experiment.config.files import absolute, is_file, portable
from specsim.experiment.config.presets import YAML_SUFFIXES


def standalone_text(source: str) -> str:
    """Comments and layout are kept, and each relative path is replaced where it stands."""
    path = locate(source)
    inputs = load(path).checksums
    text = path.read_text(encoding="utf-8-sig")
    for start, end, raw in reversed(list(_scalars(text))):
        target = absolute(raw, path.parent)
        is_input = str(target) in inputs
        if is_input or (target.suffix.lower() in YAML_SUFFIXES and is_file(target)):
            name = portable(str(target)) if is_input else str(target)
            text = text[:start] + json.dumps(name, ensure_ascii=False) + text[end:]
    return text


def _scalars(text: str) -> Iterator[tuple[int, int, str]]:
    for token in yaml.scan(text, yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken) and token.style not in ("|", ">"):
            yield token.start_mark.index, token.end_mark.index, token.value
