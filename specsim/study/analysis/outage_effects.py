"""Who was held up by a scheduled outage, and who rode it out, read from the stored rounds."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from statistics import median
from typing import TYPE_CHECKING, Any

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.network.names import matching
from specsim.study.analysis.tables import OF_CELL
from specsim.study.storage.manifest import Cell
from specsim.study.storage.records import costs_in, rounds_in

if TYPE_CHECKING:
    from specsim.study.results import Results

_SAMPLE = 100
_MOST_OUTAGES = 3
_RANDOM = {"mtbf", "mttr", "availability"}


def outage_sentences(results: Results) -> Iterator[str]:
    if len(results.points) > 1:
        return
    outages = results.points[0].settings["outages"]
    scheduled = [each for each in outages if "node" in each and not _RANDOM & each.keys()]
    for outage in scheduled[:_MOST_OUTAGES]:
        told = [each for cell in results.summaries if (each := _effect(results, cell, outage))]
        if told and "count" not in outage:
            until = f"to {format_seconds(outage['until'])}" if "until" in outage else "on"
            when = f"from {format_seconds(outage['from'])} {until}"
            yield f"With {listing(_patterns(outage))} down {when}, {'; '.join(told)}."


def _patterns(outage: dict[str, Any]) -> list[str]:
    return [outage["node"]] if isinstance(outage["node"], str) else outage["node"]


def _effect(results: Results, cell: Cell, outage: dict[str, Any]) -> str:
    """What happened in nine of ten of the first runs, if that was one thing."""
    point, start, end = results.points[0], outage["from"], outage.get("until", inf)
    query = f"SELECT rounds, rejections, costs FROM details {OF_CELL}"
    stalls, carried_on, sample = [], 0, min(cell.runs, _SAMPLE)
    for index, (times, gone, costs) in enumerate(results.store.rows(query, cell.series, sample)):
        if not index and not matching([cost.node for cost in costs_in(costs)], _patterns(outage)):
            return ""
        rounds = [round_[:2] for round_ in rounds_in(times, gone, point.names)]
        if any(start <= began and ended < end for began, ended in rounds):
            carried_on += 1
            continue
        for (began, ended), readings in zip(rounds, point.readings, strict=False):
            wait = ended - began - readings * point.slot
            if began < end <= ended and wait > (end - start) / 2:
                stalls.append(wait)
    if carried_on >= 0.9 * sample and results.summaries[cell]["ok"] >= 0.9 * cell.runs:
        return f"{cell.label} rode it out"
    if len(stalls) >= 0.9 * sample:
        return f"{cell.label} stalled for about {format_seconds(median(stalls))}"
    return ""
