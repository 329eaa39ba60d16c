"""The summary as a LaTeX table. It needs the package booktabs, and no other."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from re import sub
from textwrap import wrap

from specsim.core.errors import InputError, suggest
from specsim.core.text import printable
from specsim.study.analysis.display import summary_table
from specsim.study.analysis.stored_study import StoredStudy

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
    headings, rows = summary_table(study)
    names, keys = labels or {}, len(study.axes) + 1
    if not rows:
        return "% These results hold no runs.\n"
    places = [*range(keys), *_places(headings, keys, columns)]
    cells = [
        [escaped(names.get(row[at], row[at])) if at < keys else _value(row[at]) for at in places]
        for row in rows
    ]
    titles = [_heading(headings[at], study, names) for at in places]
    lines = [
        r"% This table needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{'l' * keys}{'r' * (len(places) - keys)}}}",
        r"\toprule",
        _row(map(_stacked, titles, "l" * keys + "r" * len(places))),
        r"\midrule",
    ]
    for place, row in enumerate(cells):
        if place and len(study.labels) > 1 and row[: keys - 1] != cells[place - 1][: keys - 1]:
            lines.append(r"\addlinespace")
        lines.append(_row(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _places(headings: Sequence[str], keys: int, columns: Sequence[str] | None) -> Iterable[int]:
    """A heading may be named without its brackets, as `correct` for `correct (95% CI)`."""
    if columns is None:
        return range(keys, len(headings))
    whole = {heading: at for at, heading in enumerate(headings) if at >= keys}
    short = {heading.partition(" (")[0]: at for heading, at in whole.items()}
    known, wanted = short | whole, [columns] if isinstance(columns, str) else columns
    for name in wanted:
        if name not in known and name not in headings:
            raise InputError(f"the table has no column '{name}'; {suggest(name, short)}")
    return [known[name] for name in wanted if name in known]


def _heading(heading: str, study: StoredStudy, names: Mapping[str, str]) -> str:
    if heading in names:
        return names[heading]
    if heading in study.axes:
        return heading
    for word in ("with", "vs"):
        start, found, baseline = heading.partition(f" {word} ")
        if found and baseline in names:
            return start + found + names[baseline]
    return heading


def _stacked(heading: str, side: str) -> str:
    """Headings take several lines, so that they do not widen the table."""
    parts = heading.replace(" (", "\n(").split("\n")
    whole = {"break_long_words": False, "break_on_hyphens": False}
    lines = [escaped(line) for part in parts for line in wrap(part, 10, **whole)]  # type: ignore[arg-type]
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _value(text: str) -> str:
    """An interval, and a missing value, get a dash."""
    return "--" if text == "-" else sub(r"(?<=\d)-(?=\d)", "--", escaped(text))


def _row(cells: Iterable[str]) -> str:
    """A rule would take a bracket that starts the next row for its own option."""
    return sub(r"^\(", "{(}", " & ".join(cells)) + r" \\"
