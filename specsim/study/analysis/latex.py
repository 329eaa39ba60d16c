"""The summary as a LaTeX table. It needs the package booktabs, and no other."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby
from math import ceil
from re import sub
from textwrap import wrap

from specsim.core.errors import InputError, suggest
from specsim.core.text import printable
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.analysis.summary_table import Table, stacked, summary_table

_WIDTH, _HEIGHT = 88, 32
"""The characters that fit across A4 at 10 points, and the lines of rows that fit on any page."""
_LONG, _WRAPPED = 32, 24
"""In a table that is too wide, a column with longer text is wrapped at the second length."""
_Cells = Sequence[Sequence[str]]
"""The lines of each cell of a row."""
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
    """The summary, which stays one table across if it has chosen `columns`.

    The swept keys and the protocol always lead each row.
    """
    table = summary_table(study, labels)
    if not table.rows:
        return "% These results hold no runs.\n"
    if columns is not None:
        table = _with_only(table, [columns] if isinstance(columns, str) else columns)
    return tabular(table.headings, table.rows, len(table.keys), divide=columns is None)


def _with_only(table: Table, wanted: Sequence[str]) -> Table:
    known = {name: column for column in table.columns for name in column.names}
    for name in wanted:
        if name not in known and not any(name in key.names for key in table.keys):
            advice = suggest(name, [column.names[1] for column in table.columns])
            raise InputError(f"the table has no column '{name}'; {advice}")
    return table._replace(columns=[known[name] for name in wanted if name in known])


def tabular(
    titles: Sequence[str], rows: Sequence[Sequence[str]], keys: int, divide: bool = True
) -> str:
    """Of plain texts. The first `keys` columns are set left, and all but their last group rows.

    What is too tall for a page, or with `divide` too wide, becomes tables one above another.
    """
    lengths = [max((len(row[at]) for row in rows), default=0) for at in range(len(titles))]
    prose = [length > _LONG and sum(lengths) + 2 * len(lengths) > _WIDTH for length in lengths]
    sides = ["l" if at < keys or long else "r" for at, long in enumerate(prose)]
    head = [stacked(title, 10, hyphens=False) for title in titles]
    body = [[wrap(it, _WRAPPED) if prose[at] else [it] for at, it in enumerate(r)] for r in rows]
    widths = [2 + max(map(len, chain([""], *cells))) for cells in zip(head, *body, strict=True)]
    tables = (
        _tabular(head, page, {at: sides[at] for at in (*range(keys), *part)}, keys)
        for part in (column_parts(widths, keys, _WIDTH) if divide else [range(keys, len(titles))])
        for page in _pages(body)
    )
    return "% This table needs \\usepackage{booktabs}.\n" + "\\par\\medskip\n".join(tables)


def column_parts(widths: Sequence[int], keys: int, most: int) -> Iterator[list[int]]:
    """The columns after the keys, in parts of about one width that each fit beside the keys."""
    total, room = sum(widths[keys:]), max(most - sum(widths[:keys]), _WRAPPED)
    even = total / max(1, ceil(total / room))
    part: list[int] = []
    for column in range(keys, len(widths)):
        used = sum(widths[each] for each in part)
        if part and (used >= even or used + widths[column] > room):
            yield part
            part = []
        part.append(column)
    yield part


def _pages(rows: Sequence[_Cells]) -> list[list[_Cells]]:
    """The rows, in parts of about one height that each fit on a page."""
    ends = list(accumulate(max(1, *map(len, row)) for row in rows))
    pages: list[list[_Cells]] = [[] for _ in range(ceil(max(ends, default=1) / _HEIGHT))]
    for row, end in zip(rows, ends, strict=True):
        pages[(end - 1) * len(pages) // ends[-1]].append(row)
    return pages


def _tabular(head: _Cells, rows: Sequence[_Cells], sides: Mapping[int, str], keys: int) -> str:
    """`sides` has the columns to set."""
    titles = (_stacked(list(map(escaped, head[at])), "b", side) for at, side in sides.items())
    lines = [rf"\noindent\begin{{tabular}}{{{''.join(sides.values())}}}", r"\toprule"]
    lines += [_row(titles), r"\midrule"]
    groups = [list(own) for _, own in groupby(rows, key=lambda row: row[: max(keys - 1, 0)])]
    for group in groups:
        if group is not groups[0] and len(groups) < len(rows):
            lines.append(r"\addlinespace")
        for row in group:
            cells = (list(map(escaped if at < keys else _value, row[at])) for at in sides)
            lines.append(_row(_stacked(cell, "t", "l") for cell in cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _stacked(lines: Sequence[str], level: str, side: str) -> str:
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _value(text: str) -> str:
    """An interval, and a missing value, get a dash."""
    return "--" if text == "-" else sub(r"(?<=\d)-(?=\d)", "--", escaped(text))


def _row(cells: Iterable[str]) -> str:
    """A rule would take a bracket that starts the next row for its own option."""
    return sub(r"^\(", "{(}", " & ".join(cells)) + r" \\"
