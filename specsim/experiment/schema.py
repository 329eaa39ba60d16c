"""The JSON Schema of an experiment file, for completion in editors."""

import ast
import sys
from contextlib import suppress
from functools import cache
from inspect import cleandoc, get_annotations, getsource
from itertools import pairwise
from typing import Any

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
        for name, field in schema["cls"].model_fields.items():
            owner = next(it for it in schema["cls"].__mro__ if name in get_annotations(it))
            if text := _docstrings(sys.modules.get(owner.__module__)).get((owner.__name__, name)):
                described["properties"].get(field.alias or name, {}).setdefault("description", text)
        if not issubclass(schema["cls"], Scenario | Runs):  # a sweep may give the other keys
            described["required"] = ["type"] if "type" in described.get("required", ()) else []
        return described


@cache
def _docstrings(module: Any) -> dict[tuple[str, str], str]:
    """By class and field. Pydantic's own option reads them on import, which slows each command."""
    found = {}
    with suppress(OSError, TypeError):  # a module need not have a source
        classes = (it for it in ast.parse(getsource(module)).body if isinstance(it, ast.ClassDef))
        for kind in classes:
            for pair in pairwise(kind.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[kind.name, name] = cleandoc(text)
    return found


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
