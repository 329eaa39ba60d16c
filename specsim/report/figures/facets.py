"""Parts the rows of a sweep into panels or series, by the keys that an axis does not show."""

from collections.abc import Mapping
from operator import itemgetter

from specsim.core.errors import InputError
from specsim.report.figures.drawing import PanelChoice, chosen
from specsim.report.figures.lookup import key_names, settings
from specsim.study.analysis.grid import Rows, grouped
from specsim.study.results import Results


def other_keys(results: Results, rows: Rows) -> list[str]:
    """The swept keys that tell apart rows of one `label` at one `x`."""
    places = grouped(rows, itemgetter("label", "x")).values()
    return [
        key for key in results.axes if any(it[key] != own[0][key] for own in places for it in own)
    ]


def facets(rows: Rows, names: Mapping[str, str], wanted: PanelChoice = None) -> dict[str, Rows]:
    """The rows by the values of the keys in `names`, each under its heading."""
    parts = grouped(rows, lambda row: ", ".join(settings(row["written"], names)))
    keys = {key: name and key for key, name in names.items()}
    by_key = {", ".join(settings(own[0]["written"], keys)): name for name, own in parts.items()}
    return chosen(parts, wanted, by_key)


def instances(results: Results, rows: Rows, most: int, wanted: PanelChoice) -> dict[str, Rows]:
    """A panel for each value of the other keys. A value that is a name needs no key beside it."""
    keys = other_keys(results, rows)
    named = {key: "" for key in keys if all(isinstance(row[key], str) for row in rows)}
    parts = facets(rows, key_names(results, keys) | named, wanted)
    if len(parts) > most:
        raise InputError(
            f"it would take {len(parts)} panels, and has room for {most}; "
            f"sweep fewer values of {', '.join(keys)}"
        )
    return parts
