"""An experiment's text, made to run from any folder."""

import json
from collections.abc import Iterator
from pathlib import Path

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
        if str(target) in inputs:
            text = text[:start] + _quoted(portable(str(target))) + text[end:]
        elif target.suffix.lower() in YAML_SUFFIXES and is_file(target):
            text = text[:start] + _quoted(target) + text[end:]
    return text


def _scalars(text: str) -> Iterator[tuple[int, int, str]]:
    for token in yaml.scan(text, yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken) and token.style not in ("|", ">"):
            yield token.start_mark.index, token.end_mark.index, token.value


def _quoted(path: Path | str) -> str:
    return json.dumps(str(path), ensure_ascii=False)
