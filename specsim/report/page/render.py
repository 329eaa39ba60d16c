"""What a page is made of, and how it becomes HTML."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from shlex import join
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from specsim.core.text import printable
from specsim.experiment.recipe import Recipe
from specsim.report.inputs import InputNames
from specsim.report.page.layout import Download, PageRow, PageTable, is_long
from specsim.study.analysis.audit_table import Leak
from specsim.study.analysis.latex import escaped

_BACKTICKS = re.compile("`([^`\n]+)`")


class PageImage(NamedTuple):
    section: str
    name: str
    caption: str
    png: bytes
    downloads: Sequence[Download] = ()
    """Its files, in the style and the formats that were asked for."""

    def latex(self, inputs: InputNames) -> Download:
        """It has no suffix for the file, so that LaTeX takes a PDF if there is one."""
        caption = escaped(inputs.in_text(self.caption).replace("`", ""))
        lines = [
            r"% This figure needs \usepackage{graphicx}.",
            r"\begin{figure}\centering",
            rf"\includegraphics[width=\linewidth]{{{self.name}}}",
            rf"\caption{{{caption}}}\label{{fig:{self.name}}}",
            "\\end{figure}\n",
        ]
        return Download.of_text(f"{self.name}.tex", "\n".join(lines))


@dataclass
class Section:
    anchor: str
    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[PageTable] = field(default_factory=list)
    images: list[PageImage] = field(default_factory=list)


@dataclass(kw_only=True)
class Page:
    title: str
    extent: str
    findings: Sequence[str]
    table: PageTable | None
    """The one that stands beside the findings."""
    notes: Sequence[str]
    description: str
    sections: Sequence[Section]
    recipe: Recipe | None
    commands: Sequence[str]
    """Those that repeat the study, without their `--plugin`."""
    question: str = ""
    privacy: str = ""
    colours: Mapping[str, str] = field(default_factory=dict)

    def as_html(self) -> str:
        inputs = InputNames(self.recipe.checksums if self.recipe else ())

        def shown(value: object) -> object:
            return printable(inputs.in_text(value)) if type(value) in (str, Leak) else value  # type: ignore[arg-type]

        def prose(text: str) -> Markup:
            return Markup(_BACKTICKS.sub(r"<code>\1</code>", str(escape(shown(text)))))

        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=shown
        )
        environment.filters |= {"base64": lambda data: b64encode(data).decode(), "prose": prose}
        environment.tests |= {"long": is_long, "leak": lambda cell: isinstance(cell, Leak)}
        template = files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
        return environment.from_string(template).render(
            page=self,
            sections=[each for each in self.sections if each.tables or each.images or each.notes],
            steps=self.recipe and _steps(self.recipe, self.commands, inputs),
            input_names=inputs,
        )


def _steps(recipe: Recipe, commands: Sequence[str], inputs: InputNames) -> dict[str, object]:
    """How to repeat the study."""
    listing, plugins = inputs.in_yaml(recipe.yaml), recipe.plugins
    named = dict.fromkeys(next(iter(each.files)) for each in plugins if each.files)
    options = "".join(f" {join(['--plugin', name])}" for name in named)
    code = {name: digest for each in plugins for name, digest in each.files.items()}
    rows = [PageRow("", name, [it]) for name, it in (*recipe.checksums.items(), *code.items())]
    libraries = {it: v for it, v in recipe.versions.items() if it not in ("specsim", "python")}
    return {
        "versions": recipe.versions,
        "install": " ".join(["pip install .", *(f"{it}=={v}" for it, v in libraries.items())]),
        "packages": [each for each in plugins if each.package],
        "lost": [each.title for each in plugins if not (each.package or each.files)],
        "needed": [*inputs.needed, *code],
        "commands": "\n".join(command + options for command in commands),
        "listing": listing,
        "experiment": Download.of_text("experiment.yaml", listing),
        "files": PageTable("inputs", "file", {"SHA-256": ""}, rows, "Files"),
    }
