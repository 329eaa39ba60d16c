"""Writes the manual's generated tables from the code: `python -m tools.reference [FOLDER]`.

Each stands in its page between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from typer import Context
from typer.main import get_command

from specsim.cli.app import app
from specsim.experiment import json_schema
from specsim.protocols.base import PROTOCOLS
from specsim.protocols.support import SUPPORT
from specsim.study.analysis.metrics import OF_POLICIES, OF_PROTOCOLS

PAGES = Path(__file__).parents[1] / "docs/reference"
GENERATED = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


EXPLAINED_AT = {
    "channels": "channels.md#models",
    "algorithm": "../background/algorithms.md",
    "protocols": "../background/protocols.md#the-nine-protocols",
    "policies": "../background/differential-privacy.md#the-policies",
}
"""The settings whose types have a page of their own."""


def table(headings, rows):
    """A Markdown table, without the columns that are empty."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    heading, *lines = (
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    )
    return "\n".join([heading, "|---" * len(columns) + "|", *lines])


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def keys():
    schema = json_schema()
    top = schema["properties"]
    sections = {key: list(_nested(key, top[key], schema["$defs"], set())) for key in top}
    rows = [
        (f"[`{key}`](#{key})" if sections[key] else f"`{key}`", *_described(top[key]))
        for key in top
    ]
    parts = [part for section in sections.values() for part in section]
    learning = [key for key in top if key not in schema["anyOf"][1]["properties"]]
    note = f"An experiment with `policies` takes only {code(learning)}."
    return "\n\n".join([table(("Key", "Default", "Meaning"), rows), note, *parts])


def _described(setting):
    default = setting.get("default")
    shown = "" if default in (None, "", [], {}) else json.dumps(default).replace('"', "")
    return shown and code([re.sub(r"\.0\b", "", shown)]), setting.get("description", "")


def _mappings(setting, definitions, kind=None):
    """Each mapping that may be written for a setting, with its `type` if it has one."""
    if "$ref" in setting:
        setting = definitions[setting["$ref"].rpartition("/")[2]]
    for part in (setting, *setting.get("allOf", ())):
        kind = part.get("properties", {}).get("type", {}).get("const", kind)
    if "properties" in setting and "title" in setting:
        yield kind, setting
    inner = [setting.get("items"), setting.get("additionalProperties")]
    for part in inner + [
        part for key in ("anyOf", "oneOf", "allOf") for part in setting.get(key, ())
    ]:
        if isinstance(part, dict):
            yield from _mappings(part, definitions, kind)


def _nested(path, setting, definitions, shown):
    """The section on a setting's own keys, and those on theirs. No row is `shown` twice."""
    found = list(_mappings(setting, definitions))
    kinds = {kind: mapping["description"].split("\n\n")[0] for kind, mapping in found if kind}
    takers, inner = defaultdict(dict), {}
    for kind, mapping in found:
        for key, each in mapping["properties"].items():
            if key != "type":
                takers[key, *_described(each)][kind] = True
                inner.setdefault(key, []).append(each)
    new = {row: types for row, types in takers.items() if row not in shown}
    if not new:
        return
    shown.update(new)
    yield f"{'###' if '.' in path else '##'} `{path}`"
    if path in EXPLAINED_AT:
        yield f"The [types]({EXPLAINED_AT[path]}) are {code(kinds)}."
    elif kinds:
        yield table(("Type", "What it is"), [(code([kind]), kinds[kind]) for kind in kinds])
    if repeated := [row[0] for row in takers if row not in new]:
        yield f"It takes {code(repeated)} as above, and these keys:"
    rows = [
        (code([key]), _some(types, kinds), *about)
        for (key, *about), types in sorted(new.items(), key=lambda row: -len(row[1]))
    ]
    yield table(("Key", "Types", "Default", "Meaning"), rows)
    for key, settings in inner.items():
        yield from _nested(f"{path}.{key}", {"anyOf": settings}, definitions, shown)


def _some(types, kinds):
    """Which of the kinds take a key, in the fewer words."""
    others = [kind for kind in kinds if kind not in types]
    if not others:
        return "all" if kinds else ""
    return f"all but {code(others)}" if len(others) + 2 < len(types) else code(types)


def commands():
    """Each option is explained under the first command that takes it."""
    parts, shown = [], set()
    for name, command in get_command(app).commands.items():
        rows = {(_usage(each, Context(command)), each.help): each for each in command.params}
        usage = " ".join(["specsim", name, *(row[0] for row in rows if row[0][0] != "-")])
        repeated = [rows[row].opts[0] for row in rows if row in shown and row[0].startswith("-")]
        also = f" It also takes {code(repeated)}." if repeated else ""
        parts += [f"## `{name}`", f"`{usage}`", f"{command.help}{also}"]
        if new := [(code([row[0]]), row[1]) for row in rows if row not in shown]:
            parts.append(table(("You write", "Meaning"), new))
        shown.update(rows)
    return "\n\n".join(parts)


def _usage(parameter, context):
    if parameter.param_type_name == "argument":
        name = parameter.metavar or parameter.name.upper()
        return (name if parameter.required else f"[{name}]").replace("|", "/")
    choices = re.search(r"\w+(\|\w+)+", parameter.get_help_record(context)[0])
    value = choices[0].replace("|", "/") if choices else parameter.metavar or ""
    return f"{parameter.opts[0]} {value}".strip()


def columns(metrics):
    rows = [
        (
            code([each.name]),
            each.meaning,
            each.summary.interval if each.summary and not each.source else "",
        )
        for each in metrics
    ]
    return table(("Column", "Meaning", "Interval"), rows)


def summaries(metrics):
    """How the summary has the columns of the runs."""
    names = defaultdict(list)
    for each in metrics:
        if each.source and each.summary:
            names[each.summary.meaning, each.summary.interval].append(each.name)
    rows = [(code(columns), *how) for how, columns in names.items()]
    return table(("Of these columns", "The summary has", "Interval"), rows)


def support():
    kinds = PROTOCOLS.working()
    rows = []
    for ability in SUPPORT:
        able = [name for name, kind in kinds.items() if getattr(kind, ability.flag)]
        rows.append((ability.action, _some(able, kinds), code([ability.flag])))
    return table(("A protocol can", "Protocols", "Flag"), rows)


TABLES = {
    "keys": keys,
    "commands": commands,
    "columns-of-runs": lambda: columns(each for each in OF_PROTOCOLS.values() if each.source),
    "columns-of-summary": lambda: columns(
        each for each in OF_PROTOCOLS.values() if not each.source
    ),
    "summaries": lambda: summaries(OF_PROTOCOLS.values()),
    "columns-of-policies": lambda: columns(OF_POLICIES.values()),
    "summaries-of-policies": lambda: summaries(OF_POLICIES.values()),
    "support": support,
}


def regenerated(text):
    return GENERATED.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n\n{found[3]}", text)


if __name__ == "__main__":
    for page in Path(sys.argv[1] if sys.argv[1:] else PAGES).glob("*.md"):
        page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8")
