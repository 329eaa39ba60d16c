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

KEYS_EXPLAINED_AT = {
    "runs": "../guides/sweeps.md#runs-until-a-precision",
    "design.private_against": "../guides/design.md",
    "channels.plan": "channels.md#channel-plans",
    "channels.changes": "channels.md#models",
    "algorithm": "../background/algorithms.md#stopping-when-confident",
    "protocols.noise": "../guides/noise.md",
    "use.regulation": "../background/operation.md#regulation",
    "cpu": "experiments.md#costs-of-computation",
    "energy": "networks.md#energy",
    "audit": "../guides/audit.md",
    "policies": "../background/differential-privacy.md#the-policies",
}
"""The settings whose keys are all explained on another page, and so are only named."""

ROLES = ("default", "client", "user", "aggregator", "comparator", "server", "relay")
COST = re.compile(r"`?\b(time|duration_s|messages|bytes)\b`?")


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
    shown = {}
    sections = {key: list(_nested(key, top[key], schema["$defs"], shown)) for key in top}
    rows = []
    for key, section in sections.items():
        written, meaning = _described(key, top[key])
        rows.append((f"[{written}](#{key})" if section else written, meaning))
    parts = [part for section in sections.values() for part in section]
    learning = [key for key in top if key not in schema["anyOf"][1]["properties"]]
    note = f"An experiment with `policies` takes only {code(learning)}."
    return "\n\n".join([table(("Key", "Meaning"), rows), note, *parts])


def _described(key, setting):
    """The key as it would be written with its default, and its meaning."""
    if (default := setting.get("default")) not in (None, "", [], {}):
        key += ": " + re.sub(r'"|\.0\b', "", json.dumps(default))
    return code([key]), setting.get("description", "")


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
    takers, inner, roles = defaultdict(dict), {}, {}
    for kind, mapping in found:
        for key, each in mapping["properties"].items():
            if key in ROLES:
                roles[key] = True
            elif key != "type":
                takers[key, *_described(key, each)][kind] = True
                inner.setdefault(key, []).append(each)
    new = {row: types for row, types in takers.items() if row not in shown}
    if not new:
        return
    shown.update(dict.fromkeys(new, path))
    yield f"{'###' if '.' in path else '##'} `{path}`"
    if path in EXPLAINED_AT:
        yield f"The [types]({EXPLAINED_AT[path]}) are {code(kinds)}."
    elif kinds:
        yield table(("Type", "What it is"), [(code([kind]), kinds[kind]) for kind in kinds])
    if path in KEYS_EXPLAINED_AT:
        names = {}
        for key, written, _ in takers:
            names.setdefault(key, written)
        start = "[Its keys]({}) are" if len(names) > 1 else "[Its key]({}) is"
        yield f"{start.format(KEYS_EXPLAINED_AT[path])} {', '.join(names.values())}."
    else:
        yield from _explained(takers, new, kinds, shown)
    if roles:
        yield f"To give a role its own values, put them under one of {code(roles)}."
    for key, settings in inner.items():
        yield from _nested(f"{path}.{key}", {"anyOf": settings}, definitions, shown)


def _explained(takers, new, kinds, shown):
    if repeated := [row for row in takers if row not in new]:
        source = code(dict.fromkeys(shown[row] for row in repeated))
        yield f"It takes {code(row[0] for row in repeated)} as in {source}, and these keys:"
    rows = [
        (written, _some(types, kinds), meaning)
        for (_, written, meaning), types in sorted(new.items(), key=lambda row: -len(row[1]))
    ]
    yield table(("Key", "Types", "Meaning"), rows)


def _some(types, kinds):
    """Which of the kinds take a key, in the fewer words."""
    others = [kind for kind in kinds if kind not in types]
    if not others:
        return "all" if kinds else ""
    return f"all but {code(others)}" if len(others) + 2 < len(types) else code(types)


def commands():
    """Each option is explained under the first command that takes it."""
    parts, shown = [], set()
    schema = json_schema()
    of_files = {
        "--" + key.replace("_", "-")
        for kind, mapping in _mappings(schema["properties"]["channels"], schema["$defs"])
        if kind in ("recording", "table")
        for key in mapping["properties"]
    }
    for name, command in get_command(app).commands.items():
        rows = {(_usage(each, Context(command)), each.help): each for each in command.params}
        usage = " ".join(["specsim", name, *(row[0] for row in rows if row[0][0] != "-")])
        repeated = [rows[row].opts[0] for row in rows if row in shown and row[0].startswith("-")]
        also = f" It also takes {code(repeated)}." if repeated else ""
        parts += [f"## `{name}`", f"`{usage}`", f"{command.help}{also}"]
        as_keys = [row for row in rows if name == "inspect" and rows[row].opts[0] in of_files]
        if as_keys:
            options = code(row[0] for row in as_keys)
            parts.append(f"These options stand for [keys](keys.md#channels): {options}.")
        if new := [(code([row[0]]), row[1]) for row in rows if row not in {*shown, *as_keys}]:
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
    """Columns that differ only in the cost that they measure share a row."""
    alike = defaultdict(list)
    for each in metrics:
        interval = each.summary.interval if each.summary and not each.source else ""
        alike[COST.sub("cost", each.meaning), interval].append(each)
    rows = []
    for (shared, interval), group in alike.items():
        meaning = (shared if group[1:] else group[0].meaning).removeprefix("With `use`, ")
        rows.append((code(each.name for each in group), meaning[0].upper() + meaning[1:], interval))
    return table(("Column", "Meaning", "Interval"), rows)


def of_protocols(wanted):
    return columns(each for each in OF_PROTOCOLS.values() if wanted(each.source))


def summaries(metrics):
    """How the summary has the columns of the runs."""
    names = defaultdict(dict)
    for each in metrics:
        if each.source and each.summary:
            name = "those of `use`" if each.source == "usage" else code([each.name])
            names[each.summary.meaning, each.summary.interval][name] = True
    rows = [(", ".join(columns), *how) for how, columns in names.items()]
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
    "columns-of-runs": lambda: of_protocols(lambda source: source and source != "usage"),
    "columns-of-use": lambda: of_protocols(lambda source: source == "usage"),
    "columns-of-summary": lambda: of_protocols(lambda source: not source),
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
