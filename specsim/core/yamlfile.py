"""YAML as plain data, with the line of every key. Nothing in a file is ever run."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from specsim.core.errors import InputError
from specsim.core.limits import MAX_YAML_BYTES

Key = tuple[str | int, ...]

MAX_DEPTH = 50

_TAG = "tag:yaml.org,2002:"
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "false": False}
# Decimal only: YAML 1.1 would read 010 as 8, 1:30 as 90, `no` as false and 1e5 as text.
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?\d){0,30})", re.ASCII)
_FLOAT = re.compile(r"[-+]?((0|[1-9](_?\d)*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ADVICE = {
    "tab character": "indent with spaces",
    "cannot start any token": "indent with spaces, and quote text that starts with a sign",
    "alias": "quote a pattern that starts with *, and define an anchor before its use",
    "single document": "keep one experiment in a file",
    "mapping values": "check the indentation and the space after each colon, or quote the text",
    "flow": "check the commas and the closing bracket",
    "quoted scalar": "close the quote, and put a path with backslashes in single quotes",
}


class Document(NamedTuple):
    data: Any
    lines: dict[Key, int]


class _VerbatimFloat(float):
    """A number that keeps its spelling, so that the name 1.10 does not become 1.1."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def read_yaml(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    return parse_yaml(text, str(path))


def parse_yaml(text: str | bytes, source: str) -> Document:
    """`source` names the text in messages."""
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"{source}: it is larger than the limit of 1 MB of YAML")
    reader = _Reader(source)
    try:
        reader.check_size(yaml.parse(text, _LOADER))
        root = yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        raise reader.error(error.problem_mark, (), _syntax_problem(error)) from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{source}: this is not YAML text; save it as UTF-8") from error
    return Document(root and reader.value(root, ()), reader.lines)


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    since = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
    cause = f"{error.problem} ({error.context}{since})" if error.context else str(error.problem)
    advice = next(
        (text for sign, text in _ADVICE.items() if sign in cause), "check the indentation"
    )
    return f"not valid YAML: {cause}; {advice}"


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.lines: dict[Key, int] = {}

    def error(self, mark: Any, key: Key, message: str) -> InputError:
        dotted = f" {'.'.join(map(str, key[:8]))}:" if key else ""
        return InputError(f"{self.source}:{mark.line + 1}:{dotted} {message}")

    def check_size(self, events: Iterator[Any]) -> None:
        """Refuses what is too deep or would expand too far, before anything is built."""
        size = 0
        anchored: dict[str | None, int] = {}
        unclosed: list[tuple[str | None, int]] = []
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = len(event.value) + 1
                size += len(event.value) + 1
            elif isinstance(event, yaml.AliasEvent):
                if any(anchor == event.anchor for anchor, _ in unclosed):
                    raise self.error(event.start_mark, (), f"*{event.anchor} contains itself")
                size += anchored.get(event.anchor, 0)
            elif isinstance(event, yaml.CollectionStartEvent):
                unclosed.append((event.anchor, size))
                size += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start = unclosed.pop()
                anchored[anchor] = size - start
            if len(unclosed) > MAX_DEPTH:
                raise self.error(event.start_mark, (), "nested too deeply")
            if size > MAX_YAML_BYTES:
                raise self.error(event.start_mark, (), "it expands past the limit of 1 MB of YAML")

    def value(self, node: yaml.Node, key: Key) -> Any:
        self.lines.setdefault(key, node.start_mark.line + 1)
        if len(key) > MAX_DEPTH:
            raise self.error(node.start_mark, key, "nested too deeply")
        if node.tag not in (f"{_TAG}str", f"{_TAG}seq", f"{_TAG}map"):
            message = f"the tag {node.tag} is not supported; leave it out"
            raise self.error(node.start_mark, key, message)
        if isinstance(node, yaml.MappingNode):
            pairs = self.pairs(node, key, len(key))
            self.lines |= {(*key, name): line for name, (line, _) in pairs.items()}
            return {name: self.value(item, (*key, name)) for name, (_, item) in pairs.items()}
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*key, index)) for index, item in enumerate(node.value)]
        return node.value if _is_quoted(node) else _plain_scalar(node.value)

    def pairs(self, node: yaml.Node, key: Key, depth: int) -> dict[str, tuple[int, yaml.Node]]:
        """The line and value of each key of a mapping, with those that `<<` brings in."""
        if not isinstance(node, yaml.MappingNode) or depth > MAX_DEPTH:
            raise self.error(node.start_mark, key, "`<<` merges mappings only, and not too deeply")
        own: dict[str, tuple[int, yaml.Node]] = {}
        merged: dict[str, tuple[int, yaml.Node]] = {}
        for name_node, item in node.value:
            name, mark = name_node.value, name_node.start_mark
            if not isinstance(name, str):
                raise self.error(mark, key, "a key must be a name, not a list or a mapping")
            if name in own:
                message = f"repeated key, first on line {own[name][0]}; remove one of them"
                raise self.error(mark, (*key, name), message)
            if name == "<<" and not _is_quoted(name_node):
                for part in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    merged = self.pairs(part, key, depth + 1) | merged
            else:
                own[name] = (mark.line + 1, item)
        return merged | own


def _is_quoted(node: yaml.Node) -> bool:
    return bool(getattr(node, "style", None))


def _plain_scalar(text: str) -> Any:
    if text in _NULLS:
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return _VerbatimFloat(text)
    return _BOOLEANS.get(text.lower(), text)


class _Dumper(yaml.SafeDumper):
    """Writes what `parse_yaml` reads back unchanged."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, _VerbatimFloat):
            # With the tag that PyYAML would give this text, it writes neither tag nor quotes.
            tag = self.resolve(yaml.ScalarNode, data.text, (True, False))
            return self.represent_scalar(tag, data.text)
        if isinstance(data, str):
            is_plain = data.isprintable() and isinstance(_plain_scalar(data), str)
            has_paragraphs = "\n" in data and data.replace("\n", "").isprintable()
            style = None if is_plain else "|" if has_paragraphs else '"'
            return self.represent_scalar(f"{_TAG}str", str(data), style)
        if data is None or type(data) in (bool, int, float, list, tuple, dict):
            return super().represent_data(data)
        return self.represent_data(str(data))


def _dump(data: Any, **style: Any) -> str:
    return str(yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, **style))


def dump_yaml(data: Any) -> str:
    return _dump(data, default_flow_style=None, width=96)


def one_line(data: Any) -> str:
    """Data as compact YAML, for a message or a cell of a table."""
    return _dump([data], default_flow_style=True, width=2**30).strip()[1:-1]


def replace_scalars(text: str, replace: Callable[[str], str]) -> str:
    """Keeps comments and layout. A scalar may be quoted or folded, so it is replaced whole."""
    for token in reversed(list(yaml.scan(text, yaml.SafeLoader))):
        if isinstance(token, yaml.ScalarToken) and (value := replace(token.value)) != token.value:
            assert token.start_mark
            assert token.end_mark
            start, end = token.start_mark.index, token.end_mark.index
            end = len(text[:end].rstrip())  # a block scalar takes in the line breaks after it
            text = text[:start] + json.dumps(value, ensure_ascii=False) + text[end:]
    return text
