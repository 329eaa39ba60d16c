"""The JSON Schema of an experiment file, for completion in editors."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from inspect import cleandoc, getsource
from itertools import pairwise
from textwrap import dedent
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core.core_schema import ModelSchema

from specsim.core.bundled import bundled
from specsim.experiment.config.presets import PRESET_FOLDERS
from specsim.experiment.config.study_keys import Runs, StudyKeys
from specsim.experiment.scenarios import Learning, Scenario, Selection
from specsim.protocols.base import PROTOCOLS, declared_names

Schema = dict[str, Any]

_SWEEP = {
    "description": "Dotted keys with lists of values. Keys joined by commas move in step.",
    "type": "object",
    "additionalProperties": {"type": "array", "minItems": 1},
}


class _Generator(GenerateJsonSchema):
    _unfinished: tuple[type, ...] = ()

    def model_schema(self, schema: ModelSchema) -> Schema:
        outer = self._unfinished
        if schema["cls"] in outer:  # a kind that can hold itself, as `changing` channels do
            return {"type": "object"}
        self._unfinished = (*outer, schema["cls"])
        described = super().model_schema(schema)
        self._unfinished = outer
        for name, text in dict(_docstrings(schema["cls"])).items():
            key = schema["cls"].model_fields[name].alias or name
            described["properties"].get(key, {}).setdefault("description", text)
        if not issubclass(schema["cls"], Scenario | Runs):  # a sweep may give the other keys
            described["required"] = ["type"] if "type" in described.get("required", ()) else []
        return described


def _docstrings(settings: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """Those of the fields. Pydantic's own option reads them on import, which slows each command."""
    for base in reversed(settings.__mro__[: settings.__mro__.index(BaseModel)]):
        with suppress(OSError, TypeError, SyntaxError):  # a class need not have a source
            for pair in pairwise(ast.iter_child_nodes(ast.parse(dedent(getsource(base))).body[0])):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        if name in settings.model_fields:
                            yield name, cleandoc(text)


def json_schema() -> Schema:
    """The keys of an experiment, with those of every installed plugin."""
    models = (StudyKeys, Selection, Learning)
    _, schema = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_Generator
    )
    study, selection, learning = (schema["$defs"].pop(model.__name__) for model in models)
    selection["required"].remove("topology")
    keys = study["properties"] | selection["properties"] | learning["properties"]
    for name in ("channels", "topology", "cpu"):
        keys[name] = _or_named(keys[name], PRESET_FOLDERS[(name,)].folder)
    use = schema["$defs"]["Use"]["properties"]
    use["regulation"] = _or_named(use["regulation"], "regulations")
    _add_roles_and_operations(schema["$defs"])
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "A specsim experiment",
        "type": "object",
        "properties": keys | {"sweep": _SWEEP},
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
        "additionalProperties": False,
        "anyOf": [_only(selection, learning), _only(learning, selection)],
        "$defs": schema["$defs"],
    }


def _add_roles_and_operations(definitions: Schema) -> None:
    """Those that plugins declare take what the built-in ones take, and no other key is allowed."""
    roles, operations = declared_names(PROTOCOLS.working().values())
    tables = [definitions[name] for name in ("CostTable", "Cpu", "PowersByRole")]
    costs, cpu, powers = (table["properties"] for table in tables)
    cpu |= {role: _or_named(cpu[role], "cpus") for role in cpu.keys() - costs.keys()}
    for keys, names, like in (
        (costs, operations, "add"),
        (cpu, operations, "add"),
        (cpu, roles, "user"),
        (powers, roles, "user"),
    ):
        keys |= {name: {"anyOf": keys[like]["anyOf"]} for name in sorted(names - keys.keys())}
    for table in tables:
        table["additionalProperties"] = False


def _or_named(inline: Schema, folder: str) -> Schema:
    named = {"type": "string", "examples": list(bundled(folder))}
    about = {key: inline.pop(key) for key in ("description", "title") if key in inline}
    return about | {"anyOf": [named, inline]}


def _only(kind: Schema, other: Schema) -> Schema:
    """No key of the other kind of experiment, and every required key unless a sweep gives it."""
    foreign = {name: False for name in other["properties"] if name not in kind["properties"]}
    return {
        "properties": foreign,
        "anyOf": [{"required": kind["required"]}, {"required": ["sweep"]}],
    }
