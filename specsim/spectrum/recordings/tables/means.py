"""A file of channel means: a row for each channel, with its name and its mean."""

from decimal import Decimal
from pathlib import Path

from specsim.core.errors import InputError
from specsim.core.text import printable
from specsim.core.units import FRACTION
from specsim.spectrum.per_channel import check_count, check_names
from specsim.spectrum.recordings.text import Row, decimal_point, errors_at, read_rows

_NAME_TITLES = ("channel", "name", "arm")
_MEAN_TITLES = ("idle", "mean")


def read_means(path: Path, *, fractions: bool) -> dict[str, float]:
    """Means by name. With `fractions` they must lie between 0 and 1."""
    with errors_at("file"):
        header: list[str] = []
        names: list[str] = []
        means: list[float] = []
        for row in read_rows(path):
            titles = [cell.lower() for cell in row.cells]
            begun = means or _column(header, _MEAN_TITLES) is not None
            if titles == header or (not begun and _is_heading(titles)):
                header = titles
                continue
            try:
                name, mean = _entry(row, header, len(names) + 1, fractions=fractions)
                check_count(len(names) + 1)
            except InputError as error:
                raise InputError(f"{path}:{row.line}: {printable(str(error))}") from error
            names.append(name)
            means.append(float(mean))
        if not means:
            raise InputError(f"{path}: there are no channels in it; write rows of channel,idle")
        try:
            return dict(zip(check_names(names), means, strict=True))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _is_heading(cells: list[str]) -> bool:
    """A title or a header. A row with a mistyped mean is neither, so that it is reported."""
    if any(cell in _MEAN_TITLES for cell in cells):
        return True
    if len(cells) == 1:
        return cells[0][0].isalpha() or cells[0][0] == "#"
    return not any(character.isdigit() for cell in cells for character in cell)


def _entry(row: Row, header: list[str], number: int, *, fractions: bool) -> tuple[str, Decimal]:
    cells = row.cells
    if len(header) > 1 and len(cells) != len(header):
        raise InputError(f"fill one cell under each of the {len(header)} titles, not {len(cells)}")
    name_at, mean_at = _column(header, _NAME_TITLES), _column(header, _MEAN_TITLES)
    if mean_at is None and (len(cells) > 2 or "busy" in header):
        raise InputError("no column is titled 'idle' or 'mean'; write channel,idle")
    if mean_at is None or mean_at >= len(cells):
        mean_at = len(cells) - 1
    if name_at is None and len(cells) > 1:
        name_at = 1 if mean_at == 0 else 0
    mean = FRACTION.exact(decimal_point(cells[mean_at]))
    if fractions and not 0 <= mean <= 1:
        raise InputError(f"{cells[mean_at]} is not between 0 and 1; write it like 0.8 or 80%")
    return f"ch{number}" if name_at is None else cells[name_at], mean


def _column(header: list[str], titles: tuple[str, ...]) -> int | None:
    return next((header.index(title) for title in titles if title in header), None)
