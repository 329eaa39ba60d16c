"""The summary as a LaTeX table. It needs the package booktabs, and no other."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from re import sub

from specsim.core.errors import InputError, suggest
from specsim.core.text import printable
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.analysis.summary_table import Table, stacked, summary_table

WIDTH = 88
"""The characters that fit across A4 at 10 points."""
_LONG = 32
"""In a table that is too wide, a column with longer text is set as paragraphs."""
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_MATHEMATICS = {chr(0x3B1 + place): name for place, name in enumerate(_GREEK.split())} | {
    "±": "pm",
    "\N{MULTIPLICATION SIGN}": "times",
    "\N{MICRO SIGN}": "mu",
    "≤": "leq",
    "≥": "geq",
    "Δ": "Delta",
}
_ESCAPES = (
    {each: "\\" + each for each in "#$%&_{}"}
    | {each: f"$\\{name}$" for each, name in _MATHEMATICS.items()}
    # Braces keep a row's first character from becoming an option of the `\\` before it.
    | {each: f"{{{each}}}" for each in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
    }
)
_IN_EVERY_ENGINE = frozenset(
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    "ĆćČčĎďĚěĞğİŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž°\N{EN DASH}\N{EM DASH}…"
)


def escaped(text: str) -> str:
    """Return LaTeX that prints the text as it is written."""
    shown = " ".join(unicodedata.normalize("NFC", printable(text)).split())
    return sub("-(?=-)", "-{}", "".join(map(_character, shown)))


def _character(character: str) -> str:
    if character in _ESCAPES or character.isascii() or character in _IN_EVERY_ENGINE:
        return _ESCAPES.get(character, character)
    # pdfLaTeX would stop at it, so only the engines that read Unicode are given it.
    return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def as_latex(
    study: StoredStudy,
    columns: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> str:
    """A `tabular` of the summary. The swept keys and the protocol always lead each row."""
    table = summary_table(study, labels)
    if not table.rows:
        return "% These results hold no runs.\n"
    if columns is not None:
        table = _with_only(table, [columns] if isinstance(columns, str) else columns)
    return tabular(table.headings, table.rows, len(table.keys))


def _with_only(table: Table, wanted: Sequence[str]) -> Table:
    known = {name: column for column in table.columns for name in column.names}
    for name in wanted:
        if name not in known and not any(name in key.names for key in table.keys):
            advice = suggest(name, [column.names[1] for column in table.columns])
            raise InputError(f"the table has no column '{name}'; {advice}")
    return table._replace(columns=[known[name] for name in wanted if name in known])


def tabular(
    titles: Sequence[str],
    rows: Sequence[Sequence[str]],
    keys: int,
    parts: Sequence[Sequence[int]] = (),
) -> str:
    """Of plain texts. The first `keys` columns are set left, and all but their last group rows.

    `parts` divide the other columns among tables that stand one above another.
    """
    tables = (
        _tabular([[*row[:keys], *(row[keys + at] for at in part)] for row in (titles, *rows)], keys)
        for part in parts or [range(len(titles) - keys)]
    )
    return "% This table needs \\usepackage{booktabs}.\n" + "\\par\\medskip\\noindent\n".join(
        tables
    )


def _tabular(table: Sequence[Sequence[str]], keys: int) -> str:
    titles, *rows = table
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)] or [0] * len(titles)
    prose = [width > _LONG and sum(widths) + 2 * len(widths) > WIDTH for width in widths]
    sides = "".join("l" if at < keys or long else "r" for at, long in enumerate(prose))

    def cell(at: int, text: str) -> str:
        text = escaped(text) if at < keys else _value(text)
        return rf"\parbox[t]{{12em}}{{\raggedright {text}\strut}}" if prose[at] else text

    cells = [list(starmap(cell, enumerate(row))) for row in rows]
    groups = [tuple(row[: max(keys - 1, 0)]) for row in cells]
    lines = [
        rf"\begin{{tabular}}{{{sides}}}",
        r"\toprule",
        _row(map(_stacked, titles, sides)),
        r"\midrule",
    ]
    for place, row in enumerate(cells):
        if place and len(set(groups)) < len(groups) and groups[place] != groups[place - 1]:
            lines.append(r"\addlinespace")
        lines.append(_row(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _stacked(heading: str, side: str) -> str:
    lines = list(map(escaped, stacked(heading, 10, hyphens=False)))
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _value(text: str) -> str:
    """An interval, and a missing value, get a dash."""
    return "--" if text == "-" else sub(r"(?<=\d)-(?=\d)", "--", escaped(text))


def _row(cells: Iterable[str]) -> str:
    """A rule would take a bracket that starts the next row for its own option."""
    return sub(r"^\(", "{(}", " & ".join(cells)) + r" \\"
